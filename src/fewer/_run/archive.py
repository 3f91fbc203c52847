"""Every mask that was scored, in order: the cache and the history at once."""

import numpy as np

from fewer._run.limits import Masks, Scores


class Archive:
    """Raw scores by packed mask. A failed evaluation is kept as minus infinity."""

    def __init__(self, n_bits: int) -> None:
        self.n_bits = n_bits
        self.score_by_key: dict[bytes, float] = {}

    def __len__(self) -> int:
        return len(self.score_by_key)

    @staticmethod
    def keys(masks: Masks) -> list[bytes]:
        return [row.tobytes() for row in np.packbits(masks, axis=1)]

    def record(self, masks: Masks, scores: Scores) -> None:
        self.score_by_key.update(zip(self.keys(masks), scores.tolist(), strict=True))

    def scores(self) -> Scores:
        return np.fromiter(self.score_by_key.values(), np.float64, len(self))

    def packed(self) -> np.ndarray:
        """The masks in order, eight bits to a byte."""
        width = -(-self.n_bits // 8)
        return np.frombuffer(b"".join(self.score_by_key), np.uint8).reshape(len(self), width)
