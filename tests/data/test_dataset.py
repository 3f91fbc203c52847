import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def read_with(read, clean):
    """Read the clean table with some columns added or replaced."""
    return lambda columns, **settings: read(clean.assign(**columns).to_csv(index=False), **settings)


def said(dataset):
    return "\n".join(dataset.describe())


def test_two_lines_say_what_was_read(read_with):
    assert read_with({"class": ["a", "b", "b"] * 10}).describe() == [
        "Read table (comma-separated): 30 rows, 4 columns to choose from (3 of numbers, 1 of labels, "
        "1 missing cell).",
        "Target: class, for classification into 2 classes (b: 20, a: 10).",
    ]


def test_the_target_is_never_guessed(read, read_with, clean):
    with pytest.raises(ValueError, match=r"No column is named.*Likely: outcome \(number 5, 2 values\)"):
        read(clean.rename(columns={"class": "outcome"}).to_csv(index=False))
    with pytest.raises(ValueError, match="More than one column"):
        read_with({"Label": 1})
    with pytest.raises(ValueError, match="Did you mean 'region'"):
        read_with({}, target="regoin")
    with pytest.raises(ValueError, match="numbered from 1 to 5"):
        read_with({}, target="0")


@pytest.mark.parametrize(
    ("values", "stated", "task", "first"),
    [
        (np.arange(30) * 7 % 31, None, "regression", 0.0),
        ([3, 1, 2] * 10, None, "classification", 3),
        ([3, 1, 2] * 10, "regression", "regression", 3.0),
        ([0.5, 1.5] * 15, "classification", "classification", "0.5"),
        (["007", "010"] * 15, None, "classification", "007"),
        (["NA", "None"] * 15, None, "classification", "NA"),
    ],
)
def test_the_task_is_read_off_the_target_unless_stated(read_with, values, stated, task, first):
    dataset = read_with({"class": values}, task=stated)
    assert (dataset.task, dataset.y[0]) == (task, first)


def test_rows_without_a_target_are_dropped_and_counted(read_with, clean):
    dataset = read_with({"class": ["", "?", "NA", *[0, 1, 1] * 9]})
    assert dataset.X["Größe"].tolist() == clean["Größe"][3:].tolist()
    assert "Dropped 3 rows without a target" in said(dataset)


def test_spellings_of_one_label_are_merged_aloud(read_with):
    dataset = read_with({"class": ["Yes", "Yes", "yes ", "no", " NO"] * 6})
    assert dataset.y.value_counts().to_dict() == {"Yes": 18, "no": 12}
    assert "Merged labels" in said(dataset)


def test_short_codes_that_differ_in_case_are_not_merged_on_a_guess(read_with):
    genotypes = ["AA", "Aa", "aa"] * 10
    assert read_with({"gene": genotypes}).X["gene"].tolist() == genotypes
    with pytest.raises(ValueError, match="--ignore-case"):
        read_with({"class": genotypes})
    assert read_with({"class": genotypes}, ignore_case=False).y.tolist() == genotypes


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(1, 31), "row counter"),
        ("n", np.random.default_rng(0).permutation(30), "row counter"),
        ("n", np.delete(np.arange(33), [4, 9, 20]), "row counter"),
        ("customerID", np.arange(30) * 7919 % 1000, "identifier"),
        ("who", [f"p{n}" for n in range(30)], "unique text"),
        ("day", pd.date_range("2024-01-01", periods=30), "dates that only order the rows"),
    ],
)
def test_identifiers_are_set_aside_unless_asked_for(read_with, name, values, reason):
    dataset = read_with({name: values})
    assert name not in dataset.names
    assert f"{name} ({reason})" in said(dataset)
    assert name in read_with({name: values}, use=[name]).names


def test_a_measurement_in_distinct_whole_numbers_is_no_identifier(read_with):
    salaries = np.random.default_rng(0).choice(90_000, 30, replace=False)
    assert read_with({"paid": salaries, "sorted": np.sort(salaries)}).names[-2:] == ["paid", "sorted"]


def test_groups_are_not_candidates_and_keep_counts_the_columns_of_the_file(read_with):
    dataset = read_with({}, groups="count", drop=["1"])
    assert dataset.names == ["price", "region"]
    assert dataset.groups.nunique() == 8
    assert dataset.positions(["4", "PRICE"]) == [1, 0]
    with pytest.raises(ValueError, match="cannot be chosen"):
        dataset.positions(["class"])


def test_a_column_that_gives_the_target_away_is_pointed_out(read_with):
    y, noise = np.arange(30) % 2, np.random.default_rng(0).random(30)
    leaks = {"cut": y + noise, "word": np.where(y, "p", "q"), "code": np.arange(30) % 4}
    assert "perfectly by each of cut, word, code alone" in said(read_with({"class": y, **leaks}))
    assert "perfectly by log alone" in said(read_with({"class": noise, "log": np.log(noise)}))
    assert "perfectly" not in said(read_with({"class": y, "near": y + 2 * noise}))


def test_copies_do_not_make_a_column_look_perfect(read, clean):
    assert "perfectly" not in said(read(pd.concat([clean] * 5).to_csv(index=False)))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "($3.25)"], [1200.5, -3.25]),
        (["1.200,5", "3,25-"], [1200.5, -3.25]),
        (["1\xa0200,5", "\u22123,25"], [1200.5, -3.25]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["50%", "2.5 %"], [0.5, 0.025]),
        (["1:30", "00:00:05"], [5400, 5]),
    ],
)
def test_formatted_numbers(read_with, cells, numbers):
    assert read_with({"x": cells * 15}).X["x"].tolist() == numbers * 15


def test_an_ambiguous_number_needs_an_option(read):
    text = "x;class\n1,234;a\n5,678;b\n"
    with pytest.raises(ValueError, match="--decimal"):
        read(text)
    assert read(text, decimal=",").X["x"].tolist() == [1.234, 5.678]
    assert read(text, decimal=".").X["x"].tolist() == [1234, 5678]


def test_a_word_among_numbers_is_named_not_absorbed(read_with):
    cells = [1.5, "lost", -999, *np.arange(27) / 4]
    with pytest.raises(ValueError, match=r"'x' should hold numbers, but row 2 .*'lost'.*--missing"):
        read_with({"x": cells})
    assert read_with({"x": cells}, missing=("lost", "-999")).X["x"].isna().sum() == 2
    assert read_with({"doors": ["2", "4", "more"] * 10}).X["doors"].nunique() == 3


def test_a_label_first_seen_far_down_keeps_the_NA_above_it(read):
    dataset = read("x,class\n" + "NA,0\nNA,1\n" * 80 + "EU,1\n")
    assert dataset.X["x"].value_counts().to_dict() == {"NA": 160, "EU": 1}


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_dates(read_with, style):
    days = pd.to_datetime(["2024-02-01", "2024-01-31", "2023-12-05"] * 10, utc=True)
    assert read_with({"day": days.strftime(style)}).X["day"].tolist() == days.tolist()


def test_ambiguous_dates_need_an_option(read_with):
    days = {"day": ["01/02/2024", "03/02/2024"] * 15}
    with pytest.raises(ValueError, match="--dates day-first"):
        read_with(days)
    assert read_with(days, dates="month-first").X["day"][1] == pd.Timestamp("2024-03-02", tz="UTC")


def test_repeated_and_empty_names_become_distinct(read):
    assert read("a,a,,class\n1,5,2,x\n4,2,2,y\n2,2,7,x\n").names == ["a", "a (2)", "column_3"]


@pytest.mark.parametrize(
    "labels", [["2a", "3a", "2"], ["2a", "3a", "4a"], ["None", "1", "2"], ["+", "-", "++"]]
)
def test_labels_that_look_like_numbers_or_gaps_stay_as_written(read_with, labels):
    assert read_with({"class": labels * 10}).y.tolist() == labels * 10


def test_a_word_among_dates_is_named(read_with):
    days = ["soon", *["2024-03-01", "2024-02-01"] * 14, "2024-01-01"]
    with pytest.raises(ValueError, match=r"should hold dates, but row 1 .*'soon'"):
        read_with({"day": days})
    assert read_with({"day": days}, missing=("soon",)).X["day"].dt.month.tolist()[1:3] == [3, 2]
    assert read_with({"release": ["1.2.10", "2.1.11"] * 15}).X["release"][0] == "1.2.10"


def test_a_class_of_one_row_is_pointed_out(read_with):
    assert "may be a slip: yse." in said(read_with({"class": ["yse", *["yes", "no"] * 14, "no"]}))
