"""The three interfaces: any method, a search that needs only scores, and an unsupervised method."""

from abc import ABC, abstractmethod
from inspect import isfunction
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from fewer._core.memory import check_memory
from fewer._core.table import Table
from fewer._run import Budget, Masks, Run
from fewer.search._problem import Problem
from fewer.search._space import Space


class Method(BaseEstimator, ABC):
    """Base class of everything that ``FeatureSelector`` takes as ``search``.

    A method holds settings only: its constructor stores them, and :meth:`select` checks them.

    Attributes
    ----------
    default_folds : int
        The number of folds when the selector is given no ``cv``.
    samples_rows : bool
        Whether the default folds of a tall table are cut from a sample of its rows for every estimator.
    balances_classes : bool
        Whether the default metric is balanced accuracy, and not accuracy, where a class is rare.
    uses_stand_ins : bool
        Whether it lets a light booster score subsets for boosted trees and forests, and chooses the
        model of ``estimator="auto"`` and the size for ``max_loss`` itself.

    See Also
    --------
    Search : A method that needs nothing but scores.
    UnsupervisedMethod : A method that can also select without a target.
    """

    default_folds: ClassVar[int] = 5
    samples_rows: ClassVar[bool] = False
    balances_classes: ClassVar[bool] = False
    uses_stand_ins: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: object) -> None:
        """Let a method that overrides another inherit its docstring."""
        super().__init_subclass__(**kwargs)
        for name, member in vars(cls).items():
            if isfunction(member) and not member.__doc__ and not name.startswith("_"):
                member.__doc__ = getattr(super(cls, cls), name, member).__doc__

    @abstractmethod
    def select(self, problem: Problem) -> None:
        """Choose among the columns of a table, leaving the choice in ``problem.run.winner``.

        Parameters
        ----------
        problem : Problem
            The training rows ``X`` and ``y``, the ``space`` that maps bits to columns, and the
            ``run`` that scores masks.
        """

    def check_memory_for(self, run: Run) -> None:
        """Raise an error if the method's population of masks cannot fit in memory.

        Parameters
        ----------
        run : Run
            The run that is about to start.
        """
        for name in ("population", "area_limit"):
            if isinstance(count := getattr(self, name, None), Integral):
                job = f"{type(self).__name__} with {name}={count} on masks of {run.n_bits:,} bits"
                # An individual takes at least eight bytes for each bit.
                check_memory(8 * int(count) * run.n_bits, job, f"Lower {name}, or use fewer columns.")


class Search(Method):
    """Base class of the methods that need nothing but scores.

    A subclass overrides :meth:`explore`, and then serves both ``FeatureSelector`` and
    ``FAMBSOClassifier``. One that overrides only :meth:`select` serves only the selector.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from fewer import FeatureSelector
    >>> from fewer.search import Search
    >>> class BestSingle(Search):
    ...     def explore(self, run):
    ...         run.score(np.eye(run.n_bits, dtype=bool))
    >>> X, y = load_iris(return_X_y=True)
    >>> FeatureSelector(search=BestSingle(), random_state=0).fit_transform(X, y).shape
    (150, 1)
    """

    def select(self, problem: Problem) -> None:
        self.explore(problem.run)

    def explore(self, run: Run) -> None:
        """Pass batches of masks to ``run.score``.

        The fittest mask wins, unless ``run.nominate`` names another.

        Parameters
        ----------
        run : Run
            Scores, caches and counts the masks, and ends the search when the budget is spent.
        """
        raise _needs_table(self)


class UnsupervisedMethod(Method):
    """Base class of the methods that can also select without a target."""

    @abstractmethod
    def select_unlabelled(self, X: Table, space: Space, rng: np.random.Generator, budget: Budget) -> Masks:
        """Choose among the columns of a table that has no target.

        Parameters
        ----------
        X : {ndarray, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The table.
        space : Space
            Maps bits to columns, and holds the size limits.
        rng : numpy.random.Generator
            The only source of randomness that the method may use.
        budget : Budget
            Once it is exhausted, the method should return its best choice so far.

        Returns
        -------
        ndarray of shape (n_bits,)
            The boolean mask of the chosen bits.
        """


def as_search(method: Method) -> Search:
    """Return ``method`` if it can run on scores alone, and otherwise raise a ``ValueError``."""
    if not isinstance(method, Search):
        raise _needs_table(method)
    return method


def _needs_table(method: Method) -> ValueError:
    return ValueError(
        f"{type(method).__name__} needs a table of columns, so only FeatureSelector can use it. "
        "Choose a search that needs nothing but scores, such as bso, ga or pso."
    )
