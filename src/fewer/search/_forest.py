"""Forest optimisation (Ghaemi and Feizi-Derakhshi 2014): a population of masks that age and seed."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar

import numpy as np

from fewer._run import Archive, Masks, Run, Scores, tied
from fewer.search._base import Method, Search
from fewer.search._correlation import bit_relevance, redundancy, relevance, similarities
from fewer.search._operators import bit_counts, flips, masks_of_sizes, random_masks, weighted_picks
from fewer.search._problem import Problem
from fewer.search._settings import (
    PublishedMixin,
    as_count,
    check_settings,
    choice,
    count,
    count_or_share,
    settings,
    share,
)


@dataclass(slots=True, eq=False)
class Tree:
    """One mask of a forest."""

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
        """Age every tree, and return those that were of age 0: only they have children."""
        parents = [tree for tree in self.trees if tree.age == 0]
        for tree in self.trees:
            tree.age += 1
        return parents

    def limit(self) -> list[Tree]:
        """Make the fittest tree young, cut the old and the surplus, and return those, fittest first."""
        self.trees.sort(key=attrgetter("rank"))
        self.trees[0].age = 0
        standing: list[Tree] = []
        cut: list[Tree] = []
        for tree in self.trees:
            survives = tree.age <= self._life_time and len(standing) < self._area_limit
            (standing if survives else cut).append(tree)
        self.trees = standing
        return cut


def unpack(trees: list[Tree]) -> tuple[Masks, np.ndarray]:
    """The masks and target sizes of some trees, as arrays."""
    return np.array([tree.mask for tree in trees]), np.array([tree.target for tree in trees])


@settings
class _FlipForest(PublishedMixin, Method):
    """Forest optimisation by bit flips: what FSFOA and FSFOACD share."""

    iterations: int = count(60, minimum=0)
    area_limit: int = count(15)
    life_time: int = count(15, minimum=0)
    local_seeds: float = count_or_share(6)
    global_seeds: float = count_or_share(0.5)
    transfer_rate: float = share(0.05)

    default_folds = 10
    _published: ClassVar = {"iterations": 100, "area_limit": 50, "local_seeds": 0.2}

    def _grow(self, run: Run, first: Masks, weigh: Callable[[Masks], np.ndarray]) -> None:
        """``weigh`` gives, for each bit of each parent, its weight in the draw of the bits to flip."""
        forest = Forest(run, area_limit=self.area_limit, life_time=self.life_time)
        forest.plant(run.repair(first))
        n_children = as_count(self.local_seeds, run.n_bits)
        for _ in run.iterate(self.iterations):
            parents, _ = unpack(forest.grow_older())
            picks = weighted_picks(weigh(parents), n_children, run.rng)
            forest.plant(np.concatenate([flips(*family) for family in zip(parents, picks, strict=True)]))
            if cut := forest.limit():
                n_returning = max(1, round(self.transfer_rate * len(cut)))
                masks, _ = unpack([cut[row] for row in run.rng.choice(len(cut), n_returning, replace=False)])
                leaps = self._leaps(masks, forest.trees[0].mask)
                forest.plant(masks ^ masks_of_sizes(leaps, run.n_bits, run.rng))

    def _leaps(self, masks: Masks, fittest: Masks) -> np.ndarray:
        """How many bits each returning tree flips."""
        return np.full(len(masks), as_count(self.global_seeds, masks.shape[1]))


@settings
class FSFOA(_FlipForest, Search):
    """Feature selection by forest optimisation.

    Young trees have children that differ by one bit, and a few cut trees return with many bits flipped.

    Parameters
    ----------
    {forest}

    Notes
    -----
    ``as_published()`` gives 100 iterations, 50 trees and children for a fifth of the bits. That is up to
    1,000 evaluations for each column.

    References
    ----------
    Ghaemi and Feizi-Derakhshi (2016). Feature selection using forest optimization algorithm.
    """

    def explore(self, run: Run) -> None:
        check_settings(self)
        self._grow(run, random_masks(self.area_limit, run.n_bits, 0.5, run.rng), np.ones_like)


@settings
class FSFOACD(_FlipForest):
    """Forest optimisation guided by each column's contribution degree.

    Trees start at every size, and tend to gain the columns that contribute and to lose the others. A
    column's contribution is its correlation with the target, less its mean correlation with the
    tree's other columns.

    Parameters
    ----------
    {forest}
    adaptive_leaps : bool, default=False
        If True, a returning tree flips half as many bits as it differs by from the fittest tree,
        and ``global_seeds`` is ignored.

    Notes
    -----
    ``as_published()`` gives the same settings as for :class:`FSFOA`.

    References
    ----------
    Ma et al. (2018). Feature selection using forest optimization algorithm based on contribution degree.
    """

    adaptive_leaps: bool = False

    def select(self, problem: Problem) -> None:
        check_settings(self)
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


@settings
class FSLSFOA(Search):
    """Forest optimisation with a local search that is guided by correlations.

    Trees gain important columns and shed unimportant ones. The defaults are the paper's. Without a
    table, as in ``FAMBSOClassifier``, there are no correlations, and the bits are ranked at random.

    Parameters
    ----------
    iterations : int, default=100
        The number of rounds of local seeding, population limiting and global seeding.
    area_limit : int, default=50
        The number of trees at the start, and after each limiting.
    life_time : int, default=15
        Trees older than this are cut.
    flood_rate : int, default=5
        How many of the least fit cut trees return in each iteration, with every bit inverted.
    smallest_start : int, default=3
        The smallest target size (m).
    largest_start : float, default=0.4
        The largest target size, as a share of the columns (epsilon).
    high_share : float, default=0.6
        The share of its target size that a tree takes from the more important half (lambda).
    score_weight : float, default=0.8
        Fitness is ``score_weight * score + (1 - score_weight) * share of columns dropped`` (mu).
    children : int, default=1
        The children of each tree of age 0.
    size_per : {"tree", "run"}, default="tree"
        Whether each tree draws its own target size, or all share one.
    count_law : {"harmonic", "uniform"}, default="harmonic"
        How many columns a tree that is past its target gains or sheds: mostly few, or any number.
    importance : {"ratio", "difference"}, default="ratio"
        How a column's relevance and redundancy are combined.
    patience : int, default=None
        Stop after this many iterations without a fitter tree. By default the search never stops early.

    References
    ----------
    Ma, Zhou, Jia, Al-Dhelaan, Al-Dhelaan and Tian (2019). Feature selection with a local search
    strategy based on the forest optimization algorithm.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> from fewer.search import FSLSFOA
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureSelector(search=FSLSFOA(), max_features=3, random_state=0).fit_transform(X, y).shape
    (178, 3)
    """

    iterations: int = count(100, minimum=0)
    area_limit: int = count(50)
    life_time: int = count(15, minimum=0)
    flood_rate: int = count(5, minimum=0)
    smallest_start: int = count(3)
    largest_start: float = share(0.4)
    high_share: float = share(0.6)
    score_weight: float = share(0.8)
    children: int = count(1)
    size_per: str = choice("tree", "run")
    count_law: str = choice("harmonic", "uniform")
    importance: str = choice("ratio", "difference")
    patience: int | None = count(None)

    default_folds = 10

    def select(self, problem: Problem) -> None:
        check_settings(self)
        numbers, sources = problem.prepared
        relevant, redundant = relevance(numbers, problem.y, problem.task), redundancy(numbers)
        importance = (
            relevant / np.maximum(redundant, 1e-12) if self.importance == "ratio" else relevant - redundant
        )
        self._grow(problem.run, np.argsort(-problem.space.strongest(importance, sources), kind="stable"))

    def explore(self, run: Run) -> None:
        check_settings(self)
        self._grow(run, run.rng.permutation(run.n_bits))

    def fitness(self, scores: Scores, kept_share: np.ndarray) -> Scores:
        """Weigh scores against the share of columns dropped.

        Parameters
        ----------
        scores : ndarray of shape (n_masks,)
            Scores on a scale about one wide. Minus infinity marks a failure.
        kept_share : ndarray of shape (n_masks,)
            The share of the columns that each mask keeps.

        Returns
        -------
        ndarray of shape (n_masks,)
            The fitness of each mask. Higher is better.
        """
        failed = scores == -np.inf
        fitness = self.score_weight * np.where(failed, 0, scores) + (1 - self.score_weight) * (1 - kept_share)
        return np.where(failed, -np.inf, fitness)

    def size_law(self, n_bits: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the distribution from which trees draw their target sizes.

        Parameters
        ----------
        n_bits : int
            The length of a mask.

        Returns
        -------
        sizes : ndarray of shape (n_sizes,)
            The possible sizes, in rising order.
        probabilities : ndarray of shape (n_sizes,)
            The probability of each.
        """
        smallest = min(self.smallest_start, n_bits) if n_bits > 3 else 1
        largest = min(n_bits, max(smallest, int(self.largest_start * n_bits + 1e-9)))
        sizes = np.arange(smallest, largest + 1)
        weights = 2 / (n_bits + sizes - 1)
        return sizes, weights / weights.sum()

    def _step_counts(self, most: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each entry, a random count from 1 to that entry; 0 where it is 0."""
        draws = 1 - rng.random(most.shape)
        return np.minimum(most, 1 // draws) if self.count_law == "harmonic" else np.ceil(most * draws)

    def _seed_locally(
        self, parents: Masks, targets: np.ndarray, ranking: np.ndarray, rng: np.random.Generator
    ) -> Masks:
        """Each child gains the best unused bits of the high half and sheds its worst of the low half."""
        high, low = ranking[: len(ranking) // 2], ranking[len(ranking) // 2 :][::-1]
        unused, held = ~parents[:, high], parents[:, low]
        n_unused = unused.sum(axis=1)
        high_target = np.floor(self.high_share * targets + 0.5)
        lacking = high_target - (len(high) - n_unused)
        surplus = held.sum(axis=1) - (targets - high_target)
        gains = np.where(lacking > 0, lacking, self._step_counts(n_unused, rng))
        losses = np.where(surplus > 0, surplus, self._step_counts(np.maximum(-surplus, 0), rng))
        children = np.empty_like(parents)
        children[:, high] = ~unused | (unused.cumsum(axis=1) <= gains[:, None])
        children[:, low] = held & (held.cumsum(axis=1) > losses[:, None])
        return children

    def _grow(self, run: Run, ranking: np.ndarray) -> None:
        limits, rng = run.limits, run.rng
        run.fitness = lambda scores, sizes: self.fitness(run.bounded(scores), sizes / limits.total)
        sizes, chances = self.size_law(run.n_bits)
        targets = rng.choice(sizes, self.area_limit if self.size_per == "tree" else 1, p=chances)
        min_bits, max_bits = bit_counts(np.array([limits.smallest, limits.largest]), limits)
        targets = np.resize(targets, self.area_limit).clip(min_bits, max_bits)
        forest = Forest(run, area_limit=self.area_limit, life_time=self.life_time)
        forest.plant(masks_of_sizes(targets, run.n_bits, rng), targets)

        leader, improved_at = run.winner, 0
        for iteration in range(1, self.iterations + 1):
            parents, targets = unpack(forest.grow_older() * self.children)
            forest.plant(self._seed_locally(parents, targets, ranking, rng), targets)
            if flooded := forest.limit()[::-1][: self.flood_rate]:
                masks, targets = unpack(flooded)
                forest.plant(~masks, targets)
            run.progress = iteration / self.iterations
            if run.winner is not leader:
                leader, improved_at = run.winner, iteration
            if iteration - improved_at == self.patience:
                return
