"""What is read off a table about its rows, and what is not."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fewer._core.copies import find_copies
from fewer._core.schema import infer_schema
from fewer._core.splits import folds_in_time, list_folds
from fewer._core.structure import find_structure
from fewer._core.target import Target

N = 240
DATES = pd.date_range("2020", periods=N)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def noise(rng):
    return pd.DataFrame(rng.normal(size=(N, 4)), columns=[*"abcd"])


def target_of(y):
    y = np.asarray(y)
    return Target(y, None, "regression" if y.dtype.kind == "f" else "classification")


def read(X, y=None, **settings):
    target = target_of(np.random.default_rng(1).normal(size=X.shape[0]) if y is None else y)
    with warnings.catch_warnings(action="ignore"):
        schema, typed = infer_schema(X, target, **{"use": None} | settings)
    return find_structure(typed, schema.set_aside, target), schema.set_aside


@given(
    st.lists(st.integers(0, 60), min_size=100, max_size=200), st.sampled_from([np.asarray, sparse.csr_array])
)
def test_copies_are_those_that_comparing_every_pair_finds(picks, form):
    cases = np.random.default_rng(0).normal(size=(61, 6)) * (np.arange(6) > 0)
    cases[::3, 2] = np.nan
    picks = np.array([*range(30), *picks])
    expected = (picks[:, None] == picks).argmax(axis=1)
    assert (find_copies(form(cases[picks]), np.arange(6), target_of(picks % 2)) == expected).all()


def test_copies_are_found_beside_an_identifier_and_in_coded_columns(rng):
    X, y = pd.DataFrame(rng.integers(2, size=(80, 10)).repeat(3, axis=0)), rng.integers(2, size=80).repeat(3)
    structure, _ = read(X.add_prefix("q").assign(id=rng.permutation(N)), y)
    assert (np.ptp(structure.groups.reshape(80, 3), axis=1) == 0).all()
    assert "repeated rows" in structure.note


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.integers(2, size=(400, 3)),
        lambda rng: rng.integers(2, size=(400, 7)),
        lambda rng: rng.integers(5, size=(900, 3)),
        lambda rng: np.hstack([np.eye(12)[rng.integers(12, size=900)] for _ in range(2)]),
        lambda rng: rng.integers(2, size=(400, 2)).repeat(10, axis=1),
    ],
)
def test_rows_that_are_equal_by_coincidence_are_no_copies(rng, make):
    X = make(rng)
    assert read(X, (X[:, 0] + X[:, -1]).astype(int) % 2)[0].groups is None


@pytest.mark.parametrize(
    "name", ["patient_id", "Patient", "subject no", "customerID", "store_id", "PID", "id"]
)
@pytest.mark.parametrize("written", [lambda code: 1000 + 7 * code, lambda code: f"P{code}"])
def test_an_identifier_that_repeats_forms_the_groups(noise, rng, name, written):
    codes = rng.permutation(np.arange(N) // 8)
    X = noise.assign(**{name: [written(code) for code in codes]})
    for table in (X, X.set_index(name)):
        assert (pd.factorize(read(table)[0].groups)[0] == pd.factorize(codes)[0]).all()
    assert read(X)[1] == {4: "identifier that repeats"}
    assert read(X, use=[name])[0].groups is None


@pytest.mark.parametrize(
    ("name", "n_values"), [("category_id", 6), ("acid", 30), ("paid", 30), ("shop", 30), ("household", 6)]
)
def test_other_repeating_columns_stay_candidates(noise, name, n_values):
    structure, set_aside = read(noise.assign(**{name: np.arange(N) % n_values}))
    assert (structure.note, set_aside) == ("", {})


def test_labels_that_act_as_an_identifier_need_no_telling_name(noise, rng):
    molecule, y = rng.permutation(np.arange(N) // 8), rng.integers(2, size=30)
    X = noise.assign(compound=[f"m{code}" for code in molecule])
    assert read(X, y[molecule])[0].groups is None
    X[[*"abcd"]] += 3 * rng.normal(size=(30, 4))[molecule]
    assert len(np.unique(read(X, y[molecule])[0].groups)) == 30


def test_copies_join_the_groups_of_their_identifiers(noise):
    X = pd.concat([noise, noise[:8]]).assign(patient=np.arange(N + 8) // 8)
    assert len(np.unique(read(X)[0].groups)) == 30


def test_record_numbers_are_set_aside(noise, rng):
    gaps = {"small": rng.integers(1, 30, N).cumsum(), "wide": rng.integers(1, 3000, N).cumsum()}
    gaps["small"][7] = gaps["small"][6]
    X = noise.assign(**gaps, PID=rng.choice(10**9, N), bid=rng.choice(10**6, N))
    assert list(read(X, np.arange(N) > 90)[1]) == [4, 5, 6]
    # Otherwise the table may as well be sorted by a quantity.
    assert list(read(X)[1]) == [6]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "dated",
    [
        lambda X: X.assign(when=DATES),
        lambda X: X.assign(when=DATES.strftime("%d %b %Y")),
        lambda X: X.assign(day=np.arange(N)),
        lambda X: X.set_axis(DATES),
        lambda X: X.set_axis(DATES.to_period()),
        lambda X: X.set_axis(DATES.date),
        lambda X: X.rename_axis("week"),
        lambda X: X.set_axis(DATES.strftime("%Y-%m-%d")),
        lambda X: X.assign(trade_date=DATES.strftime("%Y%m%d").astype(int)),
    ],
)
def test_dates_that_order_the_rows_give_their_times(noise, dated, step):
    assert (read(dated(noise)[::step])[0].times == np.arange(N)[::step]).all()


def test_other_dates_and_counters_give_no_times(noise, rng):
    assert read(noise.assign(born=rng.permutation(DATES), row=np.arange(N)))[0].times is None
    y = np.sort(noise["a"] + noise["b"])
    assert read(noise.sort_values("a"), y)[0].times is None


def test_a_series_is_recognised_without_dates_or_out_of_their_order(noise, rng):
    X, y, order = noise.cumsum(), rng.normal(size=N).cumsum(), rng.permutation(N)
    assert (read(X.to_numpy(), y)[0].times == np.arange(N)).all()
    assert (read(X.assign(when=DATES).iloc[order], y[order])[0].times == order).all()
    assert read(X.iloc[order], y[order])[0].times is None


def test_time_is_not_followed_where_the_classes_come_one_after_the_other(noise):
    structure, _ = read(noise.set_axis(DATES), np.arange(N) > 100)
    assert structure.times is None
    assert "cannot follow time" in structure.caution


def test_of_groups_and_time_the_one_that_gives_more_away_is_respected(noise, rng):
    X = noise.assign(patient=np.arange(N) // 12, visit=np.tile(DATES[:12], 20))
    assert read(X)[0].times is not None
    structure, _ = read(X, rng.integers(2, size=20).repeat(12))
    assert (structure.times, len(np.unique(structure.groups))) == (None, 20)


@given(st.lists(st.integers(0, 30), min_size=20, max_size=100), st.integers(1, 6))
def test_periods_learn_from_all_earlier_times_and_from_no_other(times, count):
    times = np.array(times)
    for train, test in folds_in_time(times, None, count, len(times) // 2):
        assert set(train) == set(np.flatnonzero(times < times[test].min()))
        assert set(test) == set(np.flatnonzero(np.isin(times, times[test])))


def test_many_groups_are_dealt_whole_and_evenly(rng):
    groups = rng.integers(600, size=2000)
    y = (groups % 30 == 0).astype(int)
    folds = list_folds(None, y, y, groups, "classification", seed=0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(2000))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert np.ptp([len(test) for _, test in folds]) < 20
    assert np.ptp([len(set(groups[test][y[test] == 1])) for _, test in folds]) <= 1


def test_unnamed_numbers_act_as_an_identifier_but_an_age_does_not(noise, rng):
    codes, y = rng.permutation(np.arange(N) // 8), rng.integers(2, size=30)
    alike = noise + 3 * rng.normal(size=(30, 4))[codes]
    for X in (
        alike.assign(ref=codes),
        alike.set_axis(codes),
        alike.assign(lesion_id=codes, user_id=np.arange(N) % 5),
    ):
        assert len(np.unique(read(X, y[codes])[0].groups)) == 30
    assert read(noise.add(codes, axis=0).assign(age=codes), codes > 14)[0].groups is None


def test_blocks_of_rows_are_no_series(noise, rng):
    by_site = 0.1 * noise + rng.normal(size=(6, 4)).repeat(40, axis=0)
    design = pd.DataFrame(list(product(range(5), range(6), range(8))))
    for X in (by_site, design):
        assert read(X, X.to_numpy() @ [3.0, 1, 0.3, 0][: X.shape[1]])[0].times is None


def test_a_noisy_series_is_recognised_along_its_dates(noise, rng):
    walk, order = rng.normal(size=N).cumsum(), rng.permutation(N)
    y = walk + 0.5 * walk.std() * rng.normal(size=N)
    assert (read(noise.cumsum().assign(when=DATES).iloc[order], y[order])[0].times == order).all()


def test_copies_with_later_dates_are_never_tested_after_their_original(noise):
    structure, _ = read(pd.concat([noise[:80]] * 3).set_axis(DATES), np.tile(noise["a"][:80], 3))
    assert structure.times.tolist() == list(range(80)) * 3


def test_the_series_of_a_panel_are_told_apart(noise):
    structure, _ = read(noise.assign(ticker=[*"wxyz"] * 60, when=DATES[:60].repeat(4)))
    assert structure.groups.tolist() == [0, 1, 2, 3] * 60


def test_time_is_followed_from_where_a_late_class_has_begun(noise):
    y = np.isin(np.arange(N) // 20, [7, 10])
    assert read(noise.set_axis(DATES), y)[0].times is not None
