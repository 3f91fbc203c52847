import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import accuracy_score, fbeta_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from fewer import FeatureSelector, SubsetScorer, assess
from fewer._run.checkpoint import digest
from fewer.cli import main
from fewer.search import BSO, FSLSFOA

X, y = load_wine(return_X_y=True, as_frame=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.log"


@pytest.fixture
def scored(monkeypatch):
    """The size of each batch that reaches a scorer."""
    sizes, score = [], SubsetScorer.score
    monkeypatch.setattr(
        SubsetScorer, "score", lambda self, masks: sizes.append(len(masks)) or score(self, masks)
    )
    return sizes


def selector(**settings):
    return FeatureSelector(**{"estimator": "knn", "search": "sfs", "random_state": 0} | settings)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.history_, other.history_, check_exact=True)
    assert np.array_equal(one.support_, other.support_)
    assert (one.search_score_, one.n_evals_) == (other.search_score_, other.n_evals_)


def interrupt_after(count):
    def callback(status):
        if status.n_evals >= count:
            raise KeyboardInterrupt

    return callback


@pytest.mark.parametrize("search", ["auto", "fslsfoa", "bso", "ga", "sffs", "mrmr"])
def test_a_search_resumes_after_ctrl_c_and_scores_only_the_rest(search, path, scored):
    unbroken = selector(search=search).fit(X, y)
    halfway = interrupt_after(unbroken.n_evals_ // 2)
    stopped = selector(search=search, checkpoint=path, callback=halfway).fit(X, y)
    assert stopped.stop_reason_ == "interrupted"
    scored.clear()
    assert_same(selector(search=search, checkpoint=str(path), n_jobs=2).fit(X, y), unbroken)
    assert sum(scored) == unbroken.n_evals_ - stopped.n_evals_ + 1  # one score is checked


KILLED = """
import os, signal, sys
from sklearn.datasets import load_wine
from fewer import FeatureSelector

def die(status):
    if status.n_evals >= int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

X, y = load_wine(return_X_y=True, as_frame=True)
FeatureSelector("knn", search="fslsfoa", checkpoint=sys.argv[1], callback=die).fit(X, y)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_an_unseeded_search_survives_being_killed_twice(path, scored):
    for count in ("60", "120"):
        assert subprocess.run([sys.executable, "-c", KILLED, path, count]).returncode == -signal.SIGKILL
    resumed = FeatureSelector("knn", search="fslsfoa", checkpoint=path).fit(X, y)
    assert sum(scored) <= resumed.n_evals_ - 120 + 1
    seed = json.loads(path.read_text().splitlines()[2].rpartition(" ")[0])["seed"]
    assert_same(resumed, FeatureSelector("knn", search="fslsfoa", random_state=seed).fit(X, y))


def test_a_file_cut_off_anywhere_resumes_and_is_whole_afterwards(path, scored):
    unbroken = selector(checkpoint=path, max_features=2).fit(X, y)
    whole = path.read_bytes()
    for length in [0, 5, 20, 21, 100, len(whole) - 300, *range(len(whole) - 56, len(whole), 5)]:
        path.write_bytes(whole[:length])
        assert_same(selector(checkpoint=path, max_features=2).fit(X, y), unbroken)
        scored.clear()
        selector(checkpoint=path, max_features=2).fit(X, y)
        assert scored == [1]


def test_a_damaged_score_is_not_believed(path):
    unbroken = selector(checkpoint=path).fit(X, y)
    lines = path.read_bytes().split(b"\n")
    lines[9] = lines[9].replace(b" 0.", b" 1.")
    path.write_bytes(b"\n".join(lines) + b"\0" * 50)
    assert_same(selector(checkpoint=path).fit(X, y), unbroken)


def test_a_checkpoint_of_the_first_format_still_resumes(path, scored):
    path.write_bytes((Path(__file__).parent / "version_1.checkpoint").read_bytes())
    resumed = selector(checkpoint=path, max_features=2, cv=3).fit(X, y)
    assert sum(scored) == resumed.n_evals_ - 10 + 1


VERSION_1 = Path(__file__).parent / "version_1"
PLAIN = ["size", "weight", "age", "colour"]


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize(
    ("name", "columns", "settings", "n_reused"),
    [
        ("settings", PLAIN, {"search": BSO(population=12, iterations=3)}, 4),
        # In these three a logged score would now mean something else, so the search is scored afresh.
        ("misread", ["row", "price", "day", *PLAIN], {"search": "sfs"}, 0),
        ("rare_class", PLAIN, {}, 0),
        ("scorer", PLAIN, {"search": "sfs", "scoring": make_scorer(accuracy_score)}, 0),
    ],
)
def test_checkpoints_of_the_first_release_lead_to_the_unbroken_result(
    path, scored, name, columns, settings, n_reused
):
    """These files stand for what users have saved. Never write them again."""
    path.write_bytes((VERSION_1 / f"{name}.checkpoint").read_bytes())
    table = pd.read_csv(VERSION_1 / "sales.csv")
    unbroken = FeatureSelector("knn", random_state=0, **settings)
    resumed = clone(unbroken).set_params(checkpoint=path).fit(table[columns], table["sold"])
    assert sum(scored) == resumed.n_evals_ - n_reused
    assert_same(resumed, unbroken.fit(table[columns], table["sold"]))


def test_a_command_resumes_from_the_first_release(path, scored):
    path.write_bytes((VERSION_1 / "command.checkpoint").read_bytes())
    command = [
        "select",
        str(VERSION_1 / "sales.csv"),
        "--target",
        "sold",
        "--search",
        "sfs",
        "--no-assess",
        "--json",
    ]
    result = CliRunner().invoke(main, [*command, "--model", "knn", "--checkpoint", str(path)])
    assert sum(scored) == json.loads(result.stdout)["n_evals"] - 4
    # The command as it was then written now means another model, which cannot use those scores.
    again = CliRunner().invoke(main, [*command, "--checkpoint", str(path)])
    assert "estimator='knn', which was the default" in again.stderr
    assert again.stdout == CliRunner().invoke(main, command).stdout


def test_a_larger_budget_goes_on_and_a_smaller_one_stops_short(path):
    selector(checkpoint=path, max_evals=30).fit(X, y)
    for budget in (60, 20):
        assert_same(
            selector(checkpoint=path, max_evals=budget).fit(X, y), selector(max_evals=budget).fit(X, y)
        )


def test_replaying_does_not_make_the_next_slice_huge(path, scored):
    def slow(model, X, y):
        time.sleep(0.13)
        return X.shape[1]

    settings = {"estimator": GaussianNB(), "scoring": slow, "cv": [(y.index, y.index)], "checkpoint": path}
    selector(max_evals=2, **settings).fit(X, y)
    selector(max_evals=5, **settings).fit(X, y)
    assert set(scored) == {1}


def one_cell_changed():
    changed = X.copy()
    changed.iloc[-1, -1] += 1
    return changed


@pytest.mark.parametrize(
    ("settings", "data", "named"),
    [
        ({}, {"X": one_cell_changed()}, r"data \(X\)"),
        ({}, {"X": X.iloc[:, ::-1]}, r"data \(X\)"),
        ({}, {"y": y[::-1].to_numpy()}, r"data \(y\)"),
        ({}, {"groups": np.arange(len(y)) % 7}, "groups"),
        ({}, {"sample_weight": np.arange(len(y))}, "sample_weight"),
        ({"estimator": KNeighborsClassifier()}, {}, "estimator"),
        ({"search": "sbs"}, {}, r"\(search\)"),
        ({"scoring": "f1_macro"}, {}, "scoring"),
        ({"cv": 3}, {}, "cv"),
        ({"keep": ["ash"]}, {}, "keep"),
        ({"max_features": 3}, {}, "max_features"),
        ({"random_state": 1}, {}, "seed 0"),
    ],
)
def test_another_search_is_refused_and_the_file_kept(settings, data, named, path):
    selector(checkpoint=path, max_evals=5).fit(X, y)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"checkpoint .* other .*{named}"):
        selector(checkpoint=path, **settings).fit(**{"X": X, "y": y} | data)
    assert path.read_bytes() == before


def test_an_edited_function_is_refused_but_a_noisy_one_is_not(path):
    def fit(scoring):
        return selector(estimator=GaussianNB(), scoring=scoring, cv=2, max_evals=3, checkpoint=path).fit(X, y)

    first = fit(lambda model, X, y: model.score(X, y))
    with pytest.raises(ValueError, match="now scores"):
        fit(lambda model, X, y: model.score(X, y) / 2)
    noise = np.random.default_rng(0)
    assert_same(fit(lambda model, X, y: model.score(X, y) + noise.random()), first)


@pytest.mark.parametrize(
    ("content", "reason"), [(b"a,b\n1,2\n", "not a checkpoint"), (b"#fewer-checkpoint 12\n", "later version")]
)
@pytest.mark.parametrize("copy", [clone, lambda same: same])
def test_another_kind_of_file_is_left_alone(content, reason, copy, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        copy(selector(checkpoint=path)).fit(X, y)
    assert path.read_bytes() == content


def test_a_checkpoint_must_be_a_file(tmp_path):
    for wrong in (tmp_path, True, ""):
        with pytest.raises(ValueError, match="checkpoint must"):
            selector(checkpoint=wrong).fit(X, y)


def test_a_search_outlives_its_file(path):
    with pytest.warns(UserWarning, match="falling behind") as caught:
        fitted = selector(checkpoint=path, callback=lambda _: path.unlink(missing_ok=True)).fit(X, y)
    assert len(caught) == 1
    assert_same(fitted, selector().fit(X, y))


def test_failures_are_reported_again_with_their_cause(path):
    def scoring(model, X, y):
        return 1 / ("ash" not in X)

    for _ in range(2):
        with pytest.warns(FitFailedWarning, match="ZeroDivisionError"):
            selector(estimator=GaussianNB(), scoring=scoring, cv=2, max_evals=4, checkpoint=path).fit(X, y)


def test_a_generator_of_folds_and_an_unseeded_splitter_resume(path, tmp_path):
    selector(checkpoint=path, cv=KFold(3).split(X), max_evals=20).fit(X, y)
    assert_same(selector(checkpoint=path, cv=KFold(3).split(X)).fit(X, y), selector(cv=KFold(3)).fit(X, y))
    unseeded = selector(checkpoint=tmp_path / "b", cv=KFold(3, shuffle=True), random_state=None)
    first = unseeded.fit(X, y).history_
    pd.testing.assert_frame_equal(unseeded.fit(X, y).history_, first)


@pytest.mark.parametrize(
    "use",
    [
        lambda model: cross_val_score(model, X, y, cv=3, error_score="raise").tolist(),
        lambda model: (
            GridSearchCV(model, {"max_features": [2, 3]}, cv=2, error_score="raise").fit(X, y).best_score_
        ),
        lambda model: assess(model, X, y, cv=3, n_jobs=2).score,
    ],
)
def test_clones_resume_from_files_of_their_own(use, path, scored):
    expected = use(selector())
    assert use(selector(checkpoint=path)) == expected
    selector(checkpoint=path).fit(X, y)
    scored.clear()
    assert use(selector(checkpoint=path)) == expected
    assert set(scored) == {1}
    assert len(scored) <= 5


def test_the_command_resumes_and_refuses(path, tmp_path, scored):
    X.assign(target=y).to_csv(table := tmp_path / "wine.csv", index=False)
    command = ["select", str(table), "--search", "sfs", "--model", "knn", "--json", "--checkpoint", str(path)]
    first = CliRunner().invoke(main, command)
    assert first.exit_code == 0, first.output
    scored.clear()
    assert json.loads(CliRunner().invoke(main, command).stdout) == json.loads(first.stdout)
    assert set(scored) == {1}
    refused = CliRunner().invoke(main, [*command, "--seed", "4"])
    assert refused.exit_code == 1
    assert "other settings" in refused.stderr


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        (X.to_numpy(), np.asfortranarray(X), X.to_numpy().reshape(13, -1)),
        (sparse.csr_array(X), sparse.csc_matrix(X), sparse.csr_array(X * 2)),
        (
            pd.DataFrame({"a": ["x", None]}),
            pd.DataFrame({"a": ["x", None]}, dtype=object),
            pd.DataFrame({"a": ["x", "None"]}),
        ),
        (KNeighborsClassifier(3), KNeighborsClassifier(np.int64(3), n_jobs=4), KNeighborsClassifier(4)),
        (FSLSFOA(), FSLSFOA(life_time=15), FSLSFOA(life_time=14)),
        (
            make_scorer(fbeta_score, beta=2),
            make_scorer(fbeta_score, beta=2),
            make_scorer(fbeta_score, beta=3),
        ),
        (RepeatedKFold(n_repeats=2), RepeatedKFold(n_repeats=2), RepeatedKFold(n_repeats=3)),
    ],
)
def test_a_digest_tells_apart_only_what_matters(one, same, other):
    assert digest(one) == digest(same) != digest(other)
