"""A genetic algorithm over bit masks."""

from typing import ClassVar

import numpy as np

from fewer._run import Run
from fewer.search._base import Search
from fewer.search._operators import Population, breed, charge_for_size, random_masks, roulette
from fewer.search._settings import PublishedMixin, check_settings, choice, count, settings, share

_TOURNAMENT_SIZE = 3


@settings
class GA(PublishedMixin, Search):
    """A genetic algorithm with uniform crossover and bit-flip mutation.

    Each generation's children replace the least fit individuals.

    Parameters
    ----------
    population : int, default=50
        The number of individuals.
    iterations : int, default=70
        The number of generations.
    children : int, default=35
        The children made in each generation. The fittest individual always survives.
    crossover : float, default=0.9
        The probability that a child has two parents and not one.
    mutation : float, default=None
        The probability that a bit flips. By default one bit of each child flips, on average.
    selection : {"tournament", "roulette"}, default="tournament"
        A parent is the fittest of three, or is drawn in proportion to its lead over the least fit.
    {size_price}

    Notes
    -----
    ``as_published()`` gives the settings of FAM-GA: 100 individuals, 1,000 generations of 20 children,
    roulette selection, a mutation rate of 0.1 and no size price. That is 20,100 evaluations.

    References
    ----------
    {pourpanah_2019}
    """

    population: int = count(50, minimum=2)
    iterations: int = count(70, minimum=0)
    children: int = count(35)
    crossover: float = share(0.9)
    mutation: float | None = share(None)
    selection: str = choice("tournament", "roulette")
    size_price: float = share(0.05)

    _published: ClassVar = {
        "population": 100,
        "iterations": 1000,
        "children": 20,
        "mutation": 0.1,
        "selection": "roulette",
        "size_price": 0.0,
    }

    def explore(self, run: Run) -> None:
        check_settings(self)
        charge_for_size(run, self.size_price)
        rng, n_children = run.rng, min(self.children, self.population - 1)
        mutation = 1 / run.n_bits if self.mutation is None else self.mutation
        individuals = Population.by(run, random_masks(self.population, run.n_bits, 0.5, rng))
        for _ in run.iterate(self.iterations):
            parents = self._pick_parents(individuals, n_children, rng)
            mates = np.where(rng.random(n_children) < self.crossover, parents[1], parents[0])
            children = Population.by(run, breed(individuals.masks, parents[0], mates, mutation, rng))
            individuals.put(individuals.order()[-n_children:], children)

    def _pick_parents(self, individuals: Population, n_pairs: int, rng: np.random.Generator) -> np.ndarray:
        """Two rows of ``n_pairs`` individuals."""
        if self.selection == "tournament":
            ranks = rng.integers(len(individuals.masks), size=(_TOURNAMENT_SIZE, 2, n_pairs))
            return individuals.order()[ranks.min(axis=0)]
        worst = individuals.fitness.min(where=individuals.fitness > -np.inf, initial=np.inf)
        return roulette(np.maximum(individuals.fitness - worst, 0), (2, n_pairs), rng)
