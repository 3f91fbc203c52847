"""Losses, effects and q-values, against truths that are known or worked out the slow way."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from benchmarks import populations as made
from fewer import FeatureSelector, Report, assess, q_values
from fewer.report.plots import plot_effect

FOLDS = KFold(4, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def houses():
    rng = np.random.default_rng(0)
    X = made.normal(rng, 500, 3).assign(
        area=rng.uniform(40, 200, 500), age=rng.integers(0, 80, 500), town=rng.choice(["a", "b", "<c>"], 500)
    )
    y = 3 * X.area - 3 * X.age + 120 * (X.town == "<c>") + 60 * X.x0**2 + 40 * rng.normal(size=500)
    X.loc[::10, "age"] = np.nan
    selector = FeatureSelector("boosted trees", random_state=0).fit(X, y.rename("price"))
    return selector, X, y.rename("price"), assess(selector, X, y, cv=3)


def test_each_kept_column_has_a_loss_a_direction_and_an_effect_in_its_own_units(houses):
    selector, X, _, result = houses
    columns = result.columns
    assert list(columns) == [
        "selected",
        "frequency",
        "loss_if_dropped",
        "loss_low",
        "loss_high",
        "direction",
        "q_value",
    ]
    assert (columns["selected"] == selector.support_).all()
    assert columns["direction"].dropna().to_dict() == {
        "x0": "mixed",
        "area": "up",
        "age": "down",
        "town": "mixed",
    }
    assert (columns["loss_low"].dropna() > 0).all()
    assert (columns["q_value"] < 0.01).tolist() == columns["selected"].tolist()
    area, town = result.effects["area"], result.effects["town"]
    assert set(area.values) <= set(X["area"])
    assert np.polyfit(area.values, area.predictions, 1)[0] == pytest.approx(3, rel=0.15)
    assert town.values[town.predictions.argmax()] == "<c>"
    assert result.effects["age"].values[-1] is None


def test_the_evidence_reaches_the_json_the_page_and_a_plot(houses):
    selector, X, y, result = houses
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert data["columns"]["area"]["loss_if_dropped"] == result.columns.loc["area", "loss_if_dropped"]
    assert data["effects"]["town"]["values"] == result.effects["town"].values
    page = Report(selector, X, y, assessment=result).html
    assert (
        page.index("boosted trees")
        < page.index("What each kept column does")
        < page.index("On rows it never saw")
    )
    assert (page.count("<polyline"), page.count("what causes"), "<c>" in page) == (3, 1, False)
    assert plot_effect(result, "area").lines[0].get_xdata().tolist() == result.effects["area"].values
    assert "<c>" in [label.get_text() for label in plot_effect(result, "town").get_xticklabels()]
    with pytest.raises(ValueError, match="no effect to plot"):
        plot_effect(result, "x1")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("engine", ["auto", "sklearn", "pipeline"])
def test_losses_and_effects_equal_refitting_by_hand(form, engine):
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = 2 * X[:, 1] - X[:, 3] + np.random.default_rng(1).normal(size=200)
    procedure = make_pipeline(SelectKBest(f_regression, k=2), Ridge())
    if engine != "pipeline":
        procedure = FeatureSelector(Ridge(), search="sfs", max_features=2, engine=engine)
    result = assess(procedure, form(X), y, cv=FOLDS, random_state=0)
    whole, *less = (
        r2_score(y, cross_val_predict(Ridge(), X[:, at], y, cv=FOLDS)) for at in ([1, 3], [3], [1])
    )
    assert result.columns["loss_if_dropped"].dropna().tolist() == pytest.approx(
        whole - np.array(less), abs=1e-4
    )
    slopes = [np.polyfit(each.values, each.predictions, 1)[0] for each in result.effects.values()]
    assert slopes == pytest.approx(Ridge().fit(X[:, [1, 3]], y).coef_, abs=1e-3)


def test_a_scorer_without_a_formula_gives_losses_too():
    X, y, _ = made.measured(200, lambda X, noise: 2 * X.x0 + noise)(np.random.default_rng(0))
    scoring = make_scorer(lambda actual, said: -np.median(np.abs(actual - said)))
    result = assess(FeatureSelector("ridge", max_features=1, random_state=0), X, y, cv=5, scoring=scoring)
    assert 0 < result.columns.loc["x0", "loss_low"] < result.columns.loc["x0", "loss_if_dropped"]


def test_a_column_is_missed_as_much_where_folds_choose_its_twin():
    X, y, _ = made.measured(300, lambda X, noise: X.x0 + noise)(np.random.default_rng(0))
    X["twin"] = X["x0"] + 0.002 * X.pop("x1")
    columns = assess(FeatureSelector("knn", search="sfs", max_features=1, random_state=0), X, y).columns
    (kept,) = columns[columns["selected"]].itertuples()
    assert kept.frequency < 1
    assert kept.loss_if_dropped > 0.3


def test_columns_that_were_lucky_on_all_rows_are_not_shown_as_needed():
    X, y, _ = made.shifted(60, 300, 0)(np.random.default_rng(0))
    columns = assess(FeatureSelector("lda", min_features=5, random_state=0), X, y, cv=5).columns
    assert not (columns["loss_low"] > 0).any()


def test_kept_columns_are_adjusted_for():
    X, y = made.batches(np.random.default_rng(0), 160)
    assert (q_values(X, y) < 0.05).sum() > 10
    result = assess(FeatureSelector(keep=["batch"], random_state=0), X, y, cv=3)
    assert result.columns.query("selected or q_value < 0.05").index.tolist() == ["batch"]
    assert (result.found, result.is_sound) == (False, True)
    assert str(result).startswith("Nothing was found beyond the kept columns")
    assert result.kept_alone > 0.7

    X["x5"] += 2 * y
    result = assess(FeatureSelector(keep=["batch"], random_state=0), X, y, cv=3)
    assert result.columns.query("q_value < 0.05").index.tolist() == ["x5", "batch"]
    assert result.found


def test_the_test_of_a_trend_is_the_usual_rank_test():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    x = rng.normal(size=400) + 0.3 * y
    scores = stats.norm.ppf((stats.rankdata(x) - 0.5) / 400)
    expected = stats.pearsonr(scores, y).pvalue / 0.8
    assert np.log(q_values(x[:, None], y)[0]) == pytest.approx(np.log(expected), rel=0.02)


def grouped(rng):
    groups = np.arange(200) // 10
    return (
        rng.normal(size=(20, 30))[groups] + rng.normal(size=(200, 30)),
        rng.normal(size=20)[groups],
        {"groups": groups},
    )


def confounded(rng):
    age = rng.lognormal(size=300)
    return (
        np.column_stack([age, np.log(age)[:, None] + 0.3 * rng.normal(size=(300, 30))]),
        np.sqrt(age) + 0.2 * rng.normal(size=300),
        {"keep": [0]},
    )


UNRELATED = {
    "heavy tails": lambda rng: (rng.standard_cauchy((50, 30)), rng.standard_cauchy(50), {}),
    "rare events": lambda rng: (
        sparse.csr_array(1.0 * (rng.random((300, 30)) < 0.01)),
        np.arange(300) % 30 == 0,
        {},
    ),
    "labels": lambda rng: (
        pd.DataFrame(rng.integers(15, size=(200, 4))).astype("category"),
        rng.integers(4, size=200),
        {},
    ),
    "groups": grouped,
    "walks": lambda rng: (
        rng.normal(size=(200, 30)).cumsum(axis=0),
        rng.normal(size=200).cumsum(),
        {"cv": TimeSeriesSplit()},
    ),
    "a confounder": confounded,
}


@pytest.mark.parametrize("name", UNRELATED)
def test_unrelated_columns_are_seldom_discovered(name):
    def any_found(seed):
        X, y, settings = UNRELATED[name](np.random.default_rng(seed))
        return q_values(X, y, **settings).drop(settings.get("keep", [])).min() <= 0.05

    # At a rate of 5%, more than 5 of 40 would come once in 70 runs.
    assert sum(map(any_found, range(40))) <= 5


def test_every_kind_of_relation_is_discovered():
    rng = np.random.default_rng(0)
    y, X = rng.integers(3, size=300), made.normal(rng, 300, 5)
    X["x0"] += y
    X["x1"] *= 1 + 2 * y
    X["x2"] = X["x2"].mask(rng.random(300) < 0.3 * y)
    X["word"] = np.where(rng.random(300) < 0.5, y, rng.integers(20, size=300)).astype(str) + "th"
    X["code"] = np.array([[0, 5, 7], [1, 3, 8], [2, 4, 6]])[y, rng.integers(3, size=300)]
    assert q_values(X, y).loc[lambda q: q < 0.01].index.tolist() == ["x0", "x1", "x2", "word", "code"]
    X, y, _ = made.series(made.steady)(rng)
    assert q_values(X.set_index("date"), y).loc[lambda q: q < 0.01].index.tolist() == ["x0", "x1"]


def test_many_batches_that_are_numbered_are_adjusted_for_by_level():
    rng = np.random.default_rng(0)
    batch, effects = rng.integers(25, size=300), rng.normal(size=25)
    X = made.normal(rng, 300, 15).add(1.5 * effects[batch], axis=0).assign(batch=batch)
    result = assess(
        FeatureSelector(keep=["batch"], random_state=0), X, effects[batch] + rng.normal(size=300), cv=3
    )
    assert result.columns.query("selected or q_value < 0.05").index.tolist() == ["batch"]
    assert not result.found


def test_a_tuned_pipeline_gets_losses():
    X, y, _ = made.measured(100, lambda X, noise: 2 * X.x0 + noise)(np.random.default_rng(0))
    tuned = GridSearchCV(make_pipeline(SelectKBest(f_regression), Ridge()), {"selectkbest__k": [1, 2]}, cv=2)
    assert assess(tuned, X, y, cv=3).columns.loc["x0", "loss_low"] > 0
