"""The units of work: one run on one table with one classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewer._core.splits import list_folds
from fewer._fam_bso.training import stratified_order
from fewer._run import Masks, Run
from fewer.papers.fslsfoa.bench import Known, bench_for, model, ranked
from fewer.papers.rows import Rows
from fewer.papers.units import Record, seed_of
from fewer.search import FSFOACD, FSLSFOA, SEARCHES, Search
from fewer.search._operators import masks_of_sizes

METHODS = ("UPFS", "ANFS", "PSO(4-2)", "FSFOACD", "FSLSFOA")
#: Each swept parameter's setting, and its value while another is swept.
PARAMETERS = {"epsilon": ("largest_start", 0.5), "lambda": ("high_share", 0.5), "mu": ("score_weight", 1.0)}


class Unguided(Search):
    """Random subsets of FSLSFOA's starting sizes, judged by its fitness."""

    def __init__(self, *, n_subsets: int) -> None:
        self.n_subsets = n_subsets

    def explore(self, run: Run) -> None:
        forest = FSLSFOA()
        run.fitness = lambda scores, sizes: forest.fitness(scores, sizes / run.limits.total)
        sizes = run.rng.choice(forest.size_law(run.n_bits)[0], self.n_subsets)
        run.score(run.repair(masks_of_sizes(sizes, run.n_bits, run.rng)))


def _shuffled(data: Rows, dataset: str, most_rows: int | None, seed: int) -> Rows:
    """Files come sorted by class, which would settle ties between neighbours."""
    rng = np.random.default_rng(seed_of(seed, dataset))
    return data.take(
        rng.permutation(stratified_order(np.unique(data.y, return_inverse=True)[1], rng)[:most_rows])
    )


def _selections(
    known: Known, classifier: str, max_evals: int | None, size: int | None, seed: int, state: int
) -> Iterator[tuple[Record, Masks]]:
    """Every method's columns. ``seed`` fixes the folds, and ``state`` the searches."""

    def described(method: str, support: Masks, n_evals: int = 0) -> tuple[Record, Masks]:
        return {"method": method, "n_features": int(support.sum()), "n_evals": n_evals}, support

    bench = bench_for(known, classifier, seed)
    for method in ("UPFS", "ANFS"):
        yield described(method, ranked(known, method, size, state))
    yield described("PSO(4-2)", *bench.search(SEARCHES["pso-4-2"](), state, max_evals, size))
    # Under a cap the published forest would spend everything on its first generation.
    forest = FSFOACD.as_published() if max_evals is None else FSFOACD(iterations=100)
    yield described("FSFOACD", *bench.search(forest, state, max_evals, size))
    support, n_evals = bench.search(FSLSFOA(), state, max_evals, size)
    yield described("FSLSFOA", support, n_evals)
    if size is None:
        yield described("Random", *bench.search(Unguided(n_subsets=n_evals), state, None, None))
        yield described("All columns", np.ones_like(support))


def flat(
    data: Rows,
    *,
    dataset: str,
    classifier: str,
    run: int,
    most_rows: int | None,
    max_evals: int | None,
    seed: int,
    size: int | None = None,
) -> list[Record]:
    """Select on all rows, and report the accuracy on the folds that chose. That is optimistic."""
    known = Known.of(_shuffled(data, dataset, most_rows, seed))
    chosen = _selections(known, classifier, max_evals, size, seed, seed_of(seed, dataset, run))
    bench = bench_for(known, classifier, seed)
    return [record | {"accuracy": bench.accuracy(support)} for record, support in chosen]


def sizes(data: Rows, **settings: Any) -> list[Record]:
    """The flat accuracy at one fixed number of columns."""
    return flat(data, **settings)


def nested(
    data: Rows,
    *,
    dataset: str,
    classifier: str,
    run: int,
    fold: int,
    n_folds: int,
    most_rows: int | None,
    max_evals: int | None,
    seed: int,
) -> list[Record]:
    """Select without one outer fold, and test on that fold."""
    rows, state = _shuffled(data, dataset, most_rows, seed), seed_of(seed, dataset, run)
    folds = list_folds(None, rows.X, rows.y, None, "classification", seed=state, default=n_folds)
    train, test = (rows.take(part) for part in folds[fold])
    records = []
    for record, support in _selections(Known.of(train), classifier, max_evals, None, seed, state + fold):
        fitted = model(classifier).fit(train.X[:, support], train.y)
        records.append(record | {"accuracy": 100 * fitted.score(test.X[:, support], test.y)})
    return records


def sweep(
    data: Rows,
    *,
    dataset: str,
    classifier: str,
    run: int,
    parameter: str,
    value: float,
    most_rows: int | None,
    max_evals: int | None,
    seed: int,
) -> list[Record]:
    """FSLSFOA's flat accuracy with one parameter moved from the baseline."""
    bench = bench_for(Known.of(_shuffled(data, dataset, most_rows, seed)), classifier, seed)
    search = FSLSFOA().set_params(**dict(PARAMETERS.values()) | {PARAMETERS[parameter][0]: value})
    support, n_evals = bench.search(search, seed_of(seed, dataset, run), max_evals, None)
    found = {"n_features": int(support.sum()), "n_evals": n_evals, "accuracy": bench.accuracy(support)}
    return [{"method": "FSLSFOA", **found}]
