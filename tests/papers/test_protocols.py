import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import minmax_scale

from fewer import FeatureSelector
from fewer._run import Run
from fewer.papers import _fam_bso_experiments as fam
from fewer.papers import _fslsfoa_experiments as forest
from fewer.papers._findings import FAILS, HOLDS, NOT_SHOWN, Difference, bootstrap_interval, t_test
from fewer.papers._fslsfoa_experiments import SharedScorer, make_model
from fewer.papers._units import Rows
from fewer.search import BSO, FSLSFOA

NUMBERED = Rows(np.arange(200.0)[:, None], np.arange(200) % 3, np.arange(200) // 10)


def numbers(split):
    return [set(part.X[:, 0].astype(int)) for part in split[:3]]


def test_a_split_is_60_10_30_and_its_runs_differ_only_in_order():
    first, again, other = (fam.uci_split(NUMBERED, "wine", *place, 0) for place in [(0, 0), (0, 1), (1, 0)])
    assert [len(part) for part in numbers(first)] == [120, 20, 60]
    assert len(set.union(*numbers(first))) == 200
    assert numbers(first) == numbers(again) != numbers(other)
    assert not np.array_equal(first.learning.X, again.learning.X)


def test_noise_changes_a_tenth_of_the_learning_labels_and_no_other():
    clean, noisy = (fam.motion_split(NUMBERED, "main", 0, 3, noise, 0) for noise in (0, 0.1))
    assert [(a.y != b.y).sum() for a, b in zip(clean[:3], noisy[:3], strict=True)] == [16, 0, 0]


def test_the_split_by_subject_tests_each_row_once_and_splits_no_subject():
    splits = [numbers(fam.motion_split(NUMBERED, "by subject", 0, fold, 0, 0)) for fold in range(10)]
    assert sorted(row for *_, test in splits for row in test) == list(range(200))
    assert all(sum(len({row // 10 for row in part}) for part in parts) == 20 for parts in splits)


def test_the_filter_ranks_columns_as_a_real_pca_does():
    X = np.random.default_rng(0).random((80, 6)) ** np.array([1, 30, 2, 60, 4, 90])
    pca = PCA().fit(minmax_scale(X))
    scores = pca.explained_variance_ @ pca.components_**2
    assert fam.varying_columns(X, None).tolist() == np.flatnonzero(scores >= 0.05).tolist() == [0, 2, 4]
    assert set(fam.varying_columns(X, 4)) == set(np.argsort(scores)[2:])


def test_two_class_rates_match_scikit_learn():
    truth, answers = np.random.default_rng(0).random((2, 50)) < 0.4
    expected = [recall_score(truth, answers), recall_score(~truth, ~answers), f1_score(truth, answers)]
    assert list(fam.two_class_rates(truth == answers, truth).values()) == pytest.approx(expected)


def test_full_effort_is_the_papers():
    assert fam.published_bso(1000).get_params() == BSO.as_published(threshold=0.6).get_params()
    assert (fam.published_bso(1000, short=True).iterations, fam.published_bso(1000, short=True).slope) == (
        350,
        20,
    )
    units = fam.plan(fam.EFFORTS["full"], {}, 0)
    assert sum(unit.work is fam.comparators for unit in units) == 10 * 10 * 30
    units = forest.plan(forest.EFFORTS["full"], {}, 0)
    assert sum(unit.work is forest.flat for unit in units) == 3 * 10 * 10
    assert {(unit.settings["max_evals"], unit.settings["most_rows"]) for unit in units} == {(None, None)}


def test_an_interrupted_search_is_no_result(monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "check_in", interrupt)
    rows = Rows(*make_classification(300, 8, flip_y=1, random_state=0))
    with pytest.raises(KeyboardInterrupt):
        fam.thresholds(rows, threshold=0.5, iterations=5, dataset="wine", split=0, run=0, seed=0)
    with pytest.raises(KeyboardInterrupt):
        SharedScorer(rows, "1-NN", 0).search(FSLSFOA(), 0, None, None)


def test_shared_scores_change_no_selection():
    X, y = make_classification(80, 8, random_state=0)
    scorer = SharedScorer(Rows(X, y), "1-NN", 0)
    folds = scorer._scorer.folds
    for seed in range(2):
        support, n_evals = scorer.search(FSLSFOA(iterations=3), seed, None, None)
        alone = FeatureSelector(
            make_model("1-NN"), search=FSLSFOA(iterations=3), cv=folds, random_state=seed
        ).fit(X, y)
        assert (support.tolist(), n_evals) == (alone.support_.tolist(), alone.n_evals_)
    expected = cross_val_score(make_model("1-NN"), X[:, support], y, cv=folds).mean()
    assert scorer.accuracy(support) == pytest.approx(100 * expected)


def test_on_noise_the_flat_accuracy_flatters_and_the_nested_one_does_not():
    noise = Rows(np.random.default_rng(0).random((90, 25)), np.arange(90) % 2)
    same = {
        "dataset": "noise",
        "classifier": "1-NN",
        "run": 0,
        "most_rows": None,
        "max_evals": 300,
        "seed": 0,
    }
    searches = ["PSO(4-2)", "FSFOACD", "FSLSFOA", "Random"]
    flat = pd.DataFrame(forest.flat(noise, **same)).set_index("method")
    folds = [record for fold in range(3) for record in forest.nested(noise, fold=fold, n_folds=3, **same)]
    assert flat.loc[searches, "accuracy"].mean() > 60
    assert pd.DataFrame(folds).set_index("method").loc[searches, "accuracy"].mean() < 57
    assert {record["n_features"] for record in forest.sizes(noise, size=7, **same)} == {7}


def test_the_t_test_follows_the_papers_formula():
    first, second = np.array([5.0, 6, 7, 9]), np.array([1.0, 2, 2, 4])
    pooled = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    assert t_test(first, second)["t"] == pytest.approx(4.5 / (pooled * np.sqrt(2 / 4)))
    pairs = [(first, second), (second, first), (first, first + 1), ([1, 1], [1, 1]), ([2, 2], [1, 1])]
    assert "".join(t_test(*pair)["sign"] for pair in pairs) == "+-==+"


def test_the_bootstrap_interval_is_near_the_normal_one():
    values = np.random.default_rng(1).normal(size=400)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 20
    assert bootstrap_interval(values) == pytest.approx(expected, abs=0.015)


def test_verdicts_follow_the_interval():
    gaps = Difference(2, 1, 3), Difference(1, -1, 3), Difference(-2, -3, -1)
    assert [gap.is_above for gap in gaps] == [gap.is_below for gap in gaps][::-1] == [HOLDS, NOT_SHOWN, FAILS]
    assert [gap.is_not_below for gap in gaps] == [HOLDS, HOLDS, FAILS]
