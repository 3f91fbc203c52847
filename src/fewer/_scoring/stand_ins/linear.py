"""The stand-in for linear models: ridge, logistic regression, or a discriminant where classes are thin."""

from functools import cached_property

import numpy as np
from scipy import linalg
from sklearn.base import clone

from fewer._core.coded import CodedTable
from fewer._core.models import LINEAR_MODEL, RECIPES
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.table import Numbers, as_array, take_rows
from fewer._core.target import Target
from fewer._scoring.logistic_kernel import LogisticFold
from fewer._scoring.stand_ins.base import Link, StandIn, StandInFold, suits_discriminant

# Multiply-adds for one Gram matrix, which set the reach.
_MAX_WORK = 2e9
# The ridge penalty for each input. It grows with their number, as each can then explain less.
PENALTY_PER_INPUT = 0.15
#: A discriminant's covariance is shrunk this far towards a sphere.
SHRINKAGE = 0.01
# Logistic regression stops at a step that moves the logits by about the root of this.
_TOLERANCE, _MAX_STEPS = 1e-3, 40
# Up to this many inputs, a fold lays them all out once for it.
_MAX_SHARED_INPUTS = 400


class Design:
    """A table as a preprocessor gives it. Only what that learns from the target is learned for each fold."""

    def __init__(
        self,
        table: CodedTable,
        target: Target,
        preprocessor: TablePreprocessor,
        seen: np.ndarray | None = None,
    ) -> None:
        self._table, self._target, self._preprocessor = table, target, preprocessor
        self._seen = seen
        self._needs_target = bool(table.with_more_levels(preprocessor.max_levels))

    def learned_on(self, train: np.ndarray) -> tuple[Numbers, np.ndarray]:
        """Every row's inputs, and the column behind each input."""
        if not self._needs_target:
            return self._shared
        preprocessor = clone(self._preprocessor)
        own = preprocessor.fit_transform(
            self._table[train], self._target.y[train], take_rows(self._target.weights, train)
        )
        numbers = preprocessor.transform(self._table)
        numbers[train] = own
        return numbers, preprocessor.sources_

    @cached_property
    def _shared(self) -> tuple[Numbers, np.ndarray]:
        preprocessor = clone(self._preprocessor)
        if self._seen is None:
            numbers = preprocessor.fit_transform(self._table)
        else:
            numbers = preprocessor.fit(self._table[self._seen]).transform(self._table)
        # By column, since fits take a few columns at a time.
        return np.asfortranarray(numbers) if isinstance(
            numbers, np.ndarray
        ) else numbers.tocsc(), preprocessor.sources_


class LinearModel(StandIn):
    name = "linear"

    def __init__(self, table: CodedTable, target: Target, seen: np.ndarray | None = None) -> None:
        super().__init__(table, target, seen)
        self.design = Design(
            table, target, TablePreprocessor(task=target.task, **RECIPES[LINEAR_MODEL].preparation), seen
        )
        self.is_discriminant = suits_discriminant(target)
        n_rows = table.shape[0]
        self.reach = int(max(_MAX_WORK / n_rows**2, (_MAX_WORK / n_rows) ** 0.5, 500))

    def on(self, train: np.ndarray, test: np.ndarray) -> LinearFold:
        return LinearFold(self, train, test)


class LinearFold(StandInFold):
    model: LinearModel

    def __init__(self, model: LinearModel, train: np.ndarray, test: np.ndarray) -> None:
        super().__init__(model, train, test)
        self.numbers, self.sources = model.design.learned_on(train)
        self.weights = model.weights[train].astype(np.float64) + 1e-12

    @cached_property
    def outputs(self) -> np.ndarray:
        return self.model.outputs(self.train)

    def inputs_of(self, columns: np.ndarray) -> np.ndarray:
        wanted = np.zeros(self.model.table.shape[1], dtype=bool)
        wanted[columns] = True
        return np.flatnonzero(wanted[self.sources])

    def centred(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows of some inputs, less the former's mean."""
        cells = as_array(self.numbers[:, inputs])
        train, test = cells[self.train], cells[self.test]
        mean = self.weights @ train / self.weights.sum()
        return train - mean, test - mean

    def predict(self, columns: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """``strength`` multiplies the usual penalty."""
        inputs, is_logistic = (
            self.inputs_of(columns),
            self.model.link != Link.IDENTITY and not self.model.is_discriminant,
        )
        if not len(inputs):
            return np.repeat(self.prior, len(self.test), axis=1)
        penalty = strength * PENALTY_PER_INPUT * len(inputs)
        if is_logistic and len(self.sources) <= min(_MAX_SHARED_INPUTS, len(self.train)):
            return self._logits(self._laid_out, np.isin(np.arange(len(self.sources)), inputs), penalty)
        train, test = self.centred(inputs)
        if train.shape[1] > len(train):
            # The rows span fewer directions than there are inputs, and a penalised fit stays within them.
            factor = linalg.cholesky(
                _with_ridge(train @ train.T, 1e-9 * (train**2).sum() + 1e-12), lower=True
            )
            train, test = factor, linalg.solve_triangular(factor, train @ test.T, lower=True).T
        if is_logistic:
            return self._logits(self._lay_out(train, test), np.ones(train.shape[1], bool), penalty)
        weighted = train * self.weights[:, None]
        gram = weighted.T @ train
        if self.model.link == Link.IDENTITY:
            return (
                self.prior
                + np.linalg.solve(_with_ridge(gram, penalty), weighted.T @ self.outputs.T).T @ test.T
            )
        return self._discriminant(gram, self.model.sums(self.train, weighted), test)

    @cached_property
    def _laid_out(self) -> list[LogisticFold]:
        return self._lay_out(*self.centred(np.arange(len(self.sources))))

    def _lay_out(self, train: np.ndarray, test: np.ndarray) -> list[LogisticFold]:
        """One problem, or one for each logit of several outputs."""
        parts = [self.outputs] if self.model.link == Link.SOFTMAX else self.outputs[:, None]
        return [LogisticFold.of(train, test, outputs, self.weights) for outputs in parts]

    def _logits(self, problems: list[LogisticFold], mask: np.ndarray, penalty: float) -> np.ndarray:
        logits = [problem.logits(mask[None], penalty, _TOLERANCE, _MAX_STEPS)[0][0] for problem in problems]
        return np.concatenate(logits)[:, : len(self.test)]

    def _discriminant(self, gram: np.ndarray, class_sums: np.ndarray, test: np.ndarray) -> np.ndarray:
        sizes = self.model.sums(self.train, self.weights)
        means = class_sums / np.maximum(sizes, 1e-12)[:, None]
        within = (gram - means.T @ class_sums) / max(sizes.sum() - np.count_nonzero(sizes), 1)
        slopes = np.linalg.solve(
            _with_ridge(within, SHRINKAGE * gram.trace() / len(gram) / sizes.sum() + 1e-12), means.T
        ).T
        # A mean of few rows is itself uncertain, which widens its class.
        slopes /= 1 + len(sizes) / sizes.sum()
        offsets = self.prior - 0.5 * (slopes * means).sum(axis=1, keepdims=True)
        return slopes.astype(np.float32) @ test.T.astype(np.float32) + offsets.astype(np.float32)


def _with_ridge(matrix: np.ndarray, penalty: float) -> np.ndarray:
    return matrix + penalty * np.eye(len(matrix))
