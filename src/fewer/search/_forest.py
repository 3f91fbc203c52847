"""The population of forest optimisation (Ghaemi and Feizi-Derakhshi 2014): masks that age.

Forest optimisation by bit flips: FSFOA (Ghaemi and Feizi-Derakhshi 2016) and FSFOACD (Ma et al. 2018).

FSLSFOA: forest optimisation with a correlation-guided local search (Ma et al. 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

import numpy as np

from fewer._run import Archive, Masks, Run, Scores, tied
from fewer.search._base import Method, Search
from fewer.search._operators import (
    bit_counts,
    bit_relevance,
    flips,
    masks_of_sizes,
    random_masks,
    weighted_picks,
)
from fewer.search._problem import Problem
from fewer.search._rankers.correlation import redundancy, relevance, similarities
from fewer.search._settings import as_count, check_choice, check_counts, check_shares, check_sizes


@dataclass(slots=True, eq=False)
class Tree:
    mask: Masks
    key: bytes
    #: Sorts the fittest first, and the smaller of two that are equally fit.
    rank: tuple[float, int]
    #: The subset size that this tree and its descendants aim at.
    target: int
    age: int = 0


class Forest:
    """Trees with distinct masks, scored by ``run`` and ranked by its fitness."""

    def __init__(self, run: Run, *, area_limit: int, life_time: int) -> None:
        self._run = run
        self._area_limit = area_limit
        self._life_time = life_time
        self.trees: list[Tree] = []

    def plant(self, masks: Masks, targets: np.ndarray | None = None) -> None:
        """Add trees of age 0, leaving out empty masks and those that the forest already has."""
        run = self._run
        targets = np.zeros(len(masks), dtype=np.intp) if targets is None else targets
        filled = masks.any(axis=1) | (run.limits.fixed > 0)
        masks, targets = run.repair(masks[filled]), targets[filled]
        sizes = run.limits.sizes(masks)
        fitness = tied(run.fitness(run.score(masks), sizes))
        present = {tree.key for tree in self.trees}
        ranks = zip((-fitness).tolist(), sizes.tolist(), strict=True)
        for mask, key, rank, target in zip(masks, Archive.keys(masks), ranks, targets.tolist(), strict=True):
            if key not in present:
                present.add(key)
                self.trees.append(Tree(mask, key, rank, target))

    def grow_older(self) -> list[Tree]:
        """Age every tree, and give those that were of age 0: only they have children."""
        parents = [tree for tree in self.trees if tree.age == 0]
        for tree in self.trees:
            tree.age += 1
        return parents

    def limit(self) -> list[Tree]:
        """Renew the fittest tree, and cut the old and the surplus. Gives the cut ones, fittest first."""
        self.trees.sort(key=attrgetter("rank"))
        self.trees[0].age = 0
        standing: list[Tree] = []
        cut: list[Tree] = []
        for tree in self.trees:
            (standing if tree.age <= self._life_time and len(standing) < self._area_limit else cut).append(
                tree
            )
        self.trees = standing
        return cut


def unpack(trees: list[Tree]) -> tuple[Masks, np.ndarray]:
    """The masks and target sizes of some trees, as arrays."""
    return np.array([tree.mask for tree in trees]), np.array([tree.target for tree in trees])


class _FlipForest(Method):
    """Forest optimisation by bit flips: what FSFOA and FSFOACD share."""

    default_folds = 10

    def __init__(
        self,
        *,
        iterations: int = 60,
        area_limit: int = 15,
        life_time: int = 15,
        local_seeds: float = 6,
        global_seeds: float = 0.5,
        transfer_rate: float = 0.05,
    ) -> None:
        self.iterations = iterations
        self.area_limit = area_limit
        self.life_time = life_time
        self.local_seeds = local_seeds
        self.global_seeds = global_seeds
        self.transfer_rate = transfer_rate

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """The published effort, with any ``changes``: up to 1,000 evaluations for each column."""
        return cls(**{"iterations": 100, "area_limit": 50, "local_seeds": 0.2, **changes})

    def _grow(self, run: Run, first: Masks, weigh: Callable[[Masks], np.ndarray]) -> None:
        """``weigh`` gives, for each bit of each parent, its weight in the draw of the bits to flip."""
        forest = Forest(run, area_limit=self.area_limit, life_time=self.life_time)
        forest.plant(run.repair(first))
        n_children = as_count(self.local_seeds, run.n_bits)
        for iteration in range(self.iterations):
            run.progress = iteration / self.iterations
            parents, _ = unpack(forest.grow_older())
            picks = weighted_picks(weigh(parents), n_children, run.rng)
            forest.plant(np.concatenate([flips(*family) for family in zip(parents, picks, strict=True)]))
            if cut := forest.limit():
                count = max(1, round(self.transfer_rate * len(cut)))
                masks, _ = unpack([cut[row] for row in run.rng.choice(len(cut), count, replace=False)])
                leaps = self._leaps(masks, forest.trees[0].mask)
                forest.plant(masks ^ masks_of_sizes(leaps, run.n_bits, run.rng))

    def _leaps(self, masks: Masks, fittest: Masks) -> np.ndarray:
        """How many bits each returning tree flips."""
        return np.full(len(masks), as_count(self.global_seeds, masks.shape[1]))

    def _check(self) -> None:
        check_counts(self, "area_limit")
        check_counts(self, "iterations", "life_time", at_least=0)
        check_sizes(self, "local_seeds", "global_seeds")
        check_shares(self, "transfer_rate")


class FSFOA(_FlipForest, Search):
    """Young trees scatter children that differ by one bit, and a few cut trees return far away.

    Parameters
    ----------
    iterations : int
    area_limit : int
        Trees at the start, and after each limitation.
    life_time : int
        Older trees are cut.
    local_seeds : int or float
        Children of each tree of age 0, as a count or a share of the bits (LSC).
    global_seeds : int or float
        Bits that a returning tree flips, as a count or a share (GSC).
    transfer_rate : float
        The share of the cut trees that return, which is at least one tree.
    """

    def explore(self, run: Run) -> None:
        self._check()
        self._grow(run, random_masks(self.area_limit, run.n_bits, 0.5, run.rng), np.ones_like)


class FSFOACD(_FlipForest):
    """FSFOA whose trees start at every size, and tend to gain columns that contribute and lose the others.

    A column's contribution is its correlation with the target, less its mean correlation with the
    tree's other columns.

    Parameters
    ----------
    iterations, area_limit, life_time, local_seeds, global_seeds, transfer_rate
        As for :class:`FSFOA`.
    adaptive_leaps : bool
        A returning tree flips half as many bits as set it apart from the fittest, not ``global_seeds``.
    """

    def __init__(
        self,
        *,
        iterations: int = 60,
        area_limit: int = 15,
        life_time: int = 15,
        local_seeds: float = 6,
        global_seeds: float = 0.5,
        transfer_rate: float = 0.05,
        adaptive_leaps: bool = False,
    ) -> None:
        super().__init__(
            iterations=iterations,
            area_limit=area_limit,
            life_time=life_time,
            local_seeds=local_seeds,
            global_seeds=global_seeds,
            transfer_rate=transfer_rate,
        )
        self.adaptive_leaps = adaptive_leaps

    def select(self, problem: Problem) -> None:
        self._check()
        run = problem.run
        relevant, representatives = bit_relevance(problem)
        similarity = similarities(problem.prepared[0][:, representatives], "FSFOACD")
        np.fill_diagonal(similarity, 0)
        first = masks_of_sizes(run.rng.integers(1, run.n_bits + 1, self.area_limit), run.n_bits, run.rng)
        self._grow(run, first, lambda parents: flip_weights(parents, relevant, similarity))

    def _leaps(self, masks: Masks, fittest: Masks) -> np.ndarray:
        if self.adaptive_leaps:
            return np.rint((masks != fittest).sum(axis=1) / 2).clip(min=1)
        return super()._leaps(masks, fittest)


def flip_weights(parents: Masks, relevant: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """High for an absent bit that would contribute much, and for a present one that contributes little."""
    others = np.maximum(parents.sum(axis=1, keepdims=True) - parents, 1)
    contribution = relevant - (parents @ similarity) / others
    contribution -= contribution.min(axis=1, keepdims=True)
    contribution /= np.maximum(contribution.max(axis=1, keepdims=True), 1e-12)
    return np.where(parents, 1.01 - contribution, contribution + 0.01)


class FSLSFOA(Search):
    """Forest optimisation whose trees gain important columns and shed unimportant ones.

    Parameters
    ----------
    iterations : int
    area_limit : int
        Trees at the start, and after each limitation.
    life_time : int
        Older trees are cut.
    flood_rate : int
        How many of the least fit cut trees return each iteration, with every bit inverted.
    smallest_start : int
        The smallest target size (m).
    largest_start : float
        The largest target size as a share of the columns (epsilon).
    high_share : float
        The share of its target size that a tree takes from the more important half (lambda).
    score_weight : float
        Fitness is ``score_weight * score + (1 - score_weight) * share of columns dropped`` (mu).
    children : int
        Children of each tree of age 0.
    size_per : {"tree", "run"}
        Whether each tree draws its own target size.
    count_law : {"harmonic", "uniform"}
        How many columns a tree that is past its target gains or sheds: mostly few, or any number.
    importance : {"ratio", "difference"}
        How a column's relevance and redundancy are combined.
    patience : int, optional
        Stop after this many iterations without a fitter tree.
    """

    default_folds = 10

    def __init__(
        self,
        *,
        iterations: int = 100,
        area_limit: int = 50,
        life_time: int = 15,
        flood_rate: int = 5,
        smallest_start: int = 3,
        largest_start: float = 0.4,
        high_share: float = 0.6,
        score_weight: float = 0.8,
        children: int = 1,
        size_per: str = "tree",
        count_law: str = "harmonic",
        importance: str = "ratio",
        patience: int | None = None,
    ) -> None:
        self.iterations = iterations
        self.area_limit = area_limit
        self.life_time = life_time
        self.flood_rate = flood_rate
        self.smallest_start = smallest_start
        self.largest_start = largest_start
        self.high_share = high_share
        self.score_weight = score_weight
        self.children = children
        self.size_per = size_per
        self.count_law = count_law
        self.importance = importance
        self.patience = patience

    def select(self, problem: Problem) -> None:
        check_choice(self, "importance", "ratio", "difference")
        numbers, sources = problem.prepared
        relevant, redundant = relevance(numbers, problem.y, problem.task), redundancy(numbers)
        importance = (
            relevant / np.maximum(redundant, 1e-12) if self.importance == "ratio" else relevant - redundant
        )
        self._grow(problem.run, np.argsort(-problem.space.strongest(importance, sources), kind="stable"))

    def explore(self, run: Run) -> None:
        """Without a table there are no correlations, so the bits are ranked at random."""
        self._grow(run, run.rng.permutation(run.n_bits))

    def fitness(self, scores: Scores, kept_share: np.ndarray) -> Scores:
        failed = scores == -np.inf
        fitness = self.score_weight * np.where(failed, 0, scores) + (1 - self.score_weight) * (1 - kept_share)
        return np.where(failed, -np.inf, fitness)

    def size_law(self, n_bits: int) -> tuple[np.ndarray, np.ndarray]:
        """The target sizes that a tree may draw, and their probabilities."""
        smallest = min(self.smallest_start, n_bits) if n_bits > 3 else 1
        largest = min(n_bits, max(smallest, int(self.largest_start * n_bits + 1e-9)))
        sizes = np.arange(smallest, largest + 1)
        weights = 2 / (n_bits + sizes - 1)
        return sizes, weights / weights.sum()

    def step_counts(self, most: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each entry, a random count from 1 to that entry; 0 where it is 0."""
        draws = 1 - rng.random(most.shape)
        return np.minimum(most, 1 // draws) if self.count_law == "harmonic" else np.ceil(most * draws)

    def seed_locally(
        self, parents: Masks, targets: np.ndarray, ranking: np.ndarray, rng: np.random.Generator
    ) -> Masks:
        """Each child gains the best unused bits of the high half and sheds its worst of the low half."""
        high, low = ranking[: len(ranking) // 2], ranking[len(ranking) // 2 :][::-1]
        unused, held = ~parents[:, high], parents[:, low]
        n_unused = unused.sum(axis=1)
        high_target = np.floor(self.high_share * targets + 0.5)
        lacking = high_target - (len(high) - n_unused)
        surplus = held.sum(axis=1) - (targets - high_target)
        gains = np.where(lacking > 0, lacking, self.step_counts(n_unused, rng))
        losses = np.where(surplus > 0, surplus, self.step_counts(np.maximum(-surplus, 0), rng))
        children = np.empty_like(parents)
        children[:, high] = ~unused | (unused.cumsum(axis=1) <= gains[:, None])
        children[:, low] = held & (held.cumsum(axis=1) > losses[:, None])
        return children

    def _grow(self, run: Run, ranking: np.ndarray) -> None:
        self._check()
        limits, rng = run.limits, run.rng
        run.fitness = lambda scores, sizes: self.fitness(run.bounded(scores), sizes / limits.total)
        sizes, chances = self.size_law(run.n_bits)
        targets = rng.choice(sizes, self.area_limit if self.size_per == "tree" else 1, p=chances)
        fewest, most = bit_counts(np.array([limits.smallest, limits.largest]), limits)
        targets = np.resize(targets, self.area_limit).clip(fewest, most)
        forest = Forest(run, area_limit=self.area_limit, life_time=self.life_time)
        forest.plant(masks_of_sizes(targets, run.n_bits, rng), targets)

        leader, improved_at = run.winner, 0
        for iteration in range(1, self.iterations + 1):
            parents, targets = unpack(forest.grow_older() * self.children)
            forest.plant(self.seed_locally(parents, targets, ranking, rng), targets)
            if flooded := forest.limit()[::-1][: self.flood_rate]:
                masks, targets = unpack(flooded)
                forest.plant(~masks, targets)
            run.progress = iteration / self.iterations
            if run.winner is not leader:
                leader, improved_at = run.winner, iteration
            if iteration - improved_at == self.patience:
                return

    def _check(self) -> None:
        check_counts(self, "area_limit", "smallest_start", "children")
        check_counts(self, "iterations", "life_time", "flood_rate", at_least=0)
        if self.patience is not None:
            check_counts(self, "patience")
        check_shares(self, "largest_start", "high_share", "score_weight")
        check_choice(self, "size_per", "tree", "run")
        check_choice(self, "count_law", "harmonic", "uniform")
