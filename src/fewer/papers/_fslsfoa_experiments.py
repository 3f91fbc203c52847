"""The experiments of Ma et al. (2019) on FSLSFOA, as units of work."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fewer._core.fold_plan import RowSample
from fewer._core.metrics import metric_named
from fewer._fam_bso.training import stratified_order
from fewer._run import Archive, Budget, Masks, Run, Scores
from fewer._scoring import SubsetScorer
from fewer._selector import FeatureSelector
from fewer.papers._units import Record, Rows, Unit, load_rows, seed_of
from fewer.search import ANFS, FSFOACD, FSLSFOA, SEARCHES, UPFS, Method, Search
from fewer.search._operators import masks_of_sizes
from fewer.search._problem import Problem
from fewer.search._space import Space

DATASETS = (
    *("glass", "wine", "vehicle", "hepatitis", "parkinsons"),
    *("ionosphere", "dermatology", "spambase", "sonar", "arrhythmia"),
)
#: The SVM and the tree cost most on these, which have several classes and many rows or columns.
COSTLY = ("vehicle", "arrhythmia")
SIZE_CLASSIFIERS = ("SVM", "tree")
RUNS = 10
_TENTHS = tuple(step / 10 for step in range(1, 11))
# The subsets that a probe scores, and that a run of FSLSFOA and of PSO(4-2) usually scores.
_PROBE_EVALS, _FSLSFOA_EVALS, _PSO_EVALS = 100, 400, 1000
METHODS = ("UPFS", "ANFS", "PSO(4-2)", "FSFOACD", "FSLSFOA")
#: For each parameter of the paper: FSLSFOA's name for it, and its value while another is swept.
PARAMETERS = {"epsilon": ("largest_start", 0.5), "lambda": ("high_share", 0.5), "mu": ("score_weight", 1.0)}
#: The closest equivalents of Weka's IBk, SMO and J48 with their defaults.
CLASSIFIERS = {
    "1-NN": KNeighborsClassifier(1),
    "SVM": SVC(kernel="linear"),
    "tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
}
FOLDS = 10
MAX_CACHED_SCORES = 200_000


class CaseEffort(NamedTuple):
    """The effort for one table with one classifier."""

    runs: int = RUNS
    nested_runs: int = RUNS
    outer_folds: int = FOLDS
    sweep_runs: int = RUNS
    size_runs: int = RUNS
    max_evals: int | None = None


@dataclass(frozen=True)
class Effort:
    """How much of the protocol to run. The defaults are the paper's.

    The paper gives no grids, so those go in steps of 0.1 and of 5 or 10 columns.
    """

    neighbour: CaseEffort = field(default_factory=CaseEffort)
    usual: CaseEffort = field(default_factory=CaseEffort)
    costly: CaseEffort = field(default_factory=CaseEffort)
    spambase_rows: int | None = None
    grids: tuple[tuple[float, ...], ...] = (_TENTHS, _TENTHS, _TENTHS)
    sonar_sizes: tuple[int, ...] = tuple(range(5, 60, 5))
    arrhythmia_sizes: tuple[int, ...] = tuple(range(10, 160, 10))

    def for_case(self, dataset: str, classifier: str) -> CaseEffort:
        return self.neighbour if classifier == "1-NN" else self.costly if dataset in COSTLY else self.usual

    def sizes(self, dataset: str) -> tuple[int, ...]:
        return {"sonar": self.sonar_sizes, "arrhythmia": self.arrhythmia_sizes}.get(dataset, ())


EFFORTS = {
    "quick": Effort(
        CaseEffort(2, 1, 2, 1, 1, 300),
        CaseEffort(2, 1, 2, 1, 1, 100),
        CaseEffort(1, 1, 2, 1, 1, 70),
        400,
        ((0.4, 0.8), (0.2, 0.6), (0.8, 1.0)),
        (10, 30, 50),
        (10, 70),
    ),
    "default": Effort(
        CaseEffort(10, 1, 10, 3, 0, 3000),
        CaseEffort(10, 1, 5, 1, 3, 500),
        CaseEffort(10, 1, 3, 1, 1, 300),
        1000,
        ((0.2, 0.4, 0.6, 0.8), (0.2, 0.4, 0.6, 0.8), (0.4, 0.6, 0.8, 1.0)),
        (5, 10, 20, 30, 40, 50),
        (10, 40, 70, 110),
    ),
    "full": Effort(),
}


def load_tables() -> dict[str, Rows]:
    return load_rows(DATASETS)


def plan(effort: Effort, tables: dict[str, Rows], seed: int) -> list[Unit]:
    """Units with the same table and classifier are adjacent, so that they reuse cached scores."""
    units = []
    for dataset, classifier in product(DATASETS, CLASSIFIERS):
        case = effort.for_case(dataset, classifier)
        same = {"dataset": dataset, "classifier": classifier, "max_evals": case.max_evals, "seed": seed}
        same["most_rows"] = effort.spambase_rows if dataset == "spambase" else None
        units += [Unit(flat, same | {"run": run}) for run in range(case.runs)]
        for parameter, grid in zip(PARAMETERS, effort.grids, strict=True):
            for value, run in product(grid, range(case.sweep_runs)):
                units.append(Unit(sweep, same | {"run": run, "parameter": parameter, "value": value}))
        if classifier in SIZE_CLASSIFIERS:
            for size, run in product(effort.sizes(dataset), range(case.size_runs)):
                units.append(Unit(sizes, same | {"run": run, "size": size}))
        for run, fold in product(range(case.nested_runs), range(case.outer_folds)):
            units.append(Unit(nested, same | {"run": run, "fold": fold, "n_folds": case.outer_folds}))
    return units


def probe_for(unit: Unit, data: Rows) -> tuple[Unit, float]:
    """One short search on the same table and classifier, scaled by the subsets that ``unit`` should score."""
    same = {name: unit.settings[name] for name in ("dataset", "classifier", "most_rows", "seed")}
    probe = Unit(sweep, same | {"run": 0, "parameter": "mu", "value": 1.0, "max_evals": _PROBE_EVALS})
    n_columns = data.X.shape[1]
    # With few columns FSFOACD revisits subsets. With many it reaches its limit of 1,000 for each column.
    forest = n_columns * min(8 * n_columns, 1000)
    searches = (
        [_FSLSFOA_EVALS] if unit.work is sweep else [_FSLSFOA_EVALS, _FSLSFOA_EVALS, _PSO_EVALS, forest]
    )
    subsets = sum(min(count, unit.settings["max_evals"] or count) for count in searches)
    return probe, min(subsets, 2**n_columns) / _PROBE_EVALS


def make_model(classifier: str) -> Pipeline:
    return make_pipeline(
        SimpleImputer(keep_empty_features=True), MinMaxScaler(), clone(CLASSIFIERS[classifier])
    )


@dataclass(frozen=True)
class HashedRows:
    """Rows that hash and compare by their content, so that they can be the key of a cache."""

    digest: str
    rows: Rows = field(compare=False)

    @classmethod
    def of(cls, rows: Rows) -> HashedRows:
        return cls(joblib.hash(rows), rows)


class SharedScorer:
    """One table and classifier with fixed folds, and a cache of scores that all searches on them share.

    A score depends on the mask alone, so the cache changes no selection.
    """

    def __init__(self, rows: Rows, classifier: str, seed: int) -> None:
        self.rows = rows
        folds = rows.folds(FOLDS, seed)
        self._scorer = SubsetScorer(make_model(classifier), rows.X, rows.y, cv=folds, scoring="accuracy")
        self._scores: dict[bytes, float] = {}
        self._accuracies: dict[bytes, float] = {}

    def search(self, search: Method, seed: int, max_evals: int | None, size: int | None) -> tuple[Masks, int]:
        """The chosen columns, exactly ``size`` of them if that is given, and the number of subsets scored."""
        X, y, _ = self.rows
        space = Space(X, min_features=size or 1, max_features=size)
        run = Run(
            lambda masks: self._score(space.columns(masks)),
            space.limits,
            np.random.default_rng(seed),
            budget=Budget(max_evals),
        )
        scored, accuracy = RowSample(np.arange(len(y)), self._scorer.folds), metric_named("accuracy")
        problem = Problem(
            X,
            y,
            None,
            None,
            self._scorer._model,
            accuracy,
            space,
            run,
            scored,
            lambda *_: self._scorer,
            seed,
            True,
        )
        if run.execute(lambda: search.select(problem)) == "interrupted":
            raise KeyboardInterrupt
        assert run.winner is not None
        return space.columns(run.winner.mask), run.budget.n_evals

    def accuracy(self, support: Masks) -> float:
        """The accuracy in per cent on the searches' own folds, never from an approximate engine."""
        if self._scorer.exact:
            return 100 * float(self._score(support[None])[0])
        if (key := support.tobytes()) not in self._accuracies:
            self._accuracies[key] = 100 * self._scorer.rescore(support)
        return self._accuracies[key]

    def _score(self, masks: Masks) -> Scores:
        if len(self._scores) > MAX_CACHED_SCORES:
            self._scores = {}
        keys, cached = Archive.keys(masks), self._scores
        if unseen := {key: row for row, key in enumerate(keys) if key not in cached}:
            cached.update(zip(unseen, self._scorer.score(masks[list(unseen.values())]).tolist(), strict=True))
        return np.array([cached[key] for key in keys])


@lru_cache(maxsize=2)
def _shared_scorer(hashed: HashedRows, classifier: str, seed: int) -> SharedScorer:
    return SharedScorer(hashed.rows, classifier, seed)


@lru_cache(maxsize=256)
def _ranked_columns(hashed: HashedRows, method: str, size: int | None, seed: int) -> Masks:
    """An unsupervised ranker's columns. They are cached, since all three classifiers use them."""
    wanted = size or 0.4
    n_classes = len(np.unique(hashed.rows.y))
    ranker = UPFS(n_features=wanted) if method == "UPFS" else ANFS(n_features=wanted, clusters=n_classes)
    return FeatureSelector(search=ranker, use=True, random_state=seed).fit(hashed.rows.X).get_support()


class RandomSubsets(Search):
    """Random subsets of FSLSFOA's starting sizes, ranked by its fitness."""

    def __init__(self, *, n_subsets: int) -> None:
        self.n_subsets = n_subsets

    def explore(self, run: Run) -> None:
        forest = FSLSFOA()
        run.fitness = lambda scores, sizes: forest.fitness(scores, sizes / run.limits.total)
        sizes = run.rng.choice(forest.size_law(run.n_bits)[0], self.n_subsets)
        run.score(run.repair(masks_of_sizes(sizes, run.n_bits, run.rng)))


@dataclass(frozen=True)
class _Trial:
    """The settings of every unit. ``seed`` fixes the rows and folds, and ``run`` varies the searches."""

    dataset: str
    classifier: str
    run: int
    most_rows: int | None
    max_evals: int | None
    seed: int

    @property
    def search_seed(self) -> int:
        return seed_of(self.seed, self.dataset, self.run)

    def sample(self, data: Rows) -> Rows:
        """A stratified sample in random order. In a file sorted by class, row order decides k-NN's ties."""
        rng = np.random.default_rng(seed_of(self.seed, self.dataset))
        rows = stratified_order(np.unique(data.y, return_inverse=True)[1], rng)[: self.most_rows]
        return data.take(rng.permutation(rows))

    def scorer(self, hashed: HashedRows) -> SharedScorer:
        return _shared_scorer(hashed, self.classifier, self.seed)

    def selections(
        self, hashed: HashedRows, size: int | None, state: int
    ) -> Iterator[tuple[str, Masks, int]]:
        """Each method's name, its columns and the subsets that it scored, with ``state`` as its seed."""
        scorer, max_evals = self.scorer(hashed), self.max_evals
        for method in ("UPFS", "ANFS"):
            yield method, _ranked_columns(hashed, method, size, state), 0
        yield "PSO(4-2)", *scorer.search(SEARCHES["pso-4-2"](), state, max_evals, size)
        # Under a budget, the published forest would spend it all on its first generation.
        forest = FSFOACD.as_published() if max_evals is None else FSFOACD(iterations=100)
        yield "FSFOACD", *scorer.search(forest, state, max_evals, size)
        support, n_evals = scorer.search(FSLSFOA(), state, max_evals, size)
        yield "FSLSFOA", support, n_evals
        if size is None:
            yield "Random", *scorer.search(RandomSubsets(n_subsets=n_evals), state, None, None)
            yield "All columns", np.ones_like(support), 0


def _record(method: str, support: Masks, n_evals: int, accuracy: float) -> Record:
    return {"method": method, "n_features": int(support.sum()), "n_evals": n_evals, "accuracy": accuracy}


def flat(data: Rows, *, size: int | None = None, **settings: Any) -> list[Record]:
    """Select on all rows, and report the optimistic accuracy on the folds that the searches used."""
    trial = _Trial(**settings)
    hashed = HashedRows.of(trial.sample(data))
    return [
        _record(method, support, n_evals, trial.scorer(hashed).accuracy(support))
        for method, support, n_evals in trial.selections(hashed, size, trial.search_seed)
    ]


def sizes(data: Rows, **settings: Any) -> list[Record]:
    """The flat accuracy at one fixed number of columns."""
    return flat(data, **settings)


def nested(data: Rows, *, fold: int, n_folds: int, **settings: Any) -> list[Record]:
    """Select without one outer fold, and test on that fold."""
    trial = _Trial(**settings)
    rows = trial.sample(data)
    train, test = (rows.take(part) for part in rows.folds(n_folds, trial.search_seed)[fold])
    records = []
    for method, support, n_evals in trial.selections(HashedRows.of(train), None, trial.search_seed + fold):
        fitted = make_model(trial.classifier).fit(train.X[:, support], train.y)
        records.append(_record(method, support, n_evals, 100 * fitted.score(test.X[:, support], test.y)))
    return records


def sweep(data: Rows, *, parameter: str, value: float, **settings: Any) -> list[Record]:
    """FSLSFOA's flat accuracy with one parameter moved from the baseline."""
    trial = _Trial(**settings)
    scorer = trial.scorer(HashedRows.of(trial.sample(data)))
    search = FSLSFOA().set_params(**dict(PARAMETERS.values()) | {PARAMETERS[parameter][0]: value})
    support, n_evals = scorer.search(search, trial.search_seed, trial.max_evals, None)
    return [_record("FSLSFOA", support, n_evals, scorer.accuracy(support))]
