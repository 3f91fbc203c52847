"""Choosing among the prefixes of some rankings with the caller's own estimator and metric."""

import numpy as np

from fewer._run import Masks, Run, Scores, tied
from fewer.search._auto.pool import Pool
from fewer.search._operators import flips

# The penalty for keeping every column, as a share of the best loss so far.
_SIZE_PENALTY = 0.1


def prefixes(run: Run, order: np.ndarray, counts: np.ndarray) -> Masks:
    """The first bits of ``order`` for each count, brought within the limits, without repeats."""
    place = np.empty(run.n_bits)
    place[order] = np.arange(run.n_bits)
    masks = run.repair(place < np.asarray(counts)[:, None], -place)
    return masks[np.r_[True, (masks[1:] != masks[:-1]).any(axis=1)]]


def geometric_sizes(most: int, ratio: float) -> np.ndarray:
    """Sizes from 1 to ``most`` that grow by about ``ratio``."""
    n_sizes = int(np.ceil(np.log(most) / np.log(ratio))) + 1
    return np.unique(np.geomspace(1, most, n_sizes).round().astype(np.intp))


class PrefixSearch:
    """Scores candidate masks, and nominates the best after penalties for size and multiplicity.

    Parameters
    ----------
    run : Run
    n_rows : int
        Rows behind each score, which set its standard error.
    counts_errors : bool
        True for classification, where a score moves in whole rows.
    pool : Pool
        Tells which bits are significant.
    """

    def __init__(self, run: Run, n_rows: int, counts_errors: bool, pool: Pool) -> None:
        self._significant = pool.ranking[: pool.n_significant]
        # The best of many useless columns lowers the loss by about this many rows' worth.
        n_choices = max(1, (run.n_bits - pool.n_significant) / 10) if counts_errors else run.limits.total
        self._multiplicity_penalty = counts_errors + 2 * np.log(n_choices)
        if counts_errors and pool.wide:
            self._multiplicity_penalty *= 3  # on a wide table a few useless columns can fit any rows
        self._run, self._n_rows, self._counts_errors = run, n_rows, counts_errors
        self._best = -np.inf
        self._tried: list[tuple[Masks, Scores]] = []

    def consider(self, masks: Masks) -> None:
        """Score these masks, and nominate the best of all so far."""
        self._tried.append((masks, self._score(masks)))
        masks, scores = (np.concatenate(parts) for parts in zip(*self._tried, strict=True))
        best = self._pick(masks, scores)
        self._run.nominate(masks[best], scores[best])

    def refine(self, order: np.ndarray, max_evals: int) -> None:
        """Flip single bits of the nominee, taking only gains above one standard error."""
        run = self._run
        while max_evals > 0 and (winner := run.winner) is not None:
            bits = order[: min(max_evals, 2 * int(winner.mask.sum()) + 30)]
            masks = flips(winner.mask, bits)
            masks = masks[run.limits.admits(run.limits.sizes(masks))]
            if not len(masks):
                return
            max_evals -= len(masks)
            scores = self._score(masks)
            best = self._pick(masks, scores)
            new, old = self._penalised(
                np.array([masks[best], winner.mask]), np.array([scores[best], winner.score])
            )
            if new <= old + self._standard_error():
                return
            run.nominate(masks[best], scores[best])

    def _score(self, masks: Masks) -> Scores:
        scores = self._run.score(masks)
        # Large subsets can overfit to a loss of 0, which would cancel the penalties, so they are ignored.
        trusted = masks.sum(axis=1) <= 2 * len(self._significant) + 10 if self._counts_errors else True
        if self._best == -np.inf and not np.any(trusted):
            trusted = True
        self._best = np.max(self._run.bounded(scores), where=trusted, initial=self._best)
        return scores

    @property
    def _loss(self) -> float:
        return float(min(abs(self._best if self._best <= 0 else 1 - self._best), 1))

    def _standard_error(self) -> float:
        """About one standard error of the best score."""
        return float(
            np.sqrt(self._loss / self._n_rows) if self._counts_errors else self._loss / np.sqrt(self._n_rows)
        )

    def _penalised(self, masks: Masks, scores: Scores) -> Scores:
        limits, n_significant = self._run.limits, masks[:, self._significant].sum(axis=1)
        shares, n_insignificant = limits.sizes(masks) / limits.total, masks.sum(axis=1) - n_significant
        penalty = self._loss * (
            _SIZE_PENALTY * shares + self._multiplicity_penalty * n_insignificant / self._n_rows
        )
        # The ranking saw these rows, which favours short prefixes. A bonus for significant bits offsets that.
        return self._run.bounded(scores) - penalty + self._standard_error() * np.log1p(n_significant)

    def _pick(self, masks: Masks, scores: Scores) -> int:
        return int(np.lexsort((self._run.limits.sizes(masks), -tied(self._penalised(masks, scores))))[0])
