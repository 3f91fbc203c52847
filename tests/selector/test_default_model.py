"""``estimator="auto"``, the cross-fitted curve, and ``max_loss``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit

import fewer
from fewer import FeatureSelector, Report, SubsetScorer, assess

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(1000, 6)), RNG.normal(size=1000)
LINE, CURVE = 2 * X[:, 0] + X[:, 1] + 0.5 * NOISE, X[:, 0] ** 2 + np.abs(X[:, 1]) + 0.2 * NOISE
TRAIN, TEST = slice(400), slice(400, None)


def fit(y, table=X, **settings):
    weights = settings.pop("sample_weight", None)
    return FeatureSelector(random_state=0, **settings).fit(table[TRAIN], y[TRAIN], sample_weight=weights)


@pytest.mark.parametrize("search", ["auto", "sfs"])
@pytest.mark.parametrize(
    ("y", "name"),
    [
        (LINE, "linear model"),
        (LINE > 0, "linear model"),
        (CURVE, "boosted trees"),
        (CURVE > 1.5, "boosted trees"),
    ],
)
def test_the_model_that_suits_the_target_is_chosen(y, name, search):
    selector = fit(y, search=search, max_features=2)
    assert (selector.estimator_name_, selector.get_support(indices=True).tolist()) == (name, [0, 1])
    assert type(selector.estimator_[-1]).__module__.startswith("sklearn.")
    assert selector.score(X[TEST], y[TEST]) > 0.85
    assert SubsetScorer("auto", X, y).engine == {"linear model": "linear", "boosted trees": "booster"}[name]


def test_every_output_names_the_model(tmp_path):
    selector = fit(CURVE)
    result = assess(selector, X[TRAIN], CURVE[TRAIN], cv=2)
    assert result.folds["model"].tolist() == ["boosted trees"] * 2
    assert "The model: boosted trees." in str(result)
    page = Report(selector, X[TRAIN], CURVE[TRAIN], assessment=result).html
    assert "model: boosted trees" in page
    assert "The cross-fitted score at each size" in page
    fewer.save(selector, tmp_path / "saved.json")  # a model that held rows would warn
    assert fewer.load(tmp_path / "saved.json").estimator_name_ == "boosted trees"


def test_a_pickle_holds_no_training_rows():
    assert X[3, 0].tobytes() not in pickle.dumps(fit(LINE))


@pytest.mark.parametrize("y", [LINE, CURVE], ids=["line", "curve"])
class TestWhatItTakes:
    def test_sparse_tables(self, y):
        table = sparse.csr_array(X)
        assert fit(y, table).score(table[TEST], y[TEST]) > 0.85

    def test_several_outputs(self, y, tmp_path):
        outputs = np.column_stack([y, y + X[:, 2]])
        selector = fit(outputs, cv=2)
        assert selector.support_[:3].all()
        fewer.save(selector, tmp_path / "saved.json")
        np.testing.assert_allclose(fewer.load(tmp_path / "saved.json").predict(X), selector.predict(X))

    def test_the_scale_of_weights_changes_nothing(self, y):
        weights = RNG.uniform(0.5, 2, 400)
        one, other = (fit(y, sample_weight=weights * scale).predict(X) for scale in (1, 2.0**-12))
        np.testing.assert_allclose(one, other)

    def test_rows_of_no_weight_teach_nothing(self, y):
        shop = RNG.integers(50, size=1000)
        table, y = pd.DataFrame({"x": X[:, 0], "shop": pd.Categorical(shop)}), 20 * (shop % 2) + y
        spoiled = np.where(np.arange(1000) < 100, 300 * NOISE, y)
        assert fit(spoiled, table, sample_weight=np.arange(400) >= 100).score(table[TEST], y[TEST]) > 0.9

    def test_a_column_that_is_empty(self, y):
        assert fit(y, np.column_stack([X, np.full(1000, np.nan)]), keep=[6]).support_[[0, 1, 6]].all()


def test_several_outputs_of_classes(tmp_path):
    selector = fit(np.column_stack([LINE > 0, X[:, 2] + X[:, 3] > 0]), cv=2)
    assert (selector.estimator_name_, selector.support_[:3].all()) == ("linear model", True)
    with pytest.raises(ValueError, match="several outputs of classes"):
        fewer.save(selector, tmp_path / "saved.json")


@pytest.mark.parametrize("y", [[0, 1, 0, 1], [0, 0, 1, 1, 2], [0.5, 1.5, 2.5, 3.5]])
def test_a_handful_of_rows(y):
    table = np.column_stack([y, X[: len(y), 0]])
    assert FeatureSelector(random_state=0).fit(table, y).predict(table).shape == (len(y),)


@pytest.mark.parametrize("cv", [LeaveOneOut(), TimeSeriesSplit(20)], ids=str)
def test_many_folds(cv):
    selector = FeatureSelector(cv=cv, scoring="neg_mean_squared_error").fit(X[:60], LINE[:60])
    assert selector.support_[:2].all()


def test_a_rare_class_is_found_and_its_probability_stays_true(tmp_path):
    y = LINE + 2 * X[::-1, 5] > 4.5
    selector = FeatureSelector(random_state=0).fit(X, y)
    assert balanced_accuracy_score(y, selector.predict(X)) > 0.7
    assert selector.curve_["score"].max() > 0.7
    assert selector.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    fewer.save(selector, tmp_path / "saved.json")
    assert fewer.load(tmp_path / "saved.json").predict(X).tolist() == selector.predict(X).tolist()


def test_a_metric_of_counts_gets_positive_predictions(tmp_path):
    y = RNG.poisson(np.exp(0.8 * X[:, 0] + 0.6 * X[:, 1]))
    selector = fit(y, task="regression", scoring="neg_mean_poisson_deviance", cv=2)
    assert selector.support_[:2].all()
    assert selector.predict(X).min() > 0
    fewer.save(selector, tmp_path / "saved.json")
    np.testing.assert_allclose(fewer.load(tmp_path / "saved.json").predict(X), selector.predict(X))


def test_threads_change_nothing():
    one, two = (fit(CURVE, n_jobs=count) for count in (1, 2))
    pd.testing.assert_frame_equal(one.curve_, two.curve_, check_exact=True)
    pd.testing.assert_frame_equal(one.history_, two.history_, check_exact=True)


def test_a_users_booster_is_fitted_for_a_few_sizes_only():
    widths = []

    class Counted(HistGradientBoostingClassifier):
        def fit(self, X, y):
            widths.append(X.shape[1])
            return super().fit(X, y)

    selector = fit(CURVE > 1.5, estimator=Counted(max_iter=20), scoring="roc_auc")
    assert selector.get_support(indices=True).tolist() == [0, 1]
    assert len(set(widths)) <= 3
    assert (
        selector.curve_["n_features"].tolist() == selector.front_["n_features"].tolist() == [1, 2, 3, 4, 5, 6]
    )


class TestCurve:
    @pytest.mark.parametrize("name", ["auto", "knn", "lda"])
    def test_it_finds_nothing_in_noise_where_the_front_does(self, name):
        table = np.random.default_rng(1).normal(size=(100, 250))
        selector = FeatureSelector(name, min_features=8, random_state=0).fit(table, np.arange(100) % 2)
        assert selector.curve_["score"].mean() < 0.57
        assert selector.front_["score"].max() > 0.65

    def test_it_foretells_new_rows(self):
        selector = fit(LINE)
        assert selector.curve_.columns.tolist() == ["n_features", "score", "low", "high"]
        for row in selector.curve_[:3].itertuples():
            assert (
                row.low
                < selector.resized(n_features=row.n_features)
                .refit(X[TRAIN], LINE[TRAIN])
                .score(X[TEST], LINE[TEST])
                < row.high
            )

    @pytest.mark.parametrize("search", ["auto", "sfs"])
    def test_max_loss_is_in_the_metrics_units(self, search):
        # The second column adds about 0.19 to R².
        sizes = [fit(LINE, search=search, max_loss=loss).support_.sum() for loss in (0.3, 0.05)]
        assert sizes == [1, 2]
        assert fit(LINE, search=search, max_loss=0.3, min_features=2).support_.sum() == 2
        assert assess(FeatureSelector(search=search, max_loss=0.3), X, LINE, cv=2).sizes.tolist() == [1, 1]

    @pytest.mark.parametrize("loss", [-0.1, float("nan")])
    def test_a_bad_max_loss_is_named(self, loss):
        with pytest.raises(ValueError, match="max_loss"):
            fit(LINE, max_loss=loss)
