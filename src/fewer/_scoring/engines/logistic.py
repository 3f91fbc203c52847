"""Logistic regression with an L2 penalty, for two classes or several."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from fewer._core.splits import some_rows
from fewer._core.table import take_rows
from fewer._run import Masks
from fewer._scoring.engines.base import (
    Engine,
    EngineUnsupported,
    FoldData,
    Job,
    check_settings,
    class_indicators,
    class_responses,
    fold_classes,
    require,
    row_weights,
    unsupported_if_invalid,
)
from fewer._scoring.logistic_kernel import LogisticFold

_TOLERANCE, _MAX_STEPS = 1e-5, 300
# The model is tried on so many rows and columns, and its probabilities may be this far off on average.
_TRIAL_ROWS, _TRIAL_COLUMNS, _MAX_GAP = 5_000, 300, 0.01


class _Loaded(NamedTuple):
    fold: LogisticFold
    present: np.ndarray
    n_test: int


class LogisticEngine(Engine):
    """Finds the optimum that scikit-learn's solvers stop near, so a borderline row can differ."""

    name = "logistic"
    models = (LogisticRegression,)
    exact = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        # liblinear penalises the intercept.
        require(model, l1_ratio=(0,), solver=("auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"))
        check_settings(model)
        cost = getattr(model, "C", "deprecated")
        self._penalty = model.alpha if isinstance(cost, str) else 1 / cost

    def load(self, fold: FoldData) -> _Loaded:
        present, labels = fold_classes(fold)
        outputs = class_indicators(labels, len(present))
        weights = row_weights(self.job, fold, balances_weights=True)
        if not np.abs(fold.train).max(initial=0) < 1e100 or not np.bincount(labels, weights).all():
            raise EngineUnsupported("the table has values too large to square, or a class of no weight")
        laid_out = LogisticFold.of(
            fold.train, fold.test, outputs, weights, intercept=self.job.model.fit_intercept
        )
        return _Loaded(laid_out, present, len(fold.test))

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        return class_responses(self.job, loaded.present, self._logits(loaded, masks))

    def check(self, fold: FoldData) -> None:
        """On raw columns or with little penalty, the model's own solver may stop far from the optimum."""
        rows, columns = some_rows(len(fold.y), _TRIAL_ROWS), some_rows(fold.train.shape[1], _TRIAL_COLUMNS)
        train, test, weights = (
            fold.train[np.ix_(rows, columns)],
            fold.test[:_TRIAL_ROWS, columns],
            take_rows(fold.weights, rows),
        )
        assert self.job.classes is not None
        with unsupported_if_invalid(), warnings.catch_warnings(action="ignore"):
            model = clone(self.job.model).fit(train, self.job.classes[fold.y[rows]], weights)
        loaded = self.load(FoldData(train, test, fold.y[rows], weights))
        logits = self._logits(loaded, np.ones((1, len(columns)), bool))
        shares = class_responses(replace(self.job, response="predict_proba"), loaded.present, logits)[0][
            :, loaded.present
        ]
        if not np.abs(shares - model.predict_proba(test)).max(axis=1).mean() <= _MAX_GAP:
            raise EngineUnsupported(
                "LogisticRegression stops short of its optimum here, as on unscaled columns"
            )

    def _logits(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        logits, converged = loaded.fold.logits(masks, self._penalty, _TOLERANCE, _MAX_STEPS)
        logits[~converged] = np.nan
        return logits[..., : loaded.n_test]
