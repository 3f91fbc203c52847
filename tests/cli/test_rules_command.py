import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_iris

from fewer.cli import main


@pytest.fixture
def rules(tmp_path):
    iris = load_iris(as_frame=True)
    table = iris.data.add_prefix("[red]\x1b[2J").assign(target=iris.target_names[iris.target])
    table.to_csv(tmp_path / "iris.csv", index=False)
    return lambda *options: CliRunner().invoke(main, ["rules", str(tmp_path / "iris.csv"), *options])


def test_prints_rules_a_lookup_and_an_honest_accuracy(rules):
    text = rules("--explain", "1", "--top", "2").stdout
    for part in (
        "Rule 2: target is",
        "coverage",
        "Not shown",
        "Row 1 meets",
        "optimistic",
        "Held-out accuracy: 9",
    ):
        assert part in text
    assert "[red]\\x1b[2Jpetal" in text
    assert "\x1b" not in text


def test_json_is_one_strict_object(rules):
    answer = json.loads(rules("--json", "--explain", "150").stdout, parse_constant=pytest.fail)
    used = {condition["column"] for rule in answer["rules"] for condition in rule["conditions"]}
    assert used == set(answer["selected"])
    assert (answer["n_rows"], answer["n_features"], answer["target"]) == (150, 4, "target")
    assert answer["explained"][0]["rule"]["label"] == "virginica"
    assert answer["held_out"]["score"] > 0.9
    assert answer["held_out"]["chance"] == pytest.approx(1 / 3)


def test_published_without_assessment(rules):
    answer = json.loads(rules("--json", "--published", "--no-assess").stdout)
    assert answer["held_out"] is None
    assert {rule["label"] for rule in answer["rules"]} == {"setosa", "versicolor", "virginica"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "1"], "is a measurement"),
        (["--explain", "151"], "beyond the last"),
        (["--published", "--max-features", "2"], "no --max-features"),
    ],
)
def test_bad_requests_get_one_plain_error(rules, options, message):
    result = rules(*options)
    assert result.exit_code == 1
    assert message in result.stderr


def test_saved_rules_predict_another_file(rules, tmp_path):
    saved = str(tmp_path / "rules.json")
    explained = json.loads(rules("--json", "--no-assess", "--explain", "75", "--save", saved).stdout)
    applied = CliRunner().invoke(main, ["apply", saved, str(tmp_path / "iris.csv"), "--predict"])
    assert applied.stdout.split()[75] == explained["explained"][0]["rule"]["label"] == "versicolor"


def test_a_sparse_file_gives_the_rules_of_its_dense_copy(tmp_path, monkeypatch):
    path = str(tmp_path / "iris.libsvm")
    dump_svmlight_file(*load_iris(return_X_y=True), path, zero_based=False)
    command = ["rules", path, "--no-assess", "--explain", "3"]
    dense = CliRunner().invoke(main, command).stdout
    monkeypatch.setattr("fewer._io.dataset._DENSE_CELLS", 0)
    assert "Row 3" in dense
    assert CliRunner().invoke(main, command).stdout == dense


def test_a_huge_sparse_file_is_refused(tmp_path):
    path = str(tmp_path / "huge.libsvm")
    dump_svmlight_file(sparse.eye(8000, format="csr"), np.arange(8000) % 2, path)
    assert "Rules need a dense table" in CliRunner().invoke(main, ["rules", path]).stderr
