"""The stand-in for linear models: ridge, logistic regression, or a discriminant where classes are thin."""

from functools import cached_property

import numpy as np
from scipy import linalg, optimize
from sklearn.base import clone

from fewer._core.coded import CodedTable
from fewer._core.models import LINEAR_MODEL, RECIPES
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.table import Numbers, as_array
from fewer._core.target import Target
from fewer._scoring.stand_ins.base import Link, StandIn, StandInFold, has_thin_classes, log_sum_exp, softplus

# Multiply-adds for one Gram matrix, which set the reach.
_MAX_WORK = 2e9
# The ridge penalty for each input. It grows with their number, as each can then explain less.
PENALTY_PER_INPUT = 0.15
#: A discriminant's covariance is shrunk this far towards a sphere.
SHRINKAGE = 0.01


class Design:
    """A table as a preprocessor gives it. Only what that learns from the target is learned for each fold."""

    def __init__(self, table: CodedTable, target: Target, preprocessor: TablePreprocessor) -> None:
        self._table, self._y, self._preprocessor = table, target.y, preprocessor
        self._needs_target = any(
            len(np.unique(table.codes(at))) > preprocessor.max_levels for at in table.levels
        )

    def learned_on(self, train: np.ndarray) -> tuple[Numbers, np.ndarray]:
        """Every row's inputs, and the column behind each input."""
        if not self._needs_target:
            return self._shared
        preprocessor = clone(self._preprocessor)
        own = preprocessor.fit_transform(self._table[train], self._y[train])
        numbers = preprocessor.transform(self._table)
        numbers[train] = own
        return numbers, preprocessor.sources_

    @cached_property
    def _shared(self) -> tuple[Numbers, np.ndarray]:
        preprocessor = clone(self._preprocessor)
        numbers = preprocessor.fit_transform(self._table)
        return numbers if isinstance(numbers, np.ndarray) else numbers.tocsc(), preprocessor.sources_


class LinearModel(StandIn):
    name = "linear"

    def __init__(self, table: CodedTable, target: Target) -> None:
        super().__init__(table, target)
        self.design = Design(
            table, target, TablePreprocessor(task=target.task, **RECIPES[LINEAR_MODEL].preparation)
        )
        self.is_discriminant = has_thin_classes(target)
        n_rows = table.shape[0]
        self.reach = int(max(_MAX_WORK / n_rows**2, (_MAX_WORK / n_rows) ** 0.5, 500))

    def on(self, train: np.ndarray, test: np.ndarray) -> "LinearFold":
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
        return np.flatnonzero(np.isin(self.sources, columns, kind="table"))

    def centred(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows of some inputs, less the former's mean."""
        cells = as_array(self.numbers[:, inputs])
        train, test = cells[self.train], cells[self.test]
        mean = self.weights @ train / self.weights.sum()
        return train - mean, test - mean

    def predict(self, columns: np.ndarray, strength: float = 1.0) -> np.ndarray:
        """``strength`` multiplies the usual penalty."""
        train, test = self.centred(self.inputs_of(columns))
        if not train.shape[1]:
            return np.repeat(self.prior, len(test), axis=1)
        penalty = strength * PENALTY_PER_INPUT * train.shape[1]
        if train.shape[1] > len(train):
            # The rows span fewer directions than there are inputs, and a penalised fit stays within them.
            factor = linalg.cholesky(
                _with_ridge(train @ train.T, 1e-9 * (train**2).sum() + 1e-12), lower=True
            )
            train, test = factor, linalg.solve_triangular(factor, train @ test.T, lower=True).T
        weighted = train * self.weights[:, None]
        gram = weighted.T @ train
        if self.model.link == Link.IDENTITY:
            return (
                self.prior
                + np.linalg.solve(_with_ridge(gram, penalty), weighted.T @ self.outputs.T).T @ test.T
            )
        if self.model.is_discriminant:
            return self._discriminant(gram, self.outputs @ weighted, test)
        return self._logistic(gram, train.astype(np.float32), test, penalty)

    def _discriminant(self, gram: np.ndarray, class_sums: np.ndarray, test: np.ndarray) -> np.ndarray:
        sizes = self.outputs @ self.weights
        means = class_sums / np.maximum(sizes, 1e-12)[:, None]
        within = (gram - means.T @ class_sums) / max(sizes.sum() - np.count_nonzero(sizes), 1)
        slopes = np.linalg.solve(
            _with_ridge(within, SHRINKAGE * gram.trace() / len(gram) / sizes.sum() + 1e-12), means.T
        ).T
        logits = slopes @ test.T - 0.5 * (slopes * means).sum(axis=1, keepdims=True)
        # A mean of few rows is itself uncertain, which widens its class.
        return (self.prior + logits / (1 + len(sizes) / sizes.sum())).astype(np.float32)

    def _logistic(self, gram: np.ndarray, train: np.ndarray, test: np.ndarray, penalty: float) -> np.ndarray:
        """L-BFGS, in coordinates that the Hessian at the start would make round."""
        is_binary, weights = self.model.link == Link.LOGISTIC, self.weights.astype(np.float32)
        shares = (self.outputs @ weights + 0.5) / (weights.sum() + 1)
        curvature = float(np.mean(shares * (1 - shares)))
        basis = np.linalg.inv(np.linalg.cholesky(_with_ridge(curvature * gram, penalty)))
        step = (curvature * weights.sum()) ** -0.5

        def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            parts = point.reshape(len(shares), -1)
            return parts[:, 1:] @ basis, self.prior + step * parts[:, :1]

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            slopes, offsets = unpack(point)
            logits = slopes.astype(np.float32) @ train.T + offsets.astype(np.float32)
            normaliser = softplus(logits[0]) if is_binary else log_sum_exp(logits)
            loss = (normaliser - (logits * self.outputs).sum(axis=0)) @ self.weights
            errors = (np.exp(logits - normaliser) - self.outputs) * weights
            gradient = [
                step * errors.sum(axis=1, keepdims=True),
                (errors @ train + penalty * slopes) @ basis.T,
            ]
            return float(loss + penalty * (slopes**2).sum() / 2), np.hstack(gradient).ravel()

        start = np.zeros(len(shares) * (len(gram) + 1))
        found = optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 40, "ftol": 3e-4}
        )
        slopes, offsets = unpack(found.x)
        return slopes @ test.T + offsets


def _with_ridge(matrix: np.ndarray, penalty: float) -> np.ndarray:
    return matrix + penalty * np.eye(len(matrix))
