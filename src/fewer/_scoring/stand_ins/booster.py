"""The stand-in for boosted trees and forests: 40 small trees on 32 bins."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from fewer._core.coded import CodedTable, target_statistics
from fewer._core.models import BOOSTED_TREES, RECIPES
from fewer._core.table import as_array
from fewer._core.target import Target, as_outputs
from fewer._scoring.binned_kernels import MAX_INPUTS, Data, Growth, as_bins, boost
from fewer._scoring.stand_ins.base import Link, StandIn, StandInFold

N_TREES, RATE = 40, 0.2
_N_LEAVES, _MIN_LEAF, _L2 = 10, 10, 10.0
# Trees that each serve one mix of many scores are needed in greater number.
_FEW_SCORES, _MORE_TREES = 3, 1.5
# Each tree's splits are chosen on half of the rows, and on this many at most.
_MAX_GROWN_ROWS = 1_500
_MAX_LEVELS = RECIPES[BOOSTED_TREES].preparation["max_levels"]


class Booster(StandIn):
    name = "booster"

    def __init__(self, table: CodedTable, target: Target, seen: np.ndarray | None = None) -> None:
        super().__init__(table, target, seen)
        self.outputs_for_labels = as_outputs(target.y, target.task)
        #: The columns of labels that become target statistics.
        self.many_levels = table.with_more_levels(_MAX_LEVELS)
        self.reach = max(1, MAX_INPUTS - len(self.many_levels) * (self.outputs_for_labels.shape[1] - 1))
        self._values = table.values.tocsc() if sparse.issparse(table.values) else table.values
        self._bins: dict[int, np.ndarray] = {}

    def on(self, train: np.ndarray, test: np.ndarray) -> BoosterFold:
        return BoosterFold(self, train, test)

    def bins(self, column: int) -> np.ndarray:
        """Every row's bin. It owes nothing to the target, so all folds share it."""
        if column not in self._bins:
            values = as_array(self._values[:, [column]]).ravel().astype(np.float64)
            is_level = column in self.table.levels
            self._bins[column] = (
                np.unique(values, return_inverse=True)[1].astype(np.uint8)
                if is_level
                else as_bins(values, self.seen)
            )
        return self._bins[column]


class BoosterFold(StandInFold):
    model: Booster

    def __init__(self, model: Booster, train: np.ndarray, test: np.ndarray) -> None:
        self._seed = [len(train), int(train.sum())]
        # Shuffled, so that any run of the rows is a random sample.
        super().__init__(model, np.random.default_rng(self._seed).permutation(train), test)
        self._rows = np.concatenate([self.train, test])
        self._outputs, self._weights = model.outputs(self.train), model.weights[self.train]
        self._losses: dict[bytes, tuple[float, float]] = {}
        self._shares = model.shares(self.train), model.shares(test)
        self._inputs: dict[int, np.ndarray] = {}
        # A small table cannot spare as many rows for a leaf, or for shrinking it.
        smallness = min(1.0, len(train) / (40 * _MIN_LEAF))
        self._growth = Growth(
            _N_LEAVES,
            max(1, round(_MIN_LEAF * smallness)),
            RATE,
            _L2 * smallness,
            min(0.5, _MAX_GROWN_ROWS / len(train)),
        )
        self._n_trees = round(N_TREES * (1 if len(self._outputs) <= _FEW_SCORES else _MORE_TREES))
        self._first_draws = self._draw(0)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        return self._fit(columns)[0][:, len(self.train) :]

    def losses(self, columns: np.ndarray) -> tuple[float, float]:
        """On the training rows, and on the test rows."""
        if (key := columns.tobytes()) not in self._losses:
            each_row = self.model.row_losses(self._fit(columns)[0], self._rows)
            self._losses[key] = (
                float(each_row[: len(self.train)] @ self._shares[0]),
                float(each_row[len(self.train) :] @ self._shares[1]),
            )
        return self._losses[key]

    def gains(self, columns: np.ndarray) -> np.ndarray:
        """The training loss that each column's splits save, for every column of the table."""
        columns, importances = np.sort(columns), self._fit(columns)[1]
        sources = np.repeat(columns, [len(self._inputs[at]) for at in columns.tolist()])
        return np.bincount(sources[:MAX_INPUTS], importances, self.model.table.shape[1])

    def stages(self, columns: np.ndarray, n_parts: int) -> Iterator[np.ndarray]:
        """The test rows' scores after each part of a usual fit, and on without end."""
        data, scores = self._data(np.sort(columns)), self._start()
        for turn in count():
            starts, mixes = self._draw(turn)
            for part in np.array_split(np.arange(self._n_trees), n_parts):
                boost(data, self._growth, starts[part], mixes[part], scores, np.zeros(len(data.bins)))
                yield scores[:, len(self.train) :]

    def _fit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every row's scores, and each input's gain."""
        scores = self._start()
        if not len(columns):
            return scores, np.zeros(0)
        data = self._data(np.sort(columns))
        importances = np.zeros(len(data.bins))
        boost(data, self._growth, *self._first_draws, scores, importances)
        return scores, importances

    def _start(self) -> np.ndarray:
        return np.repeat(self.prior.astype(np.float32), len(self._rows), axis=1)

    def _data(self, columns: np.ndarray) -> Data:
        model, parts = self.model, [self._binned(at) for at in columns.tolist()]
        is_level = [at in model.table.levels and at not in model.many_levels for at in columns.tolist()]
        widths = [len(part) for part in parts]
        # Only columns that the caller forces into every subset can pass the limit.
        bins, flags = np.concatenate(parts)[:MAX_INPUTS], np.repeat(is_level, widths)[:MAX_INPUTS]
        return Data(bins, flags, self._outputs, self._weights, int(model.link))

    def _binned(self, column: int) -> np.ndarray:
        """A row of bins for each of the column's inputs."""
        if column not in self._inputs:
            model = self.model
            if column in model.many_levels:
                codes, n_levels = model.table.codes(column), len(model.table.levels[column])
                by_level, own = target_statistics(
                    codes[self.train],
                    n_levels,
                    model.outputs_for_labels[self.train],
                    self._weights.astype(np.float64),
                )
                learned = None if model.seen is None else np.arange(len(own))
                self._inputs[column] = np.array(
                    [as_bins(each, learned) for each in np.vstack([own, by_level[codes[self.test]]]).T]
                )
            else:
                self._inputs[column] = model.bins(column)[None, self._rows]
        return self._inputs[column]

    def _draw(self, turn: int) -> tuple[np.ndarray, np.ndarray]:
        """Each tree's first row and its mix: one score in turn or, of many classes, a random half."""
        rng, n_scores = np.random.default_rng([*self._seed, turn]), len(self._outputs)
        mixes = np.eye(n_scores)[(turn * self._n_trees + np.arange(self._n_trees)) % n_scores]
        if n_scores > _FEW_SCORES and self.model.link == Link.SOFTMAX:
            mixes = rng.permuted(np.tile(np.arange(n_scores) % 2, (self._n_trees, 1)), axis=1)
        return rng.integers(len(self.train), size=self._n_trees), mixes.astype(np.float32)
