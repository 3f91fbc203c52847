import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from fewer import FAMBSOClassifier, FuzzyARTMAP, load, save
from fewer.cli import main


def run(*words, **how):
    return CliRunner().invoke(main, words, catch_exceptions=False, **how)


def select(file, *more, keep=("size", "city")):
    """Save a tree on the given columns."""
    kept = [word for column in keep for word in ("--keep", column)]
    fixed = ["--max-features", str(len(keep)), "--no-assess", "--search", "random"]
    result = run("select", file, *kept, *fixed, "--model", "tree", "--save", "saved.json", *more)
    assert result.exit_code == 0, result.output
    return result


def apply(text, *more):
    return run("apply", "saved.json", "-", *more, input=text)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    size, city = rng.uniform(0, 10, 80).round(2), rng.choice(["Köln", "NA"], 80)
    label = np.where(city == "NA", "far", np.where(size > 5, "big", "small"))
    table = pd.DataFrame({"class": label, "noise": rng.random(80), "size": size, "city": city})
    table.to_csv("train.csv", index=False)
    return table


def test_the_reduced_table_has_its_cells_unchanged():
    select("train.csv")
    result = apply('City;id;size;other\n NA;007;1,50;x\n"a;b";008;n/a;y\n', "--with", "id")
    assert result.stdout == 'id;size;City\n007;1,50; NA\n008;n/a;"a;b"\n'
    assert apply("class,city,size\nbig,x,1e3\n").stdout == "size,city,class\n1e3,x,big\n"


def test_predictions_read_cells_as_the_selection_did():
    select("train.csv", "--missing", "999")
    result = apply("city;size\nKÖLN ;9,5\nKöln;0,5\nNA;?\n", "--probabilities")
    answers = pd.read_csv(io.StringIO(result.stdout), sep=";", decimal=",")
    assert answers["prediction"].tolist() == ["big", "small", "far"]
    assert answers["probability_big"].tolist() == [1, 0, 0]
    loaded = load("saved.json")
    cells = pd.DataFrame({"size": [999, np.nan, 9.5], "city": "Köln"})
    assert loaded.predict(cells).tolist() == ["small", "small", "big"]
    assert "city (Paris)" in apply("city,size\nParis,1\n", "--predict").stderr


def test_missing_columns_and_bad_cells_are_named():
    select("train.csv")
    result = apply("sise,city\n1,NA\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == "Error: The table lacks these selected columns: size. Did you mean 'sise'?\n"
    assert "'size' should hold numbers, but row 1" in apply("size,city\nbig,NA\n", "--predict").stderr


def test_a_file_without_a_header_may_lack_its_target(table):
    table.to_csv("bare.csv", index=False, header=False)
    select("bare.csv", "--target", "1", keep=["3", "4"])
    for columns in (table, table.drop(columns="class")):
        result = apply(columns.to_csv(index=False, header=False), "--predict")
        assert result.stdout.split()[1:] == table["class"].tolist()
    assert "needs the 4 columns" in apply(table[["size", "city"]].to_csv(index=False, header=False)).stderr


def test_dates_may_be_written_another_way(table):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["size"].round() * 30, "D")
    table.assign(size=days).to_csv("train.csv", index=False)
    select("train.csv")
    assert apply("size,city\n13.01.2024,Köln\n13.10.2024,Köln\n", "--predict").stdout.split()[1:] == [
        "small",
        "big",
    ]


def test_a_large_sparse_file_keeps_its_names_and_a_later_one_may_be_narrower():
    Path("train.svm").write_text("".join(f"{n % 2} 2:{n % 2} {99_000 + n % 3}:1\n" for n in range(60)))
    result = select("train.svm", "--json", keep=["feature_2", "feature_99000"])
    assert json.loads(result.stdout)["selected"] == ["feature_2", "feature_99000"]
    assert apply("0 2:1\n0 1:1\n", "--predict").stdout == "prediction\n1\n0\n"


@pytest.mark.parametrize("model", [FuzzyARTMAP(), FAMBSOClassifier(max_evals=10, random_state=0)])
@pytest.mark.parametrize("named", [True, False])
def test_classifiers_saved_from_python_apply_too(table, model, named):
    X = table[["noise", "size"]]
    given = X if named else X.to_numpy()
    save(model.fit(given, np.where(X["size"] > 5, "big", "small")), "saved.json")
    text = (X.iloc[:, ::-1] if named else X).to_csv(index=False, header=named)
    assert apply(text, "--predict").stdout.split()[1:] == model.predict(given).tolist()


def test_a_sheet_gets_numbers_as_numbers_and_text_as_text():
    select("train.csv")
    apply("size,city,id\n1.50,=1+1,007\n", "--with", "id", "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("007", "s"), (1.5, "n"), ("=1+1", "s")]
    assert run("apply", "saved.json", "out.xlsx").stdout == "size,city\n1.5,'=1+1\n"
    assert run("apply", "saved.json", "out.xlsx", "--verbatim").stdout == "size,city\n1.5,=1+1\n"


def test_no_input_is_overwritten_and_a_bad_path_stops_the_command_before_it_reads():
    select("train.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for words in (
        ["select", "train.csv", "--save", "./train.csv"],
        ["select", "train.csv", "--save", "nowhere/saved.json"],
        ["apply", "saved.json", "train.csv", "-o", "train.csv"],
        ["apply", "saved.json", "train.csv", "-o", "saved.json"],
    ):
        result = run(*words)
        assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_saving_says_when_the_file_holds_training_rows():
    words = [
        "select",
        "train.csv",
        "--model=knn",
        "--no-assess",
        "--search",
        "random",
        "--max-evals",
        "3",
        "--save",
        "saved.json",
    ]
    assert "saved.json holds training data" in run(*words).stderr
    assert "training data" not in run(*words, "--columns-only").stderr
    assert "no model" in run("apply", "saved.json", "train.csv", "--predict").stderr
