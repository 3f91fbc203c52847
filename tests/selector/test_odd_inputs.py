import datetime
import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
from sklearn.model_selection import KFold

from fewer import FAMBSOClassifier, FeatureSelector, assess, load, save

RNG = np.random.default_rng(0)
Y = np.arange(60) % 2
NOISE = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["a", "b", "c"])
SIGNAL = pd.Series(RNG.permutation(60) + 500 * Y)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(SIGNAL, "D")
QUANTITIES = {
    "numbers as text": SIGNAL.astype(str),
    "numbers with a mark for gaps": SIGNAL.astype(str).mask(SIGNAL[0] == SIGNAL, "?"),
    "dates as text": DAYS.astype(str),
    "periods": DAYS.dt.to_period("D"),
    "times of day": SIGNAL.map(lambda minutes: datetime.time(*divmod(minutes, 60))),
    "durations as objects": (DAYS - DAYS[0]).astype(object),
    "Arrow timestamps": DAYS.astype("timestamp[us][pyarrow]"),
    "Arrow dates": DAYS.dt.date.astype("date32[pyarrow]"),
    "Arrow decimals": SIGNAL.map(Decimal).astype(pd.ArrowDtype(pyarrow.decimal128(7, 2))),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_a_quantity_is_found_and_saved_whatever_its_type(kind, tmp_path):
    X = NOISE.assign(signal=QUANTITIES[kind])
    selector = FeatureSelector(random_state=0).fit(X, Y)
    assert selector.get_feature_names_out().tolist() == ["signal"]
    assert selector.search_score_ > 0.95
    save(pickle.loads(pickle.dumps(selector)), tmp_path / "saved.json", model=True)
    np.testing.assert_array_equal(load(tmp_path / "saved.json").predict(X), selector.predict(X))


def test_rules_word_dates_that_came_as_text():
    model = FAMBSOClassifier(random_state=0).fit(NOISE.assign(day=DAYS.astype(str)), Y)
    assert "day <= 2020-0" in str(model.rules())


def test_codes_that_repeat_or_are_declared_stay_levels():
    X = pd.DataFrame({"repeats": (SIGNAL % 3).astype(str), "declared": SIGNAL.astype("category")})
    selector = FeatureSelector(keep=list(X)).fit(X, Y)
    assert list(selector.estimator_[0].levels_) == [0, 1]


def test_dates_and_numbers_are_not_taken_for_each_other():
    for fitted, given in [(SIGNAL, DAYS), (DAYS, SIGNAL)]:
        selector = FeatureSelector().fit(fitted.to_frame("when"), Y)
        with pytest.raises(ValueError, match="'when' should hold"):
            selector.predict(given.to_frame("when"))


def test_masked_cells_are_missing():
    X = np.ma.array(np.c_[Y, NOISE], mask=np.tile([True, False, False, False], (60, 1)))
    assert not FeatureSelector(random_state=0).fit(X, Y).get_support()[0]


@pytest.mark.parametrize(
    ("settings", "y", "groups"),
    [
        ({"task": "regression"}, NOISE["b"][:9], None),
        ({"task": "regression"}, NOISE["b"][:16], np.arange(16) // 5),
        ({"scoring": "roc_auc"}, np.arange(60) < 3, None),
        ({"scoring": "roc_auc"}, np.arange(60) < 18, np.arange(60) // 6),
    ],
)
def test_default_folds_are_few_enough_to_have_a_score(settings, y, groups):
    selector = FeatureSelector(random_state=0, **settings).fit(NOISE[: len(y)], y, groups=groups)
    assert np.isfinite(selector.search_score_)


def test_a_selector_pickles_after_a_generator_of_folds():
    selector = FeatureSelector(cv=KFold(3).split(Y)).fit(NOISE, Y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(selector)).predict(NOISE), selector.predict(NOISE)
    )


def test_an_assessment_of_columns_named_by_dates_is_json():
    X = pd.DataFrame({DAYS[0]: SIGNAL, DAYS[1]: NOISE["a"]})
    answer = json.loads(json.dumps(assess(FeatureSelector(random_state=0), X, Y, cv=2).to_dict()))
    assert answer["folds"][0]["features"] == [str(DAYS[0])]


def test_groups_may_mix_numbers_and_text():
    groups = pd.Series([1, 1, "1", "1", 2, 2] * 10)
    assert FeatureSelector().fit(NOISE.assign(signal=SIGNAL), Y, groups=groups).search_score_ == 1


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, {"y": ["no", "yes"] * 29 + ["no", np.nan]}, "y contains NaN"),
        ({"estimator": "knn"}, {"X": NOISE[:5], "y": Y[:5]}, "Too few rows for knn"),
        ({"task": "regression"}, {"y": np.ones(60)}, "nothing to predict"),
        ({}, {"y": "a"}, "y must hold a value for each row"),
        ({}, {"y": pd.cut(SIGNAL, 2)}, "y holds Interval"),
        ({}, {"groups": "a"}, "groups must hold a value for each row"),
        ({}, {"groups": NOISE}, "groups must hold one label a row"),
        ({}, {"X": NOISE + 1j}, "Complex"),
        ({"scoring": "f1"}, {"y": np.where(Y, "no", "yes")}, "Use f1_macro"),
        ({"scoring": "roc_auc"}, {"y": np.arange(60) % 3}, "Use roc_auc_ovr"),
        ({"scoring": "auc"}, {}, "such as roc_auc"),
        ({"scoring": "accuracy", "task": "regression"}, {"y": SIGNAL}, "is for classes"),
        ({"scoring": "neg_log_loss", "estimator": "svm"}, {}, "needs probabilities"),
    ],
)
def test_errors_name_the_cause(settings, data, message):
    with pytest.raises(ValueError, match=message):
        FeatureSelector(**settings).fit(**{"X": NOISE, "y": Y} | data)
