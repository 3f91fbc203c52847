"""One fold's responses from an engine and from the model that it stands in for."""

import numpy as np
from sklearn.base import clone, is_classifier

from fewer._scoring.engines import engine_for
from fewer._scoring.engines.base import FoldData, Job

#: (n_train, n_test, n_columns): the least sizes, and those around one and two vectors of sixteen.
RAGGED_SHAPES = [
    (4, 1, 1),
    (5, 2, 33),
    (15, 17, 16),
    (16, 16, 15),
    (17, 15, 17),
    (18, 1, 16),
    (31, 33, 1),
    (32, 31, 14),
    (33, 32, 32),
]


def table(n_rows=150, n_columns=8, n_classes=2, seed=0):
    """Normal columns, then a count, a mostly zero one and a constant. No classes means regression."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, -3:] = np.c_[rng.integers(0, 4, n_rows), np.maximum(X[:, -2] - 0.5, 0), np.ones(n_rows)]
    y = X[:, 0] - X[:, 1] + X[:, -3] + X[:, -2] + rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0.1, 1, n_classes + 1)[1:-1]))
    return X, y


def some_masks(n_columns, count=8):
    masks = np.random.default_rng(0).random((count, n_columns)) < 0.5
    masks[np.arange(count), np.arange(count) % 2] = True
    return masks


def some_weights(n_rows):
    """Uneven weights, a few of them zero."""
    return np.maximum(np.random.default_rng(0).uniform(-0.2, 2, n_rows), 0)


def split(X, y, weights=None):
    """Every third row is a test row."""
    test = np.arange(len(y)) % 3 == 0
    return FoldData(X[~test], X[test], y[~test], None if weights is None else weights[~test])


def from_engine(model, X, y, masks, response="predict", weights=None):
    engine = engine_for(model)(Job(model, response, np.unique(y) if is_classifier(model) else None, False))
    return engine.respond(engine.load(split(X, y, weights)), np.ascontiguousarray(masks))


def from_model(model, X, y, masks, response="predict", weights=None):
    fold = split(X, y, weights)
    extra = {} if weights is None else {"sample_weight": fold.weights}
    fitted = (clone(model).fit(fold.train[:, mask], fold.y, **extra) for mask in masks)
    return np.array([getattr(f, response)(fold.test[:, mask]) for f, mask in zip(fitted, masks, strict=True)])


def ragged_fold(n_train, n_test, n_columns, n_classes):
    """A fold of exactly this shape, with the classes in turn, and masks of every awkward size."""
    rng = np.random.default_rng([n_train, n_test, n_columns])
    y = np.arange(n_train) % n_classes if n_classes else rng.normal(size=n_train)
    train, test = rng.normal(size=(n_train, n_columns)), rng.normal(size=(n_test, n_columns))
    train[:, -1] += y
    sizes = np.unique(np.minimum([1, 15, 16, 17, n_columns], n_columns))
    # The masks end at the last column, where an overrun would leave the table.
    return FoldData(train, test, y, None), np.arange(n_columns) >= n_columns - sizes[:, None]


def both_responses(model, fold, masks, response):
    """The engine's responses on a given fold, and the model's."""
    theirs = [
        getattr(clone(model).fit(fold.train[:, mask], fold.y), response)(fold.test[:, mask]) for mask in masks
    ]
    classes = np.unique(fold.y) if is_classifier(model) else None
    engine = engine_for(model)(Job(model, response, classes, False))
    return engine.respond(engine.load(fold), masks), np.array(theirs)
