import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewer._core.schema import Schema, infer_types
from fewer.report.resemblance import closest_dropped, stand_ins


def test_stand_ins_are_named(table, selector):
    X = table[0]
    strength = pytest.approx(abs(X.iloc[:, 0].corr(X["echo"])))
    assert stand_ins(selector, X).to_numpy().tolist() == [[X.columns[0], "echo", strength]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_numbers_match_their_correlation(form):
    rng = np.random.default_rng(0)
    X = np.maximum(rng.normal(size=(200, 1)) + 0.4 * rng.normal(size=(200, 8)), 0)
    X[:, 7] = 1
    found = closest_dropped(form(X), np.arange(8) < 2, Schema(), most=2)
    exact = np.corrcoef(X[:, :7].T)
    assert found["stand_in"].tolist() == [
        2 + at for kept in (0, 1) for at in np.argsort(-exact[kept, 2:])[:2]
    ]
    np.testing.assert_allclose(found["strength"], exact[found["kept"], found["stand_in"]])


def test_labels_explain_their_share_of_the_variance():
    rng = np.random.default_rng(0)
    town = pd.Series(rng.integers(6, size=300))
    X = pd.DataFrame({"rent": town + rng.normal(size=300), "region": (town // 2).map("r{}".format)})
    X["town"] = town.map("t{}".format)
    # It shares one rare label with the region, and nothing else.
    X["flag"] = np.where(np.arange(300) < 3, "odd", rng.choice(["a", "b"], 300))
    X.loc[:2, ["region", "town"]] = "abroad"
    found = closest_dropped(X, np.array([True, True, False, False]), infer_types(X)[0])
    ratio = (X.groupby("town")["rent"].transform("mean").var() / X["rent"].var()) ** 0.5
    np.testing.assert_allclose(found, [[0, 2, ratio], [1, 2, 1]])


def test_luck_in_a_short_wide_table_is_no_stand_in():
    X = np.random.default_rng(0).normal(size=(15, 3000))
    assert np.abs(np.corrcoef(X[:, 0], X[:, 1:].T)[0, 1:]).max() > 0.7
    assert closest_dropped(X, np.arange(3000) == 0, Schema()).empty
