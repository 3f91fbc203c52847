import json

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fewer import FeatureSelector, assess, compare
from fewer._assessment.inference import holm
from fewer.search import GA


def test_each_method_gets_the_same_folds_and_budget(table, quick):
    methods = {"forward": quick(max_features=1), "genetic": FeatureSelector("knn", search=GA())}
    result = compare(methods, *table, cv=3, max_evals=40, random_state=0)
    assert result.table.index[-2:].tolist() == ["random search", "all columns"]
    assert result.table["n_evals"].dropna().to_dict() == {"forward": 8, "genetic": 40, "random search": 8}
    assert result.table["cut_short"].loc[["forward", "genetic"]].tolist() == [0, 3]
    assert "perhaps better with more: genetic." in str(result)
    alone = assess(methods["forward"], *table, cv=3, random_state=0)
    assert result.assessments["forward"].predictions.equals(alone.predictions)
    assert result.table.loc["all columns", "score"] == alone.baseline
    assert result.paired("forward", "all columns").interval == alone.difference_interval
    assert methods["forward"].max_evals is None
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["max_evals"] == 40


def test_the_default_budget_is_the_smallest_that_a_method_has(table, quick):
    result = compare({"a": quick(max_evals=12), "b": quick(max_evals=9)}, *table, cv=2, random_state=0)
    assert set(result.table["n_evals"].dropna()) == {9}
    same = result.paired("a", "b")
    assert (same.value, same.p_value) == (0, 1)
    assert same.interval == pytest.approx((-2 / 120, 2 / 120), rel=0.05)


def test_a_real_gap_is_found_and_named(table, quick):
    methods = {"good": quick(), "blind": quick(keep=[6, 7])}
    result = compare(methods, *table, cv=5, max_evals=20, random_state=0)
    assert result.paired("good", "blind").p_value < 0.001
    assert result.table.loc["blind", "p_vs_all"] > result.assessments["blind"].p_value
    assert "Clearly worse than all columns: blind." in str(result)


def test_noise_is_called_noise(table):
    X, y = table
    assert "Nothing was found" in str(compare(["sfs"], X[:, 2:5], y, cv=5, max_evals=20, random_state=0))


def test_each_model_has_its_own_baseline(table, quick):
    methods = {"filter": make_pipeline(SelectKBest(k=2), GaussianNB()), "knn": quick()}
    result = compare(methods, *table, cv=3, max_evals=3, scoring="roc_auc", random_state=0)
    assert result.table.loc["all columns", "score"] == result.assessments["filter"].baseline
    assert result.table.loc["all columns (knn)", "score"] == result.assessments["knn"].baseline
    assert "GaussianNB" in result.assessments["random search"].settings["selector"]


def test_holm():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx(
        [0.06, np.nan, 0.03, 0.06], nan_ok=True
    )


def test_bad_methods_are_named(table, quick):
    for message, methods in [
        ("must be a dict", {}),
        ("must be a dict", [quick()]),
        ("no search 'sfx'", ["sfs", "sfx"]),
        ("is taken", {"all columns": quick()}),
        ("mix classification with regression", {"a": quick(), "b": quick(task="regression")}),
    ]:
        with pytest.raises(ValueError, match=message):
            compare(methods, *table)
