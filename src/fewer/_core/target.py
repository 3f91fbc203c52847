"""What comes with each row (its target, weight and group), checked and in the forms that metrics take."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils import check_array, column_or_1d

from fewer._core.table import as_array

Task = Literal["classification", "regression"]

# With this many distinct whole numbers or fewer, a target may always be class codes.
_FEW_CLASSES = 20
# Classes are clearly unequal when the largest has this many times the rows of the smallest.
_UNEQUAL = 3
MAX_INDICATORS = 64


def as_target(y: Any, n_rows: int, task: Task, *, task_stated: bool = False) -> np.ndarray:
    """Check a target and give it as an array, with two dimensions only for several outputs."""
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    declared_labels = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    target = _per_row(y, "y")
    if target.ndim != 2 or target.shape[1] == 1:
        target = column_or_1d(target, warn=True)
    _check_length(target, n_rows, "y")
    if missing := int(pd.isna(target).sum()):
        raise ValueError(
            f"y contains NaN or None in {missing} of {n_rows} rows. Drop the rows without a target."
        )
    if target.dtype == object:
        target = pd.Series(target.ravel(), dtype=object).infer_objects().to_numpy().reshape(target.shape)
    if target.dtype.kind == "f" and np.isinf(target).any():
        raise ValueError("y contains infinity.")
    if task == "regression":
        if target.dtype.kind not in "biuf":
            raise ValueError(f"Regression needs numbers as its target, but y holds {target.flat[0]!r}.")
        return target.astype(np.float64)
    for labels in target.reshape(n_rows, -1).T:
        _check_labels(labels, trust_codes=task_stated or declared_labels)
    if target.ndim == 1 and (target == target[0]).all():
        raise ValueError(f"y has only one class ({target[0]}), so there is nothing to tell apart.")
    return target


def _check_labels(labels: np.ndarray, trust_codes: bool) -> None:
    if labels.dtype.kind in "OS" and not all(isinstance(label, str) for label in pd.unique(labels)):
        odd = next(label for label in labels if not isinstance(label, str))
        raise ValueError(
            f"Unknown label type: y holds {odd!r}, but labels must be all text or all whole numbers. "
            "Convert them, as with y.astype(str)."
        )
    if is_measurement(labels, trust_codes=trust_codes):
        raise ValueError(
            f"Unknown label type: continuous. y has {len(np.unique(labels))} different numbers in "
            f'{len(labels)} rows, so it looks like a measurement: use task="regression", or a regressor. '
            "If the numbers are class codes, pass them as text."
        )


def is_measurement(target: np.ndarray, *, trust_codes: bool = False) -> bool:
    """Tell a quantity from class labels, also when it comes in whole numbers."""
    if target.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(target, return_counts=True)
    if (values != np.floor(values)).any():
        return True
    if len(values) <= _FEW_CLASSES:
        return len(values) > 10 and 2 * len(values) > len(target)
    if 3 * len(values) > len(target):
        return True
    # Many classes are numbered from 0 or 1 without gaps, and have no tail of values seen only once.
    numbered = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return not (trust_codes or (numbered and 20 * (counts == 1).sum() <= len(values)))


def holds_measurements(y: Any) -> bool:
    """Whether a target, as yet unchecked, calls for regression."""
    if (
        y is None
        or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        or as_array(y).ndim not in (1, 2)
    ):
        return False
    outputs = pd.DataFrame(as_array(y)).dropna().infer_objects()
    return len(outputs) > 0 and any(is_measurement(values.to_numpy()) for _, values in outputs.items())


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(
        _per_row(sample_weight, "sample_weight"),
        dtype=np.float64,
        ensure_2d=False,
        input_name="sample_weight",
    )
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must hold one number a row, but has the shape {weights.shape}.")
    _check_length(weights, n_rows, "sample_weight")
    if (weights < 0).any():
        raise ValueError("sample_weight has negative values.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row.")
    return weights


def as_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    labels = _per_row(groups, "groups")
    if labels.size != len(labels):
        raise ValueError(f"groups must hold one label a row, but has the shape {labels.shape}.")
    labels = labels.ravel()
    _check_length(labels, n_rows, "groups")
    if missing := int(pd.isna(labels).sum()):
        raise ValueError(f"groups is missing in {missing} of {n_rows} rows.")
    # Folds sort the groups, and numbers beside text have no order.
    return pd.factorize(labels)[0] if pd.api.types.infer_dtype(labels).startswith("mixed") else labels


def _per_row(values: Any, name: str) -> np.ndarray:
    array = as_array(values)
    if not array.ndim:
        raise ValueError(f"{name} must hold a value for each row, such as a frame's column, not {values!r}.")
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        cells = np.array(values, dtype=object)
        return cells if pd.isna(cells).any() else array  # or NaN beside text would become a label
    return array


def _check_length(values: np.ndarray, n_rows: int, name: str) -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows but {name} has {len(values)}."
        )


class FoldTargets:
    """Targets (class codes or values) and weights of all folds' test rows, end to end.

    Every sum runs along one mask's own row, never through BLAS, so that a score does not depend
    on the batch it came in.
    """

    def __init__(
        self, y: np.ndarray, weights: np.ndarray | None, tests: Sequence[np.ndarray], n_classes: int
    ) -> None:
        rows = np.concatenate(tests)
        self.y = y[rows]
        self.n_classes = n_classes
        self.sizes = np.array([len(test) for test in tests])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.folds = np.repeat(np.arange(len(tests)), self.sizes)
        self.weights = None if weights is None else weights[rows]
        self.totals = self.sizes if weights is None else np.add.reduceat(weights[rows], self.starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each fold's weighted mean: (m, n_rows) to (m, n_folds)."""
        weighted = values if self.weights is None else values * self.weights
        return np.add.reduceat(weighted, self.starts, axis=-1, dtype=np.float64) / self.totals

    def tally(self, codes: np.ndarray, *, weighted: bool = True) -> np.ndarray:
        """Each fold's weight of each class: (m, n_rows) to (m, n_folds, n_classes). Code -1 is left out."""
        shape = (len(codes), len(self.sizes), self.n_classes + 1)
        bins = (np.arange(shape[0])[:, None] * shape[1] + self.folds) * shape[2] + (codes + 1)
        weights = np.tile(self.weights, len(codes)) if weighted and self.weights is not None else None
        sums = np.bincount(bins.astype(np.intp).ravel(), weights, minlength=shape[0] * shape[1] * shape[2])
        return sums.reshape(shape)[..., 1:].astype(np.float64)

    def hits(self, predicted: np.ndarray) -> np.ndarray:
        """The tally of the rows predicted right."""
        return self.tally(np.where(predicted == self.y, self.y, -1))

    @cached_property
    def support(self) -> np.ndarray:
        """The tally of the true classes."""
        return self.tally(self.y[None])

    @cached_property
    def variance(self) -> np.ndarray:
        return self.mean((self.y - self.mean(self.y)[self.folds]) ** 2)


class Target:
    """What is to be predicted.

    Attributes
    ----------
    y : ndarray
        As the caller gave it.
    classes : ndarray or None
        The sorted labels; None for regression and for several outputs.
    codes : ndarray
        Each row's position in ``classes``, or ``y`` itself where there are none.
    weights : ndarray or None
    task : {"classification", "regression"}
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray | None, task: Task) -> None:
        self.y, self.weights, self.task = y, weights, task
        self.classes: np.ndarray | None = None
        self.codes = y
        if task == "classification" and y.ndim == 1:
            self.classes, self.codes = np.unique(y, return_inverse=True)
        self.n_classes = 0 if self.classes is None else len(self.classes)

    @property
    def has_rare_class(self) -> bool:
        if self.classes is None:
            return False
        sizes = np.bincount(self.codes, self.weights)
        # A class of one row is never held out.
        sizes = sizes[(np.bincount(self.codes) > 1) & (sizes > 0)]
        return bool(len(sizes) and sizes.max() >= _UNEQUAL * sizes.min())

    @property
    def is_sorted(self) -> bool:
        """Whether the classes come in a few runs, or a measurement only rises or only falls."""
        if self.n_classes:
            return bool(np.count_nonzero(np.diff(self.codes)) < max(self.n_classes, 0.02 * len(self.codes)))
        return self.task == "regression" and len(set(np.sign(np.diff(self.y, axis=0)).flat) - {0}) < 2

    @cached_property
    def positive(self) -> int | None:
        """Of two classes, the code of the one looked for: 1 beside 0 or -1, and otherwise the rarer."""
        if self.classes is None or len(self.classes) != 2:
            return None
        return (
            1 if self.classes.tolist() in ([0, 1], [-1, 1]) else int(2 * self.codes.sum() <= len(self.codes))
        )

    def coded(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions as formulas take them. An answer that is no class, such as "unknown", is -1."""
        if self.classes is None:
            return predicted.astype(np.float64)
        return pd.Index(self.classes).get_indexer(pd.Index(predicted))

    def shares(self, probabilities: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """A column for every class, from the probabilities of a model that has ``seen`` only some."""
        assert self.classes is not None
        shares = np.zeros((len(probabilities), self.n_classes))
        shares[:, np.searchsorted(self.classes, seen)] = probabilities
        return shares

    def score(self, scorer: Callable[..., float], model: Any, X: Any, rows: np.ndarray) -> float:
        """A scikit-learn scorer's result on ``X``, which holds these ``rows``."""
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        with config_context(enable_metadata_routing=False):
            return float(scorer(model, X, self.y[rows], **weights))

    def of_folds(self, tests: Sequence[np.ndarray]) -> FoldTargets:
        return FoldTargets(self.codes, self.weights, tests, self.n_classes)


def class_codes(y: np.ndarray, task: Task) -> np.ndarray | None:
    """Classes numbered from 0; None for a measurement or for several outputs."""
    return np.unique(y, return_inverse=True)[1] if task == "classification" and y.ndim == 1 else None


def as_columns(y: np.ndarray, task: Task) -> np.ndarray:
    """Standardised measurements, or a 0/1 column for each of the commonest classes, commonest first."""
    outputs = y.reshape(len(y), -1)
    if task == "regression":
        spread = outputs.std(axis=0)
        return (outputs - outputs.mean(axis=0)) / np.where(spread > 0, spread, 1)
    blocks = []
    for labels in outputs.T:
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        blocks.append(codes[:, None] == np.argsort(-sizes, kind="stable")[:MAX_INDICATORS])
    return np.hstack(blocks).astype(np.float64)


def as_outputs(y: np.ndarray, task: Task) -> np.ndarray:
    """:func:`as_columns` without the second of two classes, which repeats the first."""
    columns = as_columns(y, task)
    return columns[:, :1] if task == "classification" and y.ndim == 1 and columns.shape[1] == 2 else columns
