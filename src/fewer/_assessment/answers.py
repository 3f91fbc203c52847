"""What a model says about one fold's held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from fewer._assessment.study import Study
from fewer._core.table import Table, take_rows
from fewer._core.target import Target

# A lone held-out part is scored in this many pieces, where only a scorer's own results can show its spread.
_PIECES = 10


@dataclass(frozen=True, eq=False)
class Answers:
    predicted: np.ndarray
    #: What the study's metric takes, or else the scorer's result for the fold and then for its pieces.
    responses: np.ndarray
    #: For one target of classes, how much the model favours each, in a column for each.
    confidences: np.ndarray | None = None


def answer(model: Any, table: Table, study: Study, test: np.ndarray) -> Answers:
    X, formula, target = take_rows(table, test), study.formula, study.target
    predicted = np.asarray(model.predict(X)).reshape(target.y[test].shape)
    favoured = confidences(model, X, target) if target.n_classes else None
    if formula is None:
        scorer = study.metric.scorer
        scores = [target.score(scorer, model, take_rows(table, rows), rows) for rows in _pieces(study, test)]
        return Answers(predicted, np.array(scores), favoured)
    if formula.response == "predict":
        return Answers(predicted, target.coded(predicted), favoured)
    if formula.response == "predict_proba" and favoured is not None:
        return Answers(predicted, favoured, favoured)
    return Answers(predicted, np.asarray(model.decision_function(X), dtype=np.float64), favoured)


def confidences(model: Any, X: Table, target: Target) -> np.ndarray:
    """Probabilities; or failing those, decision values; or failing those, 1 for the predicted class."""
    if hasattr(model, "predict_proba"):
        return target.shares(np.asarray(model.predict_proba(X), dtype=np.float64), model.classes_)
    if hasattr(model, "decision_function"):
        values = np.asarray(model.decision_function(X), dtype=np.float64)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        if values.shape[1] == target.n_classes == len(model.classes_):
            return values
    return 1.0 * (target.coded(np.asarray(model.predict(X)))[:, None] == np.arange(target.n_classes))


def _pieces(study: Study, test: np.ndarray) -> list[np.ndarray]:
    if len(study.plan.folds) > 1:
        return [test]
    piece_of = study.plan.unit_of % _PIECES
    return [test, *(test[piece_of == piece] for piece in np.unique(piece_of))]


class _Guess(DummyClassifier):
    def decision_function(self, X: Any) -> np.ndarray:
        return np.zeros(X.shape[0] if self.n_classes_ == 2 else (X.shape[0], self.n_classes_))


def guess(study: Study, known: np.ndarray, test: np.ndarray) -> Answers:
    """The answers of always giving the commonest class, or the mean, of the rows ``known``."""
    target = study.target
    dummy = _Guess() if target.task == "classification" else DummyRegressor()
    dummy.fit(np.empty((len(known), 1)), target.y[known], sample_weight=take_rows(target.weights, known))
    return answer(dummy, study.X, study, test)
