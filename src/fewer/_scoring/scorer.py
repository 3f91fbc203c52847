"""Masks in, cross-validated scores out."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline

from fewer._core.balanced import BalancedPipeline
from fewer._core.coded import CodedTable
from fewer._core.formulas import Formula
from fewer._core.labels import labels_of
from fewer._core.metrics import Metric, resolve_metric
from fewer._core.models import is_plain, resolve_model
from fewer._core.schema import infer_types
from fewer._core.seeds import RandomState, as_seed
from fewer._core.splits import list_folds
from fewer._core.table import as_table
from fewer._core.target import Target, as_groups, as_target, as_weights
from fewer._parallel.cluster import find_cluster, local_backend
from fewer._parallel.threads import thread_count
from fewer._run import Masks, Scores
from fewer._scoring.clone_backend import CloneBackend, FoldScorer, Outcome
from fewer._scoring.cluster_backend import ClusterBackend
from fewer._scoring.engine_backend import EngineBackend
from fewer._scoring.prepared import EngineUnsupported, PreparedTable
from fewer._scoring.stand_in_backend import StandInBackend
from fewer._scoring.stand_ins import make_stand_in
from fewer._scoring.stand_ins.base import suits_trees
from fewer._scoring.tuning import choose_model

ENGINES = ("auto", "approximate", "sklearn")


class SubsetScorer:
    """Score column subsets by cross-validation on folds fixed once.

    A score depends on the mask alone: not on the batch, on earlier calls or on ``n_jobs``.

    Parameters
    ----------
    estimator : str or estimator
        A short name such as "knn", which reads and prepares the cells itself, or any scikit-learn
        estimator.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table. No column is set aside: the masks say which are used.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target.
    cv : int, splitter, iterable of (train, test) or None, default=5
        The folds, as in scikit-learn. None gives five shuffled ones.
    scoring : str or callable, default=None
        As in scikit-learn, so higher is better. None is the estimator's own ``score``.
    groups : array-like of shape (n_samples,), default=None
        Rows that share a group stay in one fold.
    sample_weight : array-like of shape (n_samples,), default=None
        Reaches the metric, and the model's ``fit`` where that takes any.
    task : {"classification", "regression"}, default=None
        By default an object's own kind. For a name it is read off the target.
    engine : {"auto", "approximate", "sklearn"}, default="auto"
        With "approximate", a light booster also stands in for any boosted trees or forest. With
        "sklearn", clones of the estimator are always fitted.
    n_jobs : int, default=None
        Threads for a compiled engine, joblib workers otherwise. Under joblib's Dask back end, any
        value but 1 uses the whole cluster.
    random_state : int, generator or None, default=0
        Seeds the estimator and the splitter where they have no seed.

    Attributes
    ----------
    engine : str
        What scores the subsets: a compiled engine's or a stand-in's name, or "sklearn".
    engine_note : str
        One line on which engine runs, or why none could.
    exact : bool
        False if the engine only approximates the estimator; see :meth:`rescore`.
    folds : sequence of (train, test)
        The row positions of each fold.
    first_error : Exception or None
        Why the first subset that scored NaN failed, if it raised.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> scorer = SubsetScorer("knn", *load_iris(return_X_y=True))
    >>> scorer.score([[True, True, False, False], [False, False, True, True]]).round(1)
    array([0.8, 1. ])
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        cv: Any = 5,
        scoring: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        task: str | None = None,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        if engine not in ENGINES:
            raise ValueError(f'engine must be "auto", "approximate" or "sklearn", not {engine!r}.')
        seed, n_threads = as_seed(random_state), thread_count(n_jobs)
        model, self._X = resolve_model(estimator, task, seed, y), as_table(X)
        if model.is_named:
            schema, self._X = infer_types(self._X)
            schema.announce(labels_of(self._X))
        n_rows, self.task = self._X.shape[0], model.task
        y = as_target(y, n_rows, self.task, task_stated=task is not None)
        target = Target(y, as_weights(sample_weight, n_rows), self.task)
        self._metric = metric = resolve_metric(scoring, model.estimator, target)
        self.folds = list_folds(cv, self._X, y, as_groups(groups, n_rows), self.task, seed=seed)
        if model.is_undecided:
            model = resolve_model(choose_model(self._coded, target, metric, self.folds), self.task, seed, y)
        model = model.aimed_at(target, balanced=metric.is_balanced, positive=metric.needs_positive)
        self._model, self.estimator = model, model.estimator
        self.first_error: Exception | None = None

        formula = metric.formula(target, self.estimator)
        self._fold_scorer = FoldScorer(target, metric.scorer, formula)
        self._compiled: EngineBackend | StandInBackend | None = None
        stand_in = model.stand_in or (
            "booster" if engine == "approximate" and model.traits.is_ensemble else None
        )
        table, balanced = None, isinstance(self.estimator, BalancedPipeline)
        self.engine: str
        try:
            if metric.custom and scoring is not None:
                raise EngineUnsupported("a custom scorer needs the fitted estimator")
            if stand_in and formula and engine != "sklearn" and (stand_in == "linear" or suits_trees(target)):
                # A lone fold's test rows are held out for good, so they shape no scale or bin.
                seen = self.folds[0][0] if len(self.folds) == 1 else None
                light = make_stand_in(stand_in, self._coded, target, seen)
                self._compiled = StandInBackend(light, self.folds, formula, balanced, n_threads)
                self.engine, self.exact = stand_in, False
                self.engine_note = (
                    f"The light {stand_in} stand-in scores the subsets in place of the estimator."
                )
            else:
                plain = Pipeline(self.estimator.steps) if balanced else self.estimator
                table = PreparedTable(plain, self._X, target, self.folds)
                self._compiled = _engine_backend(table, target, metric, formula, balanced, engine, n_threads)
                self.engine, self.exact = self._compiled.engine.name, self._compiled.engine.exact
                self.engine_note = f"The compiled {self.engine} engine scores the subsets."
        except EngineUnsupported as reason:
            self.engine, self.exact = "sklearn", True
            self.engine_note = f"No compiled engine runs: {reason}. Fitting clones of the estimator."
        # A clone gets the table as it came if it might tell a frame from an array, or is a whole pipeline.
        if table is not None and (balanced or not (table.steps or is_plain(table.model))):
            table = None
        if table is not None and self._compiled is None:
            table.check_fits_memory()
        # The few fits that an engine leaves over are not worth starting processes for.
        prefer = None if self._compiled is None else "threads"
        self._clones = CloneBackend(
            self.estimator, self._X, self.folds, self._fold_scorer, table, n_jobs, prefer
        )
        self._n_jobs = n_jobs
        settings = {
            "cv": self.folds,
            "scoring": scoring,
            "task": self.task,
            "engine": engine,
            "random_state": seed,
        }
        remote = model.name if model.stand_in else self.estimator
        twin = partial(SubsetScorer, remote, self._X, y, sample_weight=target.weights, **settings)
        self._remote = ClusterBackend(twin, compiled=self._compiled is not None)

    @property
    def _coded(self) -> CodedTable:
        return CodedTable.inferred(self._X)

    @property
    def _by_stand_in(self) -> bool:
        return isinstance(self._compiled, StandInBackend)

    def _own_fold_scores(self, masks: Masks) -> Scores:
        """Masks of shape (m, n_folds, n_features), each scored on its own fold alone, and by no stand-in."""
        n_folds = len(self.folds)
        flat, own = masks.reshape(-1, masks.shape[-1]), np.tile(np.eye(n_folds, dtype=bool), (len(masks), 1))
        outcome = self._score_here(flat, own & self._cells(flat), by_engine=not self._by_stand_in)
        return self._noted(outcome)[own].reshape(-1, n_folds)

    def _compiled_responses(self, masks: Masks) -> np.ndarray | None:
        """The answers behind the scores, where an engine or a stand-in gives them. NaN marks a failure."""
        if (
            isinstance(self._compiled, StandInBackend)
            and masks.sum(axis=1).max() > self._compiled.stand_in.reach
        ):
            return None
        return None if self._compiled is None else self._compiled.responses(masks)

    def _gap_in_first_fold(self, mask: Masks) -> float:
        """How much higher the real estimator scores there than the engine or stand-in does."""
        wanted = np.arange(len(self.folds))[None] == 0
        real, own = (
            self._noted(self._score_here(mask[None], wanted, by_engine=each)) for each in (False, True)
        )
        return float(real[0, 0] - own[0, 0])

    @property
    def n_workers(self) -> int:
        """How many subsets can be scored side by side."""
        if (cluster := find_cluster(self._n_jobs)) is not None:
            return cluster.size
        with local_backend():
            return thread_count(self._n_jobs) if self._compiled else effective_n_jobs(self._n_jobs)

    def score(self, masks: Any) -> Scores:
        """Give each subset's mean score over the folds.

        Parameters
        ----------
        masks : array-like of bool of shape (n_masks, n_features)
            A row for each subset.

        Returns
        -------
        ndarray of shape (n_masks,)
            NaN for a subset that is empty or whose fit fails.
        """
        return self.fold_scores(masks).sum(axis=1) / len(self.folds)

    def fold_scores(self, masks: Any) -> Scores:
        """Give each subset's score in each fold.

        Parameters
        ----------
        masks : array-like of bool of shape (n_masks, n_features)
            A row for each subset.

        Returns
        -------
        ndarray of shape (n_masks, n_folds)
            NaN where a subset is empty or its fit fails.
        """
        masks = self._as_masks(masks)
        wanted = self._cells(masks)
        if (cluster := find_cluster(self._n_jobs)) is not None and wanted.any():
            return self._noted(self._remote.fold_scores(cluster, masks, wanted, self._score_here))
        return self._noted(self._score_here(masks, wanted))

    def rescore(self, mask: Any) -> float:
        """Score one subset with the real estimator, whatever the engine.

        Parameters
        ----------
        mask : array-like of bool of shape (n_features,)
            The subset.

        Returns
        -------
        float
            The mean score over the folds.
        """
        masks = self._as_masks([mask])
        return float(self._noted(self._score_here(masks, self._cells(masks), by_engine=False)).mean())

    def bounded(self, scores: Scores) -> Scores:
        """Put scores on a scale about one wide, by comparing them with a dummy model's.

        Parameters
        ----------
        scores : ndarray of shape (n_masks,)
            Results of :meth:`score`.

        Returns
        -------
        ndarray of shape (n_masks,)
            In the same order. A metric that already spans about one is left as it is.
        """
        if self._metric.spans_one:
            return np.asarray(scores)
        dummy = self._dummy_score
        return np.where(scores < 0, scores / (abs(dummy) or 1), scores / max(dummy, 1))

    @cached_property
    @local_backend()
    def _dummy_score(self) -> float:
        """The score of a model that knows nothing or, if the scorer fails on that, of all columns."""
        dummy = DummyClassifier() if self.task == "classification" else DummyRegressor()
        everything = np.ones((1, self._X.shape[1]), dtype=bool)
        wanted = np.ones((1, len(self.folds)), dtype=bool)
        for backend in (CloneBackend(dummy, self._X, self.folds, self._fold_scorer), self._clones):
            if np.isfinite(score := backend.fold_scores(everything, wanted)[0].mean()):
                return float(score)
        return 1.0

    def _cells(self, masks: Masks) -> np.ndarray:
        """Mark the (mask, fold) cells that have a score: all but those of empty masks."""
        return np.repeat(masks.any(axis=1, keepdims=True), len(self.folds), axis=1)

    def _score_here(self, masks: Masks, wanted: np.ndarray, *, by_engine: bool = True) -> Outcome:
        scores, error = np.full(wanted.shape, np.nan), None
        if by_engine and self._compiled is not None and (filled := wanted.any(axis=1)).any():
            scores[filled] = self._compiled.fold_scores(masks[filled], wanted[filled])
            scores[~wanted] = np.nan
        if (left := np.isnan(scores) & wanted).any():
            with local_backend():
                fitted, error = self._clones.fold_scores(masks, left)
            scores[left] = fitted[left]
        return scores, error

    def _noted(self, outcome: Outcome) -> Scores:
        self.first_error = self.first_error or outcome[1]
        return outcome[0]

    def _as_masks(self, masks: Any) -> Masks:
        masks = np.asarray(masks)
        n_columns = self._X.shape[1]
        if masks.ndim != 2 or masks.shape[1] != n_columns:
            raise ValueError(
                f"masks must have the shape (n_masks, {n_columns}), a row for each subset, not {masks.shape}."
            )
        if masks.dtype != bool and not np.isin(masks, (0, 1)).all():
            raise ValueError("masks must hold True or False for each column, not positions or names.")
        return np.ascontiguousarray(masks, dtype=bool)


def _engine_backend(
    table: PreparedTable,
    target: Target,
    metric: Metric,
    formula: Formula | None,
    balanced: bool,
    engine: str,
    n_threads: int,
) -> EngineBackend:
    if engine == "sklearn":
        raise EngineUnsupported('engine="sklearn" was asked for')
    if formula is None:
        reason = f"scoring={metric.name!r} is left to scikit-learn for this estimator and target"
        raise EngineUnsupported(reason if target.y.ndim == 1 else "y has several outputs")
    return EngineBackend(table, target, formula, balanced, n_threads)
