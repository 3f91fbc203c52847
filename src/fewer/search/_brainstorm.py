"""Brain storm optimisation, and the two cheaper forms that Pourpanah et al. (2019) leave as future work."""

from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from fewer._run import Masks, Run
from fewer.search._base import Search
from fewer.search._operators import Population, blend_and_perturb, breed, charge_for_size, random_masks
from fewer.search._settings import (
    PublishedMixin,
    between,
    check_settings,
    choice,
    count,
    positive,
    settings,
    share,
)

_MAX_LLOYD_PASSES = 10
# Table 3 of Pourpanah et al. (2019).
_PUBLISHED = {"population": 100, "iterations": 1000, "threshold": 0.5, "slope": 20.0, "size_price": 0.0}
_PUBLISHED_CLUSTERS = {"clusters": 5, "p_one_cluster": 0.8}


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


@settings
class _BrainStorm(PublishedMixin, Search):
    """The settings and steps that all three brain storms share."""

    population: int = count(30, minimum=2)
    iterations: int = count(60, minimum=0)
    threshold: float = share(0.6)
    slope: float | None = positive(None)
    size_price: float = share(0.05)

    def _decay(self, iteration: int) -> float:
        return step_scale(iteration, self.iterations, self.slope or self.iterations / 2)

    def _keep_fitter(
        self, run: Run, candidates: np.ndarray, positions: np.ndarray, ideas: Population
    ) -> np.ndarray:
        """Score the candidates, let each replace its individual if fitter, and return the replaced rows."""
        new = Population.at(run, candidates, self.threshold)
        fitter = np.flatnonzero(new.fitness > ideas.fitness)
        positions[fitter] = candidates[fitter]
        ideas.put(fitter, new.take(fitter))
        return fitter


@settings
class _ClusteredBrainStorm(_BrainStorm):
    """A brain storm that draws its parents from clusters."""

    clusters: int = count(3)
    p_replace: float = share(0.2)
    p_one_cluster: float = share(0.4)
    p_one_centre: float = share(0.4)
    p_two_centres: float = share(0.5)

    def _pick_parents(self, clusters: Clusters, centres: np.ndarray, rng: np.random.Generator) -> Parents:
        return pick_parents(clusters, centres, rng, self.p_one_cluster, self.p_one_centre, self.p_two_centres)


@settings
class BSO(_ClusteredBrainStorm):
    """Brain storm optimisation.

    It clusters a population of points, and tries random steps from the members and centres of the
    clusters. A point lies in the unit cube and keeps the bits whose coordinates reach ``threshold``.
    A whole search scores ``population * (iterations + 1)`` masks, repeats included.

    Parameters
    ----------
    {brain_storm}
    {clusters}
    step : float, default=0.5
        The scale of the early steps.
    distance : {"euclidean", "cityblock"}, default="euclidean"
        The distance for clustering. City-block is much slower on long masks.

    Notes
    -----
    ``as_published()`` gives Table 3 of Pourpanah et al.: 100 individuals, 1,000 iterations, 5 clusters,
    ``threshold=0.5``, ``p_one_cluster=0.8``, ``step=1``, ``slope=20`` and no size price.

    References
    ----------
    Shi (2011). Brain storm optimization algorithm.

    {pourpanah_2019}

    Examples
    --------
    >>> from fewer.search import BSO
    >>> search = BSO.as_published(iterations=200)
    >>> search.population, search.iterations
    (100, 200)
    """

    population: int = count(30)
    step: float = positive(0.5)
    distance: str = choice("euclidean", "cityblock")

    _published: ClassVar = _PUBLISHED | _PUBLISHED_CLUSTERS | {"step": 1.0}

    def explore(self, run: Run) -> None:
        check_settings(self)
        charge_for_size(run, self.size_price)
        # One row more than the population, for the point that stands in for a centre.
        points = run.rng.random((self.population + 1, run.n_bits), dtype=np.float32)
        positions, stand_in = points[:-1], points[-1]
        candidates = np.empty_like(positions)
        ideas = Population.at(run, positions, self.threshold)
        algorithm = KMeans if self.distance == "euclidean" else KMedians
        clustering = algorithm(positions, min(self.clusters, self.population))
        replaced = np.arange(self.population)
        for iteration in run.iterate(self.iterations):
            clusters = clustering.update(ideas.fitness, replaced)
            centres = clusters.centres
            if run.rng.random() < self.p_replace:
                run.rng.random(dtype=np.float32, out=stand_in)
                centres[run.rng.integers(len(centres))] = self.population
            parents = self._pick_parents(clusters, centres, run.rng)
            gaussian_step(points, parents, self.step * self._decay(iteration), run.rng, out=candidates)
            replaced = self._keep_fitter(run, candidates, positions, ideas)
        if not self.size_price:
            # The published answer is a member of the population, never a candidate that only tied with one.
            ideas.nominate(run, ideas.order()[0])


@settings
class ObjectiveSpaceBSO(_BrainStorm):
    """Brain storm optimisation that sorts its population by fitness instead of clustering it.

    Parameters
    ----------
    {brain_storm}
    elite_share : float, default=0.2
        The share of the population, from the fittest down, that forms the elite.
    p_elite : float, default=0.8
        The probability that a candidate's parents come from the elite and not from the rest.
    p_one_parent : float, default=0.4
        The probability that a candidate has one parent and not two.
    step : float, default=0.5
        The scale of the early steps.

    Notes
    -----
    ``as_published()`` gives Shi's ``p_elite=0.2`` and ``p_one_parent=0.8``, and otherwise the settings
    of ``BSO.as_published()``.

    References
    ----------
    Shi (2015). Brain storm optimization algorithm in objective space.
    """

    elite_share: float = share(0.2)
    p_elite: float = share(0.8)
    p_one_parent: float = share(0.4)
    step: float = between(0.5, 0, 100)

    _published: ClassVar = _PUBLISHED | {"p_elite": 0.2, "p_one_parent": 0.8, "step": 1.0}

    def explore(self, run: Run) -> None:
        check_settings(self)
        charge_for_size(run, self.size_price)
        rng = run.rng
        positions = rng.random((self.population, run.n_bits), dtype=np.float32)
        candidates = np.empty_like(positions)
        ideas = Population.at(run, positions, self.threshold)
        for iteration in run.iterate(self.iterations):
            disturbed = [int(rng.integers(self.population))]
            positions[disturbed, rng.integers(run.n_bits)] = rng.random()
            ideas.put(disturbed, Population.at(run, positions[disturbed], self.threshold))
            parents = pick_by_rank(ideas.order(), rng, self.elite_share, self.p_elite, self.p_one_parent)
            gaussian_step(positions, parents, self.step * self._decay(iteration), rng, out=candidates)
            self._keep_fitter(run, candidates, positions, ideas)


@settings
class BinaryBSO(_ClusteredBrainStorm):
    """Brain storm optimisation on the masks themselves, with Hamming clusters, crossover and bit flips.

    Parameters
    ----------
    {brain_storm}
    {clusters}
    step : float, default=0.1
        The largest share of its bits that an early candidate flips. Each flips at least one.

    Notes
    -----
    Pourpanah et al. only suggest a binary form. ``as_published()`` gives the settings of
    ``BSO.as_published()``, except for ``step``.

    References
    ----------
    {pourpanah_2019}
    """

    step: float = share(0.1)

    _published: ClassVar = _PUBLISHED | _PUBLISHED_CLUSTERS

    def explore(self, run: Run) -> None:
        check_settings(self)
        charge_for_size(run, self.size_price)
        rng = run.rng
        # One row more than the population, for the mask that stands in for a centre.
        pool = run.repair(random_masks(self.population + 1, run.n_bits, 1 - self.threshold, rng))
        ideas = Population.by(run, pool[:-1])
        centre_words = as_words(ideas.masks[: self.clusters])
        for iteration in run.iterate(self.iterations):
            words = as_words(ideas.masks)
            distances = np.bitwise_count(centre_words[:, None] ^ words).sum(axis=2)
            clusters = Clusters.of(assign(distances), -np.argsort(ideas.order()))
            centres = clusters.centres
            centre_words = words[centres]
            if rng.random() < self.p_replace:
                pool[-1] = random_masks(1, run.n_bits, 1 - self.threshold, rng)
                centres[rng.integers(len(centres))] = self.population
            parents = self._pick_parents(clusters, centres, rng)
            flip_rates = self.step * self._decay(iteration) * rng.random(self.population)
            new = Population.by(
                run, breed(pool, parents.first, parents.second, flip_rates, rng, always_flip=True)
            )
            # Flips drift towards half of the bits, so a tie has to go to the smaller mask.
            fitter = np.flatnonzero(new.beats(ideas))
            ideas.put(fitter, new.take(fitter))
