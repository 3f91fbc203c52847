"""Particle swarm optimisation: the continuous form with its variants, and a two-stage binary form."""

from typing import ClassVar

import numpy as np
from scipy.special import expit

from fewer._run import Masks, Run, Scores, tied
from fewer.search._base import Search
from fewer.search._operators import Population, draw_keys, fly, masks_of_sizes, random_masks
from fewer.search._problem import Problem
from fewer.search._settings import PublishedMixin, between, check_settings, choice, count, settings, share

# Each rule says whether a new subset replaces the best so far, from their scores and sizes.
RULES = {
    "better": lambda new, new_size, old, old_size: new > old,
    "tie": lambda new, new_size, old, old_size: (new > old) | ((new == old) & (new_size < old_size)),
    "dominates": lambda new, new_size, old, old_size: (
        ((new > old) & (new_size <= old_size)) | ((new >= old) & (new_size < old_size))
    ),
    "compromise": lambda new, new_size, old, old_size: (
        (new > old) | ((new > old - 0.05 * abs(old)) & (new_size < old_size))
    ),
}


@settings
class _SwarmSearch(Search):
    """The settings that both swarms share."""

    population: int = count(30)
    iterations: int = count(100, minimum=0)
    inertia: float = between(0.7298, 0, 100)
    own_pull: float = between(1.49618, 0, 100)
    swarm_pull: float = between(1.49618, 0, 100)
    top_speed: float = between(1.0, 0, 100)

    default_folds = 10


class Swarm:
    """Particles in the unit cube, with the best position of each and of all."""

    def __init__(self, search: _SwarmSearch, run: Run, positions: np.ndarray, first: Population) -> None:
        self._search, self._rng = search, run.rng
        self.positions, self._own_positions = positions, positions.copy()
        self.velocities = run.rng.random(positions.shape, dtype=np.float32)
        self.velocities -= 0.5
        self.velocities *= 2 * search.top_speed
        self.own_bests = first
        self._best_position, self.best = positions[0].copy(), first.take([0])

    def move(self, threshold: float) -> Masks:
        """Take one step, and mark the coordinates above ``threshold``."""
        search = self._search
        coefficients = np.array(
            [search.inertia, search.own_pull, search.swarm_pull, search.top_speed, threshold], "f4"
        )
        masks, keys = np.empty(self.positions.shape, dtype=bool), draw_keys(len(self.positions), self._rng)
        bests = self._own_positions, self._best_position
        fly(self.positions, self.velocities, *bests, coefficients, keys, masks)
        return masks

    def update_bests(self, now: Population, rule: str) -> None:
        """Let each particle's position, and then each particle's best, replace a best under ``rule``."""
        replaces, bests = RULES[rule], self.own_bests
        rows = np.flatnonzero(replaces(now.fitness, now.sizes, bests.fitness, bests.sizes))
        self._own_positions[rows] = self.positions[rows]
        bests.put(rows, now.take(rows))
        best_row, record = None, (self.best.fitness.item(), self.best.sizes.item())
        for row, rival in enumerate(zip(bests.fitness.tolist(), bests.sizes.tolist(), strict=True)):
            if replaces(*rival, *record):
                best_row, record = row, rival
        if best_row is not None:
            self._best_position, self.best = self._own_positions[best_row].copy(), bests.take([best_row])


@settings
class PSO(PublishedMixin, _SwarmSearch):
    """Particle swarm optimisation.

    Particles move towards the best positions found, and keep the bits whose coordinates pass a
    threshold. PSO(a-b) of Xue et al. has ``start`` number a and ``rule`` number b of the lists below.

    Parameters
    ----------
    {swarm}
    top_speed : float, default=1.0
        The largest velocity along each coordinate.
    start : {"uniform", "small", "large", "mixed"}, default="uniform"
        The first positions are uniform; keep a tenth of the bits; keep half of them or more; or are
        two thirds small and the rest large.
    rule : {"better", "tie", "dominates", "compromise"}, default="better"
        A best is replaced by a higher score; also by an equal score with fewer columns; only by what is
        no worse in both; or by a higher score, and by fewer columns within 5% of the score.
    threshold : float, default=0.6
        A particle keeps the bits whose coordinates lie above this.

    Notes
    -----
    The defaults are those of Xue et al. ``as_published()`` gives those of FAM-PSO in Pourpanah et al.:
    100 particles, 1,000 iterations, an inertia of 0.729 and pulls of 1.49. That is 100,100 evaluations.

    References
    ----------
    Xue, Zhang and Browne (2014). Particle swarm optimisation for feature selection in classification:
    novel initialisation and updating mechanisms. Applied Soft Computing 18.

    {pourpanah_2019}
    """

    start: str = choice("uniform", "small", "large", "mixed")
    rule: str = choice(*RULES)
    threshold: float = share(0.6)

    _published: ClassVar = {
        "population": 100,
        "iterations": 1000,
        "inertia": 0.729,
        "own_pull": 1.49,
        "swarm_pull": 1.49,
    }

    def explore(self, run: Run) -> None:
        check_settings(self)
        positions = self._first_positions(run.n_bits, run.rng)
        now = Population.by(run, positions > self.threshold, positions)
        swarm = Swarm(self, run, positions, now)
        swarm.update_bests(now, self.rule)
        for _ in run.iterate(self.iterations):
            swarm.update_bests(Population.by(run, swarm.move(self.threshold), positions), self.rule)
        swarm.best.nominate(run, 0)

    def _first_positions(self, n_bits: int, rng: np.random.Generator) -> np.ndarray:
        draws = rng.random((self.population, n_bits), dtype=np.float32)
        if self.start == "uniform":
            return draws
        sizes = rng.integers(-(-n_bits // 2), n_bits + 1, self.population)
        n_small = {"small": self.population, "large": 0, "mixed": round(self.population * 2 / 3)}[self.start]
        sizes[:n_small] = max(1, round(n_bits / 10))
        threshold = float(self.threshold)
        return np.where(masks_of_sizes(sizes, n_bits, rng), 1 - draws * (1 - threshold), draws * threshold)


@settings
class TwoStageBPSO(_SwarmSearch):
    """A binary swarm that seeks the best score for half of its run, and then trades score for size.

    A bit is set with a probability that is the logistic function of its velocity.

    Parameters
    ----------
    {swarm}
    top_speed : float, default=6.0
        The largest velocity along each coordinate.
    size_weight : float, default=0.2
        The second stage minimises ``size_weight * share of columns kept + (1 - size_weight) * error /
        error with all columns`` (alpha).

    References
    ----------
    Xue, Zhang and Browne (2012). New fitness functions in binary particle swarm optimisation for
    feature selection. IEEE Congress on Evolutionary Computation.
    """

    top_speed: float = between(6.0, 0, 100)
    size_weight: float = share(0.2)

    def select(self, problem: Problem) -> None:
        self._fly(problem.run, min_error=1 / len(problem.y))

    def explore(self, run: Run) -> None:
        self._fly(run, min_error=0.01)

    def _fly(self, run: Run, min_error: float) -> None:
        """``min_error`` keeps the second stage from dividing by 0 when all the columns score perfectly."""
        check_settings(self)
        now = Population.by(run, random_masks(self.population, run.n_bits, 0.5, run.rng))
        swarm = Swarm(self, run, now.masks.astype(np.float32), now)
        swarm.update_bests(now, "better")
        error_scale = None
        for iteration in run.iterate(self.iterations):
            if iteration == self.iterations // 2:
                error_scale = max(_full_error(run), min_error)
                for bests in (swarm.own_bests, swarm.best):
                    bests.fitness[:] = self._second_fitness(run, bests, error_scale)
            swarm.move(threshold=0.5)  # for the velocities only
            chances = expit(swarm.velocities)
            now = Population.by(run, run.rng.random(chances.shape, dtype=np.float32) < chances)
            swarm.positions[:] = now.masks
            if error_scale is not None:
                now.fitness[:] = self._second_fitness(run, now, error_scale)
            swarm.update_bests(now, "better")
            if error_scale is not None:
                swarm.best.nominate(run, 0)

    def _second_fitness(self, run: Run, scored: Population, error_scale: float) -> Scores:
        """The second stage's fitness, less a constant."""
        failed = scored.scores == -np.inf
        gain = (1 - self.size_weight) * run.bounded(np.where(failed, 0, scored.scores)) / error_scale
        return np.where(failed, -np.inf, tied(gain - self.size_weight * scored.sizes / run.limits.total))


def _full_error(run: Run) -> float:
    """How far all the columns fall short of a perfect score, which is 0 for a loss and otherwise 1."""
    score = float(run.bounded(run.score(np.ones((1, run.n_bits), dtype=bool)))[0])
    if score == -np.inf:
        return 1.0
    return 1 - score if score > 0 else -score
