"""Ants that collect columns unlike those they hold, and lay pheromone on the pairs they held."""

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._run import Masks

_F = np.float32
_INITIAL_PHEROMONE = 0.2


class Colony:
    """Pheromone on pairs of columns, and tours over it.

    From column ``i`` an ant weighs each unused ``j`` as ``pheromone[i, j] * attraction ** beta``, where
    the attraction is ``heuristic[j] / (softening + mean similarity of j to the columns held)``. With
    probability ``greed`` it takes the heaviest, and otherwise it draws by weight.

    Parameters
    ----------
    similarity : ndarray of shape (n_columns, n_columns)
    held : ndarray of shape (n_columns,)
        Marks the columns that every ant holds before it starts.
    heuristic : ndarray of shape (n_columns,)
        Positive.
    """

    def __init__(
        self,
        similarity: np.ndarray,
        held: Masks,
        heuristic: np.ndarray,
        *,
        beta: float,
        greed: float,
        softening: float,
    ) -> None:
        self._similarity = np.ascontiguousarray(similarity, dtype=_F)
        self._initial = np.array([heuristic, ~held, self._similarity[held].sum(axis=0)], dtype=_F)
        self._settings = int(held.sum()), _F(beta), float(greed), _F(softening)
        self.pheromone = np.full_like(self._similarity, _INITIAL_PHEROMONE)

    def walk(self, starts: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> Masks:
        """Mark the columns that each ant collects."""
        tours = np.zeros((len(starts), len(self.pheromone)), dtype=bool)
        plans = np.column_stack([starts, lengths]).astype(np.intp)
        work = np.empty((4, len(self.pheromone)), dtype=_F)
        draws = rng.random((len(starts), lengths.max(), 2))
        graph = self.pheromone, self._similarity, self._initial
        _walk(*graph, *self._settings, plans, draws, work, work[3].view(np.int32), tours)
        return tours

    def reinforce(self, tours: Masks, evaporation: float, minimum: float = 1e-12) -> None:
        """Evaporate, down to ``minimum``, and add to each pair the share of the tours that hold both."""
        self.pheromone *= _F(1 - evaporation)
        np.maximum(self.pheromone, _F(minimum), out=self.pheromone)
        visited = np.flatnonzero(tours.any(axis=0))
        held = tours[:, visited].astype(_F)
        self.pheromone[np.ix_(visited, visited)] += held.T @ held / len(tours)

    def trails(self) -> np.ndarray:
        """The pheromone between each column and all the others."""
        return self.pheromone.sum(axis=1, dtype=np.float64) - self.pheromone.diagonal()


@inline
def _argmax(weight_bits: np.ndarray) -> int:
    # Positive floats sort as their bit patterns do, and a maximum of integers is vectorised.
    most = np.int32(0)
    for j in range(len(weight_bits)):
        most = np.int32(max(most, weight_bits[j]))
    j = 0
    while weight_bits[j] != most:
        j += 1
    return j


@inline
def _weighted_draw(weights: np.ndarray, draw: float) -> int:
    total = 0.0
    for j in range(len(weights)):
        total += weights[j]
    j, reached = 0, np.float64(weights[0])
    while reached <= draw * total and j + 1 < len(weights):
        j += 1
        reached += weights[j]
    return j


@kernel
def _walk(
    pheromone: np.ndarray,
    similarity: np.ndarray,
    initial: np.ndarray,
    n_held: int,
    beta: np.float32,
    greed: float,
    softening: np.float32,
    plans: np.ndarray,
    draws: np.ndarray,
    work: np.ndarray,
    weight_bits: np.ndarray,
    tours: np.ndarray,
) -> None:
    heuristic, unused, redundancy, weights = work[0], work[1], work[2], work[3]
    for ant in range(len(tours)):
        for j in range(len(weights)):
            heuristic[j], unused[j], redundancy[j] = initial[0, j], initial[1, j], initial[2, j]
        at = plans[ant, 0]
        tours[ant, at] = True
        for step in range(1, plans[ant, 1]):
            unused[at] = 0
            alike, trail, share = similarity[at], pheromone[at], _F(1 / (n_held + step))
            for j in range(len(weights)):
                redundancy[j] += alike[j]
                weights[j] = heuristic[j] / (softening + share * redundancy[j])
            if beta != 1:
                for j in range(len(weights)):
                    weights[j] **= beta
            for j in range(len(weights)):
                weights[j] *= unused[j] * trail[j]
            greedy = draws[ant, step, 0] < greed
            at = _argmax(weight_bits) if greedy else _weighted_draw(weights, draws[ant, step, 1])
            tours[ant, at] = True
