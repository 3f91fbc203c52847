"""Colony searches: a supervised ant colony, and the artificial bee colony."""

import numpy as np

from fewer._run import Run
from fewer.search._base import Method, Search
from fewer.search._operators import Scored, bit_counts, charge_for_size, roulette
from fewer.search._problem import Problem
from fewer.search._rankers.ants import Colony
from fewer.search._rankers.correlation import bit_relevance, similarities
from fewer.search._settings import (
    between,
    check_settings,
    count,
    settings,
    share,
)

# On a wider table the ants walk among this many of the most relevant columns.
_MAX_NODES = 1000
# Without these a column with no correlation, or a pair that lost its trail, would never be tried again.
_MIN_HEURISTIC, _MIN_PHEROMONE = 0.05, 0.02
# Without this the ants would seek out noise, which is correlated with nothing.
_SOFTENING = 0.5


@settings
class AntColony(Method):
    """Ant colony optimisation, guided by correlations and rewarded by scores.

    The ants are those of :class:`UPFS`, but also prefer columns that correlate with the target. Each
    ant's subset has about the size of the best so far.

    Parameters
    ----------
    population : int, default=30
        The number of ants. The best fifth lay half of the pheromone, and the best subset so far the rest.
    iterations : int, default=60
        The number of subsets that each ant builds.
    {pheromone}
    greed : float, default=0.3
        The probability that an ant takes the best step and not a random one (q0).
    {size_price}
    """

    population: int = count(30)
    iterations: int = count(60)
    evaporation: float = share(0.2)
    beta: float = between(1.0, 0, 4)
    greed: float = share(0.3)
    size_price: float = share(0.05)

    def select(self, problem: Problem) -> None:
        check_settings(self)
        run, rng, limits = problem.run, problem.run.rng, problem.run.limits
        charge_for_size(run, self.size_price)
        relevant, representatives = bit_relevance(problem)
        nodes = np.argsort(-relevant, kind="stable")[:_MAX_NODES]
        heuristic = relevant[nodes] + _MIN_HEURISTIC
        similarity = similarities(problem.prepared[0][:, representatives[nodes]], "The ant colony")
        held = np.zeros(len(nodes), dtype=bool)
        colony = Colony(similarity, held, heuristic, beta=self.beta, greed=self.greed, softening=_SOFTENING)
        shortest, longest = bit_counts(np.array([limits.smallest, limits.largest]), limits).clip(
            1, len(nodes)
        )
        lengths = np.exp(rng.uniform(np.log(shortest), np.log(longest), self.population))
        for _ in run.iterate(self.iterations):
            starts = roulette(colony.trails() * heuristic**self.beta, self.population, rng)
            masks = np.zeros((self.population, run.n_bits), dtype=bool)
            masks[:, nodes] = colony.walk(
                starts, np.rint(lengths).astype(np.intp).clip(shortest, longest), rng
            )
            ants = Scored.by(run, masks, relevant)
            best = ants.masks[ants.order()[: max(1, self.population // 5)]]
            if run.winner is not None:
                best = np.concatenate([np.broadcast_to(run.winner.mask, best.shape), best])
                lengths = best[0].sum() * rng.lognormal(0, 0.3, self.population)
                lengths += rng.integers(-1, 2, self.population)
            colony.reinforce(best[:, nodes], self.evaporation, _MIN_PHEROMONE)


@settings
class BeeColony(Search):
    """The artificial bee colony.

    Bees move food sources one coordinate at a time, and abandon those that stop improving.

    Parameters
    ----------
    population : int, default=15
        The number of food sources. The colony has as many onlookers again.
    iterations : int, default=200
        The number of cycles, each of ``2 * population`` trials. Only a trial that changes its mask
        is scored.
    limit : int, default=100
        A source is drawn afresh after more failures in a row than this.
    threshold : float, default=0.5
        A source keeps the bits whose coordinates lie above this.

    References
    ----------
    Hancer, Xue, Zhang, Karaboga and Akay (2018). Pareto front feature selection based on artificial bee
    colony optimization. Information Sciences 422. This is their single-objective baseline.
    """

    population: int = count(15, minimum=2)
    iterations: int = count(200, minimum=0)
    limit: int = count(100, minimum=0)
    threshold: float = share(0.5)

    default_folds = 10

    def explore(self, run: Run) -> None:
        check_settings(self)
        positions = run.rng.random((self.population, run.n_bits), dtype=np.float32)
        sources = Scored.by(run, positions > self.threshold, positions)
        failures = np.zeros(self.population, dtype=np.intp)
        for _ in run.iterate(self.iterations):
            self._visit(run, np.arange(self.population), positions, sources, failures)
            errors = np.maximum(1 - run.bounded(sources.scores), 0)
            self._visit(
                run, roulette(1 / (1 + errors), self.population, run.rng), positions, sources, failures
            )
            if failures[exhausted := int(failures.argmax())] > self.limit:
                positions[exhausted], failures[exhausted] = run.rng.random(run.n_bits, dtype=np.float32), 0
                sources.put(
                    [exhausted], Scored.by(run, positions[[exhausted]] > self.threshold, positions[exhausted])
                )

    def _visit(
        self, run: Run, visited: np.ndarray, positions: np.ndarray, sources: Scored, failures: np.ndarray
    ) -> None:
        """Try one move from each visited source, along its line to another, and keep those that gain."""
        rng, n_trials = run.rng, len(visited)
        others = (visited + rng.integers(1, len(positions), n_trials)) % len(positions)
        axes = rng.integers(run.n_bits, size=n_trials)
        trials, here = positions[visited], positions[visited, axes]
        moved = here + rng.uniform(-1, 1, n_trials) * (here - positions[others, axes])
        trials[np.arange(n_trials), axes] = moved.clip(0, 1)
        masks = run.repair(trials > self.threshold, trials)
        changed = (masks != sources.masks[visited]).any(axis=1)
        np.add.at(failures, visited[~changed], 1)
        scored = Scored.by(run, masks[changed])
        for row, (source, trial) in enumerate(zip(visited[changed], trials[changed], strict=True)):
            failures[source] += 1
            if scored.fitness[row] > sources.fitness[source]:
                positions[source], failures[source] = trial, 0
                sources.put([source], scored.take([row]))
