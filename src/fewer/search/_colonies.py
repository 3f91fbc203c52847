"""A supervised ant colony: the ants of UPFS, drawn to relevant columns and rewarded by scores.

The artificial bee colony that Hancer et al. (2018) use as a single-objective baseline.
"""

import numpy as np

from fewer._run import Run
from fewer.search._base import Method, Search
from fewer.search._operators import Scored, bit_counts, bit_relevance, charge_for_size, roulette
from fewer.search._problem import Problem
from fewer.search._rankers.ants import Colony
from fewer.search._rankers.correlation import similarities
from fewer.search._settings import check_between, check_counts, check_shares

# On a wider table the ants walk among this many of the most relevant columns.
MAX_STOPS = 1000
# Without these a column with no correlation, or a pair that lost its trail, would never be tried again.
_LEAST_APPEAL, _LEAST_PHEROMONE = 0.05, 0.02
# Without this the ants would seek out noise, which is correlated with nothing.
_SOFTENING = 0.5


class AntColony(Method):
    """Ants collect relevant, unlike columns, and those whose subsets score best lay pheromone.

    Each ant's subset has about the size of the best so far.

    Parameters
    ----------
    population : int
        Ants. The best fifth of them lay half of the pheromone, and the best subset so far the rest.
    iterations : int
    evaporation : float
        The share of the pheromone lost in each iteration (rho).
    beta : float from 0 to 4
        The weight of the correlations against pheromone.
    greed : float
        The chance that an ant takes the best step and not a random one (q0).
    size_price : float
        The score that keeping every column costs. At 0 size only breaks ties.
    """

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 60,
        evaporation: float = 0.2,
        beta: float = 1.0,
        greed: float = 0.3,
        size_price: float = 0.05,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.evaporation = evaporation
        self.beta = beta
        self.greed = greed
        self.size_price = size_price

    def select(self, problem: Problem) -> None:
        check_counts(self, "population", "iterations")
        check_shares(self, "evaporation", "greed", "size_price")
        check_between(self, "beta", 0, 4)
        run, rng, limits = problem.run, problem.run.rng, problem.run.limits
        charge_for_size(run, self.size_price)
        relevant, representatives = bit_relevance(problem)
        stops = np.argsort(-relevant, kind="stable")[:MAX_STOPS]
        appeal = relevant[stops] + _LEAST_APPEAL
        similarity = similarities(problem.prepared[0][:, representatives[stops]], "The ant colony")
        nothing = np.zeros(len(stops), dtype=bool)
        colony = Colony(similarity, nothing, appeal, beta=self.beta, greed=self.greed, softening=_SOFTENING)
        fewest, most = bit_counts(np.array([limits.smallest, limits.largest]), limits).clip(1, len(stops))
        lengths = np.exp(rng.uniform(np.log(fewest), np.log(most), self.population))
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            starts = roulette(colony.trails() * appeal**self.beta, self.population, rng)
            masks = np.zeros((self.population, run.n_bits), dtype=bool)
            masks[:, stops] = colony.walk(starts, np.rint(lengths).astype(np.intp).clip(fewest, most), rng)
            ants = Scored.by(run, masks, relevant)
            best = ants.masks[ants.order()[: max(1, self.population // 5)]]
            if run.winner is not None:
                best = np.concatenate([np.broadcast_to(run.winner.mask, best.shape), best])
                lengths = best[0].sum() * rng.lognormal(0, 0.3, self.population)
                lengths += rng.integers(-1, 2, self.population)
            colony.reinforce(best[:, stops], self.evaporation, _LEAST_PHEROMONE)


class BeeColony(Search):
    """Bees move food sources one coordinate at a time, and give up those that stop improving.

    Parameters
    ----------
    population : int
        Food sources. The colony has as many onlookers again.
    iterations : int
        Cycles, each of ``2 * population`` trials. Only a trial that changes its mask is scored.
    limit : int
        A source is drawn afresh after more failures in a row than this.
    threshold : float
        A source keeps the bits whose coordinates lie above it.
    """

    default_folds = 10

    def __init__(
        self, *, population: int = 15, iterations: int = 200, limit: int = 100, threshold: float = 0.5
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.limit = limit
        self.threshold = threshold

    def explore(self, run: Run) -> None:
        check_counts(self, "population", at_least=2)
        check_counts(self, "iterations", "limit", at_least=0)
        check_shares(self, "threshold")
        places = run.rng.random((self.population, run.n_bits), dtype=np.float32)
        sources = Scored.by(run, places > self.threshold, places)
        failures = np.zeros(self.population, dtype=np.intp)
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            self._visit(run, np.arange(self.population), places, sources, failures)
            errors = np.maximum(1 - run.bounded(sources.scores), 0)
            self._visit(run, roulette(1 / (1 + errors), self.population, run.rng), places, sources, failures)
            if failures[tired := int(failures.argmax())] > self.limit:
                places[tired], failures[tired] = run.rng.random(run.n_bits, dtype=np.float32), 0
                sources.put([tired], Scored.by(run, places[[tired]] > self.threshold, places[tired]))

    def _visit(
        self, run: Run, visited: np.ndarray, places: np.ndarray, sources: Scored, failures: np.ndarray
    ) -> None:
        """Try one move from each visited source, along its line to another, and keep those that gain."""
        rng, count = run.rng, len(visited)
        others = (visited + rng.integers(1, len(places), count)) % len(places)
        axes = rng.integers(run.n_bits, size=count)
        trials, here = places[visited], places[visited, axes]
        moved = here + rng.uniform(-1, 1, count) * (here - places[others, axes])
        trials[np.arange(count), axes] = moved.clip(0, 1)
        masks = run.repair(trials > self.threshold, trials)
        changed = (masks != sources.masks[visited]).any(axis=1)
        np.add.at(failures, visited[~changed], 1)
        scored = Scored.by(run, masks[changed])
        for row, (source, trial) in enumerate(zip(visited[changed], trials[changed], strict=True)):
            failures[source] += 1
            if scored.fitness[row] > sources.fitness[source]:
                places[source], failures[source] = trial, 0
                sources.put([source], scored.take([row]))
