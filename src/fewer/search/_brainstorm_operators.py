"""The operators of brain storm optimisation: clustering, choosing parents, and the random step."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from fewer._run import Masks
from fewer.search._operator_kernels import blend_and_perturb

_MAX_LLOYD_PASSES = 10


class Clusters(NamedTuple):
    """A population in clusters, none of them empty."""

    #: Individuals, cluster after cluster, each cluster from its fittest down.
    members: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, fitness: np.ndarray) -> Self:
        sizes = np.bincount(labels)
        return cls(np.lexsort((-fitness, labels)), np.cumsum(sizes) - sizes, sizes)

    @property
    def centres(self) -> np.ndarray:
        return self.members[self.starts]


class Parents(NamedTuple):
    """For each candidate two individuals, and the first one's share: 1 where it is the only parent."""

    first: np.ndarray
    second: np.ndarray
    shares: np.ndarray


def assign(distances: np.ndarray) -> np.ndarray:
    """Give each individual (a column) its nearest cluster (a row). An empty one takes the farthest."""
    labels = distances.argmin(axis=0)
    while not (sizes := np.bincount(labels, minlength=len(distances))).all():
        labels[np.where(sizes[labels] > 1, distances.min(axis=0), -np.inf).argmax()] = sizes.argmin()
    return labels


class KMeans:
    """Clusters a population again and again, each time starting from the last centres.

    It works on the population's Gram matrix, of which only the replaced individuals' rows change.
    """

    def __init__(self, positions: np.ndarray, n_clusters: int) -> None:
        self._positions = positions
        self._centres = positions[:n_clusters].copy()
        self._gram = np.empty((len(positions), len(positions)))
        self._clusters: Clusters | None = None
        self._converged = False

    def update(self, fitness: np.ndarray, replaced: np.ndarray) -> Clusters:
        """Cluster the population, in which the rows ``replaced`` have changed since the last call."""
        if self._clusters is not None and self._converged and not len(replaced):
            return self._clusters
        self._update_gram(replaced)
        labels = assign(self._distances_to(self._centres))
        for _ in range(_MAX_LLOYD_PASSES - 1):
            labels, before = assign(self._distances_to_centroids(labels)), labels
            if (labels == before).all():
                break
        self._clusters = Clusters.of(labels, fitness)
        centres = self._positions[self._clusters.centres]
        self._converged, self._centres = np.array_equal(centres, self._centres), centres
        return self._clusters

    def _update_gram(self, replaced: np.ndarray) -> None:
        self._gram[:, replaced] = products = self._positions @ self._positions[replaced].T
        self._gram[replaced] = products.T

    def _distances_to(self, points: np.ndarray) -> np.ndarray:
        products = (self._positions @ points.T).T
        return self._gram.diagonal() - 2 * products + np.vecdot(points, points)[:, None]

    def _distances_to_centroids(self, labels: np.ndarray) -> np.ndarray:
        shares = (labels == np.arange(len(self._centres))[:, None]) / np.bincount(labels)[:, None]
        products = shares @ self._gram
        return self._gram.diagonal() - 2 * products + np.vecdot(shares, products)[:, None]


class KMedians(KMeans):
    """The same by city-block distance, under which a cluster's centroid is its median."""

    def _update_gram(self, replaced: np.ndarray) -> None:
        """A Gram matrix is of no use here."""

    def _distances_to(self, points: np.ndarray) -> np.ndarray:
        return cdist(points, self._positions, "cityblock")

    def _distances_to_centroids(self, labels: np.ndarray) -> np.ndarray:
        medians = [np.median(self._positions[labels == k], axis=0) for k in range(len(self._centres))]
        return self._distances_to(np.array(medians))


def pick_parents(
    clusters: Clusters,
    centres: np.ndarray,
    rng: np.random.Generator,
    p_one_cluster: float,
    p_one_centre: float,
    p_two_centres: float,
) -> Parents:
    """Draw parents for as many candidates as there are individuals."""
    draws = rng.random((7, len(clusters.members)))
    single = draws[0] < p_one_cluster
    picked = (draws[1:3] * len(centres)).astype(np.intp)
    by_size = np.searchsorted(clusters.starts, draws[1] * len(clusters.members), side="right") - 1
    picked = np.where(single, by_size, picked)
    members = clusters.members[
        clusters.starts[picked] + (draws[3:5] * clusters.sizes[picked]).astype(np.intp)
    ]
    central = draws[5] < np.where(single, p_one_centre, p_two_centres)
    first, second = np.where(central, centres[picked], members)
    return Parents(first, np.where(single, first, second), np.where(single, 1.0, draws[6]))


def pick_by_rank(
    order: np.ndarray, rng: np.random.Generator, elite_share: float, p_elite: float, p_one_parent: float
) -> Parents:
    """For each candidate one parent, or two distinct ones, all from the elite or all from the rest."""
    n_elite = min(max(1, round(elite_share * len(order))), len(order) - 1)
    draws = rng.random((5, len(order)))
    elite, single = draws[0] < p_elite, draws[1] < p_one_parent
    starts, sizes = np.where(elite, 0, n_elite), np.where(elite, n_elite, len(order) - n_elite)
    first = (draws[2] * sizes).astype(np.intp)
    second = np.where(single, first, (first + 1 + (draws[3] * (sizes - 1)).astype(np.intp)) % sizes)
    return Parents(order[starts + first], order[starts + second], np.where(single, 1.0, draws[4]))


def step_scale(iteration: int, iterations: int, slope: float) -> float:
    """Near 1 early in a run and near 0 late in it; ``slope`` stretches the fall over more iterations."""
    return float(expit((iterations / 2 - iteration) / slope))


def gaussian_step(
    positions: np.ndarray, parents: Parents, scale: float, rng: np.random.Generator, out: np.ndarray
) -> None:
    """Write to ``out`` each blend of parents, moved at random. Both arrays are C-ordered float32."""
    seed = rng.integers(2**64, dtype=np.uint64)
    # Below this a step is lost in rounding anyway, and subnormal numbers are slow.
    size = np.float32(scale if scale > 1e-20 else 0)
    shares = parents.shares.astype(np.float32)
    blend_and_perturb(positions, parents.first, parents.second, shares, size, seed, out)


def as_words(masks: Masks) -> np.ndarray:
    """Pack masks into 64-bit words, for Hamming distances."""
    words = np.zeros((len(masks), -(-masks.shape[1] // 64)), dtype=np.uint64)
    packed = np.packbits(masks, axis=1)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words
