"""Tables on which shuffled folds, a cut at 0.5 or a lucky fold would give a confident wrong verdict."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks import populations as made
from fewer import FAMBSOClassifier, FeatureSelector, Report, SubsetScorer, assess, compare, read_table
from fewer.cli import main
from fewer.search import Method

pytestmark = pytest.mark.filterwarnings("ignore:Set aside")

EMPTY = {
    "tripled": made.copied(made.shifted(80, 10, 0), made.tripled),
    "oversampled": made.copied(made.shifted(150, 10, 0, 0.15), made.oversampled),
    "patients": made.patients(0),
    "sorted": made.sorted_by_class,
    "walks": made.series(made.walks),
}


def drawn(population, seed=0):
    return population(np.random.default_rng(seed))[:2]


def knn(**settings):
    return FeatureSelector("knn", **{"search": "sfs", "max_features": 3, "random_state": 0} | settings)


@pytest.fixture
def select(tmp_path):
    def select(X, y, *options):
        X.assign(target=y).to_csv(tmp_path / "table.csv", index=False)
        done = CliRunner().invoke(main, ["select", str(tmp_path / "table.csv"), "--jobs", "1", *options])
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in options else done.output

    return select


@pytest.mark.parametrize("name", EMPTY)
def test_nothing_is_found_in_nothing_by_any_way_in(name, select, tmp_path):
    X, y = drawn(EMPTY[name])
    result = assess(knn(), X, y)
    assert not result.found
    assert result.interval[0] < result.chance
    if name in ("tripled", "oversampled"):  # copies need nothing from the reader
        return
    options = "--model", "knn", "--search", "sfs", "--max-features", "3", "--json"
    assert select(X, y, *options)["held_out"]["score"] == pytest.approx(result.score)
    assert assess(knn(), *read_table(tmp_path / "table.csv")).score == pytest.approx(result.score)


@pytest.mark.parametrize("name", ["tripled", "patients", "walks"])
def test_the_default_finds_nothing_and_its_own_search_is_not_fooled(name):
    X, y = drawn(EMPTY[name])
    selector = FeatureSelector(random_state=0).fit(X, y)
    result = assess(selector, X, y, cv=3)
    assert not result.found
    shuffled = FeatureSelector(random_state=0).fit(X, y, groups=np.arange(len(y)))
    assert selector.search_score_ < shuffled.search_score_ - 0.1
    assert selector.folds_note_ == result.sentences()["folds"]


@pytest.mark.parametrize(
    "procedure", [make_pipeline(SelectKBest(k=8), KNeighborsClassifier()), FAMBSOClassifier(max_evals=10)]
)
def test_other_procedures_get_the_same_folds(procedure):
    assert not assess(procedure, *drawn(EMPTY["patients"]), cv=3, random_state=0).found


def test_given_folds_or_groups_override_with_a_caution(select):
    X, y = drawn(EMPTY["patients"])
    result = assess(knn(), X, y, cv=KFold(3, shuffle=True, random_state=0))
    assert result.found
    assert "The given folds part" in result.cautions[0]
    assert "folds" not in assess(knn(), X, y, groups=np.arange(len(y)) % 5, cv=2).sentences()
    assert select(X, y, "--model", "knn", "--shuffle", "--json")["held_out"]["found"]
    assert "'patient_id' stay in one fold" in select(X, y, "--model", "knn", "--no-assess")
    assert "same patient_id lie in different folds" in str(
        assess(knn(use=True), X.sample(frac=1, random_state=0), y, cv=2)
    )
    assert "'patient_id' stay in one fold" in str(compare({"knn": knn()}, X, y, cv=2, max_evals=5))


def test_equal_rows_of_a_coded_table_do_not_hide_xor():
    X = np.random.default_rng(0).integers(2, size=(300, 4))
    result = assess(FeatureSelector(random_state=0), X, X[:, 0] ^ X[:, 1], cv=3)
    assert result.score == 1
    assert (result.columns["q_value"] < 0.05).tolist() == [True, True, False, False]


def test_a_series_is_judged_within_periods_beside_its_last_value(select):
    X, y = drawn(made.series(made.trending(1.5)))
    result = assess(FeatureSelector("ridge", random_state=0), X[::-1], y[::-1])
    periods = [part for _, part in result.predictions.groupby("fold")]
    rows = [len(y) - 1 - part["row"].to_numpy() for part in periods]
    assert np.concatenate(rows).tolist() == list(range(150, 300))
    assert result.score == pytest.approx(
        np.mean([r2_score(part["actual"], part["predicted"]) for part in periods])
    )
    assert result.metrics.loc["r2", "selected"] == pytest.approx(result.score)
    assert result.last_value == pytest.approx(np.mean([r2_score(y[at], y[at - 1]) for at in rows]))
    assert result.found
    assert result.chance == pytest.approx(0, abs=1e-9)

    gapped = select(X[::-1], y[::-1], "--model", "ridge", "--gap", "4", "--json")["held_out"]
    assert gapped["last_value"] == pytest.approx(np.mean([r2_score(y[at], y[at - 5]) for at in rows]))
    assert gapped["score"] == pytest.approx(
        assess(FeatureSelector("ridge", cv=TimeSeriesSplit(gap=4), random_state=0), X, y).score
    )


@pytest.mark.parametrize("estimator", ["auto", "logistic", "ridge"])
def test_a_weak_rare_class_is_found_and_predicted(estimator):
    X, y, [(new, new_y)] = made.shifted(1500, 4, 1.1, 0.05, n_shifted=1)(np.random.default_rng(0))
    selector = FeatureSelector(estimator, random_state=0).fit(X, y)
    result = assess(selector, X, y, cv=3)
    assert (result.metric, result.found) == ("balanced_accuracy", True)
    assert selector.predict(new)[new_y == 1].mean() > 0.3


@pytest.mark.parametrize("estimator", ["knn", "lda", "ridge"])
def test_engines_predict_for_a_rare_class_as_the_model_does(estimator):
    X, y = drawn(made.shifted(300, 4, 1, 0.15))
    scorer = SubsetScorer(estimator, X, y, scoring="balanced_accuracy")
    assert scorer.engine == estimator
    expected = cross_val_score(scorer.estimator, X, y, scoring="balanced_accuracy")
    assert scorer.fold_scores([[True] * 4])[0] == pytest.approx(expected)


def test_a_model_that_never_predicts_the_rare_class_is_still_seen_to_rank_it():
    X, y = drawn(made.shifted(1000, 4, 0.91, 0.05, n_shifted=1))
    result = assess(make_pipeline(SelectKBest(k=1), LogisticRegression()), X, y, cv=3)
    assert result.found
    assert result.interval[0] < result.chance
    assert result.metrics.loc["roc_auc", "selected"] > 0.65
    assert "better than chance" not in str(result)
    assert "lower the model's threshold" in result.cautions[0]


def test_random_answers_are_the_guess_under_a_metric_that_rewards_them():
    result = assess(knn(scoring="f1"), *drawn(made.shifted(400, 4, 0, 0.42)))
    assert result.interval[0] > 0
    assert not result.found
    assert "Guessing at random" in str(result)


class Unlucky(Method):
    """Picks the telling column, except on all 200 rows."""

    def select(self, problem):
        problem.run.score(np.eye(4, dtype=bool)[[3 * (len(problem.y) == 200)]])


def test_the_quoted_figure_holds_for_the_columns_that_are_delivered():
    X, y, [fresh] = made.shifted(200, 4, 2, n_shifted=1)(np.random.default_rng(0))
    selector = FeatureSelector("lda", search=Unlucky(), random_state=0).fit(X, y)
    result = assess(selector, X, y)
    assert result.interval[0] < selector.score(*fresh) < result.interval[1] < 0.7
    assert "predict worse than those of the folds" in result.cautions[0]


def test_a_selector_that_was_fitted_for_something_else_is_assessed_by_its_settings():
    X, y = drawn(made.shifted(200, 4, 2, n_shifted=1))
    for stale in (
        knn().fit(X, X["x3"] > 0),
        knn(keep=["x3"], max_features=1).fit(X, y).set_params(keep=None),
    ):
        assert assess(stale, X, y, cv=3).columns.loc["x0", "selected"]


def test_a_nearly_perfect_score_names_its_columns_everywhere(select):
    X, y = drawn(made.measured(200, lambda X, noise: X.x1 + X.x4))
    selector = FeatureSelector("ridge", random_state=0).fit(X, y)
    result = assess(selector, X, y)
    (caution,) = result.cautions
    assert "rests on x1, x4" in caution or "rests on x4, x1" in caution
    assert "better than all columns" not in str(result)
    assert caution in Report(selector, X, y, assessment=result).html
    assert caution in select(X, y, "--model", "ridge")
    assert select(X, y, "--model", "ridge", "--json")["cautions"] == [caution]
    assert pickle.loads(pickle.dumps(result)).cautions == [caution]


def test_a_column_that_gives_the_target_away_is_named_once(select):
    X, y = drawn(made.shifted(100, 3, 0))
    X["leak\x1b"] = pd.Series(y).map({0: "no", 1: "yes"})
    assert assess(knn(), X, y, cv=2).cautions == [
        "The target is predicted perfectly by leak\\x1b alone. If that is not known in advance, drop it."
    ]
    assert select(X, y, "--model", "knn").count("Caution") == 1


def test_a_slip_in_the_target_is_told_with_the_score_without_it():
    X, y = drawn(made.measured(200, lambda X, noise: X.x0 + 0.5 * noise))
    result = assess(FeatureSelector("ridge", random_state=0), X, np.where(np.arange(200) == 7, 900, y), cv=3)
    assert result.found
    assert "900 in row 8. Without such rows the held-out R² would be 0.7" in result.cautions[0]


def test_forked_workers_give_the_commands_usual_result(select):
    X, y = drawn(made.shifted(60, 4, 1))
    options = "--model", "lda", "--json"
    forked, plain = (select(X, y, *options, "--jobs", jobs)["held_out"] for jobs in "21")
    assert forked | {"settings": None} == plain | {"settings": None}
