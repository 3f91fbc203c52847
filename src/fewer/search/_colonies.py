"""Colony searches: ant colony optimisation, whose ants UPFS also uses, and the artificial bee colony."""

import numpy as np

from fewer._compiled.jit import inline, kernel
from fewer._run import Masks, Run
from fewer.search._base import Method, Search
from fewer.search._correlation import bit_relevance, similarities
from fewer.search._operators import Population, bit_counts, charge_for_size, roulette
from fewer.search._problem import Problem
from fewer.search._settings import between, check_settings, count, settings, share

_F = np.float32
_INITIAL_PHEROMONE = 0.2

# On a wider table the ants walk among this many of the most relevant columns.
_MAX_NODES = 1000
# These floors let the ants still try an uncorrelated column, or a pair whose pheromone has evaporated.
_MIN_HEURISTIC, _MIN_PHEROMONE = 0.05, 0.02
# Added to a column's redundancy. Otherwise the ants would prefer noise, which correlates with nothing.
_SOFTENING = 0.5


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
    """Mark each ant's columns in ``tours``. Its row of ``plans`` holds its first column and tour length.

    ``initial`` holds each column's heuristic, availability and redundancy at the start of a tour. ``work``
    is scratch space for those and the weights, which ``weight_bits`` views as int32.
    """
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
            ants = Population.by(run, masks, relevant)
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
        sources = Population.by(run, positions > self.threshold, positions)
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
                    [exhausted],
                    Population.by(run, positions[[exhausted]] > self.threshold, positions[exhausted]),
                )

    def _visit(
        self, run: Run, visited: np.ndarray, positions: np.ndarray, sources: Population, failures: np.ndarray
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
        scored = Population.by(run, masks[changed])
        for row, (source, trial) in enumerate(zip(visited[changed], trials[changed], strict=True)):
            failures[source] += 1
            if scored.fitness[row] > sources.fitness[source]:
                positions[source], failures[source] = trial, 0
                sources.put([source], scored.take([row]))
