import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

import fewer.search
from fewer.cli import main
from fewer.search import SEARCHES
from fewer.search._registry import CATALOGUE


def test_the_catalogue_names_each_search_once():
    *searches, _models = CATALOGUE.values()
    assert sorted(method.name for family in searches for method in family) == sorted(SEARCHES)


def test_every_search_class_is_exported_and_every_export_exists():
    exported = [getattr(fewer.search, name) for name in fewer.search.__all__]
    assert all(type(make()) in exported for make in SEARCHES.values())
    assert not hasattr(fewer.search, "Absent")


def test_it_prints_what_when_and_what_is_reconstructed():
    printed = "".join(CliRunner().invoke(main, ["methods"]).output.split())
    for family in CATALOGUE.values():
        for method in family:
            assert all("".join(text.split()) in printed for text in method[:4])


def test_the_manual_holds_the_same_tables():
    tables = CliRunner().invoke(main, ["methods", "--markdown"]).output
    page = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")
    assert "| `fslsfoa` |" in tables
    assert tables in page, "Paste the output of `fewer methods --markdown` into docs/methods.md."


def test_it_does_not_wait_for_the_numerical_libraries():
    script = "import sys, fewer.cli; fewer.cli.main(['methods'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "sklearn", "numba"} & set(output.splitlines()[-1].split())
