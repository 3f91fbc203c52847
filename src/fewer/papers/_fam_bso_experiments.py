"""The experiments of Pourpanah et al. (2019) on FAM-BSO, as units of work."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale

from fewer._core.preprocessing import TablePreprocessor
from fewer._fam_bso import FAMBSOClassifier
from fewer._models.elm import ELM
from fewer._models.fuzzy_artmap import FuzzyARTMAP
from fewer._models.gpmtfs import GPmtfsClassifier
from fewer._motion import MotionFeatures
from fewer._selector import FeatureSelector
from fewer.datasets import local_file
from fewer.papers._units import Record, Rows, Unit, load_rows, seed_of
from fewer.search import BSO, GA, PSO, SEARCHES, Search

DATASETS = ("musk1", "sonar", "wine", "german", "wdbc", "vehicle", "ionosphere", "pima", "zoo", "hill_valley")
THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
VIGILANCES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
NOISES = (0.0, 0.1)
VARIANTS = ("design", "main", "short", "pca", "pca count", "by subject")
MOTION_FILE = "motion", "wisdm_phone_accel.csv"
# Eight seconds at 20 Hz, which gives 378 windows against the paper's 390 recordings.
WINDOW = 160
_ACTIVITIES = ["walking", "jogging", "stairs"]
#: The class that counts as positive. The paper names none; these reconcile its Tables E.3 to E.5.
POSITIVE: dict[str, int | str] = {
    "musk1": 0,
    "sonar": "R",
    "german": 1,
    "wdbc": "M",
    "ionosphere": "g",
    "pima": 0,
    "hill_valley": 1,
}
COMPARATORS = {
    "PSO(3-1)": "pso-3-1",
    "PSO(4-1)": "pso-4-1",
    "BPSO-2Stage": "bpso-2stage",
    "U-FAM": "ufam",
    "ABC-ER": "abc",
}
CLUSTERS = (3, 5, 7)
#: Clusters and the chance of one parent, at the four corners and the centre of the design.
DESIGN = ((3, 0.0), (5, 0.5), (7, 1.0), (3, 1.0), (7, 0.0))
PAPER_ITERATIONS, SHORT_SHARE = 1000, 0.35
MOTION_FOLDS, MOTION_VIGILANCE, THRESHOLD = 10, 0.7, 0.6
MIN_VARIANCE = 0.05
# The columns that the paper's PCA filter kept, without and with label noise.
_PUBLISHED_COUNTS = 15, 13


@dataclass(frozen=True)
class Effort:
    """How much of the protocol to run. The defaults are the paper's."""

    splits: int = 10
    runs: int = 30
    iterations: int = 1000
    #: FAM-BSO's iterations in Tables 6 and 7.
    headline_iterations: int = 1000
    #: The share of their published iterations that the other methods get in those tables.
    comparator_share: float = 1.0
    figure_splits: int = 10
    vigilances: tuple[float, ...] = VIGILANCES
    motion_repeats: int = 10
    motion_folds: int = MOTION_FOLDS
    motion_iterations: int = 1000
    elm_iterations: int = 1000


EFFORTS = {
    "quick": Effort(3, 1, 30, 30, 0.2, 2, (0.2, 0.5, 0.7, 0.9), 1, 3, 30, 3),
    "default": Effort(10, 1, 200, 1000, 1.0, 5, VIGILANCES, 1, 10, 1000, 40),
    "full": Effort(),
}


def load_tables() -> dict[str, Rows]:
    """The UCI tables and, if ``FEWER_DATA`` has the recordings, the motion windows."""
    tables = load_rows(DATASETS)
    if path := local_file(*MOTION_FILE):
        tables["motion"] = _windows(pd.read_csv(path))
    return tables


def _windows(samples: pd.DataFrame) -> Rows:
    features = MotionFeatures(WINDOW, axes=["x", "y", "z"], subject="subject", activity="activity")
    table = features.fit_transform(samples)
    table = table[table["activity"].isin(_ACTIVITIES)]
    if table["subject"].nunique() < MOTION_FOLDS or table["activity"].nunique() < len(_ACTIVITIES):
        raise ValueError(
            f"{'/'.join(MOTION_FILE)} needs {MOTION_FOLDS} subjects or more, "
            f"and the activities {', '.join(_ACTIVITIES)}."
        )
    X = np.ascontiguousarray(table.drop(columns=features.labels_))
    return Rows(X, np.array(table["activity"].tolist()), pd.factorize(table["subject"])[0])


def plan(effort: Effort, tables: dict[str, Rows], seed: int) -> list[Unit]:
    units = []
    for run, split, dataset in product(range(effort.runs), range(effort.splits), DATASETS):
        same = {"dataset": dataset, "split": split, "run": run, "seed": seed}
        searches = [(threshold, effort.iterations) for threshold in THRESHOLDS]
        for threshold, iterations in dict.fromkeys([(None, 0), *searches, (0.5, effort.headline_iterations)]):
            units.append(Unit(thresholds, same | {"threshold": threshold, "iterations": iterations}))
        units.append(Unit(comparators, same | {"share": effort.comparator_share}))
        for vigilance in effort.vigilances if split < effort.figure_splits else [0.7]:
            settings = {"vigilance": vigilance, "iterations": effort.iterations}
            units.append(Unit(vigilances, same | settings))
    if "motion" in tables:
        same = {"dataset": "motion", "seed": seed}
        same |= {"iterations": effort.motion_iterations, "elm_iterations": effort.elm_iterations}
        folds = product(range(effort.motion_repeats), range(effort.motion_folds), NOISES, VARIANTS)
        for repeat, fold, noise, variant in folds:
            place = {"repeat": repeat, "fold": fold, "noise": noise, "variant": variant}
            units.append(Unit(motion, same | place))
    return units


def probe_for(unit: Unit, data: Rows) -> tuple[Unit, float]:
    """The unit on the first split, at a typical setting and with a fraction of its iterations."""
    settings = dict(unit.settings)
    factor = 1 if settings.get("iterations") == 0 else 10 if unit.work is comparators else 40
    typical = {"split": 0, "run": 0, "repeat": 0, "fold": 0, "vigilance": 0.7, "threshold": 0.5}
    settings |= {name: value for name, value in typical.items() if settings.get(name) is not None}
    for name in settings.keys() & {"iterations", "elm_iterations"}:
        settings[name] = math.ceil(settings[name] / factor)
    if "share" in settings:
        settings["share"] /= factor
    return Unit(unit.work, settings), factor


class Split(NamedTuple):
    learning: Rows
    validation: Rows
    test: Rows
    seed: int
    positive: int | str | None = None


def uci_split(data: Rows, dataset: str, split: int, run: int, seed: int) -> Split:
    """60% to learn, 10% to validate and 30% to test. Each run of a split learns in a new order."""
    rows, state = np.arange(len(data.y)), seed_of(seed, dataset, split)
    train, test = train_test_split(rows, test_size=0.3, stratify=data.y, random_state=state)
    learning, held = train_test_split(train, test_size=1 / 7, stratify=data.y[train], random_state=state)
    state = seed_of(seed, dataset, split, run)
    learning = np.random.default_rng(state).permutation(learning)
    return Split(data.take(learning), data.take(held), data.take(test), state, POSITIVE.get(dataset))


def motion_split(data: Rows, variant: str, repeat: int, fold: int, noise: float, seed: int) -> Split:
    """Eight folds learn, one validates and one tests. Only learning labels get noise."""
    state = seed_of(seed, "motion", repeat)
    if variant == "by subject":  # not stratified, unlike the library's grouped folds
        pairs = GroupKFold(MOTION_FOLDS, shuffle=True, random_state=state).split(*data)
    else:
        pairs = data.folds(MOTION_FOLDS, state)
    folds = [test for _, test in pairs]
    test, held, *others = folds[fold:] + folds[:fold]
    state = seed_of(seed, "motion", repeat, fold)
    rng = np.random.default_rng(state)
    learning = data.take(rng.permutation(np.concatenate(others)))
    parts = learning._replace(y=with_noise(learning.y, noise, rng)), data.take(held), data.take(test)
    if variant in ("pca", "pca count"):
        kept = varying_columns(learning.X, _PUBLISHED_COUNTS[noise > 0] if variant == "pca count" else None)
        parts = parts[0].columns(kept), parts[1].columns(kept), parts[2].columns(kept)
    return Split(*parts, state)


def with_noise(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Move a share of the labels, each to one of the other classes."""
    classes, codes = np.unique(y, return_inverse=True)
    changed = rng.choice(len(y), round(share * len(y)), replace=False)
    codes[changed] += rng.integers(1, len(classes), len(changed))
    return classes[codes % len(classes)]


def varying_columns(X: np.ndarray, count: int | None) -> np.ndarray:
    """The paper's PCA filter. Eigenvalues times squared loadings add up to a scaled column's variance."""
    variances = minmax_scale(X).var(axis=0)
    count = count or max(1, int((variances >= MIN_VARIANCE).sum()))
    return np.sort(np.argsort(-variances, kind="stable")[:count])


def published_bso(iterations: int, *, short: bool = False, **changes: Any) -> BSO:
    """Table 3's search. With fewer iterations, the same schedule of step sizes runs faster."""
    count = max(1, round(iterations * SHORT_SHARE)) if short else iterations
    settings = {"threshold": THRESHOLD, "slope": 20 * iterations / PAPER_ITERATIONS, **changes}
    return BSO.as_published(iterations=count, **settings)


def _evaluate(split: Split, method: str, fit: Callable[[], BaseEstimator]) -> Record:
    """Call ``fit``, and record how the model that it returns does on the test rows."""
    started = thread_time()
    model = fit()
    if getattr(model, "stop_reason_", None) == "interrupted":
        raise KeyboardInterrupt  # an unfinished search must not be logged as a result
    right = model.predict(split.test.X) == split.test.y
    record = {"method": method, "accuracy": 100 * right.mean(), "seconds": thread_time() - started}
    if hasattr(model, "mask_"):
        record |= {"n_features": model.mask_.sum(axis=1).mean(), "n_columns": int(model.get_support().sum())}
    else:
        record["n_features"] = int(getattr(model, "support_", np.ones(split.test.X.shape[1])).sum())
    if hasattr(model, "n_prototypes_"):
        record["n_prototypes"] = model.n_prototypes_
    if hasattr(model, "search_score_"):
        record |= {"fitness": 1 - model.search_score_, "n_evals": model.n_evals_}
    if split.positive is not None:
        record |= two_class_rates(right, split.test.y == split.positive)
    return record


def two_class_rates(right: np.ndarray, positive: np.ndarray) -> Record:
    hits = int((right & positive).sum())
    return {
        "sensitivity": hits / max(1, int(positive.sum())),
        "specificity": int((right & ~positive).sum()) / max(1, int((~positive).sum())),
        "f_measure": 2 * hits / max(1, 2 * hits + int((~right).sum())),
    }


def _fam(split: Split, vigilance: float) -> Record:
    return _evaluate(split, "FAM", lambda: FuzzyARTMAP(vigilance).fit(*split.learning[:2]))


def _searched_fam(split: Split, method: str, search: Search, vigilance: float) -> Record:
    """FAM with a search over its prototypes' features. All searches on a split get the same prototypes."""
    model = FAMBSOClassifier.as_published(search, vigilance=vigilance, random_state=split.seed)
    held = {"X_val": split.validation.X, "y_val": split.validation.y}
    return _evaluate(split, method, lambda: model.fit(*split.learning[:2], **held))


def _elm_bso(split: Split, search: BSO) -> Record:
    both, n_learning = split.learning.joined(split.validation), len(split.learning.y)
    selector = FeatureSelector(
        ELM(random_state=split.seed),
        search=search,
        cv=[np.split(np.arange(len(both.y)), [n_learning])],
        callback=lambda status: status.score >= 1,
        random_state=split.seed,
    )
    method = f"ELM-BSO m={search.clusters}"
    return _evaluate(split, method, lambda: selector.fit(*both[:2]).refit(*split.learning[:2]))


def _fam_family(split: Split, vigilance: float, iterations: int) -> Iterator[Record]:
    yield _fam(split, vigilance)
    yield _searched_fam(split, "FAM-GA", GA.as_published(iterations=iterations), vigilance)
    yield _searched_fam(split, "FAM-PSO", PSO.as_published(iterations=iterations), vigilance)
    for m in CLUSTERS:
        yield _searched_fam(split, f"FAM-BSO m={m}", published_bso(iterations, clusters=m), vigilance)


def thresholds(data: Rows, *, threshold: float | None, iterations: int, **identity: Any) -> list[Record]:
    """Tables 4 and 5: FAM-BSO at one threshold or, with none, plain FAM."""
    split = uci_split(data, **identity)
    if threshold is None:
        return [_fam(split, 0.8)]
    return [_searched_fam(split, "FAM-BSO", published_bso(iterations, threshold=threshold), 0.8)]


def comparators(data: Rows, *, share: float, **identity: Any) -> list[Record]:
    """Tables 6 and 7. The others train on all 70%, for ``share`` of their own iterations."""
    split = uci_split(data, **identity)
    train = split.learning.joined(split.validation)
    models: dict[str, BaseEstimator] = {}
    for method, name in COMPARATORS.items():
        models[method] = FeatureSelector(
            make_pipeline(TablePreprocessor(), KNeighborsClassifier()),
            search=_shortened(SEARCHES[name](), share),
        )
    models["GPmtfs"] = _shortened(GPmtfsClassifier(), share)
    return [
        _evaluate(split, method, partial(model.set_params(random_state=split.seed).fit, train.X, train.y))
        for method, model in models.items()
    ]


def _shortened(method: BaseEstimator, share: float) -> BaseEstimator:
    if hasattr(method, "iterations"):
        method.set_params(iterations=max(1, round(share * method.iterations)))
    return method


def vigilances(data: Rows, *, vigilance: float, iterations: int, **identity: Any) -> list[Record]:
    """Figures 3 and 4, Table 8 and Appendix E."""
    return list(_fam_family(uci_split(data, **identity), vigilance, iterations))


def motion(
    data: Rows, *, dataset: str, variant: str, iterations: int, elm_iterations: int, **identity: Any
) -> list[Record]:
    """Tables 10 to 18, and the split by subject."""
    split, vigilance = motion_split(data, variant, **identity), MOTION_VIGILANCE
    if variant == "design":
        return [
            _searched_fam(
                split, f"m={m}, P={p:g}", published_bso(iterations, clusters=m, p_one_cluster=p), vigilance
            )
            for m, p in DESIGN
        ]
    short = variant == "short"
    records = [_elm_bso(split, published_bso(elm_iterations, short=short, clusters=m)) for m in CLUSTERS]
    if short:
        searches = [published_bso(iterations, short=True, clusters=m) for m in CLUSTERS]
        return records + [
            _searched_fam(split, f"FAM-BSO m={each.clusters}", each, vigilance) for each in searches
        ]
    plain = _evaluate(split, "ELM", lambda: ELM(random_state=split.seed).fit(*split.learning[:2]))
    return [plain, *records, *_fam_family(split, vigilance, iterations)]
