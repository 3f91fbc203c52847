"""The extreme learning machine, with each fold scaled once and its hidden layer drawn once."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from fewer._models.elm import ELM, activate, draw_layer, solve_outputs
from fewer._models.prototypes import to_unit
from fewer._run import Masks
from fewer._scoring.engines.base import Engine, EngineUnsupported, FoldData


class _Fold(NamedTuple):
    #: Of shape (n_columns, n_rows), the training rows first.
    columns: np.ndarray
    layer: np.ndarray
    present: np.ndarray
    targets: np.ndarray


class ELMEngine(Engine):
    name = "elm"
    models = (ELM,)

    def load(self, fold: FoldData) -> _Fold:
        present, labels = np.unique(fold.y, return_inverse=True)
        if len(present) < 2:
            raise EngineUnsupported("a fold has only one class to learn from")
        try:
            layer = draw_layer(clone(self.job.model), *fold.train.shape)
        except (TypeError, ValueError) as error:
            raise EngineUnsupported(str(error)) from error
        rows = to_unit(
            np.concatenate([fold.train, fold.test]), fold.train.min(axis=0), fold.train.max(axis=0)
        )
        return _Fold(np.ascontiguousarray(rows.T), layer, present, np.eye(len(present))[labels])

    def respond(self, loaded: _Fold, masks: Masks) -> np.ndarray:
        n_train = len(loaded.targets)
        responses = np.full((len(masks), loaded.columns.shape[1] - n_train), np.nan)
        for mask, response in zip(masks, responses, strict=True):
            hidden = activate(loaded.columns[mask].T, loaded.layer)
            try:
                weights = solve_outputs(hidden[:n_train], loaded.targets, self.job.model.ridge)
            except ValueError:
                continue
            outputs = hidden[n_train:] @ weights
            if self.job.response == "predict":
                response[:] = loaded.present[outputs.argmax(axis=1)]
            else:
                response[:] = outputs[:, 1] - outputs[:, 0]
        return responses
