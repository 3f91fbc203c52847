"""The linear support vector machine, one class against one."""

from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

from fewer._compiled.lanes import WIDTH, aligned_zeros
from fewer._run import Masks
from fewer._scoring.engines.base import (
    Engine,
    EngineUnsupported,
    FoldData,
    Job,
    check_settings,
    require,
    row_weights,
)
from fewer._scoring.engines.svm_kernels import answer

# Ctrl-C waits for the kernel, and a hard problem takes it long.
_MASKS_A_CALL = 32


class _Loaded(NamedTuple):
    rows: np.ndarray  # centred float32; the training rows come first, class by class
    costs: np.ndarray  # C times each training row's weight
    starts: np.ndarray  # where each class starts
    present: np.ndarray  # and its code


class SVMEngine(Engine):
    """Solves the problem of ``SVC(kernel="linear")`` by another route: a borderline row can differ."""

    name = "svm"
    models = (SVC,)
    exact = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(model, kernel=("linear",), max_iter=(-1,), break_ties=(False,))
        if job.response == "predict_proba":
            raise EngineUnsupported("SVC calibrates its probabilities on folds of its own")
        check_settings(model)
        if model.tol > 0.01 or np.isinf(model.C):
            raise EngineUnsupported(f"SVC has tol={model.tol!r} and C={model.C!r}")

    def load(self, fold: FoldData) -> _Loaded:
        costs = self.job.model.C * row_weights(self.job, fold)
        order = np.argsort(fold.y, kind="stable")
        order = order[costs[order] > 0]
        present, starts = np.unique(fold.y[order], return_index=True)
        if len(present) < max(2, len(np.unique(fold.y))):
            raise EngineUnsupported("a fold has only one class to learn from, or a class of no weight")
        rows = np.concatenate([fold.train[order], fold.test])
        # The intercept is not penalised, so centring changes no answer and keeps offsets out of float32.
        rows -= rows[: len(order)].mean(axis=0)
        if np.abs(rows).max(initial=0) > 1e15:
            raise EngineUnsupported("the table has values too large for float32")
        return _Loaded(rows.astype(np.float32), costs[order], np.append(starts, len(order)), present)

    def respond(self, loaded: _Loaded, masks: Masks) -> np.ndarray:
        n_rows, n_train = len(loaded.rows), len(loaded.costs)
        width = -(-int(masks.sum(axis=1).max()) // WIDTH) * WIDTH
        scratch = (
            aligned_zeros((n_rows + n_train + 3, width), np.float32),
            np.empty(3 * (n_train + 1)),
            np.empty(n_train + masks.shape[1] + 4, np.intp),
            np.empty((n_rows - n_train, len(loaded.present)), np.intp),
        )
        out = np.empty((len(masks), n_rows - n_train))
        for start in range(0, len(masks), _MASKS_A_CALL):
            part = slice(start, start + _MASKS_A_CALL)
            answer(loaded, masks[part], self.job.response == "predict", scratch, out[part])
        return out
