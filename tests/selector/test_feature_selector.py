import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewer import FeatureSelector
from fewer._core.models import RECIPES


@pytest.fixture
def table():
    """Columns a and b decide the class; c to f are noise."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 6)), columns=list("abcdef"))
    return X, np.where(X.a + X.b > 0, "yes", "no")


def names(selector):
    return list(selector.get_feature_names_out())


@parametrize_with_checks(
    [
        FeatureSelector(),
        FeatureSelector("knn", task="classification"),
        FeatureSelector("ridge", task="regression", search="fslsfoa", cv=2, max_evals=4),
        FeatureSelector(GaussianNB(), search="sfs", cv=2, max_evals=3),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "repeating a row changes the folds"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", RECIPES)
def test_named_estimators_take_text_and_missing_cells(table, name):
    X, y = table
    X = X.assign(a=np.where(X.a + X.b > 0.1, "up", "down"), b=X.b.mask(X.c > 1))[["a", "b"]]
    selector = FeatureSelector(name, search="sfs", cv=2, max_evals=2, keep=["a"], min_features=2).fit(X, y)
    assert selector.score(X, y) > 0.85


def test_an_estimator_object_sees_the_cells_untouched(table):
    X, y = table
    X = pd.DataFrame({"word": pd.Categorical(np.where(y == "yes", "u", "d")), "holes": X.c.mask(X.d > 1)})
    model = make_pipeline(
        make_column_transformer(
            (OneHotEncoder(), make_column_selector(dtype_include="category")), remainder=SimpleImputer()
        ),
        LogisticRegression(),
    )
    selector = FeatureSelector(model, cv=3).fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["word"]])
    assert selector.search_score_ == 1


@pytest.mark.parametrize("labels", [list("abcdef"), [5, 4, 3, 2, 1, 0]])
def test_reordered_or_missing_columns_are_refused(table, labels):
    X, y = table
    X.columns = labels
    selector = FeatureSelector(random_state=0).fit(X, y)
    for wrong in (X[labels[::-1]], X[labels[1:]]):
        for method in (selector.transform, selector.predict):
            with pytest.raises(ValueError, match=r"feature|column"):
                method(wrong)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
@pytest.mark.parametrize("search", ["auto", "fslsfoa"])
def test_sparse_input_gives_the_dense_answer(table, form, search):
    X, y = table[0].to_numpy(), table[1]
    selector = FeatureSelector(search=search, random_state=0)
    dense = selector.fit(X, y).transform(X)
    np.testing.assert_array_equal(selector.fit(form(X), y).transform(form(X)).toarray(), dense)


def test_lower_is_better_with_several_outputs_and_a_generator_of_folds(table):
    X, _ = table
    y = np.column_stack([X.a * 100, X.d * 100])
    scoring = make_scorer(mean_absolute_error, greater_is_better=False)
    selector = FeatureSelector(LinearRegression(), scoring=scoring, cv=KFold(3).split(X), max_features=2).fit(
        X, y
    )
    assert names(selector) == ["a", "d"]
    assert selector.predict(X).shape == y.shape


@pytest.mark.parametrize("cv", [None, 3])
def test_groups_are_never_split(table, cv):
    X, y = table
    groups, held_out = np.arange(150) % 10, []

    def spy(model, X, y):
        held_out.append(np.bincount(groups[X.index]))
        return 1.0

    FeatureSelector(GaussianNB(), search="sfs", scoring=spy, cv=cv, max_evals=1).fit(X, y, groups=groups)
    assert set(np.concatenate(held_out)) == {0, 15}


@pytest.mark.parametrize("estimator", ["knn", make_pipeline(SimpleImputer(), LogisticRegression())])
def test_weights_decide_which_rows_count(estimator):
    rng = np.random.default_rng(0)
    y, first = np.arange(200) % 2, np.arange(200) < 100
    X = np.column_stack([np.where(first, y, 0.5), np.where(first, 0.5, y)]) + rng.normal(size=(200, 2)) / 20
    selector = FeatureSelector(estimator, max_features=1, random_state=0)
    assert selector.fit(X, y, sample_weight=first * 1.0).get_support().tolist() == [True, False]
    assert selector.fit(X, y, sample_weight=~first * 1.0).get_support().tolist() == [False, True]


def test_in_a_pipeline_under_grid_search_with_routed_groups(table):
    X, y = table
    pipeline = make_pipeline(FeatureSelector(cv=GroupKFold(3), random_state=0), LogisticRegression())
    with config_context(enable_metadata_routing=True):
        grid = GridSearchCV(pipeline, {"featureselector__max_features": [1, 2]}, cv=GroupKFold(3))
        grid.fit(X, y, groups=np.arange(150) % 10)
    assert names(grid.best_estimator_[0]) == ["a", "b"]


def test_the_search_score_is_that_of_the_returned_subset(table):
    X, y = table
    selector = FeatureSelector(KNeighborsClassifier(), scoring="f1_macro", cv=4, random_state=0).fit(X, y)
    again = cross_val_score(KNeighborsClassifier(), selector.transform(X), y, scoring="f1_macro", cv=4)
    assert selector.search_score_ == pytest.approx(again.mean())
    assert len(selector.history_) == selector.n_evals_


def test_one_seed_gives_one_result_and_leaves_the_global_generator_alone(table):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    settings = {"search": "random", "cv": KFold(3, shuffle=True), "max_evals": 8, "random_state": 0}
    one, two = (FeatureSelector(ExtraTreeClassifier(), n_jobs=n, **settings).fit(*table) for n in (1, 2))
    pd.testing.assert_frame_equal(one.history_, two.history_)
    FeatureSelector().fit(*table)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_subsets_that_fail_rank_last_and_the_first_error_is_raised_if_all_do(table):
    X, y = table
    X.loc[0, "a"] = np.nan
    with pytest.warns(FitFailedWarning, match="NaN"):
        assert "a" not in names(FeatureSelector(GaussianNB(), search="sfs", cv=2).fit(X, y))
    with pytest.raises(ValueError, match="var_smoothing"):
        FeatureSelector(GaussianNB(var_smoothing=-1), cv=2).fit(X[["b", "c"]], y)


def test_ctrl_c_and_the_callback_keep_the_best_so_far(table):
    seen = []

    def interrupt(status):
        seen.append(status)
        raise KeyboardInterrupt

    for callback, reason in [
        (interrupt, "interrupted"),
        (lambda status: seen.append(status) or True, "callback"),
    ]:
        selector = FeatureSelector(search="sfs", callback=callback, random_state=0).fit(*table)
        assert (selector.stop_reason_, selector.n_evals_) == (reason, 6)
        assert (tuple(names(selector)), selector.search_score_) == (seen[-1].features, seen[-1].score)


def test_verbose_writes_to_standard_error_only(table, capsys):
    FeatureSelector("knn", verbose=1).fit(*table)
    printed = capsys.readouterr()
    assert (printed.out, "knn engine" in printed.err) == ("", True)


def test_a_fitted_selector_lets_go_of_its_frame_and_pickles_without_it():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=list("abcd"))
    y = (X.a > 0).to_numpy()
    selector = FeatureSelector(GaussianNB(), search="sfs", cv=2).fit(X, y)
    saved, sample, alive = pickle.dumps(selector), X.head(50).copy(), weakref.ref(X)
    del X
    gc.collect()
    assert alive() is None
    assert len(saved) < 8000
    assert np.array_equal(pickle.loads(saved).predict(sample), selector.predict(sample))


def test_resized_moves_along_the_front(table):
    X, y = table
    selector = FeatureSelector(random_state=0).fit(X, y)
    front = selector.front_.set_index("n_features")
    assert front.score.tolist() == selector.history_.groupby("n_features").score.max().tolist()
    single = selector.resized(n_features=1)
    assert (tuple(names(single)), single.search_score_) == (front.features[1], front.score[1])
    assert 0.6 < single.score(X, y) < selector.score(X, y)
    assert names(selector) == names(selector.resized(tolerance=0.01)) == ["a", "b"]
    assert names(selector.resized(tolerance=0.5)) == names(single)
    with pytest.raises(ValueError, match="n_features=7"):
        selector.resized(n_features=7)

    restored = pickle.loads(pickle.dumps(selector)).resized(n_features=1)
    with pytest.raises(NotFittedError, match="refit"):
        restored.predict(X)
    assert np.array_equal(restored.refit(X, y).predict(X), single.predict(X))


def test_predictions_favour_no_class_in_a_file_sorted_by_class():
    X, y = np.r_[np.zeros(400), np.ones(10)][:, None], np.r_[np.zeros(40), np.ones(370)]
    assert FeatureSelector().fit(X, y).predict([[0.0]]) == 1


def test_one_column_and_a_class_of_one_row(table):
    X, y = table
    assert names(FeatureSelector().fit(X[["a"]].assign(same=1, empty=np.nan), y)) == ["a"]
    y[0] = "odd"
    assert names(FeatureSelector(random_state=0).fit(X, y)) == ["a", "b"]


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda X, y: (X, y[:-1]), "150 rows but y has 149"),
        ({}, lambda X, y: (X, np.zeros(150)), "only one class"),
        ({"estimator": "lda"}, lambda X, y: (X, X.a), 'task="regression"'),
        ({}, lambda X, y: (X, np.where(X.a > 2, None, y)), "without a target"),
        ({}, lambda X, y: (X.assign(c=np.inf, text="t"), y), "'c' of X contains infinity"),
        ({}, lambda X, y: (X * 0, y), "constant"),
        ({}, lambda X, y: (X.set_axis(list("abcdea"), axis=1), y), "more than one column named 'a'"),
        ({"min_features": 7}, None, "min_features=7"),
        ({"min_features": 3, "max_features": 2}, None, "above max_features"),
        ({"keep": ["a", "b"], "max_features": 1}, None, "keep holds 2"),
        ({"keep": ["z"]}, None, "'z'"),
        ({"feature_groups": [list("abc"), list("def")], "max_features": 2}, None, "whole feature_groups"),
        ({"feature_groups": [["a", "b"], ["b"]]}, None, "'b' is in more than one"),
        ({"search": "magic"}, None, "no search 'magic'"),
        ({"estimator": "magic"}, None, "no estimator named 'magic'"),
        ({"estimator": GaussianNB(), "task": "regression"}, None, "does not fit GaussianNB"),
        ({"task": "regression"}, None, "needs numbers"),
        ({"max_evals": 0}, None, "max_evals"),
    ],
)
def test_bad_input_names_its_cause(table, settings, change, message):
    with pytest.raises(ValueError, match=message):
        FeatureSelector(**settings).fit(*(change(*table) if change else table))
