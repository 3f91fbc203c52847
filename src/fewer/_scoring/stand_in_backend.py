"""Scoring with a stand-in in place of the estimator."""

from collections.abc import Sequence

import numpy as np

from fewer._core.formulas import Formula
from fewer._core.splits import Fold
from fewer._parallel.threads import in_threads
from fewer._run import Masks, Scores
from fewer._scoring.stand_ins.base import StandIn, StandInFold

# Further folds are set up again for each batch, so that memory stays rows x columns.
_MAX_KEPT_FOLDS = 10


class StandInBackend:
    """NaN marks what is left to the real estimator: a subset beyond the stand-in's reach."""

    def __init__(
        self, stand_in: StandIn, folds: Sequence[Fold], formula: Formula, balanced: bool, n_threads: int
    ) -> None:
        self.stand_in, self._folds, self._formula, self._n_threads = stand_in, folds, formula, n_threads
        self._balanced = balanced
        self._kept: dict[int, StandInFold] = {}

    def fold_scores(self, masks: Masks, wanted: np.ndarray) -> Scores:
        scores = np.full(wanted.shape, np.nan)
        wanted = wanted & (masks.sum(axis=1, keepdims=True) <= self.stand_in.reach)

        def fill(index: int) -> None:
            fold = self._kept.get(index) or self.stand_in.on(*self._folds[index])
            if index < _MAX_KEPT_FOLDS:
                self._kept[index] = fold
            for row in np.flatnonzero(wanted[:, index]):
                scores[row, index] = fold.score(
                    fold.predict(np.flatnonzero(masks[row])), self._formula, self._balanced
                )

        in_threads(fill, np.flatnonzero(wanted.any(axis=0)).tolist(), self._n_threads)
        return scores

    def responses(self, masks: Masks) -> np.ndarray:
        """What the formula takes, for each mask and the test rows of every fold."""

        def respond(fold: StandInFold, mask: Masks) -> np.ndarray:
            return fold.responses(fold.predict(np.flatnonzero(mask)), self._formula.response, self._balanced)

        folds = [self.stand_in.on(*fold) for fold in self._folds]
        return np.array([np.concatenate([respond(fold, mask) for fold in folds]) for mask in masks])
