"""Decision trees: gini, entropy and squared error."""

from math import ceil
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer._run import Masks
from fewer._scoring.engines.base import (
    Engine,
    EngineUnsupported,
    FoldData,
    Job,
    check_settings,
    require,
    row_weights,
)
from fewer._scoring.engines.tree_kernels import (
    BY_COUNTS,
    BY_MEAN,
    BY_TWO_COUNTS,
    BY_WEIGHTED_MEAN,
    BY_WEIGHTS,
    grow,
)

# More masks than this share little more, and each node would have many columns to pass over.
_GROWN_TOGETHER = 256


class _Rules(NamedTuple):
    scan: int
    entropy: bool
    n_classes: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight: float
    min_gain: float


class _Loaded(NamedTuple):
    values: np.ndarray  # float32, a column a line: training rows, test rows, the least training value
    lists: np.ndarray  # for each column, the rows above that value, highest first, and then its place
    starts: np.ndarray  # where each column's list starts
    labels: np.ndarray
    weights: np.ndarray
    amounts: np.ndarray  # the target times the weight
    terms: np.ndarray  # what a class of so many rows adds to a node's purity
    rules: _Rules


class TreeEngine(Engine):
    """Equal to scikit-learn apart from the choice among equally good splits."""

    name = "tree"
    models = (DecisionTreeClassifier, DecisionTreeRegressor)
    # Nearly every full-grown tree meets such a choice, so its score differs as another seed's would.
    exact = False
    whole_batches = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        require(
            job.model,
            criterion=("gini", "entropy", "log_loss", "squared_error"),
            splitter=("best",),
            max_features=(None,),
            max_leaf_nodes=(None,),
            ccp_alpha=(0,),
            monotonic_cst=(None,),
        )
        check_settings(job.model)

    def load(self, fold: FoldData) -> _Loaded:
        weights = row_weights(self.job, fold)
        rules, kept = self._rules(weights), weights > 0
        train = fold.train[kept]
        with np.errstate(over="ignore"):
            values = np.vstack([train, fold.test, train.min(axis=0)]).T.astype(np.float32, order="C")
        if not np.isfinite(values).all():
            raise EngineUnsupported("the table has values too large for float32")
        y, weights = fold.y[kept], weights[kept].astype(np.float64)
        train = values[:, : len(y)]
        # Leaving out the rows at the least value makes sparse and 0/1 columns cheap.
        lengths = (train > values[:, -1:]).sum(axis=1) + 1
        lists = np.argsort(-train, axis=1).astype(np.uint32)[np.arange(len(y)) < lengths[:, None]]
        lists[np.cumsum(lengths) - 1] = values.shape[1] - 1
        labels = (y if rules.n_classes else np.zeros(len(y))).astype(np.uint32)
        counts = np.arange(len(y) + 1.0)
        terms = xlogy(counts, counts) if rules.entropy else counts**2
        starts = np.concatenate([[0], np.cumsum(lengths)])
        return _Loaded(values, lists, starts, labels, weights, weights * y, terms, rules)

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        shares = self.job.response == "predict_proba"
        n_test = loaded.values.shape[1] - len(loaded.labels) - 1
        out = np.empty((len(masks), n_test, self.job.n_classes if shares else 1))
        for start in range(0, len(masks), _GROWN_TOGETHER):
            part = slice(start, start + _GROWN_TOGETHER)
            grow(loaded, masks[part], shares, out[part])
        return out if shares else out[..., 0]

    def _rules(self, weights: np.ndarray) -> _Rules:
        model, n_classes, n_rows = self.job.model, self.job.n_classes, len(weights)
        entropy = model.criterion in ("entropy", "log_loss")
        min_leaf, min_split = (
            int(size) if isinstance(size, Integral) else ceil(size * n_rows)
            for size in (model.min_samples_leaf, model.min_samples_split)
        )
        min_weight = float(model.min_weight_fraction_leaf * weights.sum())
        min_gain = float(model.min_impurity_decrease * weights.sum()) or -np.inf
        if even := (weights == 1).all():
            min_leaf = max(min_leaf, ceil(min_weight))
        if n_classes <= 2 and not entropy:
            scan = BY_MEAN if even else BY_WEIGHTED_MEAN
            min_gain /= 2 if n_classes else 1  # gini is twice the variance of a 0/1 target
        elif even:
            scan = BY_TWO_COUNTS if n_classes == 2 else BY_COUNTS
        else:
            scan = BY_WEIGHTS
        min_gain *= float(np.log(2)) if entropy else 1
        depth = int(min(model.max_depth or n_rows, n_rows))
        min_split = max(min_split, 2 * min_leaf)
        return _Rules(scan, entropy, n_classes, depth, min_split, min_leaf, min_weight, min_gain)
