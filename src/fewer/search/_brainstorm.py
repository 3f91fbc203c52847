"""The parts that brain storm searches are made of: grouping, choosing parents, and the step.

Brain storm optimisation (Shi 2011), as Pourpanah et al. (2019) apply it to masks.

The two cheaper brain storms that Pourpanah et al. (2019) leave as future work.
"""

from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.utils import check_scalar

from fewer._run import Masks, Run
from fewer.search._base import Search
from fewer.search._operator_kernels import blend_and_perturb
from fewer.search._operators import Scored, breed, charge_for_size, random_masks
from fewer.search._settings import check_between, check_choice, check_counts, check_shares

MAX_PASSES = 10


class Groups(NamedTuple):
    """A population in groups, none of them empty."""

    #: Individuals, group after group, each group from its fittest down.
    members: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, fitness: np.ndarray) -> "Groups":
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
    """Give each individual (a column) its nearest group (a row). An empty group takes the farthest one."""
    labels = distances.argmin(axis=0)
    while not (sizes := np.bincount(labels, minlength=len(distances))).all():
        labels[np.where(sizes[labels] > 1, distances.min(axis=0), -np.inf).argmax()] = sizes.argmin()
    return labels


class KMeans:
    """Clusters a population again and again, each time starting from the last centres.

    It works on the population's Gram matrix, of which only the newcomers' rows change.
    """

    def __init__(self, positions: np.ndarray, n_clusters: int) -> None:
        self._positions = positions
        self._centres = positions[:n_clusters].copy()
        self._gram = np.empty((len(positions), len(positions)))
        self._groups: Groups | None = None
        self._settled = False

    def regroup(self, fitness: np.ndarray, newcomers: np.ndarray) -> Groups:
        """Cluster the population, in which ``newcomers`` have changed since the last call."""
        if self._groups is not None and self._settled and not len(newcomers):
            return self._groups
        self._notice(newcomers)
        labels = assign(self._distances_to(self._centres))
        for _ in range(MAX_PASSES - 1):
            labels, before = assign(self._distances_to_middles(labels)), labels
            if (labels == before).all():
                break
        self._groups = Groups.of(labels, fitness)
        centres = self._positions[self._groups.centres]
        self._settled, self._centres = np.array_equal(centres, self._centres), centres
        return self._groups

    def _notice(self, newcomers: np.ndarray) -> None:
        self._gram[:, newcomers] = products = self._positions @ self._positions[newcomers].T
        self._gram[newcomers] = products.T

    def _distances_to(self, points: np.ndarray) -> np.ndarray:
        products = (self._positions @ points.T).T
        return self._gram.diagonal() - 2 * products + np.vecdot(points, points)[:, None]

    def _distances_to_middles(self, labels: np.ndarray) -> np.ndarray:
        shares = (labels == np.arange(len(self._centres))[:, None]) / np.bincount(labels)[:, None]
        products = shares @ self._gram
        return self._gram.diagonal() - 2 * products + np.vecdot(shares, products)[:, None]


class KMedians(KMeans):
    """The same by city-block distance, under which a cluster's middle is its median."""

    def _notice(self, newcomers: np.ndarray) -> None:
        """A Gram matrix is of no use here."""

    def _distances_to(self, points: np.ndarray) -> np.ndarray:
        return cdist(points, self._positions, "cityblock")

    def _distances_to_middles(self, labels: np.ndarray) -> np.ndarray:
        medians = [np.median(self._positions[labels == k], axis=0) for k in range(len(self._centres))]
        return self._distances_to(np.array(medians))


def pick_parents(
    groups: Groups,
    centres: np.ndarray,
    rng: np.random.Generator,
    *,
    p_one_cluster: float,
    p_one_centre: float,
    p_two_centres: float,
) -> Parents:
    """Draw parents for as many candidates as there are individuals."""
    draws = rng.random((7, len(groups.members)))
    single = draws[0] < p_one_cluster
    clusters = (draws[1:3] * len(centres)).astype(np.intp)
    by_size = np.searchsorted(groups.starts, draws[1] * len(groups.members), side="right") - 1
    clusters = np.where(single, by_size, clusters)
    members = groups.members[groups.starts[clusters] + (draws[3:5] * groups.sizes[clusters]).astype(np.intp)]
    central = draws[5] < np.where(single, p_one_centre, p_two_centres)
    first, second = np.where(central, centres[clusters], members)
    return Parents(first, np.where(single, first, second), np.where(single, 1.0, draws[6]))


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


_CLUSTERINGS = {"euclidean": KMeans, "cityblock": KMedians}
_PUBLISHED = {
    "population": 100,
    "iterations": 1000,
    "clusters": 5,
    "threshold": 0.5,
    "p_one_cluster": 0.8,
    "step": 1.0,
    "slope": 20.0,
    "size_price": 0.0,
}


class BSO(Search):
    """Cluster a population of points, and try random steps from the members and centres of the clusters.

    A point lies in the unit cube and keeps the bits whose coordinates reach ``threshold``.

    Parameters
    ----------
    population : int
    iterations : int
        A whole search scores ``population * (iterations + 1)`` masks, repeats included.
    clusters : int
        Clusters of the population (m). The fittest member of each is its centre.
    threshold : float
        Higher starts from smaller masks (theta).
    p_replace : float
        The chance, each iteration, that a random point stands in for one centre (P5a).
    p_one_cluster : float
        The chance that a candidate has one parent, not a blend of two (P6b).
    p_one_centre, p_two_centres : float
        The chance that one parent, or a pair, are centres and not random members (P6biii, P6c).
    step : float
        The scale of the early steps. It falls to half at the middle of the run, and then towards 0.
    slope : float, optional
        Higher spreads that fall over more iterations (k). By default half of ``iterations``.
    distance : {"euclidean", "cityblock"}
        What clustering measures. City-block is much slower on long masks.
    size_price : float
        The score that keeping every bit costs. At 0 size only breaks a tie for the winner.
    """

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 60,
        clusters: int = 3,
        threshold: float = 0.6,
        p_replace: float = 0.2,
        p_one_cluster: float = 0.4,
        p_one_centre: float = 0.4,
        p_two_centres: float = 0.5,
        step: float = 0.5,
        slope: float | None = None,
        distance: str = "euclidean",
        size_price: float = 0.05,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.clusters = clusters
        self.threshold = threshold
        self.p_replace = p_replace
        self.p_one_cluster = p_one_cluster
        self.p_one_centre = p_one_centre
        self.p_two_centres = p_two_centres
        self.step = step
        self.slope = slope
        self.distance = distance
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """The settings of Pourpanah et al. (2019), Table 3, with any ``changes``: 100,100 evaluations."""
        return cls(**{**_PUBLISHED, **changes})

    def explore(self, run: Run) -> None:
        self._check_settings()
        charge_for_size(run, self.size_price)
        # One row more than the population, for the point that stands in for a centre.
        points = run.rng.random((self.population + 1, run.n_bits), dtype=np.float32)
        positions, stand_in = points[:-1], points[-1]
        candidates = np.empty_like(positions)
        ideas = Scored.at(run, positions, self.threshold)
        clustering = _CLUSTERINGS[self.distance](positions, min(self.clusters, self.population))
        newcomers = np.arange(self.population)
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            groups = clustering.regroup(ideas.fitness, newcomers)
            centres = groups.centres
            if run.rng.random() < self.p_replace:
                run.rng.random(dtype=np.float32, out=stand_in)
                centres[run.rng.integers(len(centres))] = self.population
            parents = pick_parents(
                groups,
                centres,
                run.rng,
                p_one_cluster=self.p_one_cluster,
                p_one_centre=self.p_one_centre,
                p_two_centres=self.p_two_centres,
            )
            scale = self.step * step_scale(iteration, self.iterations, self.slope or self.iterations / 2)
            gaussian_step(points, parents, scale, run.rng, out=candidates)
            new = Scored.at(run, candidates, self.threshold)
            newcomers = np.flatnonzero(new.fitness > ideas.fitness)
            positions[newcomers] = candidates[newcomers]
            ideas.put(newcomers, new.take(newcomers))
        if not self.size_price:
            # The published answer is a member of the population, never a candidate that only tied with one.
            ideas.nominate(run, ideas.order()[0])

    def _check_settings(self) -> None:
        check_counts(self, "population", "clusters")
        check_counts(self, "iterations", at_least=0)
        check_shares(self, "threshold", "p_replace", "p_one_cluster", "p_one_centre", "p_two_centres")
        check_shares(self, "size_price")
        check_choice(self, "distance", *_CLUSTERINGS)
        check_scalar(self.step, "step", Real, min_val=0, include_boundaries="neither")
        if self.slope is not None:
            check_scalar(self.slope, "slope", Real, min_val=0, include_boundaries="neither")


_PUBLISHED_VARIANT = {
    "population": 100,
    "iterations": 1000,
    "threshold": 0.5,
    "slope": 20.0,
    "size_price": 0.0,
}


class ObjectiveSpaceBSO(Search):
    """Brain storm optimisation that sorts its population by fitness instead of clustering it (Shi 2015).

    Parameters
    ----------
    population, iterations, threshold, step, slope, size_price
        As for :class:`BSO`.
    elite_share : float
        The fittest part of the population.
    p_elite : float
        The chance that a candidate's parents come from that part and not from the rest.
    p_one_parent : float
        The chance that a candidate has one parent, not a blend of two.
    """

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 60,
        threshold: float = 0.6,
        elite_share: float = 0.2,
        p_elite: float = 0.8,
        p_one_parent: float = 0.4,
        step: float = 0.5,
        slope: float | None = None,
        size_price: float = 0.05,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.threshold = threshold
        self.elite_share = elite_share
        self.p_elite = p_elite
        self.p_one_parent = p_one_parent
        self.step = step
        self.slope = slope
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """Shi's rates at the effort of ``BSO.as_published()``, with any ``changes``."""
        return cls(**{**_PUBLISHED_VARIANT, "p_elite": 0.2, "p_one_parent": 0.8, "step": 1.0, **changes})

    def explore(self, run: Run) -> None:
        _check_storm(self)
        check_shares(self, "elite_share", "p_elite", "p_one_parent")
        check_between(self, "step", 0, 100)
        charge_for_size(run, self.size_price)
        rng = run.rng
        positions = rng.random((self.population, run.n_bits), dtype=np.float32)
        candidates = np.empty_like(positions)
        ideas = Scored.at(run, positions, self.threshold)
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            disturbed = [int(rng.integers(self.population))]
            positions[disturbed, rng.integers(run.n_bits)] = rng.random()
            ideas.put(disturbed, Scored.at(run, positions[disturbed], self.threshold))
            scale = self.step * _fading(self, iteration)
            gaussian_step(positions, self.pick_parents(ideas.order(), rng), scale, rng, out=candidates)
            new = Scored.at(run, candidates, self.threshold)
            fitter = np.flatnonzero(new.fitness > ideas.fitness)
            positions[fitter] = candidates[fitter]
            ideas.put(fitter, new.take(fitter))

    def pick_parents(self, order: np.ndarray, rng: np.random.Generator) -> Parents:
        """For each candidate one parent, or two distinct ones, all from the elite or all from the rest."""
        n_elite = min(max(1, round(self.elite_share * len(order))), len(order) - 1)
        draws = rng.random((5, len(order)))
        elite, single = draws[0] < self.p_elite, draws[1] < self.p_one_parent
        starts, sizes = np.where(elite, 0, n_elite), np.where(elite, n_elite, len(order) - n_elite)
        first = (draws[2] * sizes).astype(np.intp)
        second = np.where(single, first, (first + 1 + (draws[3] * (sizes - 1)).astype(np.intp)) % sizes)
        return Parents(order[starts + first], order[starts + second], np.where(single, 1.0, draws[4]))


class BinaryBSO(Search):
    """Brain storm optimisation on the masks themselves: Hamming clusters, crossover and bit flips.

    Parameters
    ----------
    population, iterations, clusters, p_replace, p_one_cluster, p_one_centre, p_two_centres, slope, size_price
        As for :class:`BSO`.
    threshold : float
        The chance that a bit starts clear.
    step : float
        The largest share of its bits that an early candidate flips. Each flips at least one.
    """

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 60,
        clusters: int = 3,
        threshold: float = 0.6,
        p_replace: float = 0.2,
        p_one_cluster: float = 0.4,
        p_one_centre: float = 0.4,
        p_two_centres: float = 0.5,
        step: float = 0.1,
        slope: float | None = None,
        size_price: float = 0.05,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.clusters = clusters
        self.threshold = threshold
        self.p_replace = p_replace
        self.p_one_cluster = p_one_cluster
        self.p_one_centre = p_one_centre
        self.p_two_centres = p_two_centres
        self.step = step
        self.slope = slope
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """The effort and the rates of ``BSO.as_published()``, with any ``changes``."""
        return cls(**{**_PUBLISHED_VARIANT, "clusters": 5, "p_one_cluster": 0.8, **changes})

    def explore(self, run: Run) -> None:
        rates = {name: getattr(self, name) for name in ("p_one_cluster", "p_one_centre", "p_two_centres")}
        _check_storm(self)
        check_counts(self, "clusters")
        check_shares(self, "p_replace", "step", *rates)
        charge_for_size(run, self.size_price)
        rng = run.rng
        # One row more than the population, for the mask that stands in for a centre.
        pool = run.repair(random_masks(self.population + 1, run.n_bits, 1 - self.threshold, rng))
        ideas = Scored.by(run, pool[:-1])
        centre_words = _as_words(ideas.masks[: self.clusters])
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            words = _as_words(ideas.masks)
            distances = np.bitwise_count(centre_words[:, None] ^ words).sum(axis=2)
            groups = Groups.of(assign(distances), -np.argsort(ideas.order()))
            centres = groups.centres
            centre_words = words[centres]
            if rng.random() < self.p_replace:
                pool[-1] = random_masks(1, run.n_bits, 1 - self.threshold, rng)
                centres[rng.integers(len(centres))] = self.population
            parents = pick_parents(groups, centres, rng, **rates)
            flip_rates = self.step * _fading(self, iteration) * rng.random(self.population)
            new = Scored.by(
                run, breed(pool, parents.first, parents.second, flip_rates, rng, always_flip=True)
            )
            # Flips drift towards half of the bits, so a tie has to go to the smaller mask.
            fitter = np.flatnonzero(new.beats(ideas))
            ideas.put(fitter, new.take(fitter))


def _as_words(masks: Masks) -> np.ndarray:
    words = np.zeros((len(masks), -(-masks.shape[1] // 64)), dtype=np.uint64)
    packed = np.packbits(masks, axis=1)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def _fading(settings: ObjectiveSpaceBSO | BinaryBSO, iteration: int) -> float:
    return step_scale(iteration, settings.iterations, settings.slope or settings.iterations / 2)


def _check_storm(settings: ObjectiveSpaceBSO | BinaryBSO) -> None:
    check_counts(settings, "population", at_least=2)
    check_counts(settings, "iterations", at_least=0)
    check_shares(settings, "threshold", "size_price")
    if settings.slope is not None:
        check_between(settings, "slope", 1e-9, 1e9)
