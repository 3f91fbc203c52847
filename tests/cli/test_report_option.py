"""`fewer select --report`."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fewer.cli import main
from fewer.report import _sections as sections


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 30)).round(3)).add_prefix("it's $")
    table["town"] = rng.choice(["north", "south", "?!"], 80)
    table["-state"] = np.where(table["it's $0"] + (table["town"] == "north") > 0, "ill", "well")
    table.to_csv(tmp_path / "my table.txt", sep="\t", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sections, "picture", lambda *_, **__: "")
    return tmp_path


def run(*words):
    result = CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "options",
    [
        "--max-evals 8 --seed 7 --time-ordered --sep tab --match-case --missing ?! --keep town",
        "--max-evals 8 --no-assess --drop 2 --drop 3",
        "--max-time 0.05 --no-assess",
    ],
)
def test_the_command_on_the_page_gives_the_same_answer(folder, options):
    words = ["--target", "last", "--search", "random", "--report", "out.html", "--save", "out.json"]
    first = run("select", str(folder / "my table.txt"), *words, *options.split())
    page = (folder / "out.html").read_text(encoding="utf-8")
    command = html.unescape(re.search("<pre>(.*)</pre>", page)[1])
    assert str(folder) not in page
    assert "out." not in command
    again = run(*shlex.split(command)[1:])
    assert again | {"stop_reason": None} == first | {"stop_reason": None}
    assert (first["held_out"] is not None) == ("Confusion matrix" in page)


def test_the_input_is_not_overwritten(folder):
    before = (folder / "my table.txt").read_bytes()
    result = CliRunner().invoke(main, ["select", "my table.txt", "--report", "my table.txt"])
    assert "it is an input" in result.stderr
    assert (folder / "my table.txt").read_bytes() == before
