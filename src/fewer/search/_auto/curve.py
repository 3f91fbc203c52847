"""Score against size, from folds that ranked for themselves, and the size to take from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fewer._core.metrics import Metric
from fewer._run import Limits, tied

#: What each factor of e in the size costs. It is what holds back a wide table, where any share is tiny.
LOG_SIZE_PRICE = 0.005
# A gain of this many standard errors over the folds is clear.
_CLEAR_GAIN = 2.5
_SHORT_LIST = 25


def ladder(most: int) -> np.ndarray:
    """Every count to 10, then steps of a quarter to 100, then doublings, and ``most``."""
    counts = np.r_[1:10, np.geomspace(10, 100, 11).round(), 100 * 2 ** np.arange(1, 20)]
    return np.append(counts[1.1 * counts <= most], most).astype(np.intp)


class TradeOff(NamedTuple):
    """How a model family weighs loss against size."""

    #: What keeping every column costs.
    size_price: float
    #: How many standard errors of a size's gap to the largest sizes are held against it.
    caution: float


@dataclass(frozen=True, eq=False)
class Curve:
    """Held-out results of the heads of each fold's ranking. The arrays have a row for each count.

    Attributes
    ----------
    counts, sizes : ndarray
        Bits in each head, and the columns that those make in the ranking by all rows.
    losses : ndarray of shape (n_counts, n_folds)
        A smooth loss of the family's stand-in, where a guess has 1.
    scores : ndarray of shape (n_counts, n_folds)
        The metric; NaN where it is not known.
    """

    counts: np.ndarray
    sizes: np.ndarray
    losses: np.ndarray
    scores: np.ndarray
    limits: Limits
    trade_off: TradeOff

    @property
    def prices(self) -> np.ndarray:
        """What each size costs, in loss; infinite for one outside the limits.

        The unit is largest where half is explained: near either end, a small loss means more.
        """
        best = float(np.clip(self.losses.mean(axis=1).min(), 1e-6, 0.99))
        shares = self.trade_off.size_price * self.sizes / self.limits.total + LOG_SIZE_PRICE * np.log(
            self.sizes
        )
        allowed = self.limits.admits(self.sizes)
        return np.where(allowed | ~allowed.any(), np.sqrt(best * (1 - best)) * shares, np.inf)

    @property
    def costs(self) -> np.ndarray:
        return self.losses.mean(axis=1) + self.prices

    def cheapest(self, n_rows: int, n_significant: int) -> int:
        """The row of the lowest cost, with two guards against the luck of a small table."""
        # A list that is long for so few rows has to win clearly. The bound is that of Fan and Lv (2008).
        short = self.sizes <= max(_SHORT_LIST, n_rows / np.log(n_rows + 1), self.limits.smallest)
        costs = np.where(short | ~short.any(), self.costs, np.inf)
        # Luck can flatter a short list, so its standard error counts against it, if more bits look real.
        gaps = self.losses - self.losses[len(self.losses) * 2 // 3 :].mean(axis=0)
        costs[self.counts > max(self.counts[np.argmin(tied(costs))], 2 * n_significant)] = np.inf
        row = int(np.argmin(tied(costs + self.trade_off.caution * _standard_errors(gaps))))
        longer = np.where(short[:, None] & (np.arange(len(short)) != row)[:, None], np.nan, self.losses)
        return self.overruled(row, longer, trusted=True)

    def overruled(self, row: int, losses: np.ndarray, *, trusted: bool) -> int:
        """The best row by these ``losses``, with prices. A ``trusted`` one yields only to a clear gain."""
        means = np.nan_to_num(losses.mean(axis=1) + self.prices, nan=np.inf, posinf=np.inf)
        if trusted and np.isfinite(means[row]):
            # A lower price alone is no ground: the stand-in has weighed that already.
            gains = np.minimum(means[row] - means, (losses[row] - losses).mean(axis=1))
            means[~(gains > _CLEAR_GAIN * _standard_errors(losses[row] - losses))] = np.inf
        return int(np.argmin(tied(means))) if np.isfinite(means).any() else row

    def gains_clearly(self, row: int, other: Curve) -> bool:
        """Over the first row of a curve: in loss or, where the estimator sees more, in the metric."""
        gains = np.array([other.losses[0] - self.losses[row], self.scores[row] - other.scores[0]])
        return bool((gains.mean(axis=1) > _CLEAR_GAIN * _standard_errors(gains)).any())

    def with_scores(self, real: np.ndarray) -> np.ndarray:
        """The stand-in's scores, moved to meet the ``real`` ones that were measured."""
        known = ~np.isnan(real).any(axis=1)
        if not known.any():
            return self.scores
        places, gaps = np.log(self.sizes), (real - self.scores)[known]
        moved = self.scores + np.column_stack([np.interp(places, places[known], gap) for gap in gaps.T])
        return np.where(known[:, None], real, moved)

    def smallest_within(self, max_loss: float) -> int | None:
        """The first row that scores within ``max_loss`` of the best; None if none has a score."""
        scores = np.where(np.isfinite(self.prices), self.scores.mean(axis=1), np.nan)
        return (
            None
            if np.isnan(scores).all()
            else int(np.argmax(tied(scores) >= tied(np.nanmax(scores) - max_loss)))
        )

    def frame(self, metric: Metric, overlap: float) -> pd.DataFrame:
        """With a 95% interval from the folds' spread, widened by ``overlap`` for the rows that they share."""
        n_folds, score = self.scores.shape[1], self.scores.mean(axis=1)
        margin = stdtrit(n_folds - 1, 0.975) * _standard_errors(self.scores) * np.sqrt(overlap)
        worst, best = metric.limits(self.scores)
        ends = {"low": np.maximum(score - margin, worst), "high": np.minimum(score + margin, best)}
        return pd.DataFrame({"n_features": self.sizes, "score": score, **ends})[~np.isnan(score)].reset_index(
            drop=True
        )


def _standard_errors(values: np.ndarray) -> np.ndarray:
    """Of each row's mean over the folds."""
    return values.std(axis=1) / np.sqrt(max(values.shape[1] - 1, 1))
