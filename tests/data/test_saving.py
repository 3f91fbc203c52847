import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier

from fewer import FAMBSOClassifier, FeatureSelector, FuzzyARTMAP, load, save
from fewer._core.models import RECIPES
from fewer._io.saved import export

VERSION_1, VERSION_2 = (Path(__file__).parent / f"version_{number}" for number in (1, 2))
REGRESSORS = ["knn", "svm", "tree", "ridge", "forest", "boosting"]


def make_table(seed, n_rows=90):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "noise": rng.random(n_rows),
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "city": rng.choice(["Köln", "NA", None], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
        }
    )
    return X, X["size"].fillna(0) + (X["city"] == "NA") + X["day"].dt.month / 2


def fit_on_three(name, X, y, **settings):
    """Fit with the last three columns given, so that no time goes on a search."""
    folds = [(np.arange(len(y) - 20), np.arange(len(y) - 20, len(y)))]
    settings |= {"keep": [1, 2, 3], "max_features": 3, "cv": folds, "engine": "sklearn", "search": "random"}
    return FeatureSelector(name, random_state=0, **settings).fit(X, y)


@pytest.fixture
def reloaded(tmp_path):
    def reload(fitted, model=True):
        save(fitted, tmp_path / "saved.json", model=model)
        return load(tmp_path / "saved.json")

    return reload


@pytest.mark.parametrize("labels", [[3, 7], ["a", "b", "c", "d"]])
@pytest.mark.parametrize("name", RECIPES)
def test_every_named_classifier_predicts_as_it_did(reloaded, name, labels):
    (X, y), (new, _) = make_table(0), make_table(1)
    selector = fit_on_three(name, X, np.array(labels)[pd.qcut(y, len(labels), labels=False)])
    loaded, shuffled = reloaded(selector), new[["day", "size", "city"]]
    assert loaded.predict(shuffled).tolist() == selector.predict(new).tolist()
    if hasattr(selector, "predict_proba"):
        np.testing.assert_allclose(loaded.predict_proba(shuffled), selector.predict_proba(new), atol=1e-12)


@pytest.mark.parametrize("name", REGRESSORS)
def test_every_named_regressor_predicts_as_it_did(reloaded, name):
    (X, y), (new, _) = make_table(0), make_table(1)
    selector = fit_on_three(name, X, y, task="regression")
    np.testing.assert_allclose(reloaded(selector).predict(new), selector.predict(new), atol=1e-12)


@pytest.mark.parametrize("name", ["knn", "svm", "tree", "lda"])
def test_a_model_of_a_sparse_table_with_many_ties(reloaded, name):
    rng = np.random.default_rng(0)
    X, y = sparse.csr_matrix(rng.integers(0, 3, (90, 5)) * 1.0), rng.integers(0, 3, 90)
    selector = fit_on_three(name, X, y)
    assert reloaded(selector).predict(X).tolist() == selector.predict(X).tolist()


def test_an_estimator_object_is_saved_as_its_columns(reloaded):
    X, y = make_table(0)
    selector = fit_on_three(DummyClassifier(), X, y > 1)
    loaded = reloaded(selector, model=None)
    pd.testing.assert_frame_equal(loaded.transform(X.iloc[:, ::-1]), selector.transform(X))
    assert loaded.get_support().tolist() == [False, True, True, True]
    with pytest.raises(ValueError, match="no model"):
        loaded.predict(X)
    with pytest.raises(ValueError, match="short name"):
        reloaded(selector, model=True)
    with pytest.raises(ValueError, match="lacks these selected columns: size, day"):
        loaded.transform(X[["city"]])
    with pytest.raises(ValueError, match="all 4 columns"):
        loaded.transform(np.ones((2, 3)))


def test_training_rows_are_never_saved_unannounced(tmp_path):
    X, y = make_table(0)
    selector, path = fit_on_three("knn", X, y > 1), tmp_path / "saved.json"
    with pytest.warns(UserWarning, match="holds training data"):
        save(selector, path)
    assert json.loads(path.read_text())["holds_training_rows"]
    save(selector, path, model=False)
    assert "Köln" not in str(json.loads(path.read_text()))
    assert path.stat().st_size < 500


def test_an_export_that_disagrees_with_its_model_is_not_saved(reloaded, monkeypatch):
    def shifted(model):
        return export._boosting(model) | {"offsets": [9.0]}

    monkeypatch.setitem(export._EXPORTS, "boosting", shifted)
    with pytest.raises(ValueError, match="do not give its predictions"):
        reloaded(fit_on_three("boosting", *make_table(0), task="regression"))


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_fuzzy_artmap_goes_on_learning_after_a_load(reloaded, bounds):
    X = pd.DataFrame(np.random.default_rng(0).random((90, 3)), columns=list("abc"))
    y = np.where(X["a"] > X["b"], "up", "down")
    model = FuzzyARTMAP(0.7, bounds=bounds, reject_below=0.8).fit(X[:40], y[:40])
    loaded = reloaded(model)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    for learner in (model, loaded):
        learner.partial_fit(2 * X[40:], y[40:])
    np.testing.assert_array_equal(loaded.weights_, model.weights_)


@pytest.mark.parametrize("procedure", ["shared", "published"])
def test_fam_bso_keeps_its_predictions_and_rules(reloaded, procedure):
    (X, y), (new, _) = make_table(0), make_table(1)
    model = FAMBSOClassifier(procedure=procedure, max_evals=30, reject_below=0.7, random_state=0)
    loaded = reloaded(model.fit(X, np.where(y > 1.3, "high", "low")))
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert str(loaded.explain(new)) == str(model.explain(new))
    assert str(loaded.rules()) == str(model.rules())
    assert loaded.get_feature_names_out().tolist() == model.get_feature_names_out().tolist()


@pytest.mark.parametrize("name", json.loads((VERSION_1 / "predictions.json").read_text()))
def test_version_1_files_predict_what_their_models_did(name):
    """These files stand for what users have saved. Never write them again."""
    rows = pd.read_csv(VERSION_1 / "rows.csv", keep_default_na=False, na_values=[""], parse_dates=["day"])
    rows = rows[["noise"]] if name == "fuzzy_artmap" else rows
    expected = json.loads((VERSION_1 / "predictions.json").read_text())[name]
    assert load(VERSION_1 / f"{name}.json").predict(rows).tolist() == pytest.approx(expected)


def test_a_version_1_model_that_took_prices_for_labels_still_does():
    rows = pd.read_csv(VERSION_1.parents[1] / "selector" / "version_1" / "sales.csv")
    expected = json.loads((VERSION_1 / "text_as_labels_predictions.json").read_text())
    assert load(VERSION_1 / "text_as_labels.json").predict_proba(rows)[:, 1].tolist() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", ["trees", "linear", "counts"])
def test_version_2_files_predict_what_their_models_did(name):
    """Never write these again either."""
    expected = json.loads((VERSION_2 / "predictions.json").read_text())[name]
    assert load(VERSION_2 / f"{name}.json").predict(
        pd.read_csv(VERSION_2 / "rows.csv")
    ).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-40], "damaged.*not JSON"),
        (lambda text: "[1]", "not saved by fewer"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "version 99, from a newer release"),
        (lambda text: text.replace("0.", "1.", 1), "does not match its checksum"),
    ],
)
def test_a_spoiled_file_is_refused(tmp_path, spoil, cause):
    (tmp_path / "bad").write_text(spoil((VERSION_1 / "tree.json").read_text()))
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("tree", lambda model: model["trees"][0]["left"].__setitem__(0, 0), "has a loop"),
        ("svm", lambda model: model["weights"].pop(), "'weights' has the wrong shape"),
        ("fam", lambda model: model["owners"].__setitem__(0, 99), "'owners' is out of range"),
        ("knn", lambda model: model.pop("rows"), "'rows' is missing"),
    ],
)
def test_a_file_without_its_checksum_is_still_checked(tmp_path, name, edit, cause):
    document = json.loads((VERSION_1 / f"{name}.json").read_text())
    del document["checksum"]
    edit(document["model"])
    (tmp_path / "bad").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"damaged.*{cause}"):
        load(tmp_path / "bad")
