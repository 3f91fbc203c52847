import numpy as np
import pandas as pd
import pytest

from fewer import FAMBSOClassifier
from fewer._fam_bso import Condition
from fewer.search import BSO


def messy_table(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10, 1, n_rows).round(2),
            "age": np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(18, 80, n_rows)),
            "town": rng.choice(["north", "south", "east", None], n_rows),
            "code": [f"id{n}" if n % 9 == 0 else f"c{n % 4}" for n in range(n_rows)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, n_rows), "D"),
            "waited": pd.to_timedelta(rng.integers(0, 999, n_rows), "min"),
            "ticked": np.where(rng.random(n_rows) < 0.5, 7.0, np.nan),
            "member": rng.random(n_rows) < 0.5,
            "smokes": rng.choice([1, 2, np.nan], n_rows),
            "stamp": 1.7e9 + rng.random(n_rows),
        }
    )
    return X, np.where((X["town"] == "north") | (X["age"] > 60), "yes", "no")


def meets(condition, X):
    """Read a condition as a person would, on the table as it came."""
    cells = X[condition.column]
    if condition.levels is not None:
        listed = cells.isin([level for level in condition.levels if level])
        return (listed | (cells.isna() & (None in condition.levels))) != condition.negated
    met = cells.notna()
    if condition.low is not None:
        met &= cells >= condition.low
    if condition.high is not None:
        met &= cells <= condition.high
    return met | (cells.isna() & condition.or_missing)


@pytest.mark.parametrize("procedure", ["shared", "published"])
def test_rules_and_explanations_are_true_of_the_raw_table(procedure):
    X, y = messy_table()
    validation = {"X_val": X[:30], "y_val": y[:30]} if procedure == "published" else {}
    model = FAMBSOClassifier(BSO(iterations=5), procedure=procedure, random_state=0).fit(X, y, **validation)
    rules, explanations = model.rules(), model.explain(X)
    met = {condition: meets(condition, X).to_numpy() for rule in rules for condition in rule.conditions}
    assert [explanation.prediction for explanation in explanations] == model.predict(X).tolist()
    for row, explanation in enumerate(explanations):
        assert explanation.prediction == explanation.rule.label
        assert explanation.unmet == tuple(c for c in explanation.rule.conditions if not met[c][row])
    numbers = np.array([explanation.rule.number for explanation in explanations])
    for rule in rules:
        covered = np.all([np.ones(300), *(met[condition] for condition in rule.conditions)], axis=0)
        assert rule.coverage == covered.mean()
        assert rule.precision == (y[covered] == rule.label).mean()
        assert rule.decides == (numbers == rule.number).mean()
    assert [rule.decides for rule in rules] == sorted((rule.decides for rule in rules), reverse=True)
    if procedure == "published":
        assert {condition.column for condition in met} == set(X)


def test_default_finds_the_columns_of_a_messy_table_and_measures_rules_on_new_rows():
    model = FAMBSOClassifier(random_state=0).fit(*messy_table())
    X, y = messy_table(seed=1)
    assert model.get_feature_names_out().tolist() == ["age", "town"]
    rules = model.rules(X, y)
    assert np.nansum([rule.decides * rule.accuracy for rule in rules]) == pytest.approx(model.score(X, y))
    assert model.score(X, y) > 0.95


def test_a_rule_reads_in_the_columns_units():
    X = pd.DataFrame({"length": [10.1, 10.3, 11.7, 12.2, 28.5, 29.0, 30.4, 31.0]})
    model = FAMBSOClassifier(random_state=0).fit(X, ["short"] * 4 + ["long"] * 4)
    assert {str(rule).partition(": ")[2] for rule in model.rules()} == {
        "if length <= 12.2 then short (coverage 50.0%, precision 100.0%)",
        "if length >= 28.5 then long (coverage 50.0%, precision 100.0%)",
    }
    assert str(model.explain(pd.DataFrame({"length": [14]}))[0]).endswith("not met: length <= 12.2")


@pytest.mark.parametrize(
    ("condition", "text"),
    [
        (Condition("a", 1.0, 2.5), "1 <= a <= 2.5"),
        (Condition("a", 3.0, 3.0, or_missing=True), "(a = 3 or missing)"),
        (Condition("a", high=pd.Timestamp("2021-03-04")), "a <= 2021-03-04"),
        (Condition("a", levels=("x", None)), "a is in ('x', missing)"),
        (Condition("a", levels=("x",), negated=True), "a is not 'x'"),
    ],
)
def test_wording(condition, text):
    assert str(condition) == text
