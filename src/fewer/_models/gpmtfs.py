"""GPmtfs: a classifier that chooses its columns while it evolves."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewer._core.memory import as_dense
from fewer._core.seeds import RandomState, as_seed
from fewer._models.multitree import Evaluator, Evolution, Individual, as_text


class GPmtfsClassifier(ClassifierMixin, BaseEstimator):
    """Genetic programming with one expression for each class, over few columns (Muni, Pal and Das 2006).

    An expression claims a row for its class by not being negative. Where none does or several do, the
    class under which those claims were likeliest in training wins. Two classes share one expression.
    The expressions see standardised columns.

    Parameters
    ----------
    population : int
    iterations : int
        Generations.
    crossover, mutation : float
        The chances of each way to breed. Otherwise a parent is copied.
    size_bonus : float
        How much fitter few columns make an individual at first. It falls to 0 over the run.
    max_features : int, optional
        The most columns that an individual may use.
    runs : int
        Independent runs. The best classifier of all is kept.
    random_state : int, generator or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_features,)
        Marks the columns that the classifier uses.
    feature_importances_ : ndarray of shape (n_features,)
        The share of the last generation that uses each column, averaged over the runs.
    mean_, scale_ : ndarray of shape (n_features,)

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

    def fit(self, X: Any, y: Any) -> Self:
        for _ in self.evolve(X, y):
            pass
        return self

    def evolve(self, X: Any, y: Any) -> Iterator[float]:
        """Fit a generation at a time, giving the share done. The classifier is usable after each."""
        self._check_settings()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        X = as_dense(X)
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

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "support_")
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        claims = self._claims(self._standardised(as_dense(X)))
        if len(self.classes_) == 2:
            return self.classes_[np.where(claims[:, 0], 0, 1)]
        rates = self._claim_rates
        likeliest = (claims @ np.log(rates.T) + ~claims @ np.log1p(-rates.T) + self._log_sizes).argmax(axis=1)
        return self.classes_[np.where(claims.sum(axis=1) == 1, claims.argmax(axis=1), likeliest)]

    def formulas(self) -> dict[Any, str]:
        """Each class's expression, or the first one's of two, over standardised columns. x / 0 is 1."""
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _fitness_then_size(individual: Individual) -> tuple[float, int]:
    return individual.raw_fitness, -len(individual.columns)
