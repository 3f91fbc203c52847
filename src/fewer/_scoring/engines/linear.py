"""Ridge and linear discriminant analysis, whose coefficients solve a part of the fold's Gram matrix.

Ridge classification is regression on targets of plus and minus one. LDA follows scikit-learn's
default solver. The kernels store a matrix by rows of ``width`` numbers, a whole number of vectors.
"""

from abc import abstractmethod
from numbers import Real
from typing import NamedTuple

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier

from fewer._compiled.cholesky import dot, factorise, solve_backwards
from fewer._compiled.jit import inline, kernel
from fewer._compiled.lanes import (
    WIDTH,
    Pointer,
    add_scaled,
    aligned_zeros,
    load,
    multiply_add,
    padded,
    pointer,
    spread,
    store,
)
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
    trial_fit,
)

# LDA may drop a direction that holds less than this share of the variance between the class means.
_MIN_BETWEEN_SHARE = 1e-6


class _System(NamedTuple):
    """A fold's scores are ``test' (gram + shift)^-1 sides' + offsets``, over the columns of a mask.

    Two classes have one score, which is positive for the second.
    """

    train: np.ndarray  # (n_columns, n_train)
    test: np.ndarray  # (n_columns, n_test rounded up to whole lanes)
    n_test: int
    gram: np.ndarray  # train train', or empty where the table is so wide that it would dwarf the data
    sides: np.ndarray  # the right-hand sides, (n_scores, n_columns)
    offsets: np.ndarray  # (n_scores,)
    present: np.ndarray  # the fold's class codes; empty for regression
    live: np.ndarray  # the columns that can have a coefficient
    shift: float = 0.0
    floor: float = 0.0  # a subset with an eigenvalue at or below this is singular
    targets: np.ndarray = np.empty((0, 0))  # ridge: sides = targets train'
    priors: np.ndarray = np.empty(0)  # LDA of several classes, whose sides are the class means


def _lay_out(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, np.ndarray]:
    """The first four fields of a :class:`_System`, from tables of rows."""
    n_train, n_columns = train.shape
    if not np.abs(train).max(initial=0) < 1e100:
        raise EngineUnsupported("the table has values too large to square")
    test_columns = aligned_zeros((n_columns, padded(len(test))), np.float64)
    test_columns[:, : len(test)] = test.T
    gram = train.T @ train if n_columns <= 2 * n_train else np.empty((0, 0))
    return np.array(train.T, order="C"), test_columns, len(test), gram


class _GramEngine(Engine):
    """Factors each subset's Gram matrix in a kernel, and leaves the singular ones to ``solve_singular``."""

    @abstractmethod
    def solve_singular(self, system: _System, columns: np.ndarray) -> np.ndarray | float:
        """The scores of shape (n_scores, padded n_test) for one subset, or NaN to leave it to the model."""

    def respond(self, loaded: _System, masks: Masks) -> np.ndarray:
        n_scores, n_test, n_train = len(loaded.sides), loaded.n_test, loaded.train.shape[1]
        vote = self.job.response == "predict" and len(loaded.present) > 0
        size = min(int(masks.sum(axis=1).max()), n_train)
        scratch = (
            aligned_zeros((2 * (size + 3) + max(size, n_scores), padded(size + n_scores)), np.float64),
            np.empty((n_scores, n_scores)),
            np.empty(masks.shape[1] + 1, np.intp),
        )
        scores = np.empty((1 if vote else len(masks), n_scores, loaded.test.shape[1]))
        codes, solved = np.empty((len(masks), n_test if vote else 0)), np.zeros(len(masks), dtype=bool)
        _solve_masks(loaded, masks, scratch, scores, codes, solved)
        for mask in np.flatnonzero(~solved):
            own = scores[0 if vote else mask]
            own[:] = self.solve_singular(loaded, np.flatnonzero(masks[mask] & loaded.live))
            if vote:
                winners = own.argmax(axis=0) if n_scores > 1 else own[0] > 0
                codes[mask] = loaded.present.take(winners[:n_test]) if np.isfinite(own).all() else np.nan
        if self.job.response != "predict_proba":
            return codes if vote else scores[:, 0, :n_test]
        return class_responses(self.job, loaded.present, scores[..., :n_test])


class RidgeEngine(_GramEngine):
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

    def load(self, fold: FoldData) -> _System:
        model, weights = self.job.model, row_weights(self.job, fold)
        present, targets = np.empty(0, np.intp), fold.y[None]
        if self.job.n_classes:
            present, labels = fold_classes(fold)
            targets = np.where(class_indicators(labels, len(present)), 1.0, -1.0)
        shares = weights / weights.sum() * bool(model.fit_intercept)
        centre, offsets, roots = shares @ fold.train, targets @ shares, np.sqrt(weights)
        train, targets = (fold.train - centre) * roots[:, None], (targets - offsets[:, None]) * roots
        live = np.ones(train.shape[1], dtype=bool)
        layout = _lay_out(train, fold.test - centre)
        return _System(*layout, targets @ train, offsets, present, live, float(model.alpha), targets=targets)

    def solve_singular(self, system: _System, columns: np.ndarray) -> np.ndarray | float:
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


class LDAEngine(_GramEngine):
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

    def load(self, fold: FoldData) -> _System:
        present, labels = fold_classes(fold)
        n_rows, n_classes, given = len(labels), len(present), self.job.model.priors
        priors = np.bincount(labels) / n_rows if given is None else np.array(given, dtype=np.float64)
        if priors.shape != (n_classes,) or not (priors.min() > 0 and abs(priors.sum() - 1) <= 1e-5):
            raise EngineUnsupported("priors must give each class of a fold a positive share of one")
        if n_rows == n_classes:
            raise EngineUnsupported("a fold has one row a class")
        means = np.array([fold.train[labels == label].mean(axis=0) for label in range(n_classes)])
        within = fold.train - means[labels]
        scale = within.std(axis=0)
        live = scale > 0
        scale[~live] = 1
        within /= scale * np.sqrt(n_rows - n_classes * self._unbiased)
        if n_classes == 2:
            centre, sides, offsets = means.mean(axis=0), np.diff(means, axis=0), np.diff(np.log(priors))
            priors = np.empty(0)
        else:
            centre = priors @ means
            sides, offsets = means - centre, np.log(priors)
        layout = _lay_out(within, (fold.test - centre) / scale)
        # If the whole matrix's eigenvalues exceed the floor, so do every subset's, and none needs checking.
        floor = 0.0 if _eigenvalues_exceed(self._floor, layout[3], live) else self._floor
        return _System(*layout, sides / scale, offsets, present, live, floor=floor, priors=priors)

    def solve_singular(self, system: _System, columns: np.ndarray) -> np.ndarray | float:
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
            _, singular, axes = np.linalg.svd(np.sqrt(system.priors)[:, None] * means, full_matrices=False)
            axes = axes[singular**2 > self._floor * singular[0] ** 2]
            means = means @ axes.T @ axes
            offsets = offsets - (means**2).sum(axis=1) / 2
        coefficients = means @ sphering.T @ train.T if is_wide else means @ sphering.T
        return coefficients @ system.test[columns] + offsets[:, None]


def _eigenvalues_exceed(floor: float, gram: np.ndarray, live: np.ndarray) -> bool:
    """Whether there is a Gram matrix, and every eigenvalue of its live part is above the floor."""
    if not len(gram):
        return False
    try:
        np.linalg.cholesky(gram[live][:, live] - floor * np.eye(live.sum()))
    except np.linalg.LinAlgError:
        return False
    return True


@inline
def _gather(system: _System, columns: Pointer, size: int, matrix: Pointer, width: int) -> None:
    """The upper triangle of the subset's Gram matrix, with the right-hand sides as further columns."""
    n_columns, n_train = system.train.shape
    for i in range(size):
        row = pointer(matrix, i * width)
        store(row, i - i % WIDTH, spread(0.0))
        store(row, width - WIDTH, spread(0.0))
        if len(system.gram):
            source = pointer(system.gram, columns[i] * n_columns)
            for j in range(i, size):
                row[j] = source[columns[j]]
        else:
            source = pointer(system.train, columns[i] * n_train)
            for j in range(i, size):
                row[j] = dot(source, pointer(system.train, columns[j] * n_train), n_train)
        for score in range(len(system.sides)):
            row[size + score] = system.sides[score, columns[i]]


@kernel
def _fill_null_space(
    source: Pointer, matrix: Pointer, size: int, width: int, n_scores: int, basis: Pointer
) -> None:
    """Make a singular problem into a regular one whose solution is that of the pseudo-inverse.

    Each null direction of the factor gets eigenvalue one, and is taken out of the right-hand sides.
    """
    n_found = 0
    for column in range(size):
        if matrix[column * width + column]:
            continue
        vector = pointer(basis, n_found * width)
        for i in range(width):
            vector[i] = matrix[i * width + column] if i < column else 0.0
        solve_backwards(matrix, column, width, vector)
        vector[column] = -1.0
        for earlier in range(n_found):
            other = pointer(basis, earlier * width)
            add_scaled(vector, -dot(vector, other, size), other, 0, width)
        scale = 1 / np.sqrt(dot(vector, vector, size))
        for side in range(size, size + n_scores):
            vector[side] = 0.0
        for i in range(column + 1):
            vector[i] *= scale
            for side in range(size, size + n_scores):
                vector[side] -= vector[i] * source[i * width + side]
        for i in range(column + 1):
            add_scaled(pointer(source, i * width), vector[i], vector, i - i % WIDTH, width)
        n_found += 1


@inline
def _has_weak_direction(between: Pointer, n_scores: int, size: int) -> bool:
    """Whether LDA might drop a direction of the between-class matrix. Overwrites that matrix."""
    trace = 0.0
    for a in range(n_scores):
        trace += between[a * n_scores + a]
    for _ in range(min(n_scores - 1, size)):
        top = 0
        for a in range(n_scores):
            if between[a * n_scores + a] > between[top * n_scores + top]:
                top = a
        pivot = between[top * n_scores + top]
        if pivot <= _MIN_BETWEEN_SHARE * trace:
            return True
        for a in range(n_scores):
            factor = between[top * n_scores + a] / pivot
            for b in range(n_scores if a != top else 0):
                between[a * n_scores + b] -= factor * between[top * n_scores + b]
        between[top * n_scores + top] = 0.0
    return False


@kernel
def _solve_masks(
    system: _System,
    masks: Masks,
    scratch: tuple[np.ndarray, ...],
    scores: np.ndarray,
    codes: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Solve each mask that is regular enough, and mark it in ``solved``.

    ``scores`` has the shape (n_masks, n_scores, padded n_test), and ``codes`` (n_masks, 0). To predict
    classes instead, give ``codes`` the shape (n_masks, n_test), and ``scores`` space for one mask.
    ``scratch`` holds the matrices of the largest mask, the between-class matrix and a list of columns.
    """
    (n_columns, n_train), n_scores, n_padded = system.train.shape, len(system.sides), system.test.shape[1]
    source, between, columns = pointer(scratch[0], 0), pointer(scratch[1], 0), pointer(scratch[2], 0)
    for mask in range(len(masks)):
        size = 0
        for column in range(n_columns):
            columns[size] = column
            size += masks[mask, column] & system.live[column]
        if not 0 < size < n_train:
            continue
        width = padded(size + n_scores)
        matrix = pointer(source, (size + 3) * width)
        solutions = pointer(matrix, (size + 3) * width)
        _gather(system, columns, size, source, width)
        # The factor exists with the floor taken off the diagonal only if every eigenvalue is above it.
        if system.floor and factorise(source, -system.floor, size, width, matrix):
            if factorise(source, 0.0, size, width, matrix) <= 0:
                continue
            _fill_null_space(source, matrix, size, width, n_scores, solutions)
            if factorise(source, -system.floor, size, width, matrix):
                continue
        if factorise(source, system.shift, size, width, matrix):
            continue
        for score in range(n_scores):
            for i in range(size):
                solutions[score * width + i] = matrix[i * width + size + score]
        for a in range(len(system.priors)):
            for b in range(a + 1):
                product = dot(pointer(solutions, a * width), pointer(solutions, b * width), size)
                product *= np.sqrt(system.priors[a] * system.priors[b])
                between[a * n_scores + b] = between[b * n_scores + a] = product
        if _has_weak_direction(between, len(system.priors), size):
            continue
        out = pointer(scores, 0 if codes.shape[1] else mask * n_scores * n_padded)
        for score in range(n_scores):
            solution, offset = pointer(solutions, score * width), system.offsets[score]
            if len(system.priors):
                offset -= dot(solution, solution, size) / 2
            solve_backwards(matrix, size, width, solution)
            for at in range(0, n_padded, WIDTH):
                sums = spread(offset)
                for i in range(size):
                    values = load(system.test, columns[i] * n_padded + at)
                    sums = multiply_add(spread(solution[i]), values, sums)
                store(out, score * n_padded + at, sums)
        for row in range(codes.shape[1]):
            winner, best = int(n_scores == 1 and out[row] > 0), out[row]
            for score in range(1, n_scores):
                winner = score if out[score * n_padded + row] > best else winner
                best = max(best, out[score * n_padded + row])
            codes[mask, row] = system.present[np.uintp(winner)]
        solved[mask] = True
