"""Fuzzy ARTMAP, learned afresh for each subset by the estimator's own kernels."""

from dataclasses import replace

import numpy as np

from fewer._models.base import to_unit
from fewer._models.fuzzy_artmap import FuzzyARTMAP, check_settings
from fewer._models.prototypes import class_shares, learn_and_recall
from fewer._run import Masks
from fewer._scoring.engines.base import Engine, FoldData, Job, require, unsupported_if_invalid


class FuzzyARTMAPEngine(Engine):
    """Equal to ``FuzzyARTMAP``, ties included."""

    name = "fam"
    models = (FuzzyARTMAP,)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(model, bounds=(None,), reject_below=(0,))
        with unsupported_if_invalid():
            check_settings(model)
        self._settings = float(model.vigilance), float(model.choice), float(model.learning_rate)

    def load(self, fold: FoldData) -> FoldData:
        low, high = fold.train.min(axis=0), fold.train.max(axis=0)
        train, test = to_unit(fold.train, low, high), to_unit(fold.test, low, high)
        return replace(fold, train=train, test=test, y=np.require(fold.y, np.intp, ["C", "W"]))

    def respond(self, loaded: FoldData, masks: Masks) -> np.ndarray:
        shape, n_classes = (len(masks), len(loaded.test)), self.job.n_classes
        labels, class_choices = np.empty(shape, dtype=np.intp), np.empty((*shape, n_classes))
        learn_and_recall(loaded.train, loaded.y, loaded.test, masks, *self._settings, labels, class_choices)
        if self.job.response == "predict":
            return labels.astype(np.float64)
        return class_shares(class_choices.reshape(-1, n_classes), labels.ravel()).reshape(class_choices.shape)
