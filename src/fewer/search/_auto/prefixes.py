"""Choosing among the prefixes of some rankings with the caller's own estimator and metric."""

import numpy as np

from fewer._run import Masks, Run, Scores, tied
from fewer.search._auto.pool import Pool
from fewer.search._operators import flips

# What all the columns together cost, as a share of the loss that is left.
_TABLE_PRICE = 0.1


def prefixes(run: Run, order: np.ndarray, counts: np.ndarray) -> Masks:
    """The first bits of ``order`` for each count, brought within the limits, without repeats."""
    place = np.empty(run.n_bits)
    place[order] = np.arange(run.n_bits)
    masks = run.repair(place < np.asarray(counts)[:, None], -place)
    return masks[np.r_[True, (masks[1:] != masks[:-1]).any(axis=1)]]


def ladder(most: int, ratio: float) -> np.ndarray:
    """Counts from 1 to ``most`` that grow by about ``ratio``."""
    n_rungs = int(np.ceil(np.log(most) / np.log(ratio))) + 1
    return np.unique(np.geomspace(1, most, n_rungs).round().astype(np.intp))


class PrefixSearch:
    """Scores candidates and nominates the best, once each column has paid its price.

    Parameters
    ----------
    run : Run
    n_rows : int
        Rows behind each score, which tell how much of a gain can be luck.
    counts_errors : bool
        True for classification, where a score moves in whole rows.
    pool : Pool
        Tells which bits beat shuffled targets.
    """

    def __init__(self, run: Run, n_rows: int, counts_errors: bool, pool: Pool) -> None:
        self._proven = pool.ranking[: pool.n_proven]
        # The best of many useless columns lowers the loss by about this many rows' worth.
        n_choices = max(1, (run.n_bits - pool.n_proven) / 10) if counts_errors else run.limits.total
        self._lucky_rows = counts_errors + 2 * np.log(n_choices)
        if counts_errors and pool.wide:
            self._lucky_rows *= 3  # here a few such columns fit any rows, so they must all but stay out
        self._run, self._n_rows, self._counts_errors = run, n_rows, counts_errors
        self._best = -np.inf
        self._tried: list[tuple[Masks, Scores]] = []

    def consider(self, masks: Masks) -> None:
        """Score these masks, and nominate the best of all so far."""
        self._tried.append((masks, self._score(masks)))
        masks, scores = (np.concatenate(parts) for parts in zip(*self._tried, strict=True))
        best = self._pick(masks, scores)
        self._run.nominate(masks[best], scores[best])

    def refine(self, order: np.ndarray, allowance: int) -> None:
        """Flip single bits of the nominee, taking only gains too large to be luck."""
        run = self._run
        while allowance > 0 and (winner := run.winner) is not None:
            bits = order[: min(allowance, 2 * int(winner.mask.sum()) + 30)]
            masks = flips(winner.mask, bits)
            masks = masks[run.limits.admits(run.limits.sizes(masks))]
            if not len(masks):
                return
            allowance -= len(masks)
            scores = self._score(masks)
            best = self._pick(masks, scores)
            new, old = self._worth(
                np.array([masks[best], winner.mask]), np.array([scores[best], winner.score])
            )
            if new <= old + self._luck():
                return
            run.nominate(masks[best], scores[best])

    def _score(self, masks: Masks) -> Scores:
        scores = self._run.score(masks)
        # Enough lucky columns put every row right, and a price set by that loss would be none.
        believed = masks.sum(axis=1) <= 2 * len(self._proven) + 10 if self._counts_errors else True
        if self._best == -np.inf and not np.any(believed):
            believed = True
        self._best = np.max(self._run.bounded(scores), where=believed, initial=self._best)
        return scores

    @property
    def _loss(self) -> float:
        return float(min(abs(self._best if self._best <= 0 else 1 - self._best), 1))

    def _luck(self) -> float:
        """About one standard error of the best score."""
        return float(
            np.sqrt(self._loss / self._n_rows) if self._counts_errors else self._loss / np.sqrt(self._n_rows)
        )

    def _worth(self, masks: Masks, scores: Scores) -> Scores:
        limits, n_proven = self._run.limits, masks[:, self._proven].sum(axis=1)
        shares, n_doubtful = limits.sizes(masks) / limits.total, masks.sum(axis=1) - n_proven
        price = self._loss * (_TABLE_PRICE * shares + self._lucky_rows * n_doubtful / self._n_rows)
        # The ranking saw these rows, which flatters short prefixes: dropping real columns must pay.
        return self._run.bounded(scores) - price + self._luck() * np.log1p(n_proven)

    def _pick(self, masks: Masks, scores: Scores) -> int:
        return int(np.lexsort((self._run.limits.sizes(masks), -tied(self._worth(masks, scores))))[0])
