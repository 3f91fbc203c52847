"""FeatureSelector: any search around any estimator."""

import copy
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_scalar, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fewer._core.fold_plan import Rows
from fewer._core.labels import fitted_labels, match_columns, record_columns
from fewer._core.metrics import Metric
from fewer._core.models import Model, resolve_model
from fewer._core.names import warn_caller
from fewer._core.schema import Schema, infer_schema
from fewer._core.seeds import as_seed
from fewer._core.table import Table, take_columns
from fewer._core.target import Target, as_target, as_weights
from fewer._parallel.cluster import local_backend
from fewer._run import Archive, Budget, Run
from fewer._run.progress import progress_bar
from fewer._scoring.tuning import fit_model
from fewer._selector.final_model import TrainingColumns
from fewer._selector.problem import announce_outliers, build_problem, checked_rows, held_together, rescored
from fewer._selector.searcher import Searcher
from fewer._selector.settings import Settings
from fewer._selector.trace import Trace, remark_on, share_done
from fewer.search._base import UnsupervisedMethod
from fewer.search._problem import Problem
from fewer.search._registry import resolve_search


def _estimator_has(method: str) -> Callable[[FeatureSelector], bool]:
    def check(selector: FeatureSelector) -> bool:
        try:
            model = selector._current_model()
        except ValueError:  # fit reports bad settings
            return False
        return hasattr(model.estimator, method)

    return check


class FeatureSelector(Settings, Searcher, MetaEstimatorMixin, BaseEstimator):
    """Choose the columns that an estimator needs, by cross-validated search.

    Identifiers, row counters and empty columns are set aside first, with a warning.

    Parameters
    ----------
    estimator : str or estimator, default="auto"
        With "auto", cross-validation chooses between boosted trees and a linear model. That or another
        short name reads, fills, encodes and scales the cells itself. Or any scikit-learn
        classifier, regressor or pipeline, which gets the cells untouched.
    search : str or Method, default="auto"
        A short name, or a settings object from ``fewer.search``.
    task : {"classification", "regression"}, default=None
        By default an object's own kind. For a name it is read off the target: text and a few whole
        numbers are classes, and other numbers are measurements.
    scoring : str or callable, default=None
        As in scikit-learn. By default accuracy or R². If the search or the estimator is "auto", it is
        balanced accuracy where one class is three times the size of another.
    cv : int, splitter or iterable of (train, test), default=None
        As in scikit-learn. By default the folds follow dates that order the rows. Otherwise they are
        shuffled, and keep together the copies of a row and the rows of one identifier.
    min_features : int, default=1
        The fewest columns to return.
    max_features : int, default=None
        The most columns to return.
    max_loss : float, default=None
        Return the smallest subset that scores within this much of the best size, in the metric's
        units. ``search="auto"`` reads that off ``curve_``, and other searches off ``front_``.
    keep : list, default=None
        Columns that every subset holds, by label or position. They are never set aside.
    use : list or True, default=None
        Columns that stay candidates although they look like identifiers. True sets none aside.
    feature_groups : list of lists or dict, default=None
        Columns that are kept or dropped together.
    max_evals : int, default=None
        Stop after scoring this many subsets.
    max_time : float, default=None
        Stop searching after this many seconds.
    callback : callable, default=None
        Given a :class:`Status` after each batch of subsets. A true result stops the search.
    checkpoint : str or path, default=None
        A file that records each score. Fitting again after any kind of stop resumes from it, to the
        result of an unbroken search. Clones keep files of their own in ``<checkpoint>.clones``.
    engine : {"auto", "approximate", "sklearn"}, default="auto"
        With "approximate", a light booster stands in for boosted trees and forests in any search.
        With "sklearn", subsets are scored by clones also where an engine or a stand-in would do.
    n_jobs : int, default=None
        Cores to use, which never changes the result. Under joblib's Dask back end, any value but 1
        uses the cluster.
    random_state : int, generator or None, default=None
        Seeds the search, the folds, and an estimator that has no seed.
    verbose : int, default=0
        Above 0, name the engine and show a progress bar on standard error.

    Attributes
    ----------
    support_ : ndarray of shape (n_features_in_,)
        Marks the selected columns.
    set_aside_ : dict
        The reason for each column that was no candidate, by label.
    folds_note_ : str
        What was read off the table about rows that belong together or follow time, if anything.
    estimator_ : estimator
        Refitted on the selected columns.
    estimator_name_ : str
        The model's short name, or the name of its class. For "auto": "boosted trees" or "linear model".
    task_ : {"classification", "regression"}
        What the target was taken to be.
    scoring_ : str or callable
        The metric of the search, which ``assess`` uses too. A scorer that equals a named one shows
        as that name. None after a fit without ``y``.
    search_score_ : float
        The selection's cross-validated score. It is optimistic, because the search chose by it.
    n_evals_ : int
        Subsets that were scored.
    effort_ : dict
        ``scored_rows`` behind each score and, for "auto", the ``ranked_rows`` and ``ranked_columns``
        left after it sampled and screened.
    seed_ : int
        The ``random_state`` that repeats this fit.
    grouped_, resized_ : bool
        Whether ``fit`` was given groups, and whether ``resized`` changed the selection since.
    stop_reason_ : str
        "finished", "max_evals", "max_time", "callback", "stalled" or "interrupted".
    curve_ : DataFrame or None
        ``n_features``, ``score``, and its 95% interval from ``low`` to ``high``. Each fold ranked the
        columns without the rows that it is scored on. Only ``search="auto"`` gives one.
    history_, front_ : DataFrame
        ``n_features``, ``score`` and ``features`` of each scored subset, and of the best of each size.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> FeatureSelector(min_features=3, max_features=3, random_state=0).fit_transform(X, y).shape
    (178, 3)
    """

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}

    @local_backend()
    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search for a subset of the columns, then fit the estimator on it.

        Ctrl-C keeps the best subset so far.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            The table: a pandas or polars frame, an array or a sparse matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target. The unsupervised methods do without; the selector then has no score and no model.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a group stay in one fold. With these or a ``cv``, nothing about the rows is
            read off the table.
        sample_weight : array-like of shape (n_samples,), default=None
            Reaches the metric, and the model's ``fit`` where that takes any.

        Returns
        -------
        self
            The fitted selector.
        """
        # A fit that fails must not leave the last one's selection beside the new table's columns.
        self.__dict__.pop("support_", None)
        search = resolve_search(self.search)
        table = record_columns(self, X)
        if y is None and isinstance(search, UnsupervisedMethod):
            return self._fit_unlabelled(search, table)
        model = resolve_model(self.estimator, self.task, y=y)
        rows = checked_rows(self, model, table, y, groups, sample_weight)
        target = Target(rows.y, rows.sample_weight, model.task)
        self._schema, typed = self._read(table, target)
        overridden = groups is not None or self.cv is not None
        structure = self._structure(typed, self._schema, target, overridden=overridden)
        if self._settled is None and (model.is_named or search.uses_stand_ins):
            announce_outliers(rows, model.task)
        problem = build_problem(
            self, search, X, rows, model.task, self._schema, typed, structure, self._settled
        )
        run, problem.needs_front = problem.run, self._settled is None
        # A method that chooses the model leaves the scorer for later.
        if not (chooses := model.is_undecided and search.uses_stand_ins and run.n_bits > 1):
            self._introduce(problem)
        with progress_bar("Searching", lambda: (share_done(run), remark_on(run)), shown=bool(self.verbose)):
            if run.n_bits > 1:
                self.stop_reason_ = run.execute(lambda: search.select(problem))
            else:
                self.stop_reason_ = run.execute(lambda: _score_every_mask(run))
        if chooses:
            self._introduce(problem)
        with progress_bar("Fitting", lambda: (1.0, problem.model.name), shown=bool(self.verbose)):
            self._adopt(
                problem,
                replace(
                    rows,
                    X=typed if model.is_named else table,
                    groups=held_together(problem),
                    times=problem.times,
                ),
            )
        # They refer to each other, and would hold the table until the next garbage collection.
        for record in (run, problem):
            vars(record).clear()
        self.grouped_, self._fitted_for = groups is not None, self._fingerprint(target)
        return self

    def _introduce(self, problem: Problem) -> None:
        note = problem.settle().engine_note
        if self.verbose:
            print(f"{note} The model: {problem.model.name}.", file=sys.stderr)

    def _fingerprint(self, target: Target) -> str:
        """Tells an assessment whether the selection that is held came from this target and these settings."""
        names = ("estimator", "search", "scoring", "min_features", "max_features", "max_loss", "keep", "use")
        return joblib.hash([target.codes, target.weights, [repr(getattr(self, name)) for name in names]])

    def _infer_schema(self, X: Table, target: Target | None) -> tuple[Schema, Table]:
        reads_cells = resolve_model(self.estimator, self.task).is_named
        return infer_schema(X, target, use=self.use, keep=self.keep, reads_cells=reads_cells)

    def _fit_unlabelled(self, search: UnsupervisedMethod, X: Table) -> Self:
        budget, seed = Budget(self.max_evals, self.max_time), as_seed(self.random_state)
        self._record(resolve_model(self.estimator, self.task, seed), None, seed)
        self._schema, typed = self._read(X, None)
        space = self._space(typed, self._schema.set_aside)
        mask = search.select_unlabelled(typed, space, np.random.default_rng(seed), budget)
        archive = Archive(len(mask))
        archive.record(mask[None], np.array([-np.inf]))
        self._trace = Trace(archive, space, fitted_labels(self), mask)
        self.stop_reason_ = budget.exhausted() or "finished"
        self.search_score_, self.n_evals_, self.effort_ = np.nan, 0, {"scored_rows": 0}
        self.grouped_, self.folds_note_ = False, ""
        self.curve_: pd.DataFrame | None = None
        self._training: TrainingColumns | None = None
        self.estimator_: Any = None
        self.support_ = space.columns(mask)
        return self

    def _record(self, model: Model, metric: Metric | None, seed: int) -> None:
        self._model, self.task_, self.estimator_name_ = model, model.task, model.name
        self.scoring_ = metric and metric.scoring
        self.seed_, self.resized_ = seed, False

    def _fit_model(self, rows: Rows | None, support: np.ndarray) -> Any:
        """The model, fitted on ``rows``, which hold the columns ``support``; None without rows."""
        estimator = self._model.reading(self._schema.of_columns(support))
        return rows and fit_model(self._model, estimator, rows)

    def _current_model(self) -> Model:
        """That of the last fit. Before any, a name with no ``task`` counts as a classifier."""
        return getattr(self, "_model", None) or resolve_model(self.estimator, self.task)

    def _adopt(self, problem: Problem, rows: Rows) -> None:
        run, scorer = problem.run, problem.scorer
        if run.winner is None or run.archive is None:
            raise scorer.first_error or ValueError(
                "Every subset scored NaN. Check that scoring suits these folds: "
                "R² needs two test rows in each, and ROC AUC needs every class in each."
            )
        trace = self._trace = Trace(run.archive, problem.space, fitted_labels(self), run.winner.mask)
        if n_failed := int(np.isnan(trace.scores).sum()):
            cause = f" The first error was {scorer.first_error!r}" if scorer.first_error else ""
            message = f"{n_failed} of {len(trace.scores)} subsets had no score and ranked last.{cause}"
            warn_caller(message, FitFailedWarning)
        support, self.search_score_ = problem.space.columns(run.winner.mask), run.winner.score
        if self.max_loss is not None and problem.curve is None:
            row = trace.smallest_row_within(self.max_loss)
            support, self.search_score_ = trace.support(row), float(trace.scores[row])
        # The models of "auto" are tuned only later, and an untuned fit is no truer than their stand-in.
        if not scorer.exact and not problem.model.stand_in:
            self.search_score_ = rescored(problem, support, self.search_score_)
        self.curve_ = problem.curve
        self._record(problem.model, problem.metric, problem.seed)
        self.effort_ = problem.effort
        self.n_evals_ = run.budget.n_evals
        largest = max(run.winner.size, trace.sizes[trace.smallest_row_within(0)])
        smaller = [row for size, row in trace.best_rows.items() if size <= largest]
        held = trace.support(smaller).any(axis=0) | support
        self._training = TrainingColumns.copy_from(rows, held)
        self.estimator_ = self._fit_model(self._training.of(support), support)
        self.support_ = support

    @property
    def history_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._trace.frame(range(len(self._trace.scores)))

    @property
    def front_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._trace.frame(list(self._trace.best_rows.values()))

    def resized(self, *, n_features: int | None = None, tolerance: float | None = None) -> Self:
        """Select another subset of ``front_``, without searching again.

        Parameters
        ----------
        n_features : int, default=None
            The size wanted.
        tolerance : float, default=None
            In place of a size: take the smallest subset that scores within this much of the best.

        Returns
        -------
        FeatureSelector
            A copy. One that is larger than the best subset, or that comes from an unpickled selector,
            needs :meth:`refit` before it can predict.
        """
        check_is_fitted(self)
        if not self.n_evals_:
            raise ValueError("A fit without y scores no subsets. Fit again with other size limits.")
        if n_features is not None and tolerance is None:
            row = self._trace.row_of_size(n_features)
        elif tolerance is not None and n_features is None:
            row = self._trace.smallest_row_within(check_scalar(tolerance, "tolerance", Real, min_val=0))
        else:
            raise ValueError("Give resized either n_features or tolerance.")
        other = copy.copy(self)
        other.support_ = self._trace.support(row)
        other.search_score_ = float(self._trace.scores[row])
        if not np.array_equal(other.support_, self.support_):
            other.resized_ = True
            rows = self._training.of(other.support_) if self._training else None
            other.estimator_ = self._fit_model(rows, other.support_)
        return other

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the estimator on these rows, leaving the selection as it is.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their target.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        self
            The selector.
        """
        selected = self._selected(X)
        n_rows = selected.shape[0]
        y = as_target(y, n_rows, self.task_, task_stated=True)
        self.estimator_ = self._fit_model(
            Rows(selected, y, None, as_weights(sample_weight, n_rows)), self.support_
        )
        return self

    @available_if(_estimator_has("predict"))
    def predict(self, X: Any) -> np.ndarray:
        """Predict from the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The estimator's predictions.
        """
        return self._fitted_model().predict(self._selected(X))

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities from the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``.
        """
        return self._fitted_model().predict_proba(self._selected(X))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Compute the estimator's decision values from the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Higher favours a class. For two classes, the second.
        """
        return self._fitted_model().decision_function(self._selected(X))

    @available_if(_estimator_has("score"))
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the estimator's own score on the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their target.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        float
            Accuracy or R² for a named estimator, whatever ``scoring`` is.
        """
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        with config_context(enable_metadata_routing=False):
            return self._fitted_model().score(self._selected(X), y, **weights)

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted_model().classes_

    def _selected(self, X: Any) -> Table:
        return take_columns(match_columns(self, X), self.support_)

    def _fitted_model(self) -> Any:
        check_is_fitted(self)
        if self.estimator_ is None:
            raise NotFittedError(
                "This selector was resized or fitted without y, so it has no model. Call refit(X, y) first."
            )
        return self.estimator_

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_.copy()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # A generator cannot be pickled, and fit has used it up.
        return state | {"cv": []} if isinstance(self.cv, Iterator) and hasattr(self, "support_") else state

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self.checkpoint is not None:
            twin._inherited_checkpoint = self.checkpoint
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        try:
            tags.target_tags.required = not isinstance(resolve_search(self.search), UnsupervisedMethod)
            model = self._current_model()
            inner = get_tags(model.estimator)
        except ValueError, TypeError, AttributeError:  # fit reports bad settings
            return tags
        tags.target_tags.multi_output = inner.target_tags.multi_output
        # A search may trade score for size, so it cannot promise the estimator's score on all columns.
        if model.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        else:
            own = inner.classifier_tags or ClassifierTags()
            tags.estimator_type, tags.classifier_tags = "classifier", replace(own, poor_score=True)
        if model.is_named:
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
            tags.no_validation = self.task is None  # a measurement is no fault then
        else:
            tags.input_tags = copy.copy(inner.input_tags)
            tags.no_validation = True  # the cells are the estimator's to judge
        return tags


def _score_every_mask(run: Run) -> None:
    """With one bit or none there is nothing to search."""
    masks = np.array([[False], [True]])[:, : run.n_bits]
    run.score(masks[run.limits.admits(run.limits.sizes(masks))])
