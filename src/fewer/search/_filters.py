"""The filters as methods: mRMR, and the unsupervised UPFS, ANFS and U-FAM.

GPmtfs as a method: keep the columns that its evolved classifier uses.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from fewer._core.seeds import as_seed
from fewer._core.splits import dense_rows, some_rows
from fewer._models.gpmtfs import GPmtfsClassifier
from fewer.search._rankers.correlation import check_width, similarities
from fewer.search._ranking import Columns, Ranker, Ranking, UnsupervisedRanker
from fewer.search._settings import check_between, check_choice, check_counts, check_shares

# Bounds on effort, so that a ranking takes seconds on a table of any shape.
_MRMR_ROWS, _MRMR_STEPS = 20_000, 500
_UPFS_WEIGHINGS = 2 * 10**9
_ANFS_ROWS, _ANFS_COLUMNS = 5_000, 2_500
_UFAM_ROWS = 1_000


class MRMR(Ranker):
    """Take next the column that says most about the target and least about those taken (Peng et al. 2005).

    Parameters
    ----------
    n_features : int or float, optional
        Columns to keep, as a count or a share. By default the head of the ranking that scores best.
    criterion : {"difference", "quotient"}
        How a column's relevance and redundancy are combined.
    size_price : float
        The score that keeping every column costs, when scores choose the head.
    """

    def __init__(
        self, *, n_features: float | None = None, criterion: str = "difference", size_price: float = 0.05
    ) -> None:
        self.n_features = n_features
        self.criterion = criterion
        self.size_price = size_price

    def rank(self, columns: Columns) -> Iterator[Ranking]:
        from fewer.search._rankers.information import States, mrmr_steps

        check_choice(self, "criterion", "difference", "quotient")
        assert columns.y is not None
        rows = some_rows(len(columns.y), _MRMR_ROWS)
        states = States(columns.numbers[rows])
        relevance = states.relevance(columns.y[rows], columns.task)
        limits = columns.space.limits
        wanted = min(limits.largest, _MRMR_STEPS) if self.n_features is None else self.size(limits)
        for taken, priority in mrmr_steps(states, relevance, columns.held, self.criterion == "quotient"):
            # Counted in columns of X, each of which may have been encoded as several.
            count = len(np.unique(columns.sources[taken]))
            yield Ranking(min(1, count / wanted), columns.by_bit(priority))
            if count >= wanted:
                return


class UPFS(UnsupervisedRanker):
    """Rank columns by how often ants that avoid redundancy hold them (Dadaneh et al. 2016). Needs no labels.

    Parameters
    ----------
    n_features : int or float, optional
        Columns to keep, as a count or a share. By default the head of the ranking that scores best,
        or 40% without labels.
    ants : int
        At most one for each column is used.
    iterations : int
    evaporation : float
        The share of the pheromone lost in each iteration (rho).
    beta : float from 0 to 4
        The weight of low redundancy against pheromone.
    greed : float
        The chance that an ant takes the best step and not a random one (q0).
    size_price : float
        The score that keeping every column costs, when scores choose the head.
    """

    def __init__(
        self,
        *,
        n_features: float | None = None,
        ants: int = 100,
        iterations: int = 50,
        evaporation: float = 0.2,
        beta: float = 1.0,
        greed: float = 0.7,
        size_price: float = 0.05,
    ) -> None:
        self.n_features = n_features
        self.ants = ants
        self.iterations = iterations
        self.evaporation = evaporation
        self.beta = beta
        self.greed = greed
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """A fixed 40% of the columns, so that labels play no part in the choice."""
        return cls(**{"n_features": 0.4, **changes})

    def rank(self, columns: Columns) -> Iterator[Ranking]:
        from fewer.search._rankers.ants import Colony

        check_counts(self, "ants", "iterations")
        check_shares(self, "evaporation", "greed")
        check_between(self, "beta", 0, 4)
        held, limits = columns.held, columns.space.limits
        similarity = similarities(columns.numbers, "UPFS")
        colony = Colony(
            similarity, held, np.ones(len(held)), beta=self.beta, greed=self.greed, softening=1e-6
        )
        free = np.flatnonzero(~held)
        ants = min(self.ants, len(free))
        affordable = max(50, _UPFS_WEIGHINGS // (ants * self.iterations * len(held)))
        lengths = np.full(ants, min(max(2, self.size(limits) - limits.fixed), affordable))
        lengths = lengths.clip(max=len(free))
        for iteration in range(1, self.iterations + 1):
            starts = columns.rng.choice(free, ants, replace=False)
            colony.reinforce(colony.walk(starts, lengths, columns.rng), self.evaporation)
            yield Ranking(iteration / self.iterations, columns.by_bit(colony.trails()))


class ANFS(UnsupervisedRanker):
    """Rank columns by how well they keep the rows' neighbourhoods (Luo et al. 2018). Needs no labels.

    Parameters
    ----------
    n_features, size_price
        As for :class:`UPFS`.
    clusters : int, optional
        Pieces that the graph of rows should have. By default the number of classes, or 3 without any.
    neighbours : int
        Rows from which each row is rebuilt (K).
    sparsity : float
        How hard the projection is pressed to use few columns (alpha).
    smoothness : float
        How hard a row's neighbours are pressed to weigh the same (beta).
    iterations : int
        The most rounds. It stops sooner once the projection has settled.
    """

    def __init__(
        self,
        *,
        n_features: float | None = None,
        clusters: int | None = None,
        neighbours: int = 5,
        sparsity: float = 1.0,
        smoothness: float = 1.0,
        iterations: int = 30,
        size_price: float = 0.05,
    ) -> None:
        self.n_features = n_features
        self.clusters = clusters
        self.neighbours = neighbours
        self.sparsity = sparsity
        self.smoothness = smoothness
        self.iterations = iterations
        self.size_price = size_price

    @classmethod
    def as_published(cls, **changes: Any) -> Self:
        """A fixed 40% of the columns, so that labels give only the number of clusters."""
        return cls(**{"n_features": 0.4, **changes})

    def rank(self, columns: Columns) -> Iterator[Ranking]:
        from fewer.search._rankers.graphs import projection_lengths

        check_counts(self, "neighbours", "iterations")
        check_between(self, "sparsity", 0, 1e9)
        check_between(self, "smoothness", 1e-9, 1e9)
        check_width(columns.numbers, _ANFS_COLUMNS, "ANFS")
        rows, clusters = dense_rows(columns.numbers, _ANFS_ROWS), _cluster_count(self, columns)
        rounds = projection_lengths(
            rows, clusters, self.neighbours, self.sparsity, self.smoothness, columns.rng
        )
        for iteration, lengths in zip(range(1, self.iterations + 1), rounds, strict=False):
            yield Ranking(iteration / self.iterations, columns.by_bit(lengths))


class UFAM(UnsupervisedRanker):
    """Thin out strongly correlated columns, in the way that clusters best (Das et al. 2017). Needs no labels.

    FAM stands for feature association map here. The method settles the number of columns itself.

    Parameters
    ----------
    threshold : float
        Columns whose absolute correlation reaches this are joined.
    orders : int
        Random orders in which to build independent sets, besides the one by rising degree.
    clusters : int, optional
        For k-means. By default the number of classes, or 3 without any.
    """

    def __init__(self, *, threshold: float = 0.75, orders: int = 20, clusters: int | None = None) -> None:
        self.threshold = threshold
        self.orders = orders
        self.clusters = clusters

    def rank(self, columns: Columns) -> Iterator[Ranking]:
        from fewer.search._rankers.graphs import sets_and_covers, silhouette

        check_shares(self, "threshold")
        check_counts(self, "orders", at_least=0)
        space, rng, clusters = columns.space, columns.rng, _cluster_count(self, columns)
        similarity = similarities(columns.numbers, "U-FAM")
        # Where the size limits force a change, the least redundant columns are favoured.
        priority = columns.by_bit(-similarity.mean(axis=1))
        subsets = sets_and_covers(similarity >= self.threshold, columns.held, self.orders, rng)
        masks = space.limits.repair(
            np.array([columns.by_bit(subset) > 0 for subset in subsets]), rng, priority
        )
        masks = masks[np.sort(np.unique(masks, axis=0, return_index=True)[1])]
        rows, seed, widest = dense_rows(columns.numbers, _UFAM_ROWS), as_seed(rng), -np.inf
        for count, mask in enumerate(masks[np.argsort(space.limits.sizes(masks), kind="stable")], 1):
            width = round(silhouette(rows[:, space.columns(mask)[columns.sources]], clusters, seed), 9)
            if width > widest:
                widest, choice = width, mask
            yield Ranking(count / len(masks), priority, choice)


def _cluster_count(method: ANFS | UFAM, columns: Columns) -> int:
    if method.clusters is not None:
        check_counts(method, "clusters", at_least=2)
        return method.clusters
    if columns.y is None or columns.y.ndim > 1 or columns.task == "regression":
        return 3
    return len(np.unique(columns.y))


MAX_ROWS, MIN_ROWS = 5_000, 200
# Bounds the dense copy of a wide, sparse table.
MAX_CELLS = 2**25


class GPmtfs(Ranker):
    """Evolve a :class:`fewer.GPmtfsClassifier`, and keep its columns. The estimator only scores the result.

    Parameters
    ----------
    population, iterations, crossover, mutation, size_bonus, runs
        As for the classifier.
    """

    def __init__(
        self,
        *,
        population: int = 1000,
        iterations: int = 30,
        crossover: float = 0.8,
        mutation: float = 0.15,
        size_bonus: float = 0.2,
        runs: int = 1,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.crossover = crossover
        self.mutation = mutation
        self.size_bonus = size_bonus
        self.runs = runs

    def rank(self, columns: Columns) -> Iterator[Ranking]:
        y, (n_rows, n_columns) = columns.y, columns.numbers.shape
        if y is None or y.ndim > 1 or columns.task == "regression":
            raise ValueError("GPmtfs evolves a classifier, so it needs one column of class labels.")
        most = min(MAX_ROWS, MAX_CELLS // n_columns)
        if most < min(n_rows, MIN_ROWS):
            raise ValueError(f"{n_columns:,} columns are too many for GPmtfs. Use the search mrmr or auto.")
        largest = columns.space.limits.largest
        limited = largest < columns.space.limits.total
        model = GPmtfsClassifier(
            **self.get_params(), max_features=largest if limited else None, random_state=columns.rng
        )
        for progress in model.evolve(dense_rows(columns.numbers, most), y[some_rows(n_rows, most)]):
            yield Ranking(
                progress, columns.by_bit(model.feature_importances_), columns.by_bit(model.support_) > 0
            )
