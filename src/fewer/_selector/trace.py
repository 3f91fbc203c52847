"""What a search shows of itself: its status while it runs, and its history afterwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewer._run import Archive, Masks, Run, tied
from fewer.search._space import Space


class Trace:
    """Queries on an archive, in terms of columns.

    Attributes
    ----------
    best_rows : dict
        For each size, in rising order, the position of its best subset in the history.
    """

    def __init__(self, archive: Archive, space: Space, labels: np.ndarray, winner: Masks) -> None:
        self._packed = archive.packed()
        self.space = space
        self._labels = labels
        scores = archive.scores()
        self.scores = np.where(scores > -np.inf, scores, np.nan)
        self.sizes = np.concatenate(
            [
                space.limits.sizes(self._bits(slice(start, start + 256)))
                for start in range(0, len(scores), 256)
            ]
        )
        beaten = (self._packed != np.packbits(winner)).any(axis=1)
        order = np.lexsort((beaten, -tied(scores), self.sizes))
        order = order[scores[order] > -np.inf]
        sizes, firsts = np.unique(self.sizes[order], return_index=True)
        self.best_rows: dict[int, int] = dict(zip(sizes.tolist(), order[firsts].tolist(), strict=True))

    def _bits(self, rows: Any) -> Masks:
        return np.unpackbits(self._packed[rows], axis=-1, count=self.space.limits.n_bits).view(np.bool_)

    def support(self, rows: Any) -> Masks:
        return self.space.columns(self._bits(rows))

    def frame(self, rows: list[int] | range) -> pd.DataFrame:
        features = [tuple(self._labels[self.support(row)]) for row in rows]
        return pd.DataFrame(
            {"n_features": self.sizes[rows], "score": self.scores[rows], "features": features}
        )

    def row_of_size(self, n_features: int) -> int:
        if n_features not in self.best_rows:
            sizes = ", ".join(map(str, self.best_rows))
            raise ValueError(f"The search scored no subset with n_features={n_features}. Its sizes: {sizes}.")
        return self.best_rows[n_features]

    def smallest_row_within(self, tolerance: float) -> int:
        """The smallest subset inside the size limits that scores within ``tolerance`` of the best."""
        rows = np.array(list(self.best_rows.values()))
        rows = rows[self.space.limits.admits(self.sizes[rows])]
        scores = self.scores[rows]
        return int(rows[np.argmax(tied(scores) >= tied(scores.max() - tolerance))])


@dataclass(frozen=True)
class Status:
    """A search in progress, with its best subset so far and that subset's optimistic score."""

    n_evals: int
    elapsed: float
    progress: float
    score: float
    features: tuple[Any, ...]


def share_done(run: Run) -> float:
    return min(1.0, max(run.progress, run.budget.share_spent))


def status_of(run: Run, space: Space, labels: np.ndarray) -> Status:
    winner = run.winner
    assert winner is not None
    features = tuple(labels[space.columns(winner.mask)])
    return Status(run.budget.n_evals, run.budget.elapsed, share_done(run), winner.score, features)


def remark_on(run: Run) -> str:
    counted = f"{run.budget.n_evals:,} subsets"
    if (winner := run.winner) is None:
        return counted
    return f"{counted}, best {winner.score:.3f} (optimistic) with {winner.size} columns"
