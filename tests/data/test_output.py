import os

import openpyxl
import pandas as pd
import pytest

from fewer._io.write import as_csv, check_output, replacing, write_table, write_text

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "{=A1}"]


def test_an_input_is_refused_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("a")
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="is an input"):
            check_output(tmp_path / name, source)


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is a folder"), ("new/", "is a folder"), ("no/a", "not exist")]
)
def test_a_bad_path_is_named(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        check_output(f"{tmp_path}/{name}")


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "out"
    write_text(path, "old")

    def fail():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "out"
    path.touch(0o600)
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_csv_marks_formulas_and_nothing_else():
    harmless = ["-1.5", "+1", "-1e-05", "-", "a=b", "-3%"]
    table = pd.DataFrame({"=name": FORMULAS[:5] + harmless})
    with pytest.warns(UserWarning, match="apostrophe"):
        lines = as_csv(table).splitlines()
    assert lines == ["'=name", *(f"'{cell}" for cell in FORMULAS[:5]), *harmless]
    assert as_csv(table, verbatim=True).splitlines() == ["=name", *table["=name"]]


def test_a_line_break_cannot_start_a_new_cell():
    assert as_csv(pd.DataFrame({"a": ["x\r=1", None], "b": [1, 2]})) == 'a,b\n"x\r=1",1\n,2\n'


def test_a_sheet_holds_formula_text_as_text(tmp_path):
    write_table(pd.DataFrame({"=name": FORMULAS, "n": range(6)}), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=name", *FORMULAS]
    ]
    assert [cell.value for cell in sheet["B"]] == ["n", *range(6)]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.csv", pd.read_csv),
        ("t.csv.gz", pd.read_csv),
        ("t.tsv", pd.read_table),
        ("t.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("t.parquet", pd.read_parquet),
    ],
)
def test_the_name_picks_the_format(tmp_path, name, read):
    table = pd.DataFrame({"größe": [1.5, None], "city": ["a,b", "Köln"]})
    write_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), table)
