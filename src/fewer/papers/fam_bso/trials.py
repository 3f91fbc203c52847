"""The units of work: one split of one table, put to several methods."""

from collections.abc import Callable, Iterator
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold, train_test_split
from sklearn.preprocessing import minmax_scale

from fewer._fam_bso import FAMBSOClassifier
from fewer._models.elm import ELM
from fewer._models.fuzzy_artmap import FuzzyARTMAP
from fewer._models.gpmtfs import GPmtfsClassifier
from fewer._selector import FeatureSelector
from fewer.papers.rows import Rows
from fewer.papers.units import Record, seed_of
from fewer.search import BSO, GA, PSO, SEARCHES, Search

#: The class that counts as positive. The paper names none; these reconcile its Tables E.3 to E.5.
POSITIVE = {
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
_LEAST_VARIANCE = 0.05
# What the paper's filter left, without and with label noise.
_PUBLISHED_COUNTS = 15, 13


class Split(NamedTuple):
    learning: Rows
    validation: Rows
    test: Rows
    seed: int
    positive: Any = None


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
    kind = GroupKFold if variant == "by subject" else StratifiedKFold
    splitter = kind(MOTION_FOLDS, shuffle=True, random_state=seed_of(seed, "motion", repeat))
    folds = [test for _, test in splitter.split(data.X, data.y, data.groups if kind is GroupKFold else None)]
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
    count = count or max(1, int((variances >= _LEAST_VARIANCE).sum()))
    return np.sort(np.argsort(-variances, kind="stable")[:count])


def storm(iterations: int, *, short: bool = False, **changes: Any) -> BSO:
    """Table 3's search. With fewer iterations the steps fall as much faster, so the schedule is whole."""
    count = max(1, round(iterations * SHORT_SHARE)) if short else iterations
    settings = {"threshold": THRESHOLD, "slope": 20 * iterations / PAPER_ITERATIONS, **changes}
    return BSO.as_published(iterations=count, **settings)


def _judged(split: Split, method: str, fit: Callable[[], Any], **known: Any) -> Record:
    started = thread_time()
    model = fit()
    if getattr(model, "stop_reason_", None) == "interrupted":
        raise KeyboardInterrupt  # or half a search would be logged as a result
    right = model.predict(split.test.X) == split.test.y
    record = {"method": method, "accuracy": 100 * right.mean(), "seconds": thread_time() - started, **known}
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
    return _judged(split, "FAM", lambda: FuzzyARTMAP(vigilance).fit(*split.learning[:2]))


def _opened(split: Split, method: str, search: Search, vigilance: float, **known: Any) -> Record:
    """Learning is deterministic, so every search on a split opens the same prototypes."""
    model = FAMBSOClassifier.as_published(search, vigilance=vigilance, random_state=split.seed)
    held = {"X_val": split.validation.X, "y_val": split.validation.y}
    return _judged(split, method, lambda: model.fit(*split.learning[:2], **held), **known)


def _elm_storm(split: Split, search: BSO) -> Record:
    both, n_learning = split.learning.joined(split.validation), len(split.learning.y)
    selector = FeatureSelector(
        ELM(random_state=split.seed),
        search=search,
        cv=[np.split(np.arange(len(both.y)), [n_learning])],
        callback=lambda status: status.score >= 1,
        random_state=split.seed,
    )
    method = f"ELM-BSO m={search.clusters}"
    return _judged(split, method, lambda: selector.fit(*both[:2]).refit(*split.learning[:2]))


def _fam_family(split: Split, vigilance: float, iterations: int) -> Iterator[Record]:
    yield _fam(split, vigilance)
    yield _opened(split, "FAM-GA", GA.as_published(iterations=iterations), vigilance)
    yield _opened(split, "FAM-PSO", PSO.as_published(iterations=iterations), vigilance)
    for m in CLUSTERS:
        yield _opened(split, f"FAM-BSO m={m}", storm(iterations, clusters=m), vigilance)


def thresholds(data: Rows, *, threshold: float | None, iterations: int, **identity: Any) -> list[Record]:
    """Tables 4 and 5: FAM-BSO at one threshold or, with none, plain FAM."""
    split = uci_split(data, **identity)
    if threshold is None:
        return [_fam(split, 0.8)]
    return [_opened(split, "FAM-BSO", storm(iterations, threshold=threshold), 0.8)]


def comparators(data: Rows, *, share: float, **identity: Any) -> list[Record]:
    """Tables 6 and 7. The others train on all 70%, for ``share`` of their own iterations."""
    split = uci_split(data, **identity)
    train = split.learning.joined(split.validation)
    models: dict[str, Any] = {}
    for method, name in COMPARATORS.items():
        models[method] = FeatureSelector("knn", search=_shortened(SEARCHES[name](), share))
    models["GPmtfs"] = _shortened(GPmtfsClassifier(), share)
    return [
        _judged(split, method, lambda model=model: model.set_params(random_state=split.seed).fit(*train[:2]))  # type: ignore[misc]
        for method, model in models.items()
    ]


def _shortened(method: Any, share: float) -> Any:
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
            _opened(split, f"m={m}, P={p:g}", storm(iterations, clusters=m, p_one_cluster=p), vigilance)
            for m, p in DESIGN
        ]
    short = variant == "short"
    records = [_elm_storm(split, storm(elm_iterations, short=short, clusters=m)) for m in CLUSTERS]
    if short:
        searches = [storm(iterations, short=True, clusters=m) for m in CLUSTERS]
        return records + [_opened(split, f"FAM-BSO m={each.clusters}", each, vigilance) for each in searches]
    plain = _judged(split, "ELM", lambda: ELM(random_state=split.seed).fit(*split.learning[:2]))
    return [plain, *records, *_fam_family(split, vigilance, iterations)]
