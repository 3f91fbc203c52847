"""k nearest neighbours by Euclidean distance, for classification and regression."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fewer._compiled.lanes import WIDTH, aligned_empty
from fewer._core.seeds import tie_order
from fewer._run import Masks
from fewer._scoring.engines.base import Engine, EngineUnsupported, FoldData, Job, require
from fewer._scoring.engines.knn_kernels import answer

# A fold is scaled by a power of two that brings its largest value here, and values below the
# floor count as zero. Squared differences then neither overflow nor lose bits by underflow.
_CEILING, _FLOOR = 2.0**48, 2.0**-39


class _Loaded(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    selves: np.ndarray  # each test row's place among the training rows; empty if it has none
    n_test: int


class NeighboursEngine(Engine):
    """Equal to scikit-learn wherever no distance tie, to within float32 rounding, decides."""

    name = "knn"
    models = (KNeighborsClassifier, KNeighborsRegressor)
    whole_batches = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(
            model,
            weights=("uniform", "distance", None),
            metric=("minkowski", "euclidean", "l2"),
            metric_params=(None,),
            algorithm=("auto", "brute", "kd_tree", "ball_tree"),
        )
        if model.metric == "minkowski":
            require(model, p=(2,))
        if not isinstance(model.n_neighbors, Integral) or model.n_neighbors < 1:
            raise EngineUnsupported(f"n_neighbors is {model.n_neighbors!r}")
        self._k = int(model.n_neighbors)
        self._by_distance = model.weights == "distance"
        self._shares = job.response == "predict_proba"

    def load(self, fold: FoldData) -> _Loaded:
        if len(fold.y) < self._k:
            raise EngineUnsupported(f"a fold has fewer training rows than n_neighbors={self._k}")
        order = tie_order(len(fold.y))
        rows = np.concatenate([fold.train[order], fold.test])
        # Centring keeps a large offset out of float32. A middle value, unlike the mean,
        # ignores outliers and leaves whole numbers whole.
        sample = np.sort(rows[: min(15, len(order))], axis=0)
        rows -= sample[len(sample) // 2]
        reach = np.maximum(rows.max(axis=0), -rows.min(axis=0))
        exponent = -int(np.frexp(reach.max(initial=0) / _CEILING)[1])
        if np.isinf(reach).any() or (np.ldexp(reach[reach > 0], exponent) < _FLOOR * 2**16).any():
            raise EngineUnsupported("the columns differ too much in scale for float32")
        rows = np.ldexp(rows, exponent, out=rows).astype(np.float32)
        rows *= np.abs(rows) >= _FLOOR
        train, test = _as_tiles(rows[: len(order)], np.inf), _as_tiles(rows[len(order) :], rows[-1])
        return _Loaded(train, test, fold.y[order].astype(np.float64), np.empty(0, np.intp), len(fold.test))

    def load_leaving_out(self, table: FoldData) -> _Loaded:
        if len(table.y) <= self._k:
            raise EngineUnsupported("too few rows")
        return self.load(table)._replace(selves=np.argsort(tie_order(len(table.y))))

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        n_classes = self.job.n_classes
        out = np.empty((len(masks), loaded.n_test, n_classes if self._shares else 1))
        answer(loaded, masks, self._k, self._by_distance, n_classes, out)
        return out if self._shares else out[..., 0]


def _as_tiles(rows: np.ndarray, padding: np.ndarray | float) -> np.ndarray:
    """Rows as float32 of shape (n_tiles, n_columns, WIDTH), each vector on a cache line of its own."""
    n_tiles, n_columns = -(-len(rows) // WIDTH), rows.shape[1]
    padded = np.empty((n_tiles * WIDTH, n_columns), dtype=np.float32)
    padded[: len(rows)], padded[len(rows) :] = rows, padding
    tiles = aligned_empty((n_tiles, n_columns, WIDTH), np.float32)
    tiles[:] = padded.reshape(n_tiles, WIDTH, n_columns).transpose(0, 2, 1)
    return tiles
