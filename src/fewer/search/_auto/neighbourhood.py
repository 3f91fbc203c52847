"""Smooth, model-free losses of column subsets, from each row's nearest neighbours."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fewer._compiled.lanes import WIDTH, aligned_zeros
from fewer._core.seeds import tie_order
from fewer.search._auto.neighbour_kernels import APART, Tiles, margin_loss, shift, vote_loss

_TIE_FLOOR = 2e-3  # of a column's variance; well above the rounding that adding and removing leaves
# Nats for each row and unit of loss. Neighbouring rows' errors are correlated, so each row counts as
# less than one observation.
_MARGIN_EVIDENCE, _VOTE_EVIDENCE = 1.5, 0.35


@dataclass(frozen=True)
class Sample:
    """Some rows of a pool of bits.

    Attributes
    ----------
    cells : ndarray of shape (n_rows, n_columns)
        Sorted by bit. The columns that every subset holds come last, as one more bit.
    first_column : ndarray of shape (n_bits + 2,)
    targets : ndarray of shape (n_rows, n_outputs)
    codes : ndarray or None
        Class numbers, where there are classes.
    blocks : ndarray
        Rows of one block may not be each other's neighbours.
    weights : ndarray
    """

    cells: np.ndarray
    first_column: np.ndarray
    targets: np.ndarray
    codes: np.ndarray | None
    blocks: np.ndarray
    weights: np.ndarray

    @property
    def n_bits(self) -> int:
        return len(self.first_column) - 2


class Neighbourhood:
    """A current subset, and the loss that flipping any one bit would give.

    With ``margins`` the loss comes from distances to each row's own and other classes, which
    change smoothly even when every vote is already right. Otherwise it is the error of a vote.
    """

    def __init__(self, sample: Sample, *, margins: bool) -> None:
        self.n_rows, self.n_bits = len(sample.cells), sample.n_bits
        self._margins = margins and sample.codes is not None
        self._loss = margin_loss if self._margins else vote_loss
        self._tiles, order = _lay_out(sample, sample.codes if self._margins else None)
        n_slots = self._tiles.queries.shape[1]
        blocks = np.full(n_slots, -1)
        blocks[self._tiles.slots] = sample.blocks[order]
        self._apart = blocks.reshape(-1, 1, WIDTH) == sample.blocks[order, None]
        self._sums = aligned_zeros(self._apart.shape, np.float32)
        self._holds_columns = sample.first_column[-1] > sample.first_column[-2]
        self.mask = np.zeros(self.n_bits, dtype=bool)
        self.start_from([])

    def start_from(self, bits: Iterable[int]) -> None:
        self._sums[:] = self._tiles.floor
        self._sums[self._apart] = APART
        shift(self._tiles, self._sums, self.n_bits, 1.0)
        self.mask[:] = False
        for bit in bits:
            self.flip(bit)

    def flip(self, bit: int) -> None:
        shift(self._tiles, self._sums, bit, -1.0 if self.mask[bit] else 1.0)
        self.mask[bit] ^= True

    def loss(self) -> float:
        return self._loss(self._tiles, self._sums, 0, 0.0)

    def loss_if_flipped(self, bit: int) -> float:
        return self._loss(self._tiles, self._sums, bit, -1.0 if self.mask[bit] else 1.0)

    def prefix_losses(self, order: np.ndarray) -> np.ndarray:
        """The loss of the first bit of ``order``, of the first two, and so on."""
        self.start_from([])
        losses = np.empty(len(order))
        for place, bit in enumerate(order.tolist()):
            losses[place] = self.loss_if_flipped(bit)
            self.flip(bit)
        return losses

    def elimination_order(
        self, bits: np.ndarray, priors: np.ndarray, check: Callable[[], None]
    ) -> np.ndarray:
        """``bits`` from last to first dropped, when each step drops the one that is missed least.

        ``priors`` is the prior evidence, in nats, for each bit of the pool.
        """
        left = bits.tolist()
        dropped: list[int] = []
        while len(left) > 1:
            if len(dropped) % 16 == 0:
                self.start_from(left)  # clears rounding
            missed = [self._energy(self.loss_if_flipped(bit)) + priors[bit] for bit in left]
            dropped.append(left.pop(int(np.argmin(missed))))
            self.flip(dropped[-1])
            check()
        return np.array(left + dropped[::-1], dtype=np.intp)

    def inclusion_rates(
        self, costs: np.ndarray, n_sweeps: int, rng: np.random.Generator, check: Callable[[], None]
    ) -> np.ndarray:
        """Gibbs-sample subsets from the current one on, and give each bit's chance of being in one.

        A subset is as likely as its loss is low, less ``costs`` (in nats) for its bits. Averaging
        over all good subsets has less variance than picking the single best. ``check`` is called
        after each sweep.
        """
        rates, warm_up = np.zeros(self.n_bits), max(1, n_sweeps // 6)
        for sweep in range(n_sweeps):
            self.start_from(np.flatnonzero(self.mask).tolist())  # clears rounding
            energy, size = self._energy(self.loss()), int(self.mask.sum())
            # A flip is taken when the rise in energy is below a logistic draw.
            draws, rises = rng.logistic(size=self.n_bits).tolist(), np.full(self.n_bits, np.inf)
            before = self.mask.copy()
            for bit in rng.permutation(self.n_bits).tolist():
                step = -1 if self.mask[bit] else 1
                if size + step or self._holds_columns:
                    flipped = self._energy(self.loss_if_flipped(bit))
                    rises[bit] = rise = flipped - energy + step * costs[bit]
                    if rise < draws[bit]:
                        self.flip(bit)
                        energy, size = flipped, size + step
            if sweep >= warm_up:
                rates += 1 / (1 + np.exp(np.where(before, -rises, rises).clip(-500, 500)))
            check()
        return rates / (n_sweeps - warm_up)

    def _energy(self, loss: float) -> float:
        if self._margins:
            return _MARGIN_EVIDENCE * self.n_rows * loss
        return _VOTE_EVIDENCE * self.n_rows * np.log(loss + 1e-6)


def _lay_out(sample: Sample, codes: np.ndarray | None) -> tuple[Tiles, np.ndarray]:
    """Tiles of the sample, class by class if there are ``codes``, and the order of their rows."""
    order = tie_order(len(sample.cells))
    sizes = np.array([len(order)])
    if codes is not None:
        order = order[np.argsort(codes[order], kind="stable")]
        sizes = np.unique(codes, return_counts=True)[1]
    ends, n_tiles = np.cumsum(sizes), -(-sizes // WIDTH)
    padding = n_tiles * WIDTH - sizes
    slots = np.arange(len(order)) + np.repeat(np.cumsum(padding) - padding, sizes)
    cells = sample.cells[order] - sample.cells.mean(axis=0)
    references = np.ascontiguousarray(cells.T, dtype=np.float32)
    queries = aligned_zeros((len(references), int(n_tiles.sum()) * WIDTH), np.float32)
    queries[:, slots] = references
    tiles = Tiles(
        references,
        queries,
        sample.first_column,
        np.repeat(np.column_stack([ends - sizes, ends]), n_tiles, axis=0),
        slots,
        sample.weights[order] / sample.weights.sum(),
        np.ascontiguousarray(sample.targets[order]),
        float(max(_TIE_FLOOR * cells.var(axis=0).mean(), 1e-12)),
    )
    return tiles, order
