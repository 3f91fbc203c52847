import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from fewer._core.preprocessing import TablePreprocessor


def test_numbers_are_filled_and_scaled_from_the_training_rows_alone():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((60, 5)) < 0.1, np.nan, rng.normal(size=(60, 5)))
    before = X.copy()
    expected = make_pipeline(SimpleImputer(), MinMaxScaler()).fit(X[:30]).transform(X[30:])
    np.testing.assert_allclose(TablePreprocessor().fit(X[:30]).transform(X[30:]), expected, atol=1e-12)
    np.testing.assert_array_equal(X, before)


def test_text_dates_and_tick_boxes():
    table = pd.DataFrame(
        {
            "colour": ["red", "red", None, None, "blue"],
            "day": pd.to_datetime(["2020-01-01", "2020-01-05", None, "2020-01-03", "2020-01-03"]),
            "ticked": [1, None, 1, None, None],
        }
    )
    preparation = TablePreprocessor().fit(table)
    assert preparation.sources_.tolist() == [0, 0, 1, 2]
    expected = [[0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0.5, 1], [1, 0, 0.5, 0], [0, 0, 0.5, 0]]
    assert preparation.transform(table).tolist() == expected


def test_small_integer_types_do_not_overflow():
    X = np.array([[-100], [100], [0]], dtype=np.int8)
    assert TablePreprocessor().fit_transform(X).ravel().tolist() == [0, 1, 0.5]


def test_a_sparse_table_stays_sparse_and_keeps_its_distances():
    X = sparse.random(30, 8, density=0.4, format="csr", random_state=0)
    X.data -= 0.5
    thin, full = TablePreprocessor().fit_transform(X), TablePreprocessor().fit_transform(X.toarray())
    assert thin.nnz == X.nnz
    np.testing.assert_allclose(np.diff(thin.toarray(), axis=0), np.diff(full, axis=0), atol=1e-12)


def test_text_in_a_column_of_numbers_is_named():
    with pytest.raises(ValueError, match="'age'"):
        TablePreprocessor().fit(pd.DataFrame({"age": [1, 2]})).transform(pd.DataFrame({"age": ["old"]}))
