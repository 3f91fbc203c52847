"""The interface of an engine: compiled code that stands in for one kind of model on one fold.

An engine subclasses :class:`Engine`, and checks its model's settings with the functions here. The
scorer does the rest: preprocessing, metrics, threads, batch sizes, memory and failures.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from fewer._core.formulas import Response
from fewer._run import Masks
from fewer._scoring.prepared import EngineUnsupported

__all__ = ["Engine", "EngineUnsupported", "FoldData", "Job", "require"]


@dataclass(frozen=True)
class Job:
    """What all folds have in common.

    Attributes
    ----------
    model : estimator
        The unfitted model to imitate, without the column-wise steps before it.
    response : str
        The model's method whose output the metric needs. The model has that method.
    classes : ndarray or None
        The sorted labels of the whole table, which the class codes index. None for regression.
    was_sparse : bool
        The real model would get a sparse matrix, which changes some solvers. Engines get dense arrays.
    """

    model: Any
    response: Response
    classes: np.ndarray | None
    was_sparse: bool

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)


@dataclass(frozen=True)
class FoldData:
    """One prepared fold. The arrays are C-ordered, finite unless it ``takes_missing``, and
    the engine's own to keep or change.

    Attributes
    ----------
    train, test : float64 arrays of shape (n_rows, n_columns)
        The columns are the prepared ones, so their number can differ between folds.
    y : ndarray of shape (n_train,)
        Class codes (intp) or values (float64). A class may be absent, even all but one.
    weights : float64 array of shape (n_train,), or None
        Sample weights for the fit; they may be zero. None also when the model's ``fit`` takes none.
        The weights of test rows go to the metric instead.
    """

    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


class Engine(ABC):
    """Gives the responses of a model fitted on each of many column subsets.

    There are two ways to leave work to the real estimator:

    - Raise :class:`EngineUnsupported` from ``__init__`` or ``load``, for settings or a table that the engine
      cannot match. Its message becomes the scorer's ``engine_note``.
    - Put NaN in a mask's response, for one subset on one fold: a solver that did not converge, say.

    Attributes
    ----------
    name : str
        The scorer's ``engine``: the model's short name.
    models : tuple of classes
        The exact types served. A subclass may behave differently, so it is not.
    exact : bool
        False if responses can differ from the model's by more than ties and rounding. The winner
        of a search is then scored again with the real estimator.
    whole_batches : bool
        True if masks share so much work that threads should take a fold each, not a part of the batch.
    takes_missing : bool
        True if the model learns from missing cells, which the folds then hold as NaN.
    """

    name: ClassVar[str]
    models: ClassVar[tuple[type, ...]]
    exact: bool = True
    whole_batches: ClassVar[bool] = False
    takes_missing: ClassVar[bool] = False

    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def load(self, fold: FoldData) -> Any:
        """Do the work that all subsets share, and return it in any form that pickles.

        The result is kept for ten folds or more. Further folds are loaded again for each batch.
        """

    def check(self, fold: FoldData) -> None:  # noqa: B027
        """Optional: refuse a table, by its first fold, on which the model would not do as the engine does."""

    def load_leaving_out(self, table: FoldData) -> Any:
        """Optional: load all folds of leave-one-out at once, from a table whose ``test`` is its ``train``.

        ``respond`` must then answer for each row as if fitted on all the others.
        """
        raise EngineUnsupported(f"the {self.name} engine takes one fold at a time")

    @abstractmethod
    def respond(self, loaded: Any, masks: Masks) -> np.ndarray:
        """Fit on each mask's columns and answer for the test rows, as float64.

        ``masks`` is a writable C-ordered boolean array of shape (m, n_columns) with no empty row,
        shared between folds. The result depends on ``job.response``:

        - ``predict``: (m, n_test), class codes or values;
        - ``predict_proba``: (m, n_test, n_classes), with zeros for classes absent from the fold;
        - ``decision_function``: (m, n_test), higher for code 1; asked only with two classes.

        A mask's response must not depend, even in its last bit, on the other masks or on earlier
        calls. Threads call this at once, also on one ``loaded``, so spend the time in one kernel.
        """


def require(model: Any, **allowed: tuple[Any, ...]) -> None:
    """Refuse a model unless each named parameter has one of the given values."""
    for parameter, values in allowed.items():
        value = getattr(model, parameter)
        if not any(value is option or (np.isscalar(value) and value == option) for option in values):
            raise EngineUnsupported(f"{type(model).__name__} has {parameter}={value!r}")


@contextmanager
def unsupported_if_invalid() -> Iterator[None]:
    """Refuse a model whose settings raise an error. Fitting it as a clone then reports that error."""
    try:
        yield
    except (TypeError, ValueError, NotImplementedError) as error:
        raise EngineUnsupported(str(error).rstrip(".")) from error


def trial_fit(model: Any, **changes: Any) -> Any:
    """Fit on one column of four rows, so that scikit-learn validates the settings."""
    with unsupported_if_invalid():
        return clone(model).set_params(**changes).fit([[-3.0], [-1.0], [1.0], [3.0]], [0, 0, 1, 1])


def check_settings(model: Any, **cheaper: Any) -> None:
    """Refuse invalid settings. Class weights name the real labels, so ``row_weights`` checks those."""
    with warnings.catch_warnings(action="ignore"):
        trial_fit(
            model, **cheaper, **({"class_weight": None} if getattr(model, "class_weight", None) else {})
        )


def row_weights(job: Job, fold: FoldData, *, balances_weights: bool = False) -> np.ndarray:
    """Each training row's sample weight times the weight of its class.

    Under ``class_weight="balanced"`` most models even out the classes' rows, but some their weights.
    """
    weights = np.ones(len(fold.y)) if fold.weights is None else fold.weights
    class_weight = getattr(job.model, "class_weight", None)
    if balances_weights and isinstance(class_weight, str):
        totals = np.bincount(fold.y, weights)
        weights = weights * weights.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)[fold.y]
    elif class_weight is not None and job.classes is not None:
        with unsupported_if_invalid():
            weights = weights * compute_sample_weight(class_weight, job.classes[fold.y])
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise EngineUnsupported("the weights of a fold are negative or all zero")
    return weights


def fold_classes(fold: FoldData) -> tuple[np.ndarray, np.ndarray]:
    """The class codes that a fold trains on, and each training row's position among them."""
    present, labels = np.unique(fold.y, return_inverse=True)
    if len(present) < 2:
        raise EngineUnsupported("a fold has only one class to learn from")
    return present, labels


def class_indicators(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """A row that marks each class's rows. Of two classes only the second has one."""
    return labels == np.arange(int(n_classes == 2), n_classes)[:, None]


def class_responses(job: Job, present: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """What the job asks for, from logits of shape (n_masks, n_scores, n_test) of the ``present`` classes.

    Two classes have one score, which is positive for the second.
    """
    logits = logits.astype(np.float64, copy=False)
    if job.response == "decision_function":
        return logits[:, 0]
    if job.response == "predict":
        winners = logits.argmax(axis=1) if logits.shape[1] > 1 else logits[:, 0] > 0
        return np.where(np.isnan(logits[:, 0]), np.nan, present.take(winners))
    if logits.shape[1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=1)
    shares = np.zeros((len(logits), logits.shape[2], job.n_classes))
    shares[..., present] = softmax(logits, axis=1).transpose(0, 2, 1)
    return shares
