"""A genetic algorithm over bit masks."""

from typing import Any, Self

import numpy as np

from fewer._run import Run
from fewer.search._base import Search
from fewer.search._operators import Scored, breed, charge_for_size, random_masks, roulette
from fewer.search._settings import check_choice, check_counts, check_shares

_TOURNAMENT = 3


class GA(Search):
    """Breed masks by uniform crossover and bit flips. Each generation's children replace the least fit.

    Parameters
    ----------
    population : int
    iterations : int
        Generations.
    children : int
        Made in each generation. The fittest individual always survives.
    crossover : float
        The chance that a child has two parents and not one.
    mutation : float, optional
        The chance that a bit flips. By default one bit of each child flips, on average.
    selection : {"tournament", "roulette"}
        A parent is the fittest of three, or is drawn in proportion to its lead over the least fit.
    size_price : float
        The score that keeping every bit costs. At 0 size only breaks ties.
    """

    def __init__(
        self,
        *,
        population: int = 50,
        iterations: int = 70,
        children: int = 35,
        crossover: float = 0.9,
        mutation: float | None = None,
        selection: str = "tournament",
        size_price: float = 0.05,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.children = children
        self.crossover = crossover
        self.mutation = mutation
        self.selection = selection
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """The settings of FAM-GA in Pourpanah et al. (2019), with any ``changes``: 20,100 evaluations."""
        effort = {"population": 100, "iterations": 1000, "children": 20}
        return cls(**{**effort, "mutation": 0.1, "selection": "roulette", "size_price": 0.0, **changes})

    def explore(self, run: Run) -> None:
        self._check()
        charge_for_size(run, self.size_price)
        rng, count = run.rng, min(self.children, self.population - 1)
        mutation = 1 / run.n_bits if self.mutation is None else self.mutation
        living = Scored.by(run, random_masks(self.population, run.n_bits, 0.5, rng))
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            parents = self.pick_parents(living, count, rng)
            mates = np.where(rng.random(count) < self.crossover, parents[1], parents[0])
            children = Scored.by(run, breed(living.masks, parents[0], mates, mutation, rng))
            living.put(living.order()[-count:], children)

    def pick_parents(self, living: Scored, count: int, rng: np.random.Generator) -> np.ndarray:
        """Two rows of ``count`` individuals."""
        if self.selection == "tournament":
            return living.order()[rng.integers(len(living.masks), size=(_TOURNAMENT, 2, count)).min(axis=0)]
        worst = living.fitness.min(where=living.fitness > -np.inf, initial=np.inf)
        return roulette(np.maximum(living.fitness - worst, 0), (2, count), rng)

    def _check(self) -> None:
        check_counts(self, "population", at_least=2)
        check_counts(self, "children")
        check_counts(self, "iterations", at_least=0)
        check_shares(self, "crossover", "size_price")
        if self.mutation is not None:
            check_shares(self, "mutation")
        check_choice(self, "selection", "tournament", "roulette")
