import bz2
import csv
import gzip
import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import sparse
from scipy.io import savemat

from fewer._io import read as formats
from fewer._io.dataset import read_dataset


def as_csv(table, **how):
    return table.to_csv(**{"index": False, "lineterminator": "\n", **how})


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def assert_same(dataset, table):
    found = dataset.X.assign(**{"class": dataset.y})
    assert found.astype(object).fillna("").to_dict("list") == table.astype(object).fillna("").to_dict("list")


FORMS = {
    "plain": as_csv,
    "tabs": lambda t: as_csv(t, sep="\t"),
    "bars": lambda t: as_csv(t, sep="|"),
    "aligned": lambda t: t.to_string(index=False),
    "decimal comma": lambda t: as_csv(t, sep=";", decimal=","),
    "quoted decimal comma": lambda t: as_csv(t, decimal=","),
    "tabs and decimal comma": lambda t: as_csv(t, sep="\t", decimal=","),
    "all quoted": lambda t: as_csv(t, quoting=csv.QUOTE_ALL),
    "quotes after spaces": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "bom": lambda t: as_csv(t).encode("utf-8-sig"),
    "unicode text": lambda t: as_csv(t, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without mark": lambda t: as_csv(t).encode("utf-16-le"),
    "windows": lambda t: as_csv(t, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda t: as_csv(t, lineterminator="\r"),
    "title": lambda t: "Sales, by region\n\n" + as_csv(t),
    "padded title": lambda t: "Sales,,,,\nExported,2024,,,\n,,,,\n" + as_csv(t),
    "group names": lambda t: "size,,,place,\n" + as_csv(t),
    "units": lambda t: as_csv(t).replace("\n", "\ncm,EUR,,,\n", 1),
    "sep line": lambda t: "sep=;\n" + as_csv(t, sep=";"),
    "index": lambda t: as_csv(t.set_axis(np.arange(30)[::-1] * 7), index=True),
    "index saved twice": lambda t: as_csv(t.reset_index(names="Unnamed: 0"), index=True),
    "row names from R": lambda t: as_csv(t, index=True, index_label=False),
    "empty rows": lambda t: as_csv(t).replace("\n", "\n\n,,,,\n  \n", 3) + ",,,,\n",
    "trailing separators": lambda t: as_csv(t).replace("\n", ",\n"),
    "stray spaces": lambda t: as_csv(t).replace(",", " , ").replace("\n", " \n"),
    "question marks": lambda t: as_csv(t, na_rep="?"),
    "n/a": lambda t: as_csv(t, na_rep="n/a"),
    "NA": lambda t: as_csv(t, na_rep="NA"),
    "error cells": lambda t: as_csv(t, na_rep="#DIV/0!"),
    "thousands": lambda t: as_csv(t, float_format="{:,.2f}".format),
    "total": lambda t: as_csv(t) + "1.5,9000,100,Total,\n",
    "joined files": lambda t: as_csv(t[:10]) + as_csv(t[10:]),
    "gzip": lambda t: gzip.compress(as_csv(t).encode()),
    "bzip2": lambda t: bz2.compress(as_csv(t).encode()),
    "excel": lambda t: saved(lambda file: t.to_excel(file, index=False)),
    "excel off the corner": lambda t: saved(lambda file: t.to_excel(file, startrow=3, startcol=2)),
    "parquet": lambda t: saved(t.to_parquet),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_ordinary_form_reads_like_the_clean_table(read, clean, form):
    assert_same(read(FORMS[form](clean)), clean)


@pytest.mark.parametrize(
    "form", ["plain", "decimal comma", "title", "question marks", "unicode text", "excel"]
)
def test_a_table_without_a_header_loses_no_row(read, clean, form):
    if form == "excel":
        content = saved(lambda file: clean.to_excel(file, index=False, header=False))
    else:
        content = FORMS[form](clean.set_axis(clean.iloc[0].astype(str), axis=1).iloc[1:])
        content = content.replace(".", ",") if form == "decimal comma" else content
    dataset = read(content, target="last")
    assert dataset.names == ["column_1", "column_2", "column_3", "column_4"]
    assert_same(dataset, clean.set_axis([*dataset.names, "class"], axis=1))


@pytest.mark.parametrize(
    "header", [["0", "1", "2", "3"], ["400", "410", "420", "kind"], ["2021", "2020", "2019", "class"]]
)
def test_names_may_be_numbers(read, clean, header):
    dataset = read(as_csv(clean.drop(columns="region").set_axis(header, axis=1)), target="last")
    assert (dataset.names, len(dataset.y)) == (header[:3], 30)


def test_a_first_row_with_many_gaps_is_no_title(read):
    dataset = read("5,,,,,1\n" + "".join(f"{n % 3},2,3.5,4,5,{n % 2}\n" for n in range(9)), target="6")
    assert len(dataset.y) == 10


def test_stated_options_override_what_would_be_found(read):
    text = "x\n年齢:b:c\n1:2:0\n5:1:1\n3:7:0\n"
    dataset = read(text.encode("shift_jis"), encoding="shift_jis", sep=":", skip=1, target="c")
    assert dataset.X.to_dict("list") == {"年齢": [1, 5, 3], "b": [2, 1, 7]}
    assert read("7,9,8\n1,2,0\n5,1,1\n3,7,0\n", header=True, target="8").names == ["7", "9"]


def test_standard_input(monkeypatch, clean):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(as_csv(clean).encode()))))
    assert_same(read_dataset("-"), clean)


def test_the_largest_sheet_is_read_unless_one_is_named(read, clean):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        clean.head(9).to_excel(book, sheet_name="sample", index=False)
        clean.to_excel(book, sheet_name="all", index=False)
    dataset = read(content.getvalue())
    assert len(dataset.y) == 30
    assert "--sheet picks another: sample" in dataset.notes[0]
    assert len(read(content.getvalue(), sheet="sample").y) == 9


ARFF = "% note\n@RELATION a b\n"
ARFF += "@attribute 'a b' integer\n@attribute\tcode {1,2}\n@attribute class {no,yes}\n@data\n"


@pytest.mark.parametrize("rows", ["0,1,no\n2.5,2,yes\n?,1,yes\n", "{}\n{0 2.5,1 2,2 yes}\n{0 ?,2 yes}\n"])
def test_arff(read, rows):
    expected = pd.DataFrame({"a b": [0, 2.5, np.nan], "code": ["1", "2", "1"], "class": ["no", "yes", "yes"]})
    assert_same(read(ARFF + rows), expected)


def test_libsvm_columns_are_named_for_their_index(read):
    dataset = read("+1 1:0.5 3:2 # note\n-1 2:1\n-1\n")
    assert dataset.X.to_dict("list") == {
        "feature_1": [0.5, 0, 0],
        "feature_2": [0, 1, 0],
        "feature_3": [2, 0, 0],
    }
    assert dataset.y.tolist() == [1, -1, -1]


@pytest.mark.parametrize("store", [np.asarray, np.transpose, sparse.csc_matrix])
def test_matlab(read, store):
    X = np.array([[200, 0], [3, 255], [90, 1]], dtype=np.uint8)
    labels = np.array(["a", "bb", "a"], dtype=object)
    dataset = read(saved(lambda file: savemat(file, {"fea": store(X), "gnd": labels})))
    assert (dataset.X.to_numpy().tolist(), dataset.y.tolist()) == (X.tolist(), labels.tolist())


@pytest.mark.parametrize("form", ["libsvm", "arff", "matlab"])
def test_a_large_sparse_table_stays_sparse(read, form):
    y = np.arange(2000) % 2
    columns = np.minimum(np.arange(2000) * 2, 2999)
    X = sparse.csr_matrix((y + 2.0, (np.arange(2000), columns)))
    if form == "libsvm":
        content = "".join(f"{label} {at + 1}:{label + 2}\n" for label, at in zip(y, columns, strict=True))
    elif form == "arff":
        content = "@relation r\n" + "".join(f"@attribute feature_{at + 1} real\n" for at in range(3000))
        content += "@attribute class {0,1}\n@data\n"
        content += "".join(
            f"{{{at} {label + 2},3000 {label}}}\n" for label, at in zip(y, columns, strict=True)
        )
    else:
        content = saved(lambda file: savemat(file, {"X": X, "Y": y}))
    dataset = read(content)
    assert (dataset.X != X).nnz == 0
    assert dataset.y.astype(int).tolist() == y.tolist()
    assert dataset.positions(["feature_7"]) == [6]


BROKEN = {
    "is empty": lambda t: "\n \n",
    "no rows of data": lambda t: "a,b,class\n",
    "only one column": lambda t: "class\n1\n0\n",
    "binary": lambda t: np.random.default_rng(0).bytes(5000),
    "Line 31 has 2 cells, but the table has 5. The file may be cut": lambda t: as_csv(t).rsplit(",", 3)[0],
    "Line 2 has 2 cells": lambda t: as_csv(t).replace("\n", "\n1,2\n", 1),
    "Line 2 has 6 cells": lambda t: as_csv(t).replace("\n", "\n1,2,3,x,mild,4\n", 1),
    "Line 152 has 6 cells": lambda t: as_csv(pd.concat([t] * 5)) + "1,2,3,x,mild,4\n",
    "seems cut short": lambda t: as_csv(t)[:-2],
    "never closed": lambda t: as_csv(t) + '1,2,3,"x',
    "holds JSON": lambda t: t.to_json(),
    "compressed file is damaged": lambda t: FORMS["gzip"](t)[:-20],
    "Excel file is damaged": lambda t: FORMS["excel"](t)[:-200],
    "Parquet file is damaged": lambda t: FORMS["parquet"](t)[:-20],
    "ARFF file is damaged": lambda t: ARFF + "0,1,no\n2,",
    "libsvm file is damaged": lambda t: "1 1:2\n0 1:3\n1 2:",
    "MATLAB file is damaged": lambda t: saved(lambda f: savemat(f, {"Y": [1, 2], "X": np.eye(2)}))[:-9],
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(read, clean, cause):
    with pytest.raises(ValueError, match=cause):
        read(BROKEN[cause](clean))


def far_corner(file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 16_000, 1)


def long_text_everywhere(file):
    with xlsxwriter.Workbook(small := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, "x" * 30_000)
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(2, 70_000))
    with zipfile.ZipFile(small) as source, zipfile.ZipFile(file, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).decode().replace("</sheetData>", cells + "</sheetData>"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: saved(far_corner),
        lambda: saved(long_text_everywhere),
        lambda: "1 1:1\n0 2000000000:1\n",
        lambda: gzip.compress(b"1,0\n" * 1_000_000),
        lambda: ",".join(f"c{n}" for n in range(20_000)) + "\n" + "1,2\n" * 20_000,
    ],
)
def test_a_small_file_that_expands_to_a_huge_table_is_refused(read, monkeypatch, make):
    monkeypatch.setattr(formats, "_BOMB_BYTES", 1_000_000)
    with pytest.raises(ValueError, match="too large"):
        read(make())


@pytest.mark.parametrize(
    ("name", "target", "shape", "n_classes", "n_missing"),
    [
        ("raw/sonar.all-data", "61", (208, 60), 2, 0),
        ("raw/wine.data", "1", (178, 13), 3, 0),
        ("raw/wdbc.data", "2", (569, 30), 2, 0),
        ("raw/glass.data", "11", (214, 9), 6, 0),
        ("raw/hepatitis.data", "1", (155, 19), 2, 167),
        ("raw/german.data", "21", (1000, 20), 2, 0),
        ("raw/german.data-numeric", "25", (1000, 24), 2, 0),
        ("raw/parkinsons.data", "status", (195, 22), 2, 0),
        ("raw/winequality-red.csv", "quality", (1599, 11), 6, 0),
        ("raw/credit-g.arff", None, (1000, 20), 2, 0),
        ("raw/australian_sparse.arff", "Y", (85, 14), 2, 0),
        ("raw/heart_scale", None, (270, 13), 2, 0),
        ("wide/colon.mat", None, (62, 2000), 2, 0),
        ("wide/leukemia.mat", None, (72, 7070), 2, 0),
        ("wide/lymphoma.mat", None, (96, 4026), 9, 0),
        ("wide/madelon.mat", None, (2600, 500), 2, 0),
        ("wide/warpAR10P.mat", None, (130, 2400), 10, 0),
    ],
)
def test_files_as_their_publishers_distribute_them(data_folder, name, target, shape, n_classes, n_missing):
    dataset = read_dataset(str(data_folder / name), target=target)
    assert (dataset.X.shape, dataset.task, dataset.y.nunique()) == (shape, "classification", n_classes)
    assert dataset.X.isna().to_numpy().sum() == n_missing


def test_a_cell_merged_down_a_column_fills_its_rows(read):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.write_row("B2", ["class", "x"])
            sheet.write_column("C3", [1.5, 2.5, 0.5, 4])
            sheet.merge_range("B3:B4", "a")
            sheet.merge_range("B5:B6", "b")

    assert read(saved(write)).y.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("first", ["0,1,2,a", "0,1,2,3"])
def test_a_first_row_that_happens_to_count_is_data(read, first):
    rows = "".join(f"{n % 2},{n % 3},{n % 5},{first[-1] if n % 4 else 7}\n" for n in range(20))
    assert len(read(f"{first}\n{rows}", target="4").y) == 21


def test_escaped_quotes_and_very_long_cells(read):
    dataset = read("x,class\n" + '"say \\"a, b\\"",0\n"c",1\n' * 5)
    assert dataset.X["x"][0] == 'say "a, b"'
    assert len(read("x,class\n" + f"{'ACGT' * 100_000},0\nA,1\n" * 2).X["x"][0]) == 400_000


def test_a_name_may_hold_both_kinds_of_quote(read):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(20, 3)).round(2), columns=["a", "\"q\" 'r'", "b"]
    )
    table["class"] = [0, 1] * 10
    assert list(read(table.to_csv(index=False)).names) == ["a", "\"q\" 'r'", "b"]
