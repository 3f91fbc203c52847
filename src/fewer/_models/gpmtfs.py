"""GPmtfs (Muni, Pal and Das 2006): a classifier that evolves one arithmetic expression for each class.

An expression is a list of nodes in prefix order. A node from 0 up is a column, one of ``OPERATORS``
takes two arguments, and any lower one is a constant.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from random import Random
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from fewer._compiled.jit import kernel
from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table
from fewer._models.base import DenseClassifier

Expression = list[int]

OPERATORS = _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = -1, -2, -3, -4
MAX_DEPTH, MAX_NODES = 12, 350
# Constants run from 0 to 10 in hundredths.
_ZERO, _N_CONSTANTS = -5, 1001
_SIGNS = dict(zip(OPERATORS, "+-*/", strict=True))
# The chance that crossover cuts at an operator rather than at a leaf.
_INNER_CUT_PROBABILITY = 0.8
_TOURNAMENT_SIZE = 10
_INITIAL_DEPTHS = 2, 6
# What a mate gains in a tournament by using all the same columns as the first parent.
_OVERLAP_BONUS = 0.2


class GPmtfsClassifier(DenseClassifier):
    """Genetic programming with one expression for each class, which selects columns as it evolves.

    An expression claims a row for its class by not being negative. Where none does or several do, the
    class under which those claims were likeliest in training wins. Two classes share one expression.
    The expressions see standardised columns.

    Parameters
    ----------
    population : int, default=1000
        The number of individuals in a generation.
    iterations : int, default=30
        The number of generations after the first.
    crossover : float, default=0.8
        The chance of breeding by crossover.
    mutation : float, default=0.15
        The chance of breeding by mutation. With neither this nor crossover, a parent is copied.
    size_bonus : float, default=0.2
        How much fitter few columns make an individual at first, in [0, 1]. It falls to 0 over the run.
    max_features : int, default=None
        The most columns that an individual may use. By default there is no limit.
    runs : int, default=1
        The number of independent runs. The best classifier of all is kept.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the evolution. Pass an int for the same result on every fit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    support_ : ndarray of shape (n_features,)
        Marks the columns that the classifier uses.
    feature_importances_ : ndarray of shape (n_features,)
        The share of the last generation that uses each column, averaged over the runs.
    mean_, scale_ : ndarray of shape (n_features,)
        The means and standard deviations that standardise the columns. A constant column has scale 1.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if ``X`` was a frame whose column names are all strings.

    References
    ----------
    .. [1] Muni, Pal and Das (2006). Genetic programming for simultaneous feature selection and
       classifier design. IEEE Transactions on Systems, Man, and Cybernetics, Part B 36(1), 106-117.
       Only the outline is the paper's; the formulas are this package's own.

    Examples
    --------
    >>> model = GPmtfsClassifier(population=50, iterations=5, random_state=0)
    >>> model.fit([[1, 0], [2, 1], [8, 0], [9, 1]], ["low", "low", "high", "high"]).support_.tolist()
    [True, False]
    """

    def __init__(
        self,
        *,
        population: int = 1000,
        iterations: int = 30,
        crossover: float = 0.8,
        mutation: float = 0.15,
        size_bonus: float = 0.2,
        max_features: int | None = None,
        runs: int = 1,
        random_state: RandomState = None,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.crossover = crossover
        self.mutation = mutation
        self.size_bonus = size_bonus
        self.max_features = max_features
        self.runs = runs
        self.random_state = random_state

    def fit(self, X: Table | ArrayLike, y: ArrayLike) -> Self:
        """Evolve the classifier through all generations of all runs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numeric training rows, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        for _ in self.evolve(X, y):
            pass
        return self

    def evolve(self, X: Table | ArrayLike, y: ArrayLike) -> Iterator[float]:
        """Fit one generation at a time. The classifier is usable after each.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Numeric training rows, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels.

        Yields
        ------
        float
            The share of the work that is done, up to 1.
        """
        self._check_settings()
        X, y = self._training_data(X, y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        varying = (X[0] != X).any(axis=0)
        self.mean_, self.scale_ = X.mean(axis=0), np.where(varying, X.std(axis=0), 1.0)
        self._usable = np.flatnonzero(varying) if varying.any() else np.arange(1)
        rows, rng = self._standardised(X), np.random.default_rng(as_seed(self.random_state))
        settings = self.population, self.iterations, self.crossover, self.mutation, self.size_bonus
        members, sizes = np.eye(len(self.classes_))[:, labels], np.bincount(labels)
        self._log_sizes = np.log(sizes)
        usage, best = np.zeros((self.runs, X.shape[1])), None
        for run in range(self.runs):
            evolution = Evolution(rows, labels, self.max_features or X.shape[1], as_seed(rng))
            for generation, population in enumerate(evolution.generations(*settings), 1):
                best = max([best, *population] if best else population, key=_fitness_then_size)
                used = self._usable[[column for individual in population for column in individual.columns]]
                usage[run] = np.bincount(used, minlength=X.shape[1]) / len(population)
                self.feature_importances_ = usage[: run + 1].mean(axis=0)
                self.support_ = np.isin(np.arange(X.shape[1]), self._usable[list(best.columns)])
                self._expressions = [tree.nodes for tree in best.trees]
                self._claim_rates = (members @ self._claims(rows) + 0.5) / (sizes[:, None] + 1)
                yield (run + generation / (self.iterations + 1)) / self.runs

    def predict(self, X: Table | ArrayLike) -> np.ndarray:
        """Predict the class whose expression claims each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        check_is_fitted(self, "support_")
        claims = self._claims(self._standardised(self._new_rows(X)))
        if len(self.classes_) == 2:
            return self.classes_[np.where(claims[:, 0], 0, 1)]
        rates = self._claim_rates
        likeliest = (claims @ np.log(rates.T) + ~claims @ np.log1p(-rates.T) + self._log_sizes).argmax(axis=1)
        return self.classes_[np.where(claims.sum(axis=1) == 1, claims.argmax(axis=1), likeliest)]

    def formulas(self) -> dict[Any, str]:
        """Write out the evolved expressions.

        They are over standardised columns, and a division by zero gives 1.

        Returns
        -------
        dict
            Each class's expression as text, by its label. Of two classes, only the first has one.
        """
        check_is_fitted(self, "support_")
        known = getattr(self, "feature_names_in_", None)
        names = [f"x{column}" if known is None else known[column] for column in self._usable]
        texts = [as_text(nodes, names) for nodes in self._expressions]
        return dict(zip(self.classes_.tolist(), texts, strict=False))

    def _claims(self, rows: np.ndarray) -> np.ndarray:
        """Mark, for each row, the expressions that are not negative."""
        evaluate = Evaluator(rows)
        return np.column_stack([np.asarray(evaluate(nodes)) >= 0 for nodes in self._expressions])

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        return ((X - self.mean_) / self.scale_)[:, self._usable]

    def _check_settings(self) -> None:
        for name, least in {"population": 1, "iterations": 0, "runs": 1}.items():
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        for name in ("crossover", "mutation", "size_bonus"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        if not self.crossover + self.mutation <= 1 + 1e-9:
            raise ValueError("crossover and mutation must not add up to more than 1.")
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)


def random_leaf(columns: Sequence[int], random: Random, *, constant: bool) -> int:
    return _ZERO - random.randrange(_N_CONSTANTS) if constant else random.choice(columns)


def grow(columns: Sequence[int], depth: int, random: Random, *, full: bool) -> Expression:
    """A random expression of at most ``depth`` levels: exactly that on every branch if ``full``."""
    nodes, pending = [], [1]
    while pending:
        level = pending.pop()
        if level < depth and (full or level == 1 or random.random() < 0.5):
            nodes.append(-1 - random.getrandbits(2))
            pending += level + 1, level + 1
        else:
            nodes.append(random_leaf(columns, random, constant=random.random() < 0.2))
    return nodes


def random_branch(nodes: Expression, random: Random) -> slice:
    """The nodes below and including one that is chosen at random, mostly among the operators."""
    inner = len(nodes) > 1 and random.random() < _INNER_CUT_PROBABILITY
    while (nodes[start := random.randrange(len(nodes))] in OPERATORS) != inner:
        pass
    end, wanted = start, 1
    while wanted:
        wanted += 1 if _DIVIDE <= nodes[end] < 0 else -1
        end += 1
    return slice(start, end)


def mutated(nodes: Expression, columns: Sequence[int], random: Random) -> Expression:
    """A copy in which one node has become another of its kind."""
    at = random.randrange(len(nodes))
    if nodes[at] in OPERATORS:
        node = random.choice([operator for operator in OPERATORS if operator != nodes[at]])
    else:
        node = random_leaf(columns, random, constant=nodes[at] < 0)
    return [*nodes[:at], node, *nodes[at + 1 :]]


def as_text(nodes: Expression, names: Sequence[str]) -> str:
    stack: list[str] = []
    for node in reversed(nodes):
        if node in OPERATORS:
            stack.append(f"({stack.pop()} {_SIGNS[node]} {stack.pop()})")
        else:
            stack.append(names[node] if node >= 0 else f"{(_ZERO - node) / 100:g}")
    return stack[0]


class Evaluator:
    """Evaluates expressions on some rows."""

    def __init__(self, rows: np.ndarray) -> None:
        self._columns = np.array(rows.T, dtype=np.float64, order="C")
        self._stack = np.empty((MAX_DEPTH + 1, len(rows)))
        self._depths = np.empty(MAX_DEPTH + 1, dtype=np.intp)

    def __call__(self, nodes: Expression) -> np.ndarray | None:
        """The values, valid until the next call; None for an expression that is too large or too deep."""
        if len(nodes) > MAX_NODES:
            return None
        fits = _evaluate(np.array(nodes, dtype=np.intp), self._columns, self._stack, self._depths)
        return self._stack[0] if fits else None


@kernel
def _evaluate(nodes: np.ndarray, columns: np.ndarray, stack: np.ndarray, depths: np.ndarray) -> bool:
    """Leave the values in ``stack[0]``, and tell whether the expression is within ``MAX_DEPTH``."""
    top, n_rows = -1, columns.shape[1]
    for at in range(len(nodes) - 1, -1, -1):
        node = nodes[at]
        if node >= 0 or node <= _ZERO:
            top += 1
            if top == len(stack):
                return False
            depths[top], values = 1, stack[top]
            if node >= 0:
                column = columns[node]
                for i in range(n_rows):
                    values[i] = column[i]
            else:
                for i in range(n_rows):
                    values[i] = (_ZERO - node) / 100
            continue
        top -= 1
        depths[top] = 1 + max(depths[top], depths[top + 1])
        left, right = stack[top + 1], stack[top]
        if node == _DIVIDE:
            for i in range(n_rows):
                right[i] = left[i] / right[i] if right[i] != 0 else 1.0
        elif node == _MULTIPLY:
            for i in range(n_rows):
                right[i] *= left[i]
        else:
            sign = 1.0 if node == _ADD else -1.0
            for i in range(n_rows):
                right[i] = left[i] + sign * right[i]
    return depths[0] <= MAX_DEPTH


class Tree(NamedTuple):
    nodes: Expression
    columns: frozenset[int]
    #: A set bit for each row on which the sign is wrong: it should be negative for other classes only.
    mistakes: int
    #: Sensitivity plus specificity less 1, and at least 0. A tree whose sign never changes has 0.
    informedness: float


class Individual(NamedTuple):
    trees: list[Tree]
    columns: frozenset[int]
    #: The mean of the share of rows on which every tree is right, and the trees' informedness. Under that
    #: share alone, individuals that always predict the largest class would take over the population.
    raw_fitness: float


class Evolution:
    """One run over standardised ``rows``, whose ``labels`` number the classes from 0."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray, max_columns: int, seed: int) -> None:
        self._evaluate = Evaluator(rows)
        # Of two classes, the second is wherever the first one's tree is negative.
        self._members = labels == np.arange(labels.max() + 1 if labels.max() > 1 else 1)[:, None]
        self._member_bits = [_as_bits(members) for members in self._members]
        self._n_rows, self._n_columns = rows.shape
        self._max_columns = max_columns
        self._rng, self._random = np.random.default_rng(seed), Random(seed)

    def generations(
        self, size: int, count: int, crossover: float, mutation: float, size_bonus: float
    ) -> Iterator[list[Individual]]:
        """The first population, and then each of ``count`` generations."""
        population = self._initial_population(size)
        yield population
        for generation in range(count):
            age = generation / count
            widths = np.array([len(individual.columns) for individual in population])
            fitness = np.array([individual.raw_fitness for individual in population])
            fitness *= 1 + size_bonus * (1 - age) * np.exp(-widths / self._n_columns)
            population = self._breed(population, fitness, age, crossover, mutation)
            yield population

    def _initial_population(self, size: int) -> list[Individual]:
        widths = np.arange(1, min(self._max_columns, max(1, self._n_columns - 1)) + 1)
        weights = np.maximum(self._n_columns - widths, 1)
        population = []
        for number, width in enumerate(self._rng.choice(widths, size, p=weights / weights.sum())):
            columns = self._rng.choice(self._n_columns, width, replace=False).tolist()
            depth, trees = self._random.randint(*_INITIAL_DEPTHS), []
            for label in range(len(self._members)):
                tree = self._tree(grow(columns, depth, self._random, full=number % 2 == 0), label)
                assert tree is not None
                trees.append(tree)
            population.append(self._individual(trees))
        return population

    def _breed(
        self, population: list[Individual], fitness: np.ndarray, age: float, crossover: float, mutation: float
    ) -> list[Individual]:
        random, fitnesses = self._random, fitness.tolist()
        by_columns = defaultdict(list)
        for number, individual in enumerate(population):
            by_columns[individual.columns].append(number)
        tournaments = self._rng.integers(
            len(population), size=(len(population), 2, _TOURNAMENT_SIZE)
        ).tolist()
        children: list[Individual] = []
        for entrants, mates in tournaments:
            if len(children) >= len(population):
                break
            first = max(entrants, key=fitnesses.__getitem__)
            parent, draw = population[first], random.random()
            if draw < crossover:
                # As the run ages, ever more parents mate within their own subset of columns.
                if random.random() < age and len(similar := by_columns[parent.columns]) > 1:
                    mates = [n for n in random.choices(similar, k=_TOURNAMENT_SIZE) if n != first] or mates
                scores = [fitnesses[n] + _OVERLAP_BONUS * _overlap(parent, population[n]) for n in mates]
                children += self._cross(parent, population[mates[scores.index(max(scores))]])
            elif draw < crossover + mutation:
                children.append(self._mutate(parent))
            else:
                children.append(parent)
        return children[: len(population)]

    def _cross(self, one: Individual, other: Individual) -> list[Individual]:
        """Swap branches of one class's trees, and the trees of the later classes whole."""
        label = self._weak_class(one)
        mine, theirs = one.trees[label].nodes, other.trees[label].nodes
        cut, their_cut = random_branch(mine, self._random), random_branch(theirs, self._random)
        return [
            self._child(one, label, mine[: cut.start] + theirs[their_cut] + mine[cut.stop :], other),
            self._child(other, label, theirs[: their_cut.start] + mine[cut] + theirs[their_cut.stop :], one),
        ]

    def _mutate(self, parent: Individual) -> Individual:
        label = self._weak_class(parent)
        nodes = mutated(parent.trees[label].nodes, sorted(parent.columns), self._random)
        return self._child(parent, label, nodes, parent)

    def _weak_class(self, individual: Individual) -> int:
        errors = [tree.mistakes.bit_count() + 1e-9 for tree in individual.trees]
        return self._random.choices(range(len(errors)), errors)[0]

    def _child(self, parent: Individual, label: int, nodes: Expression, donor: Individual) -> Individual:
        """The parent with a new tree and the donor's later ones, or as it was if that breaks a limit."""
        if (tree := self._tree(nodes, label)) is None:
            return parent
        child = self._individual([*parent.trees[:label], tree, *donor.trees[label + 1 :]])
        return child if len(child.columns) <= self._max_columns else parent

    def _tree(self, nodes: Expression, label: int) -> Tree | None:
        if (values := self._evaluate(nodes)) is None:
            return None
        mistakes, members = _as_bits((values >= 0) != self._members[label]), self._member_bits[label]
        missed, n_members = (mistakes & members).bit_count(), members.bit_count()
        informedness = (
            1 - missed / n_members - (mistakes.bit_count() - missed) / max(self._n_rows - n_members, 1)
        )
        return Tree(
            nodes, frozenset(node for node in set(nodes) if node >= 0), mistakes, max(informedness, 0.0)
        )

    def _individual(self, trees: list[Tree]) -> Individual:
        mistakes = 0
        for tree in trees:
            mistakes |= tree.mistakes
        columns = frozenset[int]().union(*[tree.columns for tree in trees])
        correct = 1 - mistakes.bit_count() / self._n_rows
        informedness = sum(tree.informedness for tree in trees) / len(trees)
        return Individual(trees, columns, (correct + informedness) / 2)


def _as_bits(marks: np.ndarray) -> int:
    return int.from_bytes(np.packbits(marks).tobytes())


def _overlap(one: Individual, other: Individual) -> float:
    """Shared columns, as a share of the larger subset."""
    return len(one.columns & other.columns) / max(len(one.columns), len(other.columns), 1)


def _fitness_then_size(individual: Individual) -> tuple[float, int]:
    return individual.raw_fitness, -len(individual.columns)
