"""Brain storm optimisation, and the two cheaper forms that Pourpanah et al. (2019) leave as future work."""

from typing import ClassVar

import numpy as np

from fewer._run import Run
from fewer.search._base import Search
from fewer.search._brainstorm_operators import (
    Clusters,
    KMeans,
    KMedians,
    Parents,
    as_words,
    assign,
    gaussian_step,
    pick_by_rank,
    pick_parents,
    step_scale,
)
from fewer.search._operators import Scored, breed, charge_for_size, random_masks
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

_CLUSTERINGS = {"euclidean": KMeans, "cityblock": KMedians}
# Table 3 of Pourpanah et al. (2019).
_PUBLISHED = {"population": 100, "iterations": 1000, "threshold": 0.5, "slope": 20.0, "size_price": 0.0}
_PUBLISHED_CLUSTERS = {"clusters": 5, "p_one_cluster": 0.8}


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
        self, run: Run, candidates: np.ndarray, positions: np.ndarray, ideas: Scored
    ) -> np.ndarray:
        """Score the candidates, let each replace its individual if fitter, and return the replaced rows."""
        new = Scored.at(run, candidates, self.threshold)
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
    distance: str = choice(*_CLUSTERINGS)

    _published: ClassVar = _PUBLISHED | _PUBLISHED_CLUSTERS | {"step": 1.0}

    def explore(self, run: Run) -> None:
        check_settings(self)
        charge_for_size(run, self.size_price)
        # One row more than the population, for the point that stands in for a centre.
        points = run.rng.random((self.population + 1, run.n_bits), dtype=np.float32)
        positions, stand_in = points[:-1], points[-1]
        candidates = np.empty_like(positions)
        ideas = Scored.at(run, positions, self.threshold)
        clustering = _CLUSTERINGS[self.distance](positions, min(self.clusters, self.population))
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
        ideas = Scored.at(run, positions, self.threshold)
        for iteration in run.iterate(self.iterations):
            disturbed = [int(rng.integers(self.population))]
            positions[disturbed, rng.integers(run.n_bits)] = rng.random()
            ideas.put(disturbed, Scored.at(run, positions[disturbed], self.threshold))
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
        ideas = Scored.by(run, pool[:-1])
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
            new = Scored.by(
                run, breed(pool, parents.first, parents.second, flip_rates, rng, always_flip=True)
            )
            # Flips drift towards half of the bits, so a tie has to go to the smaller mask.
            fitter = np.flatnonzero(new.beats(ideas))
            ideas.put(fitter, new.take(fitter))
