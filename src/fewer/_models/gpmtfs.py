"""GPmtfs: a classifier that chooses its columns while it evolves."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table
from fewer._models.base import DenseClassifier
from fewer._models.multitree import Evaluator, Evolution, Individual, as_text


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


def _fitness_then_size(individual: Individual) -> tuple[float, int]:
    return individual.raw_fitness, -len(individual.columns)
