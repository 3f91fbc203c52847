import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewer._core import outliers
from fewer._core.coded import target_statistics
from fewer._core.outliers import clip_slips, inlier_range
from fewer._core.preprocessing import TablePreprocessor

RNG = np.random.default_rng(0)
BELL = RNG.normal(size=300)


@pytest.mark.parametrize(
    "column",
    [
        BELL,
        np.exp(BELL),
        BELL > 2.3,
        np.where(BELL > 1, 500 + BELL, 0),
        np.where(BELL > -0.5, 500 + BELL, 0),
        np.where(BELL > 1.5, 1000, BELL),
        np.select([BELL > 2.3, BELL > 0], [4, 1]),
        np.full(300, np.nan),
    ],
)
def test_tails_flags_and_clusters_are_no_outliers(column):
    assert np.isinf(inlier_range(column[:, None])).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "clean", [BELL, 1.0 * (BELL > 1), 1.0 * (BELL < 1), np.where(BELL > 1, np.nan, BELL)]
)
@pytest.mark.parametrize("wrong", [[1234.5], [-1234.5, -5e8], [-999] * 60, [9999] * 9 + [5e8]])
def test_slips_and_codes_are_outliers(clean, wrong, form):
    limits = inlier_range(form(np.append(clean, wrong)[:, None])).ravel().tolist()
    assert limits == ([-np.inf, np.nanmax(clean)] if wrong[0] > 0 else [np.nanmin(clean), np.inf])


def test_the_quick_test_clears_no_column_that_has_an_outlier(monkeypatch):
    table = RNG.standard_cauchy((120, 200)).round(1) * (RNG.random((120, 200)) < np.linspace(0.02, 1, 200))
    table[RNG.random(table.shape) < 0.01] = np.nan
    quick = inlier_range(table)
    monkeypatch.setattr(outliers, "_suspects", lambda values, *_: range(len(values)))
    assert np.isfinite(quick).any()
    np.testing.assert_array_equal(quick, inlier_range(table))


def test_only_a_few_values_of_a_target_are_slips():
    assert clip_slips(np.append(BELL, [9999] * 3)).max() == BELL.max()
    assert clip_slips(np.append(BELL, [9999] * 4)).max() == 9999


def test_later_values_reach_one_range_beyond_those_seen():
    preprocessor = TablePreprocessor(clip=True).fit(np.linspace(0, 10, 30)[:, None])
    assert preprocessor.transform(np.array([[-99.0], [15], [99]])).ravel().tolist() == [-1, 1.5, 2]


def test_a_rows_target_statistic_does_not_follow_its_own_target():
    codes, noise = RNG.integers(600, size=2000), RNG.normal(size=(2000, 1))
    by_level, own = target_statistics(codes, 600, noise)
    assert np.corrcoef(by_level[codes, 0], noise[:, 0])[0, 1] > 0.4
    assert abs(np.corrcoef(own[:, 0], noise[:, 0])[0, 1]) < 0.07


def test_an_unseen_level_gets_the_overall_mean():
    shops = pd.DataFrame({"shop": [f"s{number % 50}" for number in range(500)]})
    preprocessor = TablePreprocessor(task="regression").fit(shops, np.arange(500) % 2)
    low, new, high = preprocessor.transform(pd.DataFrame({"shop": ["s0", "other", "s1"]})).ravel()
    assert new == pytest.approx((low + high) / 2)
    assert high - low > 0.9
