import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from joblib import parallel_config
from sklearn.datasets import make_classification

from fewer.cli import main
from fewer.papers import _fam_bso_experiments as fam
from fewer.papers import _fslsfoa_experiments as forest
from fewer.papers import _units as units
from fewer.papers._reproduction import PAPERS, prepare_folder
from fewer.papers._units import Rows, Unit, UnitLog, UnitResult, run_units

ROWS = Rows(*make_classification(60, 6, flip_y=0.3, random_state=0), np.arange(60) % 12)
PUBLISHED = Path(units.__file__).parent / "published"


@pytest.fixture
def small(monkeypatch, tmp_path):
    """One small table under every name, with each unit worked out for only one of the names."""
    real, done = units.run_unit, {}

    def once(unit, data):
        same = Unit(unit.work, unit.settings | {"dataset": "pima"})
        if same.key not in done:
            done[same.key] = real(same, data)
        return done[same.key]._replace(key=unit.key)

    monkeypatch.setattr(units, "run_unit", once)
    monkeypatch.chdir(tmp_path)

    def run(paper, *options, names):
        tables = dict.fromkeys(names, ROWS)
        monkeypatch.setitem(PAPERS, paper, replace(PAPERS[paper], load_tables=lambda: tables))
        result = CliRunner().invoke(
            main, ["reproduce", paper, "--jobs", "1", *options], catch_exceptions=False
        )
        assert result.exit_code == 0, result.stderr
        assert "Warning" not in result.stderr
        return result

    return run


def stems(folder, pattern):
    return {path.stem for path in Path(folder).glob(pattern)}


def test_fam_bso_makes_every_table_and_resumes_with_the_motion_data(small, monkeypatch):
    monkeypatch.setitem(fam.EFFORTS, "quick", fam.Effort(2, 1, 2, 3, 0.01, 1, (0.2, 0.7), 1, 2, 2, 1))
    assert (
        "motion study (Tables 9 to 18) was left out" in small("fam-bso", "--quick", names=fam.DATASETS).stderr
    )
    assert "230 of them done" in small("fam-bso", "--quick", names=[*fam.DATASETS, "motion"]).stderr
    folder = Path("reproduce-fam-bso-quick")
    numbers = [
        *range(4, 13),
        "13a",
        "13b",
        14,
        "15a",
        "15b",
        "16a",
        "16b",
        17,
        18,
        *(f"e{n}" for n in range(1, 6)),
    ]
    assert stems(folder, "table_*.csv") == {f"table_{number}" for number in numbers}
    assert stems(folder, "*.png") == {"figure_3", "figure_4"}
    cell = pd.read_csv(folder / "table_4.csv").set_index(["dataset", "method"]).loc["sonar", "θ=0.6"]
    runs = pd.read_csv(folder / "runs.csv").query("dataset == 'sonar' and threshold == 0.6")
    assert (cell["mean"], cell["published_mean"]) == (pytest.approx(runs["accuracy"].mean()), 86.77)
    assert cell["reduced"].startswith("2 of 10 splits; 1 of 30 runs")
    # No published cell is lost for want of a matching label.
    for number, cells in pd.read_csv(PUBLISHED / "fam_bso.csv", dtype=str).groupby("table"):
        table = pd.read_csv(folder / f"table_{number.replace('.', '').lower()}.csv")
        assert table.filter(like="published_").notna().any(axis=1).sum() == len(cells), number
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert page.count("<h3>") == page.count("Reduced:") == len(numbers) + 5
    assert "86.77 [85.37,\xa088.91]" in page


def test_fslsfoa_estimates_a_full_run_and_gives_both_accuracies(small, monkeypatch):
    allowed = forest.CaseEffort(2, 1, 2, 1, 1, 12)
    effort = forest.Effort(*[allowed] * 3, None, ((0.4, 0.8), (0.2, 0.6), (0.8, 1.0)), (2,), (3,))
    monkeypatch.setitem(forest.EFFORTS, "full", effort)
    result = small("fslsfoa", "--full", "--out", "deep/out", names=forest.DATASETS)
    assert result.stderr.index("Rough estimate") < result.stderr.index(" of 304 units")
    assert stems("deep/out", "*.png") == {f"figure_{number}" for number in range(3, 8)}
    assert {"table_2", "table_7", "table_7_nested", "table_8d"} <= stems("deep/out", "*.csv")
    assert pd.read_csv("deep/out/table_5.csv")["published_mean"].dropna().tolist() == [84.31, 81.21]
    page = Path("deep/out/index.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("IBk", "standing in for J48", "optimistic", "2 of 10 outer folds"))


def test_results_depend_on_neither_order_nor_workers_nor_a_kill(tmp_path):
    work = fam.plan(fam.Effort(1, 2, 3, 3), {}, 0)[:6]
    whole, path = UnitLog(tmp_path / "whole"), tmp_path / "killed"
    list(run_units(work, {"musk1": ROWS}, whole, 1))
    with parallel_config("threading"):
        list(run_units(work[::-1], {"musk1": ROWS}, UnitLog(path), 2))
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:3]) + lines[3][:40])
    resumed = UnitLog(path)
    assert len(list(run_units(resumed.pending(work), {"musk1": ROWS}, resumed, 1))) == 3
    pd.testing.assert_frame_equal(
        *(log.frame(work).drop(columns="seconds") for log in (whole, UnitLog(path)))
    )


def test_the_estimate_scales_each_probe_by_what_it_stands_for(monkeypatch):
    monkeypatch.setattr(units, "run_unit", lambda unit, _: UnitResult("", unit.settings["iterations"], []))
    work = [unit for unit in fam.plan(fam.Effort(2, 2), {}, 0) if "iterations" in unit.settings]
    seconds = units.estimate_cpu_seconds(work, dict.fromkeys(fam.DATASETS), fam.probe_for)
    assert seconds == sum(unit.settings["iterations"] for unit in work)


def test_a_folder_with_other_work_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = {"paper": "fslsfoa", "effort": "default", "seed": 0}
    first = prepare_folder(None, run)
    assert first == prepare_folder(None, run) == Path("reproduce-fslsfoa")
    assert prepare_folder(None, run | {"seed": 1}) == Path("reproduce-fslsfoa-2")
    for out, cause in (
        (first, r"another run \(seed 0\)"),
        (".", "other files"),
        (first / "run.json", "a file"),
    ):
        with pytest.raises(ValueError, match=cause):
            prepare_folder(out, run | {"seed": 1})
    assert json.loads((first / "run.json").read_text()) == run
