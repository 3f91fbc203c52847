"""Sequential selection: forward or backward, plain or floating (Pudil et al. 1994)."""

from typing import ClassVar

import numpy as np

from fewer._core.memory import check_memory
from fewer._run import Masks, Run, tied
from fewer.search._base import Search
from fewer.search._operators import flips
from fewer.search._settings import PublishedMixin, check_settings, count, settings

# The memory that the archive takes for a key and a score, beyond the mask itself.
_ENTRY_BYTES = 90
# Bounds the masks held at once on a very wide table.
_MAX_BATCH_CELLS = 2**24


class _Sequential(Search):
    """Flips the best single bit at each step, starting from the empty or the full mask."""

    default_folds = 10
    forward: ClassVar[bool]
    floating: ClassVar[bool] = False
    take_backs: int | None = 0

    def check_memory_for(self, run: Run) -> None:
        # Every scored mask is archived, and the steps that the limits force may score very many.
        limits, budget = run.limits, run.budget
        if run.archive is None or budget.max_time < np.inf:
            return
        if self.forward:
            span = (limits.largest if self.floating else limits.smallest) - limits.fixed
        else:
            span = limits.total - (limits.smallest if self.floating else limits.largest)
        steps = max(1, span // int(limits.weights.max(initial=1)))
        n_masks = min(budget.evals_left, steps * run.n_bits - steps * (steps - 1) // 2)
        check_memory(
            n_masks * (run.n_bits / 8 + _ENTRY_BYTES),
            f"The history of the {n_masks:,} subsets that {type(self).__name__} would score",
            "Set max_evals, go forward to a small max_features, or use the search auto.",
        )

    def explore(self, run: Run) -> None:
        mask = np.full(run.n_bits, not self.forward)
        score = tied(run.score(mask[None]))[0]
        records: dict[int, float] = {}
        while len(bits := self._moves(run, mask)):
            bit, new_score = _best_flip(run, mask, bits)
            if self._has_peaked(run, mask, score, new_score):
                break
            mask[bit], score = self.forward, new_score
            if self.floating:
                n_set = int(mask.sum())
                records[n_set] = max(score, records.get(n_set, -np.inf))
                self._float_back(run, mask, bit, records)
            run.progress = max(run.progress, self._share_done(run, mask))
        if run.winner is None:
            # Whole groups can carry the path past every size that the limits admit.
            run.score(run.repair(mask[None]))

    def _moves(self, run: Run, mask: Masks) -> np.ndarray:
        """The bits that can be flipped without passing the far limit."""
        limits, size = run.limits, run.limits.sizes(mask)
        slack = limits.largest - size if self.forward else size - limits.smallest
        return np.flatnonzero((mask != self.forward) & (limits.weights <= slack))

    def _has_peaked(self, run: Run, mask: Masks, score: float, new_score: float) -> bool:
        if self.floating or score == -np.inf or not run.limits.admits(run.limits.sizes(mask)):
            return False
        return new_score <= score if self.forward else new_score < score

    def _float_back(self, run: Run, mask: Masks, newest: int, records: dict[int, float]) -> None:
        """Undo earlier steps for as long as that beats the record of the size it leads to."""
        for _ in range(run.n_bits if self.take_backs is None else self.take_backs):
            bits = np.flatnonzero(mask == self.forward)
            bits = bits[bits != newest]
            if len(bits) < 2:
                return
            bit, score = _best_flip(run, mask, bits)
            n_set = int(mask.sum()) + (-1 if self.forward else 1)
            if score <= records[n_set]:
                return
            mask[bit], records[n_set] = not self.forward, score

    def _share_done(self, run: Run, mask: Masks) -> float:
        limits, size = run.limits, int(run.limits.sizes(mask))
        return (
            size / limits.largest
            if self.forward
            else (limits.total - size) / (limits.total - limits.smallest)
        )


def _best_flip(run: Run, mask: Masks, bits: np.ndarray) -> tuple[int, float]:
    """The best of the bits to flip and its score, with ties to the smaller subset and the lower bit."""
    step = max(1, _MAX_BATCH_CELLS // len(mask))
    parts = [run.score(flips(mask, bits[start : start + step])) for start in range(0, len(bits), step)]
    scores = tied(np.concatenate(parts))
    growth = np.where(mask[bits], -1, 1) * run.limits.weights[bits]
    best = np.lexsort((growth, -scores))[0]
    return int(bits[best]), float(scores[best])


class SFS(_Sequential):
    """Sequential forward selection.

    It adds the best column until the score stops rising or ``max_features`` is reached.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> from fewer.search import SFS
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureSelector(search=SFS(), max_features=2, random_state=0).fit_transform(X, y).shape
    (178, 2)
    """

    forward = True


class SBS(_Sequential):
    """Sequential backward selection.

    It drops the least needed column until the score falls or ``min_features`` is reached.
    """

    forward = False


@settings
class _Floating(PublishedMixin, _Sequential):
    """Passes through every size, and after each step undoes earlier ones that turned out poor."""

    take_backs: int | None = count(3, optional=True)

    floating = True
    _published: ClassVar = {"take_backs": None}

    def explore(self, run: Run) -> None:
        check_settings(self)
        super().explore(run)


@settings
class SFFS(_Floating):
    """Sequential floating forward selection.

    It grows the subset to ``max_features``. After each step it drops earlier columns
    for as long as that beats the best subset of the resulting size.

    Parameters
    ----------
    {take_backs}

    References
    ----------
    {pudil_1994}
    """

    forward = True


@settings
class SBFS(_Floating):
    """Sequential floating backward selection.

    It shrinks the subset to ``min_features``. After each step it restores dropped columns
    for as long as that beats the best subset of the resulting size.

    Parameters
    ----------
    {take_backs}

    References
    ----------
    {pudil_1994}
    """

    forward = False
