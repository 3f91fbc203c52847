import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fewer import SubsetScorer
from fewer._scoring import prepared
from fewer._scoring.engines.base import FoldData, Job
from fewer._scoring.engines.sparse_knn import SparseNeighboursEngine
from tests.scoring.responses import RAGGED_SHAPES, ragged_fold


@pytest.fixture(autouse=True)
def _stay_sparse(monkeypatch):
    monkeypatch.setattr(prepared, "_MAX_DENSE_COPY", 0)


def table(density, n_columns=300):
    rng = np.random.default_rng(0)
    X = sparse.random_array((150, n_columns), density=density, random_state=rng, data_sampler=rng.normal)
    return X.tocsr(), rng.integers(3, size=150), rng.random((4, n_columns)) < 0.6


@pytest.mark.parametrize("density", [0.04, 0.9])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    ("kind", "k", "scoring"),
    [
        (KNeighborsClassifier, 1, "accuracy"),
        (KNeighborsClassifier, 6, "neg_log_loss"),
        (KNeighborsRegressor, 5, "r2"),
    ],
)
def test_scores_equal_scikit_learns(density, weights, kind, k, scoring):
    X, y, masks = table(density)
    model = kind(k, weights=weights)
    scorer = SubsetScorer(model, X, y, cv=3, scoring=scoring)
    assert scorer.engine == "knn"
    expected = [cross_val_score(model, X[:, mask], y, cv=3, scoring=scoring).mean() for mask in masks]
    np.testing.assert_allclose(scorer.score(masks), expected)


@pytest.mark.checked
@pytest.mark.parametrize("shape", [(1, 1, 1), *RAGGED_SHAPES])
@pytest.mark.parametrize("all_rows", [False, True])
def test_ragged_shapes_equal_scikit_learns(shape, all_rows):
    fold, masks = ragged_fold(*shape, 0)
    fold.train[:, :-1] *= fold.train[:, :-1] > 0.5
    fold.test[::2] = 0
    model = KNeighborsRegressor(len(fold.y) if all_rows else 1)
    engine = SparseNeighboursEngine(Job(model, "predict", None, True))
    loaded = engine.load(FoldData(sparse.csr_array(fold.train), sparse.csr_array(fold.test), fold.y, None))
    expected = [model.fit(fold.train[:, mask], fold.y).predict(fold.test[:, mask]) for mask in masks]
    np.testing.assert_allclose(engine.respond(loaded, masks), expected)


@pytest.mark.checked
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_ties_and_duplicates_are_settled_as_on_a_dense_table(weights):
    X, y, masks = table(0.2, 8)
    X.data = np.sign(X.data)
    model = KNeighborsClassifier(weights=weights)
    one, other = (SubsetScorer(model, cells, y, scoring="neg_log_loss") for cells in (X, X.toarray()))
    np.testing.assert_allclose(one.score(masks), other.score(masks), rtol=1e-6)


def test_missing_cells_are_left_to_the_model():
    X, y, _ = table(0.1)
    X.data[0] = np.nan
    assert SubsetScorer(KNeighborsClassifier(), X, y).engine == "sklearn"
    assert SubsetScorer("knn", X, y).engine == "knn"
