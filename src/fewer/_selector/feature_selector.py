"""FeatureSelector: any search around any estimator."""

import copy
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_scalar, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fewer._core.models import fit_clone, resolve_estimator, resolve_task
from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table, match_columns, note_columns, take_columns
from fewer._core.target import as_target, as_weights
from fewer._parallel.cluster import local_backend
from fewer._run import Archive, Budget, Run
from fewer._run.progress import progress_bar
from fewer._selector.problem import build_problem, space_of
from fewer._selector.trace import Status, Trace, TrainingColumns, remark_on, share_done
from fewer.search._base import Method, UnsupervisedMethod
from fewer.search._problem import Problem
from fewer.search._registry import resolve_search


def _estimator_has(method: str) -> Callable[["FeatureSelector"], bool]:
    def check(selector: "FeatureSelector") -> bool:
        if hasattr(selector, "_template"):
            return hasattr(selector._template, method)
        try:
            task = resolve_task(selector.estimator, selector.task)
            return hasattr(resolve_estimator(selector.estimator, task, 0), method)
        except ValueError:  # fit reports bad settings
            return False

    return check


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Choose the columns that an estimator needs, by cross-validated search.

    Parameters
    ----------
    estimator : str or estimator
        A short name, which fills, encodes and scales for itself, or any scikit-learn classifier,
        regressor or pipeline, which sees the cells untouched.
    search : str or Method
        A short name, or a settings object from ``fewer.search``.
    task : {"classification", "regression"}, optional
        An object's own kind by default; classification for a name.
    scoring, cv : optional
        As in scikit-learn. By default accuracy or R², on shuffled folds that split no group.
    min_features, max_features : int
        Bounds on the number of columns returned.
    keep : list, optional
        Columns that every subset holds, by name or position.
    feature_groups : list of lists or dict, optional
        Columns that are kept or dropped together.
    max_evals : int, optional
        Stop after scoring this many subsets.
    max_time : float, optional
        Stop searching after this many seconds.
    callback : callable, optional
        Given a :class:`Status` after each batch of subsets. A true result stops the search.
    checkpoint : str or path, optional
        A file that records each score. Fitting again after any kind of stop resumes from it, to the
        result of an unbroken search. Clones keep files of their own in ``<checkpoint>.clones``.
    engine : {"auto", "sklearn"}
        "sklearn" always fits clones, also where a compiled engine would match.
    n_jobs : int, optional
        Cores to use, which never changes the result. Under joblib's Dask back end, any value but 1
        uses the cluster.
    random_state : int or generator, optional
    verbose : int
        Above 0, name the engine and show a progress bar on standard error.

    Attributes
    ----------
    support_ : ndarray of shape (n_features_in_,)
    estimator_ : estimator
        Refitted on the selected columns.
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

    def __init__(
        self,
        estimator: Any = "knn",
        *,
        search: str | Method = "auto",
        task: str | None = None,
        scoring: Any = None,
        cv: Any = None,
        min_features: int = 1,
        max_features: int | None = None,
        keep: Any = None,
        feature_groups: Any = None,
        max_evals: int | None = None,
        max_time: float | None = None,
        callback: Callable[[Status], object] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.task = task
        self.scoring = scoring
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.keep = keep
        self.feature_groups = feature_groups
        self.max_evals = max_evals
        self.max_time = max_time
        self.callback = callback
        self.checkpoint = checkpoint
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @local_backend()
    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Search for a subset of the columns, then fit the estimator on it. Ctrl-C keeps the best so far.

        The unsupervised methods take ``y=None``. The selector then has no score and no model.
        """
        # A fit that fails must not leave the last one's selection beside the new table's columns.
        self.__dict__.pop("support_", None)
        search = resolve_search(self.search)
        if y is None and isinstance(search, UnsupervisedMethod):
            return self._fit_unlabelled(search, X)
        problem = build_problem(self, search, note_columns(self, X), y, groups, sample_weight)
        run = problem.run
        if self.verbose:
            print(problem.scorer.engine_note, file=sys.stderr)
        with progress_bar("Searching", lambda: (share_done(run), remark_on(run)), shown=bool(self.verbose)):
            if run.n_bits > 1:
                self.stop_reason_ = run.execute(lambda: search.select(problem))
            else:
                self.stop_reason_ = run.execute(lambda: _score_every_mask(run))
        self._adopt(problem)
        return self

    def _fit_unlabelled(self, search: UnsupervisedMethod, X: Any) -> Self:
        budget, seed = Budget(self.max_evals, self.max_time), as_seed(self.random_state)
        self._template = resolve_estimator(self.estimator, resolve_task(self.estimator, self.task), seed)
        X = note_columns(self, X)
        space = space_of(self, X)
        mask = search.select_unlabelled(X, space, np.random.default_rng(seed), budget)
        archive = Archive(len(mask))
        archive.record(mask[None], np.array([-np.inf]))
        self._trace = Trace(archive, space, self._labels(), mask)
        self.stop_reason_ = budget.exhausted() or "finished"
        self.search_score_, self.n_evals_, self.effort_ = np.nan, 0, {"scored_rows": 0}
        self.seed_, self.grouped_, self.resized_ = seed, False, False
        self._training: TrainingColumns | None = None
        self.estimator_: Any = None
        self.support_ = space.columns(mask)
        return self

    def _adopt(self, problem: Problem) -> None:
        run, scorer = problem.run, problem.scorer
        if run.winner is None or run.archive is None:
            raise scorer.first_error or ValueError(
                "Every subset scored NaN. Check that scoring suits these folds: "
                "R² needs two test rows in each, and ROC AUC needs every class in each."
            )
        trace = self._trace = Trace(run.archive, problem.space, self._labels(), run.winner.mask)
        if n_failed := int(np.isnan(trace.scores).sum()):
            cause = f" The first error was {scorer.first_error!r}" if scorer.first_error else ""
            message = f"{n_failed} of {len(trace.scores)} subsets had no score and ranked last.{cause}"
            warnings.warn(message, FitFailedWarning, stacklevel=4)
        support = problem.space.columns(run.winner.mask)
        self.search_score_ = run.winner.score if scorer.exact else scorer.rescore(support)
        self.effort_, self.seed_ = problem.effort, problem.seed
        self.grouped_, self.resized_ = problem.groups is not None, False
        self.n_evals_ = run.budget.n_evals
        self._template = scorer.estimator
        largest = max(run.winner.size, trace.sizes[trace.smallest_row_within(0)])
        smaller = [row for size, row in trace.best_rows.items() if size <= largest]
        held = trace.support(smaller).any(axis=0) | support
        self._training = TrainingColumns.copy_from(problem.X, held, problem.y, problem.sample_weight)
        self.estimator_ = self._training.fit(self._template, support)
        self.support_ = support

    def _labels(self) -> np.ndarray:
        """Column names for a frame, positions otherwise."""
        labels = getattr(self, "feature_names_in_", self._column_labels)  # type: ignore[attr-defined]
        return np.fromiter(range(self.n_features_in_) if labels is None else labels, dtype=object)

    @property
    def history_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._trace.frame(range(len(self._trace.scores)))

    @property
    def front_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._trace.frame(list(self._trace.best_rows.values()))

    def resized(self, *, n_features: int | None = None, tolerance: float | None = None) -> Self:
        """A copy that selects another subset of ``front_``, without searching again.

        Give either ``n_features``, or ``tolerance`` for the smallest subset that scores within
        that much of the best. A copy that is larger than the best subset, or that comes from an
        unpickled selector, needs :meth:`refit` before it can predict.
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
            other.estimator_ = self._training and self._training.fit(self._template, other.support_)
        return other

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the estimator on these rows, leaving the selection as it is."""
        selected = self._selected(X)
        n_rows = selected.shape[0]
        y = as_target(y, n_rows, resolve_task(self.estimator, self.task), task_stated=True)
        self.estimator_ = fit_clone(self._template, selected, y, as_weights(sample_weight, n_rows))
        return self

    def transform(self, X: Any) -> Table:
        """The selected columns. A frame stays a frame, with its names and dtypes."""
        return self._selected(X)

    @available_if(_estimator_has("predict"))
    def predict(self, X: Any) -> np.ndarray:
        return self._model().predict(self._selected(X))

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model().predict_proba(self._selected(X))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return self._model().decision_function(self._selected(X))

    @available_if(_estimator_has("score"))
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The estimator's own score on the selected columns: accuracy or R² for the named ones."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        with config_context(enable_metadata_routing=False):
            return self._model().score(self._selected(X), y, **weights)

    @property
    def classes_(self) -> np.ndarray:
        return self._model().classes_

    def _selected(self, X: Any) -> Table:
        return take_columns(match_columns(self, X), self.support_)

    def _model(self) -> Any:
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
            task = resolve_task(self.estimator, self.task)
            inner = get_tags(resolve_estimator(self.estimator, task, 0))
        except (ValueError, TypeError, AttributeError):  # fit reports bad settings
            return tags
        tags.target_tags.multi_output = inner.target_tags.multi_output
        # A search may trade score for size, so it cannot promise the estimator's score on all columns.
        if task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        else:
            own = inner.classifier_tags or ClassifierTags()
            tags.estimator_type, tags.classifier_tags = "classifier", replace(own, poor_score=True)
        if isinstance(self.estimator, str):
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        else:
            tags.input_tags = copy.copy(inner.input_tags)
            tags.no_validation = True  # the cells are the estimator's to judge
        return tags


def _score_every_mask(run: Run) -> None:
    """With one bit or none there is nothing to search."""
    masks = np.array([[False], [True]])[:, : run.n_bits]
    run.score(masks[run.limits.admits(run.limits.sizes(masks))])
