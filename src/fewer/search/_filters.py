"""The rankers, which order the columns without the estimator: mRMR, UPFS, ANFS, U-FAM and GPmtfs."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fewer._core.seeds import as_seed
from fewer._core.splits import dense_rows, some_rows
from fewer._core.table import Numbers, Table, constant_columns
from fewer._core.target import Task
from fewer._models.gpmtfs import GPmtfsClassifier
from fewer._run import Budget, Limits, Masks, Run
from fewer.search._base import Method, UnsupervisedMethod
from fewer.search._colonies import Colony
from fewer.search._correlation import check_width, similarities
from fewer.search._information import DiscretisedTable, mrmr_steps
from fewer.search._operators import charge_for_size
from fewer.search._problem import Problem, prepare
from fewer.search._settings import (
    PublishedMixin,
    as_count,
    between,
    check_settings,
    choice,
    count,
    count_or_share,
    settings,
    share,
)
from fewer.search._space import Space

# The share of the columns that a ranker keeps where scores do not decide.
_DEFAULT_SHARE = 0.4
# This many of the shortest prefixes are scored, and as many again spread over the longer ones.
_N_PREFIXES = 100
_PREFIX_BATCH = 20
# Bounds on effort, so that a ranking takes seconds on a table of any shape.
_MRMR_MAX_ROWS, _MRMR_MAX_STEPS = 20_000, 500
_UPFS_MAX_OPERATIONS = 2 * 10**9
_ANFS_MAX_ROWS, _ANFS_MAX_COLUMNS = 5_000, 2_500
_UFAM_MAX_ROWS = 1_000
_GP_MIN_ROWS, _GP_MAX_ROWS = 200, 5_000
# Bounds the dense copy of a wide, sparse table.
_GP_MAX_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class RankerInput:
    """What a ranker sees: the table as numbers, with the column of ``X`` behind each."""

    numbers: Numbers
    sources: np.ndarray
    space: Space
    rng: np.random.Generator
    y: np.ndarray | None = None
    task: Task = "classification"

    @property
    def held(self) -> Masks:
        """Marks the columns that every subset holds."""
        return self.space.kept[self.sources]

    def by_bit(self, values: np.ndarray) -> np.ndarray:
        """Each bit's highest value. A constant column, such as an encoded identifier, ranks last."""
        return self.space.strongest(np.where(self._constant, -np.inf, values), self.sources)

    @cached_property
    def _constant(self) -> Masks:
        return constant_columns(self.numbers)


class Ranking(NamedTuple):
    """A ranker's progress from 0 to 1, and its result so far."""

    progress: float
    #: For each bit; higher is better.
    priority: np.ndarray
    #: The subset itself, from a method that settles its own size.
    choice: Masks | None = None


class Ranker(Method):
    """A method that keeps a prefix of its ranking, and uses scores at most to choose the size."""

    default_folds: ClassVar[int] = 10
    n_features: float | None = None
    size_price: float = 0.0

    @abstractmethod
    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        """Rank the bits, in one or more rounds.

        Parameters
        ----------
        columns : RankerInput
            The table as numbers, with the target if there is one.

        Yields
        ------
        Ranking
            The ranking after each round. The last one counts, unless time runs out before it.
        """

    def check_memory_for(self, run: Run) -> None:
        pass  # A ranker holds no population of masks.

    def _size(self, limits: Limits) -> int:
        """The number of columns to keep where scores do not decide."""
        wanted = as_count(self.n_features or _DEFAULT_SHARE, limits.total)
        return min(max(wanted, limits.smallest), limits.largest)

    def select(self, problem: Problem) -> None:
        run = problem.run
        check_settings(self)
        charge_for_size(run, self.size_price)
        size, ranking = self._size(run.limits), None
        columns = RankerInput(*problem.prepared, problem.space, run.rng, problem.y, problem.task)
        try:
            for ranking in self.rank(columns):
                run.progress = 0.9 * ranking.progress
                if run.budget.elapsed >= run.budget.max_time:
                    break
        except KeyboardInterrupt:
            if ranking is not None:
                run.score(_best_prefix(ranking, size, run.limits, run.rng))
            raise
        assert ranking is not None
        run.score(_best_prefix(ranking, size, run.limits, run.rng))
        if self.n_features is None and ranking.choice is None:
            for masks in _prefixes(ranking.priority, run.limits):
                run.score(masks)


class UnsupervisedRanker(Ranker, UnsupervisedMethod):
    """A ranker that needs no target."""

    def select_unlabelled(self, X: Table, space: Space, rng: np.random.Generator, budget: Budget) -> Masks:
        check_settings(self)
        size, ranking = self._size(space.limits), Ranking(0.0, np.zeros(space.limits.n_bits))
        if space.limits.n_bits > 1:
            for ranking in self.rank(RankerInput(*prepare(X, space), space, rng)):  # noqa: B007
                if budget.exhausted():
                    break
        return _best_prefix(ranking, size, space.limits, rng)[0]


def _in_order(priority: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Each bit's place, and the size in columns of every prefix, from the empty one on."""
    order = np.argsort(-priority, kind="stable")
    return np.argsort(order), np.cumsum([limits.fixed, *limits.weights[order]])


def _best_prefix(ranking: Ranking, size: int, limits: Limits, rng: np.random.Generator) -> Masks:
    """A batch of one: the ranker's own choice or its best ``size`` columns, within the limits."""
    places, sizes = _in_order(ranking.priority, limits)
    mask = places < (sizes[1:] <= size).sum() if ranking.choice is None else ranking.choice
    return limits.repair(mask[None], rng, -places)


def _prefixes(priority: np.ndarray, limits: Limits) -> Iterator[Masks]:
    places, sizes = _in_order(priority, limits)
    counts = np.flatnonzero(limits.admits(sizes))
    if len(counts) > 2 * _N_PREFIXES:
        longer = np.geomspace(_N_PREFIXES, len(counts) - 1, _N_PREFIXES).round().astype(np.intp)
        counts = counts[np.union1d(np.arange(_N_PREFIXES), longer)]
    for start in range(0, len(counts), _PREFIX_BATCH):
        yield places < counts[start : start + _PREFIX_BATCH, None]


@settings
class MRMR(Ranker):
    """Minimum redundancy, maximum relevance.

    Each step takes the column with the most mutual information with the target, and the least with
    the columns already taken.

    Parameters
    ----------
    n_features : int or float, default=None
        The columns to keep, as a count or a share. By default the prefix of the ranking that scores best.
    criterion : {"difference", "quotient"}, default="difference"
        How a column's relevance and redundancy are combined.
    {size_price}

    References
    ----------
    Peng, Long and Ding (2005). Feature selection based on mutual information: criteria of
    max-dependency, max-relevance, and min-redundancy.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> from fewer.search import MRMR
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureSelector(search=MRMR(n_features=4), random_state=0).fit_transform(X, y).shape
    (178, 4)
    """

    n_features: float | None = count_or_share(None)
    criterion: str = choice("difference", "quotient")
    size_price: float = share(0.05)

    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        assert columns.y is not None
        rows = some_rows(len(columns.y), _MRMR_MAX_ROWS)
        states = DiscretisedTable(columns.numbers[rows])
        relevance = states.relevance(columns.y[rows], columns.task)
        limits = columns.space.limits
        wanted = min(limits.largest, _MRMR_MAX_STEPS) if self.n_features is None else self._size(limits)
        for taken, priority in mrmr_steps(states, relevance, columns.held, self.criterion == "quotient"):
            # Counted in columns of X, each of which may have been encoded as several.
            n_taken = len(np.unique(columns.sources[taken]))
            yield Ranking(min(1, n_taken / wanted), columns.by_bit(priority))
            if n_taken >= wanted:
                return


@settings
class UPFS(PublishedMixin, UnsupervisedRanker):
    """Unsupervised probabilistic feature selection by ant colony optimisation.

    Ants collect columns that correlate little with each other, and columns rank by their pheromone.

    Parameters
    ----------
    {n_features}
    ants : int, default=100
        The number of ants. At most one for each column is used.
    iterations : int, default=50
        The number of subsets that each ant builds.
    {pheromone}
    greed : float, default=0.7
        The probability that an ant takes the best step and not a random one (q0).
    {size_price}

    Notes
    -----
    ``as_published()`` keeps a fixed 40% of the columns, so that the target plays no part in the choice.

    References
    ----------
    Dadaneh, Markid and Zakerolhosseini (2016). Unsupervised probabilistic feature selection using ant
    colony optimization.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> from fewer.search import UPFS
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureSelector(search=UPFS(n_features=4), random_state=0).fit_transform(X).shape
    (178, 4)
    """

    n_features: float | None = count_or_share(None)
    ants: int = count(100)
    iterations: int = count(50)
    evaporation: float = share(0.2)
    beta: float = between(1.0, 0, 4)
    greed: float = share(0.7)
    size_price: float = share(0.05)

    _published: ClassVar = {"n_features": 0.4}

    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        held, limits = columns.held, columns.space.limits
        similarity = similarities(columns.numbers, "UPFS")
        colony = Colony(
            similarity, held, np.ones(len(held)), beta=self.beta, greed=self.greed, softening=1e-6
        )
        free = np.flatnonzero(~held)
        ants = min(self.ants, len(free))
        affordable = max(50, _UPFS_MAX_OPERATIONS // (ants * self.iterations * len(held)))
        lengths = np.full(ants, min(max(2, self._size(limits) - limits.fixed), affordable))
        lengths = lengths.clip(max=len(free))
        for iteration in range(1, self.iterations + 1):
            starts = columns.rng.choice(free, ants, replace=False)
            colony.reinforce(colony.walk(starts, lengths, columns.rng), self.evaporation)
            yield Ranking(iteration / self.iterations, columns.by_bit(colony.trails()))


@settings
class ANFS(PublishedMixin, UnsupervisedRanker):
    """Adaptive unsupervised feature selection.

    Columns rank by their weight in a sparse projection that preserves the rows' neighbourhoods.

    Parameters
    ----------
    {n_features}
    clusters : int, default=None
        The connected components that the graph of rows should have. By default the number of classes,
        or 3 when there are none.
    neighbours : int, default=5
        The number of rows from which each row is reconstructed (K).
    sparsity : float, default=1.0
        The weight of the penalty that makes the projection use few columns (alpha).
    smoothness : float, default=1.0
        The weight of the penalty that evens out the weights of a row's neighbours (beta).
    iterations : int, default=30
        The most rounds. It stops sooner once the projection has converged.
    {size_price}

    Notes
    -----
    ``as_published()`` keeps a fixed 40% of the columns, so that the target gives only ``clusters``.

    References
    ----------
    Luo, Nie, Chang et al. (2018). Adaptive unsupervised feature selection with structure regularization.
    """

    n_features: float | None = count_or_share(None)
    clusters: int | None = count(None, minimum=2)
    neighbours: int = count(5)
    sparsity: float = between(1.0, 0, 1e9)
    smoothness: float = between(1.0, 1e-9, 1e9)
    iterations: int = count(30)
    size_price: float = share(0.05)

    _published: ClassVar = {"n_features": 0.4}

    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        from fewer.search._graphs import projection_lengths  # slow to import

        check_width(columns.numbers, _ANFS_MAX_COLUMNS, "ANFS")
        rows, clusters = dense_rows(columns.numbers, _ANFS_MAX_ROWS), _cluster_count(self.clusters, columns)
        rounds = projection_lengths(
            rows, clusters, self.neighbours, self.sparsity, self.smoothness, columns.rng
        )
        for iteration, lengths in zip(range(1, self.iterations + 1), rounds, strict=False):
            yield Ranking(iteration / self.iterations, columns.by_bit(lengths))


@settings
class UFAM(UnsupervisedRanker):
    """Unsupervised selection from a feature association map.

    The map is a graph that joins strongly correlated columns. Of its independent sets and vertex
    covers, the one on which the rows cluster best is kept, so the method chooses its own size.

    Parameters
    ----------
    threshold : float, default=0.75
        Columns whose absolute correlation reaches this are joined.
    orders : int, default=20
        The number of random orders in which to build independent sets, besides the one by rising degree.
    clusters : int, default=None
        The number of k-means clusters. By default the number of classes, or 3 when there are none.

    References
    ----------
    Das, Goswami, Chakrabarti and Chakraborty (2017). A new hybrid feature selection approach using
    feature association map for supervised and unsupervised classification. Expert Systems with
    Applications 88.
    """

    threshold: float = share(0.75)
    orders: int = count(20, minimum=0)
    clusters: int | None = count(None, minimum=2)

    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        from fewer.search._graphs import sets_and_covers, silhouette  # slow to import

        space, rng, clusters = columns.space, columns.rng, _cluster_count(self.clusters, columns)
        similarity = similarities(columns.numbers, "U-FAM")
        # Where the size limits force a change, the least redundant columns are favoured.
        priority = columns.by_bit(-similarity.mean(axis=1))
        subsets = sets_and_covers(similarity >= self.threshold, columns.held, self.orders, rng)
        masks = space.limits.repair(
            np.array([columns.by_bit(subset) > 0 for subset in subsets]), rng, priority
        )
        masks = masks[np.sort(np.unique(masks, axis=0, return_index=True)[1])]
        rows, seed, widest = dense_rows(columns.numbers, _UFAM_MAX_ROWS), as_seed(rng), -np.inf
        for done, mask in enumerate(masks[np.argsort(space.limits.sizes(masks), kind="stable")], 1):
            width = round(silhouette(rows[:, space.columns(mask)[columns.sources]], clusters, seed), 9)
            if width > widest:
                widest, best = width, mask
            yield Ranking(done / len(masks), priority, best)


def _cluster_count(clusters: int | None, columns: RankerInput) -> int:
    if clusters is not None:
        return clusters
    if columns.y is None or columns.y.ndim > 1 or columns.task == "regression":
        return 3
    return len(np.unique(columns.y))


@settings
class GPmtfs(Ranker):
    """Evolve a :class:`fewer.GPmtfsClassifier`, and keep the columns that it uses.

    The selector's estimator only scores the result. The target must be one column of class labels.

    Parameters
    ----------
    population : int, default=1000
        The number of individuals.
    iterations : int, default=30
        The number of generations.
    crossover : float, default=0.8
        The probability of breeding by crossover.
    mutation : float, default=0.15
        The probability of breeding by mutation. If neither is drawn, a parent is copied.
    size_bonus : float, default=0.2
        How much fitter few columns make an individual at first. It falls to 0 over the run.
    runs : int, default=1
        The number of independent runs. The best classifier of all is kept.

    References
    ----------
    Muni, Pal and Das (2006). Genetic programming for simultaneous feature selection and classifier
    design. IEEE Transactions on Systems, Man, and Cybernetics, Part B 36.
    """

    # The classifier checks these.
    population: int = 1000
    iterations: int = 30
    crossover: float = 0.8
    mutation: float = 0.15
    size_bonus: float = 0.2
    runs: int = 1

    def rank(self, columns: RankerInput) -> Iterator[Ranking]:
        y, (n_rows, n_columns) = columns.y, columns.numbers.shape
        if y is None or y.ndim > 1 or columns.task == "regression":
            raise ValueError("GPmtfs evolves a classifier, so it needs one column of class labels.")
        max_rows = min(_GP_MAX_ROWS, _GP_MAX_CELLS // n_columns)
        if max_rows < min(n_rows, _GP_MIN_ROWS):
            raise ValueError(f"{n_columns:,} columns are too many for GPmtfs. Use the search mrmr or auto.")
        largest = columns.space.limits.largest
        limited = largest < columns.space.limits.total
        model = GPmtfsClassifier(
            **self.get_params(), max_features=largest if limited else None, random_state=columns.rng
        )
        for progress in model.evolve(dense_rows(columns.numbers, max_rows), y[some_rows(n_rows, max_rows)]):
            yield Ranking(
                progress, columns.by_bit(model.feature_importances_), columns.by_bit(model.support_) > 0
            )
