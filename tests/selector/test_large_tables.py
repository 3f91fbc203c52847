import tracemalloc

import numpy as np
import pandas as pd
import pytest

from benchmarks.parts.scale import word_counts
from benchmarks.planted import shifted
from fewer import FeatureSelector
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.table import as_table, constant_columns
from fewer.search._correlation import redundancy


def traced(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("make", "shape"), [(shifted, (100_000, 100)), (shifted, (200, 50_000)), (word_counts, (20_000, 100_000))]
)
def test_the_defaults_find_planted_columns_in_bounded_memory(make, shape):
    X, y, real = make(*shape, 4, 0)
    selector, peak = traced(lambda: FeatureSelector(random_state=0).fit(X, y))
    assert selector.support_[real].all()
    assert selector.support_.sum() <= 10
    assert peak < 1e9
    assert selector.effort_["scored_rows"] == min(shape[0], 10_000)


@pytest.mark.parametrize(
    ("settings", "n_rows"), [({}, 10_000), ({"cv": 2}, 12_000), ({"estimator": "lda"}, 12_000)]
)
def test_any_search_samples_rows_where_a_score_costs_their_square(settings, n_rows):
    X, y, _ = shifted(12_000, 3, 1, 0)
    selector = FeatureSelector(search="bso", max_evals=1, random_state=0, **settings).fit(X, y)
    assert selector.effort_["scored_rows"] == n_rows


def test_redundancy_builds_no_matrix_of_all_pairs():
    _, peak = traced(lambda: redundancy(np.random.default_rng(0).random((10, 20_000))))
    assert peak < 20_000**2 / 4


def test_numbers_beside_text_are_read_as_one_block_like_one_by_one():
    frame = pd.DataFrame(
        {
            "float": [1.0, np.nan, 3, 4],
            "text": ["a", "b", "a", None],
            "nullable": pd.array([2, None, 2, 2], dtype="Int64"),
            "same": 7,
            "coded": pd.Categorical([2.0, None, 2.0, None], categories=[5.0, 2.0]),
            "flag": [True, False, True, True],
            "one level": pd.Categorical(["x"] * 4, categories=["x", "y"]),
            "empty": np.nan,
        }
    )
    assert frame.columns[constant_columns(frame)].tolist() == ["same", "one level", "empty"]
    one_by_one = [TablePreprocessor().fit_transform(frame[[name]]) for name in frame]
    np.testing.assert_array_equal(TablePreprocessor().fit_transform(frame), np.hstack(one_by_one))
    assert TablePreprocessor().fit(frame).levels_[4] == [None, "2"]
    with pytest.raises(ValueError, match="'same' of X contains infinity"):
        as_table(frame.assign(same=np.inf))
