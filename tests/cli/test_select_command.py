"""`fewer select` and `fewer compare`."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import dump_svmlight_file

import fewer._assessment
from fewer import FeatureSelector, assess
from fewer.cli import main

ODD = "[red]\x1b[2Jdose"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 4)).round(3), columns=[ODD, "age", "height", "pulse"])
    return X.assign(target=np.where(X[ODD] > 0, "ill", "well"))


@pytest.fixture
def run(tmp_path):
    def run(command, table, *options, status=0):
        table.to_csv(tmp_path / "table.csv", index=False)
        words = [command, str(tmp_path / "table.csv"), "--search", "sfs", "--model", "knn", *options]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def strict(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_selection_comes_first_and_then_what_it_is_worth(run, table):
    text = run("select", table).stdout
    parts = ["Keep 1 of 4", "optimistic", "Held-out accuracy", "With all 4 columns", "sensitivity (class"]
    places = [text.index(part) for part in [*parts, "reliable: [red]\\x1b[2Jdose (10)", "stability"]]
    assert places == sorted(places)
    assert "\x1b" not in text
    short = run("select", table, "--no-assess").stdout
    assert text.startswith(short)
    assert "held-out" not in short.lower()


def test_json_holds_the_librarys_answer(run, table):
    answer = strict(run("select", table, "--json", "--seed", "3"))
    expected = assess(
        FeatureSelector("knn", search="sfs", random_state=3), table.iloc[:, :4], table["target"]
    )
    assert (answer["selected"], answer["n_rows"], answer["n_features"]) == ([ODD], 100, 4)
    for name in ("score", "interval", "baseline", "frequencies", "folds"):
        assert answer["held_out"][name] == expected.to_dict()[name]
    assert strict(run("select", table, "--json", "--no-assess"))["held_out"] is None


def test_noise_gets_no_praise(run, table):
    text = run("select", table.drop(columns=ODD)).stdout
    assert "Nothing was found" in text
    assert "reliable" not in text


def test_each_score_is_called_by_the_metric_that_gave_it(run, table):
    text = run("select", table.assign(target=2 * table["age"])).stdout
    assert "Its own R²" in text
    assert "Held-out R²" in text
    assert "accuracy" not in text
    text = run("select", table, "--scoring", "roc_auc").stdout
    assert "Its own ROC AUC" in text
    assert "Held-out ROC AUC" in text
    text = run("select", table.assign(target=table["age"] > 1), "--search", "auto").stdout
    assert "Its own balanced accuracy" in text
    assert "Held-out balanced accuracy" in text


def test_groups_and_time_reach_the_assessment(run, table, tmp_path):
    grouped = strict(run("select", table.assign(ward=np.arange(100) % 7), "--groups", "ward", "--json"))
    assert (grouped["held_out"]["settings"]["n_groups"], len(grouped["held_out"]["folds"])) == (7, 7)
    assert (
        "always came later" in run("select", table, "--time-ordered", "--save", f"{tmp_path}/s.json").stdout
    )


def test_a_sparse_files_columns_keep_their_names(table, tmp_path, monkeypatch):
    monkeypatch.setattr("fewer._io.dataset._DENSE_CELLS", 0)
    path = str(tmp_path / "table.svm")
    dump_svmlight_file(table.iloc[:, :4], table["target"] == "ill", path, zero_based=False)
    answer = strict(CliRunner().invoke(main, ["select", path, "--max-features", "1", "--json"]))
    assert answer["held_out"]["frequencies"] == {"feature_1": 1}
    assert answer["held_out"]["folds"][0]["features"] == answer["selected"] == ["feature_1"]


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (ValueError("too few rows"), 0)])
def test_the_selection_outlives_its_assessment(run, table, monkeypatch, error, status):
    def fail(*data, **settings):
        raise error

    monkeypatch.setattr(fewer._assessment, "assess", fail)
    result = run("select", table, "--json", status=status)
    assert (strict(result)["selected"], strict(result)["held_out"]) == ([ODD], None)
    assert "no held-out score" in result.stderr


def test_compare_prints_the_table(run, table):
    options = "--search", "ga,random", "--max-evals", "6"
    rows = strict(run("compare", table, *options, "--json"))["methods"]
    assert set(rows) == {"sfs", "ga", "random search", "all columns"}
    lines = run("compare", table, *options).stdout.splitlines()
    for line, (name, row) in zip(lines[1:], rows.items(), strict=False):
        assert line.strip().startswith(name)
        assert f"{row['score']:.1%}" in line
    assert "no search 'nope'" in run("compare", table, "--search", "nope", status=1).stderr


def test_options_that_cannot_work_are_refused(run, table):
    # The answer would say that groups were kept whole.
    assert "not both" in run("select", table, "--time-ordered", "--groups", "age", status=2).stderr
    assert "-1 for all" in run("select", table, "--jobs", "0", status=2).stderr
