"""How trees and linear models rank bits, and how well their stand-ins predict from the head of a ranking."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.linalg.blas import dger

from fewer._core.models import BOOSTED_TREES, LINEAR_MODEL
from fewer._scoring.stand_ins.base import StandInFold
from fewer._scoring.stand_ins.booster import Booster
from fewer._scoring.stand_ins.linear import LinearFold
from fewer.search._auto.cross_fit import CrossFit
from fewer.search._auto.curve import TradeOff
from fewer.search._auto.screen import MAX_BITS

# Trees drop this share of the bits at each step, down to the head that is then ranked by refitting.
_DROPPED_SHARE, _HEAD = 0.25, 16
# For each input. It expects all inputs together to explain about as much as the noise does.
_RANKING_PENALTY = 1.0


def consensus(orders: list[np.ndarray]) -> np.ndarray:
    """By mean log place, in which the top of an order counts most."""
    return np.argsort(np.mean([np.log1p(np.argsort(order)) for order in orders], axis=0), kind="stable")


class Ranker(ABC):
    """One model family's way to rank.

    Attributes
    ----------
    orders : list of ndarray
        All bits from best to worst, by each fold's training rows.
    """

    trade_off: ClassVar[TradeOff]
    #: The most bits that :meth:`test` can take.
    reach: int
    #: How many bits at the head of the joint ranking :meth:`refine` may move.
    n_refined: float = np.inf

    def __init__(self, cross_fit: CrossFit) -> None:
        self.cross_fit = cross_fit

    @cached_property
    def orders(self) -> list[np.ndarray]:
        return self.cross_fit.each_fold(lambda index: self.cross_fit.pool(index).completed(self.rank(index)))

    @cached_property
    def agreed(self) -> np.ndarray:
        return consensus(self.orders)

    @cached_property
    def order(self) -> np.ndarray:
        """The ranking by all rows."""
        head = self.refine(self.agreed[: self.cross_fit.n_distinct])
        return np.concatenate([head, self.agreed[~np.isin(self.agreed, head)]])

    def order_from(self, count: int) -> np.ndarray:
        """An order that equals ``order`` from this place on, without refining a head that is taken whole."""
        is_plain = self.cross_fit.problem.run.limits.weights.max() == 1
        return self.agreed if count >= self.n_refined and is_plain else self.order

    @abstractmethod
    def rank(self, index: int) -> np.ndarray:
        """The bits of a fold's pool, best first."""

    @abstractmethod
    def refine(self, order: np.ndarray) -> np.ndarray:
        """Rank an order's head again by all rows, since folds differ on which of two like bits to keep."""

    @abstractmethod
    def test(self, index: int, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For heads of a fold's ranking: the held-out loss, where a guess has 1, and the metric or NaN."""


class StandInRanker(Ranker):
    #: The model of "auto" that it ranks for.
    model_name: ClassVar[str]
    folds: Sequence[StandInFold]

    def __init__(self, cross_fit: CrossFit) -> None:
        super().__init__(cross_fit)
        problem = cross_fit.problem
        self._formula = problem.metric.formula(cross_fit.target)
        self._balanced = problem.metric.is_balanced and problem.model.balances(cross_fit.target)
        self._tested: dict[tuple[int, bytes], tuple[float, float]] = {}

    @cached_property
    def _guess_loss(self) -> float:
        return max(float(np.mean([fold.model.loss(fold.prior, fold.test) for fold in self.folds])), 1e-12)

    def test(self, index: int, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fold, results = self.folds[index], []
        for columns in (self.cross_fit.columns(self.orders[index][:count]) for count in counts.tolist()):
            if (key := (index, columns.tobytes())) not in self._tested:
                self.cross_fit.check_budget()
                scores = fold.predict(columns)
                metric = (
                    np.nan if self._formula is None else fold.score(scores, self._formula, self._balanced)
                )
                self._tested[key] = fold.model.loss(scores, fold.test) / self._guess_loss, metric
            results.append(self._tested[key])
        losses, metrics = np.array(results).T
        return losses, metrics


class TreeRanker(StandInRanker):
    """Drops the bits that gain least. It refits without each of the last few, which shows redundancy."""

    model_name, trade_off, reach = BOOSTED_TREES, TradeOff(0.09, caution=1), MAX_BITS
    n_refined = _HEAD

    def __init__(self, cross_fit: CrossFit) -> None:
        super().__init__(cross_fit)
        booster = Booster(cross_fit.table, cross_fit.target)
        self.folds = self._fits = [booster.on(*fold) for fold in cross_fit.folds]

    def rank(self, index: int) -> np.ndarray:
        cross_fit, fit, pool = self.cross_fit, self._fits[index], self.cross_fit.pool(index)
        bits, dropped = pool.bits, pool.bits[:0]
        free = np.flatnonzero(cross_fit.space.bit_of >= 0)
        while len(bits) > _HEAD:
            cross_fit.check_budget()
            gains = np.bincount(cross_fit.space.bit_of[free], fit.gains(cross_fit.columns(bits))[free])
            # Greedy trees seldom find a pure interaction among many columns.
            bits = bits[np.lexsort((-gains[bits], ~np.isin(bits, pool.interacting)))]
            n_left = max(_HEAD, int(len(bits) * (1 - _DROPPED_SHARE)))
            bits, dropped = bits[:n_left], np.concatenate([bits[n_left:], dropped])
        return np.concatenate([self._eliminate(bits, lambda columns: fit.losses(columns)[0]), dropped])

    def refine(self, order: np.ndarray) -> np.ndarray:
        def loss(columns: np.ndarray) -> float:
            # The training loss is smooth, and the held-out one shows what is only learned by heart.
            return float(np.sum(self.cross_fit.each_fold(lambda index: self._fits[index].losses(columns))))

        return self._eliminate(order[:_HEAD], loss)

    def _eliminate(self, bits: np.ndarray, loss_of: Callable[[np.ndarray], float]) -> np.ndarray:
        """Backward elimination. Bits are missed more as others go, so only the least missed is refitted."""
        left, dropped = bits.tolist(), []

        def loss_without(bit: int) -> float:
            self.cross_fit.check_budget()
            return loss_of(self.cross_fit.columns([other for other in left if other != bit]))

        loss = loss_without(-1)
        missed, fresh = {bit: loss_without(bit) - loss for bit in left}, set(left)
        while len(left) > 1:
            while (bit := min(reversed(left), key=missed.__getitem__)) not in fresh:
                missed[bit] = loss_without(bit) - loss
                fresh.add(bit)
            left.remove(bit)
            dropped.append(bit)
            loss, fresh = loss + missed[bit], set()
        return np.array(left + dropped[::-1], dtype=np.intp)


class LinearRanker(StandInRanker):
    """Drops from a ridge regression, one by one, the input that it misses least."""

    # A weak column costs a linear model little, so it is dropped only with confidence.
    model_name, trade_off = LINEAR_MODEL, TradeOff(0.01, caution=2)

    def __init__(self, cross_fit: CrossFit) -> None:
        super().__init__(cross_fit)
        self.folds, self.reach = cross_fit.linear_folds, cross_fit.linear.reach

    def rank(self, index: int) -> np.ndarray:
        self.cross_fit.check_budget()
        return self._eliminate(self.cross_fit.pool(index).bits, self.cross_fit.linear_folds[index])

    def refine(self, order: np.ndarray) -> np.ndarray:
        return self._eliminate(order[:MAX_BITS], self.cross_fit.on_all_rows)

    def _eliminate(self, bits: np.ndarray, fold: LinearFold) -> np.ndarray:
        inputs = fold.inputs_of(self.cross_fit.columns(bits))
        owners, cells = self.cross_fit.space.bit_of[fold.sources[inputs]], fold.centred(inputs)[0]
        weighted = cells * fold.weights[:, None]
        # A kept input is hardly shrunk, or whatever resembles it would seem to add something.
        penalties = _RANKING_PENALTY * np.where(owners >= 0, len(inputs), 1e-3)
        inverse = np.linalg.inv(weighted.T @ cells + np.diag(penalties))
        slopes = inverse @ fold.model.sums(fold.train, weighted).T
        lasted = np.full(len(inputs), np.inf)
        for step in range(np.count_nonzero(owners >= 0)):
            left = np.flatnonzero((lasted == np.inf) & (owners >= 0))
            worst = left[np.argmin((slopes[left] ** 2).sum(axis=1) / inverse[left, left])]
            lasted[worst] = step
            pivot = inverse[worst] / inverse[worst, worst]
            slopes -= np.outer(pivot, slopes[worst])
            inverse = dger(-1.0, inverse[worst].copy(), pivot, a=inverse.T, overwrite_a=True).T
        return bits[
            np.argsort(-self.cross_fit.space.strongest(lasted, fold.sources[inputs])[bits], kind="stable")
        ]
