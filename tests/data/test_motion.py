import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fewer import MotionFeatures
from fewer._motion import window_statistics


def test_the_statistics_of_a_square_wave():
    found = window_statistics(np.array([1.0, -1, 1, -1]))
    np.testing.assert_allclose(found, [0, 1, 1.1547, 0, 1, 1, 1, 1, 1], atol=1e-4)


def test_the_statistics_match_their_definitions():
    x = np.random.default_rng(0).gamma(2, size=50) - 1
    size, rms = abs(x), np.sqrt(np.mean(x**2))
    moments = [x.mean(), rms, x.std(ddof=1), stats.skew(x), stats.kurtosis(x, fisher=False)]
    peak = size.max()
    factors = [peak / rms, peak / np.sqrt(size).mean() ** 2, rms / size.mean(), peak / size.mean()]
    np.testing.assert_allclose(window_statistics(x), moments + factors)


def test_a_still_sensor_has_no_skew_and_a_dead_one_no_ratios():
    np.testing.assert_array_equal(window_statistics(np.full(7, 9.81))[2:5], 0)
    np.testing.assert_array_equal(window_statistics(np.zeros(7)), 0)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.integers(1, 12)), max_size=8),
    st.integers(2, 5),
    st.integers(1, 6),
)
def test_windows_are_those_of_a_plain_loop_over_stretches(runs, window, step):
    samples = [(subject, activity) for subject, activity, n in [(9, "a", 5), *runs] for _ in range(n)]
    table = pd.DataFrame(samples, columns=["subject", "activity"]).assign(x=np.arange(len(samples)) ** 2)
    expected = []
    for subject, own in table.groupby("subject", sort=False):
        for _, stretch in own.groupby((own["activity"] != own["activity"].shift()).cumsum()):
            for at in range(0, len(stretch) - window + 1, step):
                expected.append(
                    (subject, stretch["activity"].iloc[0], stretch["x"].iloc[at : at + window].mean())
                )
    found = MotionFeatures(window, step=step).fit_transform(table)
    assert list(found[["subject", "activity", "x_mean"]].itertuples(index=False, name=None)) == expected


@pytest.mark.parametrize(
    "column",
    [
        {"time": [*range(6), *range(100, 106)]},
        {"time": [*range(6), *range(6)]},
        {"timestamp": pd.to_datetime([*range(6), *range(100, 106)], unit="s").astype(str)},
        {"trial": [1] * 6 + [2] * 6},
        {"who": ["ann"] * 6 + ["bo"] * 6},
        {"activity": ["sit"] * 6 + [None] * 6},
    ],
)
def test_other_breaks_are_not_crossed(column):
    table = pd.DataFrame({"x": [0.0] * 6 + [1.0] * 6, **column})
    assert MotionFeatures(4).fit_transform(table)["x_mean"].tolist() == [0, 1]


def test_a_missing_sample_ends_a_stretch():
    table = pd.DataFrame({"x": [1, 1, 1, 2, 2, 2], "y": [0, 0, np.nan, 0, 0, 0]})
    assert MotionFeatures(2).fit_transform(table)["x_mean"].tolist() == [1, 2]


def test_roles_are_found_by_name_and_signals_otherwise():
    noise = np.random.default_rng(0).random(8)
    table = pd.DataFrame({"User ID": 1, "Label": "a", "Time (s)": range(8), "accX": noise, "n": range(8)})
    cutter = MotionFeatures(4).fit(table)
    assert (cutter.labels_, cutter.time_, cutter.axes_) == (["User ID", "Label"], "Time (s)", ["accX"])
    assert list(cutter.transform(table)) == list(cutter.get_feature_names_out())
    assert clone(cutter).fit(np.c_[noise, -noise]).axes_ == [0, 1]


def test_cut_windows_keep_their_rows_in_a_pipeline():
    y = np.arange(20) % 2
    windows = np.random.default_rng(0).normal(size=(20, 50, 3)) * (1 + 9 * y)[:, None, None]
    model = make_pipeline(MotionFeatures(), KNeighborsClassifier(1)).set_output(transform="pandas")
    assert cross_val_score(model, windows, y, cv=2).min() == 1
    samples = pd.DataFrame(windows.reshape(-1, 3), columns=list("xyz"))
    pd.testing.assert_frame_equal(
        MotionFeatures().fit_transform(windows), MotionFeatures(50).fit_transform(samples)
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 5}, "longest stretch has 3. Most often 'activity' changes"),
        ({"window": 50}, "No window of 50 samples"),
        ({"window": 1}, "window"),
        ({"step": 0}, "step"),
        ({"axes": ["w"]}, "no column 'w'"),
        ({"axes": ["activity"], "window": 2}, "'activity' must hold numbers"),
        ({"axes": ["x"], "time": "x"}, "only one of"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        MotionFeatures(**settings).fit_transform(pd.DataFrame({"activity": list("aaabbb"), "x": range(6)}))
