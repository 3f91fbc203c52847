"""What the stand-ins share: the target as they learn it, their loss, and their answers in a metric's form."""

from abc import ABC, abstractmethod
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from fewer._core.balanced import class_factors
from fewer._core.coded import CodedTable
from fewer._core.formulas import Formula, Response
from fewer._core.table import as_array, take_rows
from fewer._core.target import FoldTargets, Target, as_columns

# With more classes than this, a booster for each is too costly.
_MAX_TREE_CLASSES = 100
# With more than this, so is logistic regression.
_MAX_LOGISTIC_CLASSES = 40
_MIN_CLASS_ROWS = 8


class Link(IntEnum):
    """How scores become predictions. Several outputs of classes have a logit for each class of each."""

    IDENTITY, LOGISTIC, SOFTMAX = range(3)


def has_thin_classes(target: Target) -> bool:
    """Whether a typical row's class is so small that only its mean can be learned."""
    return target.n_classes > 2 and bool(np.median(np.bincount(target.codes)[target.codes]) < _MIN_CLASS_ROWS)


def suits_trees(target: Target) -> bool:
    return target.n_classes <= _MAX_TREE_CLASSES and not has_thin_classes(target)


def suits_discriminant(target: Target) -> bool:
    """Whether the linear model is a discriminant, and not logistic regression."""
    return target.n_classes > _MAX_LOGISTIC_CLASSES or has_thin_classes(target)


class StandIn(ABC):
    """A light model of one table and target.

    Its scores have the shape (n_scores, n_rows): standardised values, or the logits of classes.

    Attributes
    ----------
    reach : int
        The most columns that it can fit at once.
    seen : ndarray or None
        The rows that scales and bins may be learned from, if not all.
    """

    name: ClassVar[str]
    reach: int

    def __init__(self, table: CodedTable, target: Target, seen: np.ndarray | None = None) -> None:
        self.table, self.target, self.seen = table, target, seen
        self.link = (
            Link.SOFTMAX
            if target.n_classes > 2
            else Link.IDENTITY
            if target.task == "regression"
            else Link.LOGISTIC
        )
        weights = np.ones(len(target.y)) if target.weights is None else target.weights
        self.weights = (weights / weights[weights > 0].mean()).astype(np.float32)
        # A row for each row of the table. Sparse, since classes may be thousands.
        self._outputs: sparse.csr_array | np.ndarray
        if self.link == Link.SOFTMAX:
            self._outputs = sparse.eye_array(target.n_classes, dtype=np.float32, format="csr")[target.codes]
        else:
            values = target.codes[:, None] if target.n_classes else as_columns(target.y, target.task)
            self._outputs = values.astype(np.float32)

    @abstractmethod
    def on(self, train: np.ndarray, test: np.ndarray) -> StandInFold:
        """Get ready to learn from the rows ``train`` and answer for the rows ``test``."""

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """What is learned for these rows, in the shape of scores."""
        return np.ascontiguousarray(as_array(self._outputs[rows]).T)

    def sums(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """``outputs(rows) @ values``, without a dense matrix of classes."""
        return np.asarray(self._outputs[rows].T @ values)

    def prior(self, rows: np.ndarray) -> np.ndarray:
        """The scores of a model that knows only these rows' targets, as one column."""
        weights = self.weights[rows] + np.float32(1e-12)
        sums = self.sums(rows, weights)[:, None]
        if self.link == Link.IDENTITY:
            return sums / weights.sum()
        # Half a row keeps a class that these rows lack from being impossible.
        return np.log(sums + 0.5) - np.log(weights.sum() + 0.5 - sums * (self.link == Link.LOGISTIC))

    def loss(self, scores: np.ndarray, rows: np.ndarray) -> float:
        """The weighted mean of the rows' losses."""
        return float(self.row_losses(scores, rows) @ self.shares(rows))

    def shares(self, rows: np.ndarray) -> np.ndarray:
        weights = self.weights[rows].astype(np.float64)
        return weights / max(weights.sum(), 1e-30)

    def row_losses(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Squared errors or log losses. One column of scores serves every row."""
        if self.link == Link.SOFTMAX:
            return log_sum_exp(scores) - scores[self.target.codes[rows], np.arange(scores.shape[1])]
        outputs = self.outputs(rows)
        losses = (
            (scores - outputs) ** 2 if self.link == Link.IDENTITY else softplus(scores) - scores * outputs
        )
        return losses[0] if len(losses) == 1 else losses.mean(axis=0)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Of each class, or of the second of two."""
        if self.link == Link.LOGISTIC:
            return 0.5 + 0.5 * np.tanh(0.5 * logits)
        odds = np.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)

    def respond(self, scores: np.ndarray, response: Response) -> np.ndarray:
        """Scores of one output as a formula takes them."""
        if self.link == Link.SOFTMAX and response == "predict":
            return scores.argmax(axis=0)
        scores = scores.astype(np.float64)
        if self.link == Link.IDENTITY:
            return scores[0] * self.target.y.std() + self.target.y.mean()
        if response == "decision_function":
            return scores[0]
        logits = np.vstack([np.zeros_like(scores), scores]) if self.link == Link.LOGISTIC else scores
        return logits.argmax(axis=0) if response == "predict" else np.exp(logits - log_sum_exp(logits)).T


class StandInFold(ABC):
    """A stand-in on one fold. Columns are given by position, and there may be none."""

    def __init__(self, model: StandIn, train: np.ndarray, test: np.ndarray) -> None:
        self.model, self.train, self.test = model, train, test
        self.prior = model.prior(train)

    @abstractmethod
    def predict(self, columns: np.ndarray) -> np.ndarray:
        """The test rows' scores. They depend on nothing but the fold and the set of columns."""

    def responses(self, scores: np.ndarray, response: Response, balanced: bool) -> np.ndarray:
        """The test rows' scores as a formula takes them. If ``balanced``, every class counts alike."""
        if balanced:
            target = self.model.target
            weights = take_rows(target.weights, self.train)
            shifts = np.log(class_factors(target.codes[self.train], weights, target.n_classes))
            scores = scores + (shifts[:, None] if len(scores) > 1 else shifts[1] - shifts[0])
        return self.model.respond(scores, response)

    def score(self, scores: np.ndarray, formula: Formula, balanced: bool) -> float:
        """The metric of the test rows' scores."""
        return float(formula(self._actual, self.responses(scores, formula.response, balanced)[None])[0, 0])

    @cached_property
    def _actual(self) -> FoldTargets:
        return self.model.target.of_folds([self.test])


def softplus(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def log_sum_exp(scores: np.ndarray) -> np.ndarray:
    """Over the first axis. SciPy's own takes ten times as long at these sizes."""
    top = scores.max(axis=0)
    return top + np.log(np.exp(scores - top).sum(axis=0))
