import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

from fewer import SubsetScorer
from fewer._core.seeds import tie_order
from fewer._scoring import prepared
from fewer._scoring.engines.base import FoldData, Job
from fewer._scoring.engines.knn import NeighboursEngine
from tests.scoring.responses import RAGGED_SHAPES


def table(n_rows=90, n_columns=8, n_classes=3):
    return make_classification(
        n_rows, n_columns, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0
    )


def some_masks(n_columns, count=3):
    masks = np.random.default_rng(0).random((count, n_columns)) < 0.5
    masks[:, :2] = True
    return masks


def assert_agrees(estimator, X, y, masks=None, *, rtol=1e-5, **settings):
    """The engine, with no fit to fall back on, against ``cross_val_score``."""
    masks = some_masks(X.shape[1]) if masks is None else masks
    scorer = SubsetScorer(estimator, X, y, **settings)
    assert scorer.engine == "knn", scorer.engine_note
    scorer._clones = None
    parts = [X.loc[:, mask] if isinstance(X, pd.DataFrame) else X[:, mask] for mask in masks]
    scoring = settings.get("scoring")
    expected = [
        cross_val_score(scorer.estimator, part, y, cv=scorer.folds, scoring=scoring) for part in parts
    ]
    np.testing.assert_allclose(scorer.fold_scores(masks), expected, rtol=rtol, atol=1e-6)


def plain_answer(train, test, y, k, by_distance, n_classes, leave_out):
    order = tie_order(len(y))
    distances = ((test[:, None] - train[order]) ** 2).sum(axis=2)
    if leave_out:
        distances[order, np.arange(len(y))] = np.inf
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    apart = np.sqrt(np.take_along_axis(distances, nearest, axis=1))
    weights = np.ones(apart.shape)
    if by_distance:
        weights = np.where(apart[:, :1] > 0, 1 / np.maximum(apart, 1e-9), apart == 0)
    targets = np.eye(n_classes)[y] if n_classes else y[:, None]
    return (weights[..., None] * targets[order][nearest]).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def engine_for(k, by_distance, n_classes):
    kind = KNeighborsClassifier if n_classes else KNeighborsRegressor
    model = kind(k, weights="distance" if by_distance else "uniform")
    classes = np.arange(n_classes) if n_classes else None
    return NeighboursEngine(Job(model, "predict_proba" if n_classes else "predict", classes, False))


def relatives(rng, n_columns, count):
    """Masks that differ from one parent in a column or two, as in most searches."""
    masks = (rng.random(n_columns) < 0.7) ^ (rng.random((count, n_columns)) < 1.5 / n_columns)
    masks[:, 0] = True
    return masks


@pytest.mark.checked
@given(
    n_train=st.sampled_from([1, 7, 16, 33, 200, 1025, 2100]),
    n_test=st.integers(1, 50),
    n_columns=st.sampled_from([1, 3, 20]),
    k=st.sampled_from([1, 2, 5, 6, 10, 17, 150]),
    by_distance=st.booleans(),
    n_classes=st.sampled_from([0, 2, 5]),
    leave_out=st.booleans(),
)
def test_ties_and_all_equal_a_plain_search(n_train, n_test, n_columns, k, by_distance, n_classes, leave_out):
    assert_equals_a_plain_search(n_train, n_test, n_columns, k, by_distance, n_classes, leave_out)


@pytest.mark.checked
@pytest.mark.parametrize(
    ("n_train", "n_test", "n_columns"), [(1, 1, 1), (2, 1, 2), *RAGGED_SHAPES, (1024, 1, 9), (1025, 17, 9)]
)
@pytest.mark.parametrize("k", [1, 5, 6, 40])
def test_ragged_shapes_equal_a_plain_search(n_train, n_test, n_columns, k):
    for variant in [(False, 3, False), (True, 0, False), (True, 2, True)]:
        assert_equals_a_plain_search(n_train, n_test, n_columns, k, *variant)


@pytest.mark.checked
def test_more_neighbours_than_a_chunk_of_rows():
    assert_equals_a_plain_search(1041, 3, 9, 1030, False, 3, False)


def assert_equals_a_plain_search(n_train, n_test, n_columns, k, by_distance, n_classes, leave_out):
    rng = np.random.default_rng(n_test)
    leave_out = leave_out and 1 < n_train < 500
    k = min(k, n_train - leave_out)
    # Small whole numbers: float32 is exact, and ties abound.
    train, test = (rng.integers(0, 4, (size, n_columns)).astype(float) for size in (n_train, n_test))
    test = train.copy() if leave_out else test
    y = rng.integers(n_classes, size=n_train) if n_classes else rng.normal(size=n_train)
    engine, masks = engine_for(k, by_distance, n_classes), relatives(rng, n_columns, 4)
    loaded = (engine.load_leaving_out if leave_out else engine.load)(FoldData(train, test, y, None))
    for mask, answer in zip(masks, engine.respond(loaded, masks), strict=True):
        expected = plain_answer(train[:, mask], test[:, mask], y, k, by_distance, n_classes, leave_out)
        np.testing.assert_allclose(answer.reshape(expected.shape), expected, atol=1e-12)


@pytest.mark.checked
@pytest.mark.parametrize("n_train", [150, 1300])
@pytest.mark.parametrize(("k", "by_distance", "n_classes"), [(5, False, 3), (3, False, 3), (7, True, 0)])
def test_no_bit_of_an_answer_depends_on_the_batch(n_train, k, by_distance, n_classes):
    rng = np.random.default_rng(0)
    # Tenths give distances that are equal on paper, so that the order of a sum decides.
    train, test = (rng.integers(0, 4, (size, 30)) / 10 for size in (n_train, 40))
    engine, masks = engine_for(k, by_distance, n_classes), relatives(rng, 30, 70)
    loaded = engine.load(FoldData(train, test, rng.integers(3, size=n_train), None))
    alone = np.concatenate([engine.respond(loaded, mask[None]) for mask in masks])
    np.testing.assert_array_equal(engine.respond(loaded, masks), alone)
    pairs = np.concatenate([engine.respond(loaded, masks[at : at + 2]) for at in range(0, 70, 2)])
    np.testing.assert_array_equal(pairs, alone)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 4, 12])
def test_plain_models(k, weights):
    X, y = table()
    assert_agrees(KNeighborsClassifier(k, weights=weights), X, np.array(["b", "a", "c"])[y])
    assert_agrees(KNeighborsRegressor(k, weights=weights), X, X[:, 0] + y)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(), StandardScaler()],
        [MinMaxScaler(clip=True), SimpleImputer(strategy="median", add_indicator=True)],
        [
            make_pipeline(SimpleImputer(strategy="constant", keep_empty_features=True), RobustScaler()),
            "passthrough",
            MaxAbsScaler(),
        ],
    ],
)
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_pipelines_learn_on_training_rows(steps):
    X, y = table()
    X[:, 2:][np.random.default_rng(0).random((90, 6)) < 0.1] = np.nan
    X[1:, 3] = np.nan  # empty in one fold, where an imputer drops it
    X[5, 0] = 60  # would change every score if it leaked into its fold's scaler
    masks = some_masks(8)
    masks[0, 3] = True
    assert_agrees(make_pipeline(*steps, KNeighborsClassifier()), pd.DataFrame(X).astype("Float64"), y, masks)


def test_the_short_name_handles_text_and_gaps():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")
    frame["x2"] = np.array(["red", "green", None, "blue"])[(y + (X[:, 2] > 0)) % 4]
    frame.loc[::7, "x3"] = np.nan
    masks = some_masks(8)
    masks[0, 2:4] = True
    assert_agrees("knn", frame, y, masks)
    assert_agrees("knn", frame, X[:, 0], masks, task="regression")


def test_real_table(uci):
    assert_agrees("knn", *uci("sonar"), scoring="roc_auc")


@pytest.mark.parametrize("factor", [1.0, 1e-25, 1e25])
def test_large_offsets_and_extreme_scales(factor):
    X, y = table()
    X[:, 0] += 1.7e9
    assert_agrees(KNeighborsClassifier(algorithm="kd_tree"), X * factor, y)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32])
def test_number_types_do_not_overflow(dtype):
    X, y = table()
    X = np.asfortranarray(MinMaxScaler((0, 255)).fit_transform(X).astype(dtype))
    X.flags.writeable = False
    assert_agrees(KNeighborsClassifier(), X, y, np.ones((1, 8), dtype=bool))


def test_ties_favour_no_class_in_a_sorted_file():
    scorer = SubsetScorer("knn", np.arange(2000)[:, None] % 20, np.arange(2000) >= 1000, scoring="recall")
    assert 0.35 < scorer.score([[True]])[0] < 0.65


@pytest.mark.parametrize(
    "estimator", ["knn", KNeighborsClassifier(3), make_pipeline(StandardScaler(), KNeighborsClassifier())]
)
def test_leave_one_out(estimator):
    X, y = table(30, 5)
    X[0, 0] = 40  # its own fold scales this column quite differently
    assert_agrees(estimator, X, y, some_masks(5, 2), cv=LeaveOneOut())


@pytest.mark.parametrize(
    "cv", [RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0), TimeSeriesSplit(3)]
)
def test_other_folds_and_more_of_them_than_are_kept(cv, monkeypatch):
    monkeypatch.setattr(prepared, "_SPARE_CELLS", 0)
    assert_agrees("knn", *table(), some_masks(8, 1), cv=cv)


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_leave_one_out_needs_no_rows_squared():
    X, y = table(3000)
    SubsetScorer("knn", X[:50], y[:50]).score(some_masks(8))  # compiled before the count starts
    assert peak_bytes(lambda: SubsetScorer("knn", X, y, cv=LeaveOneOut()).score(some_masks(8))) < 3000**2


def test_a_small_sparse_table_runs_compiled():
    X, y = table()
    X[:, 2:] *= X[:, 2:] > 0
    assert_agrees("knn", sparse.csc_array(X), y)


@pytest.mark.parametrize("name", ["knn", "lda"])
def test_a_large_sparse_table_is_never_made_dense(name):
    X = sparse.random_array((400, 50_000), density=0.002, random_state=np.random.default_rng(0)).tocsr()
    mask, scores = np.arange(50_000) < 30, []
    peak = peak_bytes(lambda: scores.extend(SubsetScorer(name, X, np.arange(400) % 2, cv=2).score([mask])))
    assert peak < 400 * 50_000
    assert 0.3 < scores[0] < 0.7


def test_only_subsets_with_gaps_are_left_to_the_model():
    X, y = table()
    X[3, 7] = np.nan
    scorer = SubsetScorer(KNeighborsClassifier(), X, y)
    scores = scorer.score([np.arange(8) < 7, np.arange(8) > 3])
    assert scorer.engine == "knn"
    assert scores[0] == pytest.approx(cross_val_score(KNeighborsClassifier(), X[:, :7], y).mean())
    assert np.isnan(scores[1])
    assert "NaN" in str(scorer.first_error)


class Contrary(KNeighborsClassifier):
    def predict(self, X):
        return 2 - super().predict(X)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (KNeighborsClassifier(p=1), "p=1"),
        (KNeighborsClassifier(metric="cosine"), "cosine"),
        (KNeighborsClassifier(weights=np.exp), "weights"),
        (Contrary(), "Contrary"),
        (make_pipeline(StandardScaler(), PCA(2), KNeighborsClassifier()), "PCA"),
        (make_pipeline(Normalizer(), KNeighborsClassifier()), "Normalizer"),
    ],
)
def test_what_cannot_be_matched_is_fitted(estimator, reason):
    (X, y), mask = table(), some_masks(8)[0]
    scorer = SubsetScorer(estimator, X, y, cv=KFold(2))
    assert scorer.engine == "sklearn"
    assert reason in scorer.engine_note
    assert scorer.score([mask])[0] == pytest.approx(
        cross_val_score(estimator, X[:, mask], y, cv=KFold(2)).mean()
    )


@pytest.mark.checked
def test_too_few_rows_give_the_models_own_error():
    scorer = SubsetScorer(KNeighborsClassifier(80), *table())
    assert np.isnan(scorer.score(some_masks(8))).all()
    assert "n_neighbors" in str(scorer.first_error)
