"""Scoring by fitting clones, which serves any estimator and any scorer."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn import config_context, get_config, set_config
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from fewer._core.formulas import Formula, Response
from fewer._core.models import fit_clone, is_plain
from fewer._core.splits import Fold
from fewer._core.table import Table, take_columns, take_rows
from fewer._core.target import FoldTargets, Target
from fewer._run import Masks, Scores
from fewer._run.budget import CutShort
from fewer._scoring.prepared import EngineUnsupported, PreparedFold, PreparedTable

Outcome = tuple[Scores, Exception | None]


@dataclass(frozen=True)
class FoldScorer:
    """Scores a fitted model: by the formula where there is one and it is defined, else by the scorer."""

    target: Target
    scorer: Callable[..., float]
    formula: Formula | None

    def __call__(self, model: Any, X: Table, rows: np.ndarray, actual: FoldTargets) -> float:
        if self.formula is not None:
            responses = self._respond(model, X, self.formula.response)
            if responses is not None and not np.isnan(score := self.formula(actual, responses[None])[0, 0]):
                return float(score)
        return self.target.score(self.scorer, model, X, rows)

    def _respond(self, model: Any, X: Table, response: Response) -> np.ndarray | None:
        """The model's output in an engine's form, or None if it does not fit that form."""
        output, classes = np.asarray(getattr(model, response)(X)), self.target.classes
        if response == "predict_proba":
            # Log loss clips at the precision of its input.
            return self.target.shares(output, model.classes_) if output.dtype == np.float64 else None
        if output.ndim != 1:
            return None
        if classes is None or response == "decision_function":
            return output.astype(np.float64)
        matches = output[:, None] == classes
        return matches.argmax(axis=1) if matches.any(axis=1).all() else None


class CloneBackend:
    """Fits a clone for each mask and fold, on the prepared ``table`` if there is one, else on ``X``."""

    def __init__(
        self,
        estimator: Any,
        X: Table,
        folds: Sequence[Fold],
        fold_scorer: FoldScorer,
        table: PreparedTable | None = None,
        n_jobs: int | None = None,
        prefer: str | None = None,
    ) -> None:
        self._estimator, self._X, self._folds, self._fold_scorer = estimator, X, folds, fold_scorer
        self._table, self._n_jobs, self._prefer = table, n_jobs, prefer
        self._kept: dict[int, PreparedFold | None] = {}
        #: Asked before each fold but the first. If it says so, the others are not fitted.
        self.is_out_of_time: Callable[[], bool] | None = None

    def fold_scores(self, masks: Masks, wanted: np.ndarray) -> Outcome:
        """Scores of the wanted (mask, fold) cells, in an array of that shape, and the first error."""
        n_workers = effective_n_jobs(self._n_jobs)
        folds = np.flatnonzero(wanted.any(axis=0))
        # Several tasks a worker even out their lengths; more would only send the data more often.
        n_parts = 1 if n_workers == 1 else -(-4 * n_workers // len(folds))
        cells = [
            (rows, int(fold))
            for fold in folds
            for rows in np.array_split(np.flatnonzero(wanted[:, fold]), n_parts)
            if len(rows)
        ]
        tasks = self._tasks(masks, cells, n_workers > 1)
        if n_workers == 1:
            outcomes = [_fit_and_score(*task) for task in tasks]
        else:
            outcomes = Parallel(
                self._n_jobs,
                prefer=self._prefer,
                pre_dispatch="n_jobs" if self.is_out_of_time else "2*n_jobs",
            )(delayed(_fit_and_score)(*task) for task in tasks)
        scores = np.full(wanted.shape, np.nan)
        for cell, (values, _) in zip(cells, outcomes, strict=False):
            scores[cell] = values
        if len(outcomes) < len(cells):
            raise CutShort(np.ma.masked_invalid(scores).mean(axis=1).filled(np.nan))
        return scores, next((error for _, error in outcomes if error is not None), None)

    def _tasks(self, masks: Masks, cells: list[tuple[np.ndarray, int]], parallel: bool) -> Iterator[Any]:
        for rows, index in cells:
            if index != cells[0][1] and self.is_out_of_time and self.is_out_of_time():
                return
            prepared = self._prepared(index)
            estimator = self._estimator if prepared is None or self._table is None else self._table.model
            data = self._X if prepared is None else prepared
            yield (
                _on_one_core(estimator) if parallel else estimator,
                data,
                self._folds[index],
                masks[rows],
                self._fold_scorer,
            )

    def _prepared(self, index: int) -> PreparedFold | None:
        if self._table is None or index in self._kept:
            return self._kept.get(index)
        try:
            fold = self._table.fold(index)
        except EngineUnsupported:
            return self._kept.setdefault(index, None)
        if sparse.issparse(fold.train) and sparse.issparse(fold.test):
            fold = replace(fold, train=fold.train.tocsc(), test=fold.test.tocsc())
        if index < self._table.n_kept:
            self._kept[index] = fold
        return fold


def _on_one_core(estimator: Any) -> Any:
    """The workers already fill the cores. joblib limits their OpenMP and BLAS threads, but not these."""
    names = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "n_jobs" and value not in (None, 1)
    ]
    return clone(estimator).set_params(**dict.fromkeys(names, 1)) if names else estimator


def _fit_and_score(
    estimator: Any, data: Table | PreparedFold, fold: Fold, masks: Masks, fold_scorer: FoldScorer
) -> Outcome:
    train, test = fold
    if not isinstance(data, PreparedFold):
        data = PreparedFold(take_rows(data, train), take_rows(data, test), np.arange(data.shape[1]))
    y, weights = fold_scorer.target.y[train], take_rows(fold_scorer.target.weights, train)
    scores, first_error, actual = np.full(len(masks), np.nan), None, fold_scorer.target.of_folds([test])
    unchecked = np.ones(len(data.sources), dtype=bool)
    if is_plain(estimator) and isinstance(data.train, np.ndarray) and data.train.dtype.kind in "biuf":
        unchecked = data.incomplete_columns
        # Its parameters are immutable, so a shallow copy is a clone, at a tenth of the cost.
        original, estimator = estimator, copy(estimator)
        estimator.__sklearn_clone__ = partial(copy, original)
    with config_context():
        assumed = get_config()["assume_finite"]
        for row, mask in enumerate(masks[:, data.sources]):
            set_config(assume_finite=assumed or not unchecked[mask].any())
            try:
                model = fit_clone(estimator, take_columns(data.train, mask), y, weights)
                scores[row] = fold_scorer(model, take_columns(data.test, mask), test, actual)
                set_config(skip_parameter_validation=True)  # they have just passed
            except Exception as error:
                first_error = first_error or error
    return scores, first_error
