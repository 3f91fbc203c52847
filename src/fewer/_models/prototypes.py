"""Fuzzy ARTMAP on plain arrays: labelled boxes in the unit cube, learned and recalled."""

from typing import NamedTuple

import numpy as np

from fewer._compiled.lanes import WIDTH, aligned_zeros
from fewer._core.memory import check_memory
from fewer._models import artmap_kernels

# Ctrl-C waits for a kernel to return, and learning needs room for a new prototype from every row.
_ROWS_PER_CALL = 512
# Near the best log loss over a dozen UCI tables, and not sensitive.
_SOFTENING = 0.03
_SHARPNESS = 5.0


def to_unit(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Map each column's range onto [0, 1], clipping what lies outside. A constant column becomes 0."""
    check_memory(8 * X.size, "Scaling {:,} x {:,} cells".format(*X.shape), "Use fewer rows or columns.")
    rows = np.subtract(X, low, dtype=np.float64, order="C")
    rows /= np.where(high > low, high - low, np.inf)
    return np.clip(rows, 0.0, 1.0, out=rows)


class Response(NamedTuple):
    """What a set of prototypes makes of some rows."""

    winners: np.ndarray
    labels: np.ndarray
    overlaps: np.ndarray
    #: Each class's largest choice value, or -1 for a class with no prototype.
    class_choices: np.ndarray

    def probabilities(self) -> np.ndarray:
        return class_shares(self.class_choices, self.labels)


def class_shares(class_choices: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Share each row among the classes, by how near their best prototypes are."""
    shares = (1.0 + _SOFTENING - class_choices) ** -_SHARPNESS
    shares[class_choices < 0] = 0.0
    # A tie goes to the oldest prototype, and the largest share has to name the same class.
    shares[np.arange(len(shares)), labels] *= 1.0 + 1e-12
    return shares / shares.sum(axis=1, keepdims=True)


class Prototypes(NamedTuple):
    """Boxes in complement code, oldest first, and the class number of each.

    The box from ``u`` to ``v`` has the weights ``(u, 1 - v)``.
    """

    weights: np.ndarray
    labels: np.ndarray

    @classmethod
    def none(cls, n_features: int) -> "Prototypes":
        return cls(np.empty((0, 2 * n_features)), np.empty(0, dtype=np.intp))

    @property
    def lower(self) -> np.ndarray:
        return self.weights[:, : self.weights.shape[1] // 2]

    @property
    def upper(self) -> np.ndarray:
        return 1.0 - self.weights[:, self.weights.shape[1] // 2 :]

    def opened(self, mask: np.ndarray) -> "Prototypes":
        """Widen to [0, 1] every interval that ``mask``, prototypes by features, does not keep."""
        return Prototypes(self.weights * np.tile(mask, 2), self.labels)

    def learn(
        self, rows: np.ndarray, labels: np.ndarray, vigilance: float, choice: float, learning_rate: float
    ) -> "Prototypes":
        """The prototypes after one pass over ``rows``, which lie in the unit cube."""
        rows, labels = np.require(rows, np.float64, ["C", "W"]), np.require(labels, np.intp, ["C", "W"])
        settings = float(vigilance), float(choice), float(learning_rate)
        count = len(self.labels)
        blocks, sizes, owners = self._laid_out(count + min(len(rows), _ROWS_PER_CALL))
        for start in range(0, len(rows), _ROWS_PER_CALL):
            part = slice(start, start + _ROWS_PER_CALL)
            if (needed := count + len(labels[part])) > len(owners):
                blocks, sizes, owners = _gathered(blocks, owners, count)._laid_out(2 * needed)
            count = artmap_kernels.learn(rows[part], labels[part], blocks, sizes, owners, count, *settings)
        return _gathered(blocks, owners, count)

    def respond(self, rows: np.ndarray, choice: float, n_classes: int) -> Response:
        """Let the prototypes compete for each of ``rows``, which lie in the unit cube."""
        rows = np.require(rows, np.float64, ["C", "W"])
        blocks, sizes, owners = self._laid_out(len(self.labels))
        model = blocks, sizes, owners[: len(self.labels)], float(choice)
        winners, overlaps = np.empty(len(rows), dtype=np.intp), np.empty(len(rows))
        class_choices = np.empty((len(rows), n_classes))
        for start in range(0, len(rows), _ROWS_PER_CALL):
            part = slice(start, start + _ROWS_PER_CALL)
            artmap_kernels.recall(rows[part], *model, winners[part], overlaps[part], class_choices[part])
        return Response(winners, owners[winners], overlaps, class_choices)

    def _laid_out(self, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Blocks, sizes and labels as the kernels want them, for ``room`` prototypes."""
        count, length = self.weights.shape
        # The blocks, and the copy that is gathered from them.
        job = f"Fuzzy ARTMAP with {count:,} prototypes of {length // 2:,} columns"
        check_memory(8 * length * (room + count), job, "Lower the vigilance, or use fewer rows or columns.")
        n_blocks = -(-room // WIDTH)
        blocks = aligned_zeros((n_blocks, length, WIDTH), np.float64)
        sizes, owners = np.zeros(n_blocks * WIDTH), np.zeros(n_blocks * WIDTH, dtype=np.intp)
        block, lane = np.divmod(np.arange(count), WIDTH)
        blocks[block, :, lane] = self.weights
        # A running sum adds in the kernel's order, so learning in batches changes no bit.
        sizes[:count] = self.weights.cumsum(axis=1)[:, -1]
        owners[:count] = self.labels
        return blocks, sizes, owners


def _gathered(blocks: np.ndarray, owners: np.ndarray, count: int) -> Prototypes:
    block, lane = np.divmod(np.arange(count), WIDTH)
    return Prototypes(blocks[block, :, lane], owners[:count].copy())
