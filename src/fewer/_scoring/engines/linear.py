"""What ridge and LDA share: a subset's coefficients solve a part of the fold's Gram matrix.

Ridge regression, and ridge classification as regression on targets of plus and minus one.

Linear discriminant analysis, as scikit-learn's default solver does it.
"""

from abc import abstractmethod
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier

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
    trial_fit,
)
from fewer._scoring.engines.linear_kernels import answer


class System(NamedTuple):
    """A fold's scores are ``test' (gram + shift)^-1 sides' + offsets``, over the columns of a mask.

    Two classes have one score, which is positive for the second.
    """

    train: np.ndarray  # (n_columns, n_train)
    test: np.ndarray  # (n_columns, n_test rounded up to whole lanes)
    n_test: int
    gram: np.ndarray  # train train', or empty where the table is so wide that it would dwarf the data
    sides: np.ndarray  # (n_scores, n_columns)
    offsets: np.ndarray  # (n_scores,)
    present: np.ndarray  # the fold's class codes; empty for regression
    live: np.ndarray  # the columns that can have a coefficient
    shift: float = 0.0
    floor: float = 0.0  # the kernel leaves a subset whose eigenvalues are not all above this
    targets: np.ndarray = np.empty((0, 0))  # ridge: sides = targets train'
    priors: np.ndarray = np.empty(0)  # LDA of several classes, whose sides are the class means


def classes_of(fold: FoldData) -> tuple[np.ndarray, np.ndarray]:
    """The fold's class codes, and each training row's position among them."""
    present, labels = np.unique(fold.y, return_inverse=True)
    if len(present) < 2:
        raise EngineUnsupported("a fold has only one class to learn from")
    return present, labels


def lay_out(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, np.ndarray]:
    """The first four fields of a :class:`System`, from tables of rows."""
    n_train, n_columns = train.shape
    if not np.abs(train).max(initial=0) < 1e100:
        raise EngineUnsupported("the table has values too large to square")
    padded = aligned_zeros((n_columns, _whole_lanes(len(test))), np.float64)
    padded[:, : len(test)] = test.T
    gram = train.T @ train if n_columns <= 2 * n_train else np.empty((0, 0))
    return np.array(train.T, order="C"), padded, len(test), gram


class GramEngine(Engine):
    """Factors each subset's Gram matrix in a kernel, and leaves the singular ones to ``solve_singular``."""

    @abstractmethod
    def solve_singular(self, system: System, columns: np.ndarray) -> np.ndarray | float:
        """The scores of shape (n_scores, padded n_test) for one subset, or NaN to hand it over."""

    def respond(self, loaded: System, masks: Masks) -> np.ndarray:
        n_scores, n_test, n_train = len(loaded.sides), loaded.n_test, loaded.train.shape[1]
        vote = self.job.response == "predict" and len(loaded.present) > 0
        size = min(int(masks.sum(axis=1).max()), n_train)
        scratch = (
            aligned_zeros((2 * (size + 3) + max(size, n_scores), _whole_lanes(size + n_scores)), np.float64),
            np.empty((n_scores, n_scores)),
            np.empty(masks.shape[1] + 1, np.intp),
        )
        scores = np.empty((1 if vote else len(masks), n_scores, loaded.test.shape[1]))
        codes, solved = np.empty((len(masks), n_test if vote else 0)), np.zeros(len(masks), dtype=bool)
        answer(loaded, masks, scratch, scores, codes, solved)
        for mask in np.flatnonzero(~solved):
            own = scores[0 if vote else mask]
            own[:] = self.solve_singular(loaded, np.flatnonzero(masks[mask] & loaded.live))
            if vote:
                winners = own.argmax(axis=0) if n_scores > 1 else own[0] > 0
                codes[mask] = loaded.present.take(winners[:n_test]) if np.isfinite(own).all() else np.nan
        if self.job.response != "predict_proba":
            return codes if vote else scores[:, 0, :n_test]
        if n_scores == 1:
            scores = np.concatenate([np.zeros_like(scores), scores], axis=1)
        shares = np.zeros((len(masks), n_test, self.job.n_classes))
        shares[..., loaded.present] = softmax(scores[..., :n_test], axis=1).transpose(0, 2, 1)
        return shares


def _whole_lanes(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


class RidgeEngine(GramEngine):
    """Equal to scikit-learn's direct solvers, to within rounding."""

    name = "ridge"
    models = (Ridge, RidgeClassifier)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        # On a sparse table scikit-learn iterates, and stops short of the solution found here.
        self.exact = not job.was_sparse
        require(job.model, positive=(False,), solver=("auto", "cholesky", "svd") if self.exact else ("auto",))
        if not isinstance(job.model.alpha, Real):
            raise EngineUnsupported("alpha is not one number")
        check_settings(job.model)

    def load(self, fold: FoldData) -> System:
        model, weights = self.job.model, row_weights(self.job, fold)
        present, targets = np.empty(0, np.intp), fold.y[None]
        if self.job.n_classes:
            present, labels = classes_of(fold)
            targets = np.where(labels == np.arange(int(len(present) == 2), len(present))[:, None], 1.0, -1.0)
        shares = weights / weights.sum() * bool(model.fit_intercept)
        centre, offsets, roots = shares @ fold.train, targets @ shares, np.sqrt(weights)
        train, targets = (fold.train - centre) * roots[:, None], (targets - offsets[:, None]) * roots
        live = np.ones(train.shape[1], dtype=bool)
        layout = lay_out(train, fold.test - centre)
        return System(*layout, targets @ train, offsets, present, live, float(model.alpha), targets=targets)

    def solve_singular(self, system: System, columns: np.ndarray) -> np.ndarray | float:
        """With at least as many columns as rows, solve for a coefficient a row instead."""
        if len(columns) < system.train.shape[1]:
            return np.nan
        train = system.train[columns]
        products = train.T @ train
        if system.shift <= 1e-11 * products.diagonal().max():
            return np.nan
        products.flat[:: len(products) + 1] += system.shift
        coefficients = train @ np.linalg.solve(products, system.targets.T)
        return coefficients.T @ system.test[columns] + system.offsets[:, None]


class LDAEngine(GramEngine):
    """Equal to scikit-learn to within rounding, also in the directions that it drops as singular."""

    name = "lda"
    models = (LinearDiscriminantAnalysis,)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model = job.model
        require(model, solver=("svd",), shrinkage=(None,), covariance_estimator=(None,), n_components=(None,))
        require(model, tol=(1e-4, 1e-5, 1e-6))
        if job.was_sparse:
            raise EngineUnsupported("LinearDiscriminantAnalysis takes no sparse table")
        # Versions of scikit-learn differ in whether the class means cost degrees of freedom.
        self._unbiased = trial_fit(model, priors=None).coef_[0, 0] < 3
        self._floor = float(model.tol) ** 2

    def load(self, fold: FoldData) -> System:
        present, labels = classes_of(fold)
        n_rows, n_classes, given = len(labels), len(present), self.job.model.priors
        priors = np.bincount(labels) / n_rows if given is None else np.array(given, dtype=np.float64)
        if priors.shape != (n_classes,) or not (priors.min() > 0 and abs(priors.sum() - 1) <= 1e-5):
            raise EngineUnsupported("priors must give each class of a fold a positive share of one")
        if n_rows == n_classes:
            raise EngineUnsupported("a fold has one row a class")
        means = np.array([fold.train[labels == label].mean(axis=0) for label in range(n_classes)])
        within = fold.train - means[labels]
        spread = within.std(axis=0)
        live = spread > 0
        spread[~live] = 1
        within /= spread * np.sqrt(n_rows - n_classes * self._unbiased)
        if n_classes == 2:
            centre, sides, offsets = means.mean(axis=0), np.diff(means, axis=0), np.diff(np.log(priors))
            priors = np.empty(0)
        else:
            centre = priors @ means
            sides, offsets = means - centre, np.log(priors)
        layout = lay_out(within, (fold.test - centre) / spread)
        # No part of a matrix has an eigenvalue below the least of the whole.
        floor = 0.0 if _is_clear_of(self._floor, layout[3], live) else self._floor
        return System(*layout, sides / spread, offsets, present, live, floor=floor, priors=priors)

    def solve_singular(self, system: System, columns: np.ndarray) -> np.ndarray | float:
        if not len(columns):
            return np.nan
        is_wide, sides = len(columns) >= system.train.shape[1], system.sides[:, columns]
        if is_wide or not len(system.gram):
            train = system.train[columns]
            products = train.T @ train if is_wide else train @ train.T
        else:
            products = system.gram[columns[:, None], columns]
        variances, directions = np.linalg.eigh(products)
        kept = variances > self._floor
        sphering = directions[:, kept] / (variances[kept] if is_wide else np.sqrt(variances[kept]))
        means, offsets = (sides @ train if is_wide else sides) @ sphering, system.offsets
        if len(system.priors):
            _, spreads, axes = np.linalg.svd(np.sqrt(system.priors)[:, None] * means, full_matrices=False)
            axes = axes[spreads**2 > self._floor * spreads[0] ** 2]
            means = means @ axes.T @ axes
            offsets = offsets - (means**2).sum(axis=1) / 2
        coefficients = means @ sphering.T @ train.T if is_wide else means @ sphering.T
        return coefficients @ system.test[columns] + offsets[:, None]


def _is_clear_of(floor: float, gram: np.ndarray, live: np.ndarray) -> bool:
    """Whether there is a Gram matrix, and every eigenvalue of its live part is above the floor."""
    if not len(gram):
        return False
    try:
        np.linalg.cholesky(gram[live][:, live] - floor * np.eye(live.sum()))
    except np.linalg.LinAlgError:
        return False
    return True
