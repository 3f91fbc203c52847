"""The extreme learning machine, with each fold scaled once and its hidden layer drawn once."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from fewer._models.base import to_unit
from fewer._models.elm import ELM, activate, draw_layer, solve_outputs
from fewer._run import Masks
from fewer._scoring.engines.base import Engine, FoldData, fold_classes, unsupported_if_invalid


class _Loaded(NamedTuple):
    columns: np.ndarray  # (n_columns, n_rows), the training rows first
    layer: np.ndarray
    present: np.ndarray  # the fold's class codes
    targets: np.ndarray  # one-hot, (n_train, len(present))


class ELMEngine(Engine):
    """Equal to ``ELM``, to within rounding."""

    name = "elm"
    models = (ELM,)

    def load(self, fold: FoldData) -> _Loaded:
        present, labels = fold_classes(fold)
        with unsupported_if_invalid():
            layer = draw_layer(clone(self.job.model), *fold.train.shape)
        low, high = fold.train.min(axis=0), fold.train.max(axis=0)
        rows = to_unit(np.concatenate([fold.train, fold.test]), low, high)
        return _Loaded(np.ascontiguousarray(rows.T), layer, present, np.eye(len(present))[labels])

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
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
