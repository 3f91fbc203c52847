"""Forests and histogram boosting, on 32 bins and with random draws of their own.

So neither gives the model's answers. Their subset scores follow the model's as another seed's would.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from numbers import Integral

import numpy as np
from sklearn import ensemble

from fewer._compiled.links import IDENTITY, LOGISTIC, SOFTMAX
from fewer._run import Masks
from fewer._scoring.binned_kernels import (
    MAX_INPUTS,
    N_BINS,
    Data,
    Forest,
    Growth,
    as_bins,
    boost,
    grow_forest,
)
from fewer._scoring.engines.base import (
    Engine,
    EngineUnsupported,
    FoldData,
    Job,
    check_settings,
    class_indicators,
    class_responses,
    fold_classes,
    require,
    row_weights,
)

# More trees than the first number hardly steady a subset's score, and with many rows the second is enough.
_MAX_FOREST_TREES, _MIN_FOREST_TREES, _FOREST_ROWS = 100, 50, 250_000
# A row's leaf has to fit in a byte.
_MAX_LEAVES = 255
# From this many rows scikit-learn stops boosting early by default. That matters once the rate times the
# number of trees is above the second number.
_EARLY_STOPPING_ROWS, _USUAL_BOOSTING = 10_000, 10


@dataclass(frozen=True, eq=False)
class _Loaded:
    data: Data
    #: The fold's class codes.
    present: np.ndarray
    #: By which a measurement was standardised.
    centre: float
    spread: float
    lots: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))
    total_weight: float = 0.0
    bin_means: np.ndarray = field(default_factory=lambda: np.empty((0, N_BINS)))


class _BinnedEngine(Engine):
    exact, takes_missing = False, True

    def _binned(self, fold: FoldData, weights: np.ndarray) -> _Loaded:
        n_train, cells = len(fold.y), np.vstack([fold.train, fold.test]).T
        bins = np.array([as_bins(column, np.arange(n_train)) for column in cells])
        present, centre, spread = np.arange(0), 0.0, 1.0
        if self.job.classes is None:
            centre = np.average(fold.y, weights=weights)
            spread = np.average((fold.y - centre) ** 2, weights=weights) ** 0.5 or 1.0
            outputs, link = ((fold.y - centre) / spread)[None], IDENTITY
        else:
            present, labels = fold_classes(fold)
            outputs = class_indicators(labels, len(present))
            link = LOGISTIC if len(present) == 2 else SOFTMAX
        data = Data(
            bins, np.zeros(len(bins), bool), outputs.astype(np.float32), weights.astype(np.float32), link
        )
        return _Loaded(data, present, centre, spread)


def _finer_bins(bins: np.ndarray, values: np.ndarray, n_train: int) -> np.ndarray:
    """Where each value lies among the training rows of its bin."""
    counts = np.bincount(bins[:n_train], minlength=N_BINS)
    # Bin 0 holds the missing cells, which sort last.
    places = np.sort(values[:n_train]).searchsorted(values) - (counts.cumsum() - counts - counts[0])[bins]
    return ((places * N_BINS // counts[bins].clip(min=1)).clip(0, N_BINS - 1) * (bins > 0)).astype(np.uint8)


def _bin_means(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
    """They never fall: missing cells count as the least value, and an empty bin as the one before."""
    least = np.fmin.reduce(values, initial=np.finfo(np.float32).max)
    counts = np.bincount(bins, minlength=N_BINS)
    means = np.bincount(bins, np.nan_to_num(values, nan=least), N_BINS) / counts.clip(min=1)
    return np.maximum.accumulate(np.where(counts, means, least))


class ForestEngine(_BinnedEngine):
    name = "forest"
    models = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(
            model,
            criterion=("gini", "squared_error"),
            max_leaf_nodes=(None,),
            min_weight_fraction_leaf=(0,),
            min_impurity_decrease=(0,),
            ccp_alpha=(0,),
            monotonic_cst=(None,),
            categorical_features=(None,),
        )
        if getattr(model, "class_weight", None) == "balanced_subsample":
            raise EngineUnsupported("the classes are weighed anew for each tree")
        check_settings(model, n_estimators=1, oob_score=False, n_jobs=None, verbose=0)
        self._is_extra = isinstance(model, self.models[2:])

    def load(self, fold: FoldData) -> _Loaded:
        weights = row_weights(self.job, fold, balances_weights=True)
        # A bootstrap draws rows by their weights, which then count no further.
        loaded = self._binned(
            fold, np.ones(len(weights)) if self.job.model.bootstrap else weights / weights.mean()
        )
        n_lots, cells = len(weights) * (16 if np.ptp(weights) else 1), np.vstack([fold.train, fold.test]).T
        lots = (
            weights.cumsum()
            .searchsorted((np.arange(n_lots) + 0.5) / n_lots * weights.sum())
            .astype(np.uint32)
        )
        coarse, n_train = loaded.data.bins, len(fold.y)
        finer = [_finer_bins(*column, n_train) for column in zip(coarse, cells, strict=True)]
        loaded = replace(
            loaded,
            data=loaded.data._replace(bins=np.vstack([coarse, finer])),
            lots=lots,
            total_weight=weights.sum(),
        )
        if not self._is_extra:
            return loaded
        means = [_bin_means(*column) for column in zip(coarse[:, :n_train], fold.train.T, strict=True)]
        return replace(loaded, bin_means=np.vstack([means, np.tile(np.arange(N_BINS), (len(coarse), 1))]))

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        data, widest = loaded.data, int(masks.sum(axis=1).max())
        (n_scores, n_train), n_rows = data.outputs.shape, data.bins.shape[1]
        scratch = (
            np.empty(n_scores * (n_train + 2) + widest + 1, np.int64),
            np.empty(N_BINS * widest, np.int64),
            np.zeros(N_BINS * widest, np.float32),
            np.empty((4, n_rows + 1), np.int32),
            np.empty((n_rows + 2, 5), np.intp),
        )
        means = np.empty((len(masks), n_scores, n_rows - n_train), np.float32)
        for mask, out in zip(masks, means, strict=True):
            inputs = np.flatnonzero(mask)
            grow_forest(data, self._forest(len(inputs), loaded), inputs, scratch, out)
        if self.job.classes is None:
            return loaded.centre + loaded.spread * means[:, 0].astype(np.float64)
        shares = np.concatenate([1 - means, means], axis=1) if n_scores == 1 else means
        # Rounded, so that an even vote is a tie, which goes to the first class.
        logits = np.log(shares.astype(np.float64).round(5).clip(min=1e-300))
        return class_responses(self.job, loaded.present, logits)

    def _forest(self, n_inputs: int, loaded: _Loaded) -> Forest:
        model, n_rows = self.job.model, len(loaded.data.weights)

        def count(size: float, whole: float, rounded: Callable[[float], int] = ceil) -> int:
            return int(size) if isinstance(size, Integral) else max(1, rounded(size * whole))

        by_name = {"sqrt": int(n_inputs**0.5), "log2": max(1, int(np.log2(n_inputs)))}
        min_leaf = count(model.min_samples_leaf, n_rows)
        return Forest(
            min(model.n_estimators, _MAX_FOREST_TREES, max(_MIN_FOREST_TREES, _FOREST_ROWS // n_rows)),
            by_name.get(model.max_features) or count(model.max_features or n_inputs, n_inputs, int),
            count(model.max_samples or n_rows, loaded.total_weight, int) if model.bootstrap else 0,
            loaded.lots,
            min_leaf,
            max(count(model.min_samples_split, n_rows), 2 * min_leaf),
            min(model.max_depth or n_rows, n_rows),
            loaded.bin_means,
        )


class BoostingEngine(_BinnedEngine):
    name = "boosting"
    models = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(
            model,
            loss=("log_loss", "squared_error"),
            max_features=(1,),
            categorical_features=("from_dtype", None),
            monotonic_cst=(None,),
            interaction_cst=(None,),
            early_stopping=("auto", False),
        )
        if job.was_sparse:
            raise EngineUnsupported(f"{type(model).__name__} takes no sparse table")
        check_settings(model, max_iter=1, verbose=0)
        if (
            model.max_bins < N_BINS
            or not (model.max_leaf_nodes or 2 ** min(model.max_depth or 9, 9)) <= _MAX_LEAVES
        ):
            raise EngineUnsupported(f"the trees have under {N_BINS} bins, or over {_MAX_LEAVES} leaves")

    def load(self, fold: FoldData) -> _Loaded:
        model = self.job.model
        stops_early = model.early_stopping == "auto" and len(fold.y) > _EARLY_STOPPING_ROWS
        if stops_early and model.learning_rate * model.max_iter > _USUAL_BOOSTING:
            raise EngineUnsupported("early stopping decides the number of trees")
        return self._binned(fold, row_weights(self.job, fold))

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        model, data = self.job.model, loaded.data
        (n_scores, n_train), n_rows = data.outputs.shape, data.bins.shape[1]
        n_leaves = min(model.max_leaf_nodes or _MAX_LEAVES, 2 ** min(model.max_depth or 8, 8))
        growth = Growth(
            n_leaves,
            int(model.min_samples_leaf),
            float(model.learning_rate),
            float(model.l2_regularization),
            1.0,
            int(model.max_depth or n_leaves),
            shares_trees=False,
        )
        prior = ((data.outputs @ data.weights) / data.weights.sum()).clip(1e-6, 1 - 1e-6)
        start = 0 * prior if data.link == IDENTITY else np.log(prior) - np.log1p(-prior) * (n_scores == 1)
        # Each class has its trees in turn.
        mixes = np.tile(np.eye(n_scores, dtype=np.float32), (model.max_iter, 1))
        answers = np.full((len(masks), n_scores, n_rows - n_train), np.nan)
        for mask, out in zip(masks, answers, strict=True):
            if mask.sum() <= MAX_INPUTS:
                part = data._replace(bins=data.bins[mask], is_level=data.is_level[mask])
                scores = np.repeat(start[:, None].astype(np.float32), n_rows, axis=1)
                boost(part, growth, np.zeros(len(mixes), np.int64), mixes, scores, np.zeros(mask.sum()))
                out[:] = scores[:, n_train:]
        if self.job.classes is None:
            return loaded.centre + loaded.spread * answers[:, 0]
        return class_responses(self.job, loaded.present, answers)
