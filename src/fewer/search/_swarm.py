"""Particle swarms, in the forms of Xue, Zhang and Browne (2012, 2014)."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from fewer._run import Masks, Run, Scores, tied
from fewer.search._base import Search
from fewer.search._operator_kernels import draw_keys, fly
from fewer.search._operators import Scored, masks_of_sizes, random_masks
from fewer.search._problem import Problem
from fewer.search._settings import check_between, check_choice, check_counts, check_shares

# Each rule says whether a newcomer replaces a best, from their scores and sizes.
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


class Swarm:
    """Particles in the unit cube, with the best place of each and of all."""

    def __init__(
        self, settings: "PSO | TwoStageBPSO", run: Run, positions: np.ndarray, first: Scored
    ) -> None:
        self._settings, self._rng = settings, run.rng
        self.positions, self._own_places = positions, positions.copy()
        self.velocities = run.rng.random(positions.shape, dtype=np.float32)
        self.velocities -= 0.5
        self.velocities *= 2 * settings.top_speed
        self.own_bests = first
        self._place, self.best = positions[0].copy(), first.take([0])

    def move(self, threshold: float) -> Masks:
        """Take one step, and mark the coordinates above ``threshold``."""
        given = self._settings
        numbers = np.array(
            [given.inertia, given.own_pull, given.swarm_pull, given.top_speed, threshold], "f4"
        )
        masks, keys = np.empty(self.positions.shape, dtype=bool), draw_keys(len(self.positions), self._rng)
        fly(self.positions, self.velocities, self._own_places, self._place, numbers, keys, masks)
        return masks

    def remember(self, now: Scored, rule: str) -> None:
        """Let each particle's place, and then each particle's best, replace a best under ``rule``."""
        replaces, bests = RULES[rule], self.own_bests
        rows = np.flatnonzero(replaces(now.fitness, now.sizes, bests.fitness, bests.sizes))
        self._own_places[rows] = self.positions[rows]
        bests.put(rows, now.take(rows))
        leader, record = None, (self.best.fitness.item(), self.best.sizes.item())
        for row, rival in enumerate(zip(bests.fitness.tolist(), bests.sizes.tolist(), strict=True)):
            if replaces(*rival, *record):
                leader, record = row, rival
        if leader is not None:
            self._place, self.best = self._own_places[leader].copy(), bests.take([leader])


class PSO(Search):
    """Particles drift towards the best places found, and keep the bits whose coordinates pass a threshold.

    PSO(a-b) of Xue et al. (2014) has ``start`` number a and ``rule`` number b of the lists below.

    Parameters
    ----------
    population : int
    iterations : int
    start : {"uniform", "small", "large", "mixed"}
        Uniform places; a tenth of the bits; half of them or more; or two thirds small and the rest large.
    rule : {"better", "tie", "dominates", "compromise"}
        A best is replaced by a higher score; also by an equal score with fewer columns; only by what is
        no worse in both; or by a higher score, and by fewer columns within 5% of the score.
    threshold : float
    inertia : float
    own_pull, swarm_pull : float
        Towards the particle's best place (c1) and the swarm's (c2).
    top_speed : float
    """

    default_folds = 10

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 100,
        start: str = "uniform",
        rule: str = "better",
        threshold: float = 0.6,
        inertia: float = 0.7298,
        own_pull: float = 1.49618,
        swarm_pull: float = 1.49618,
        top_speed: float = 1.0,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.start = start
        self.rule = rule
        self.threshold = threshold
        self.inertia = inertia
        self.own_pull = own_pull
        self.swarm_pull = swarm_pull
        self.top_speed = top_speed

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """The settings of FAM-PSO in Pourpanah et al. (2019), with any ``changes``: 100,100 evaluations.

        The defaults are already those of Xue et al.
        """
        effort = {"population": 100, "iterations": 1000}
        return cls(**{**effort, "inertia": 0.729, "own_pull": 1.49, "swarm_pull": 1.49, **changes})

    def explore(self, run: Run) -> None:
        _check_swarm(self)
        check_shares(self, "threshold")
        check_choice(self, "start", "uniform", "small", "large", "mixed")
        check_choice(self, "rule", *RULES)
        positions = self.first_places(run.n_bits, run.rng)
        now = Scored.by(run, positions > self.threshold, positions)
        swarm = Swarm(self, run, positions, now)
        swarm.remember(now, self.rule)
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            swarm.remember(Scored.by(run, swarm.move(self.threshold), positions), self.rule)
        swarm.best.nominate(run, 0)

    def first_places(self, n_bits: int, rng: np.random.Generator) -> np.ndarray:
        draws = rng.random((self.population, n_bits), dtype=np.float32)
        if self.start == "uniform":
            return draws
        sizes = rng.integers(-(-n_bits // 2), n_bits + 1, self.population)
        n_small = {"small": self.population, "large": 0, "mixed": round(self.population * 2 / 3)}[self.start]
        sizes[:n_small] = max(1, round(n_bits / 10))
        threshold = float(self.threshold)
        return np.where(masks_of_sizes(sizes, n_bits, rng), 1 - draws * (1 - threshold), draws * threshold)


class TwoStageBPSO(Search):
    """A binary swarm that seeks the best score for half of its run, and then trades score for size.

    Parameters
    ----------
    population : int
    iterations : int
    size_weight : float
        The second stage minimises ``size_weight * share of columns kept + (1 - size_weight) * error /
        error with all columns`` (alpha).
    inertia, own_pull, swarm_pull, top_speed : float
        As for :class:`PSO`. A bit is set with the logistic function of its velocity as the probability.
    """

    default_folds = 10

    def __init__(
        self,
        *,
        population: int = 30,
        iterations: int = 100,
        size_weight: float = 0.2,
        inertia: float = 0.7298,
        own_pull: float = 1.49618,
        swarm_pull: float = 1.49618,
        top_speed: float = 6.0,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.size_weight = size_weight
        self.inertia = inertia
        self.own_pull = own_pull
        self.swarm_pull = swarm_pull
        self.top_speed = top_speed

    def select(self, problem: Problem) -> None:
        self.explore(problem.run, least_error=1 / len(problem.y))

    def explore(self, run: Run, least_error: float = 0.01) -> None:
        _check_swarm(self)
        check_shares(self, "size_weight")
        now = Scored.by(run, random_masks(self.population, run.n_bits, 0.5, run.rng))
        swarm = Swarm(self, run, now.masks.astype(np.float32), now)
        swarm.remember(now, "better")
        error_scale = None
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            if iteration == self.iterations // 2:
                error_scale = max(_error_of_all(run), least_error)
                for bests in (swarm.own_bests, swarm.best):
                    bests.fitness[:] = self._traded(run, bests, error_scale)
            swarm.move(threshold=0.5)  # for the velocities only
            chances = expit(swarm.velocities)
            now = Scored.by(run, run.rng.random(chances.shape, dtype=np.float32) < chances)
            swarm.positions[:] = now.masks
            if error_scale is not None:
                now.fitness[:] = self._traded(run, now, error_scale)
            swarm.remember(now, "better")
            if error_scale is not None:
                swarm.best.nominate(run, 0)

    def _traded(self, run: Run, scored: Scored, error_scale: float) -> Scores:
        """The second stage's fitness, less a constant."""
        failed = scored.scores == -np.inf
        gain = (1 - self.size_weight) * run.bounded(np.where(failed, 0, scored.scores)) / error_scale
        return np.where(failed, -np.inf, tied(gain - self.size_weight * scored.sizes / run.limits.total))


def _error_of_all(run: Run) -> float:
    """How far all the columns fall short of a perfect score, which is 0 for a loss and otherwise 1."""
    score = float(run.bounded(run.score(np.ones((1, run.n_bits), dtype=bool)))[0])
    if score == -np.inf:
        return 1.0
    return 1 - score if score > 0 else -score


def _check_swarm(settings: PSO | TwoStageBPSO) -> None:
    check_counts(settings, "population")
    check_counts(settings, "iterations", at_least=0)
    for name in ("inertia", "own_pull", "swarm_pull", "top_speed"):
        check_between(settings, name, 0, 100)
