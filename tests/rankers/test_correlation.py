import numpy as np
import pytest
from scipy import sparse

from fewer.search._correlation import redundancy, relevance

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 6)) * (RNG.random((80, 6)) < 0.6)
FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])


@FORMS
def test_relevance_is_the_correlation_ratio(form):
    y = np.array(list("abc"))[RNG.integers(0, 3, 80)]
    between = sum((y == k).sum() * (X[y == k].mean(axis=0) - X.mean(axis=0)) ** 2 for k in "abc")
    np.testing.assert_allclose(
        relevance(form(X), y, "classification"), np.sqrt(between / (80 * X.var(axis=0)))
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_relevance_to_two_values_is_the_absolute_correlation(task):
    y = (X[:, 0] < 0).astype(float)
    np.testing.assert_allclose(relevance(X, y, task), np.abs(np.corrcoef(X.T, y)[-1, :-1]))


@FORMS
def test_redundancy_is_the_mean_absolute_correlation_with_the_others(form):
    np.testing.assert_allclose(redundancy(form(X)), (np.abs(np.corrcoef(X.T)).sum(axis=1) - 1) / 5)


def test_a_constant_column_correlates_with_nothing():
    padded = np.column_stack([X, np.full(80, 0.1)])
    assert relevance(padded, X[:, 0], "regression")[-1] == redundancy(padded)[-1] == 0
