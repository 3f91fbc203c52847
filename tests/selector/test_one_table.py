"""A table gives one answer, however it arrives."""

import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import fewer
from fewer import FAMBSOClassifier, FeatureSelector, Report, assess, compare, read_table
from fewer.cli import main
from fewer.report import _sections as sections


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    """A file that is sorted by class and has a row counter. Its price and its day decide the class."""
    rng = np.random.default_rng(0)
    price, days = rng.uniform(5, 2000, 200), rng.integers(0, 700, 200)
    table = pd.DataFrame(
        {
            "price": [f"${value:,.2f}" for value in price],
            "day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y"),
            "size": rng.normal(size=200).round(3),
            "town": rng.choice(["north", "North ", "south"], 200),
            "note": [f"order {number} was placed" for number in rng.permutation(200)],
            "sold": np.where(price / 2000 + days / 700 > 1, "yes", "no"),
        }
    ).sort_values("sold")
    table.insert(0, "row", range(200))
    table.to_csv(path := tmp_path_factory.mktemp("sales") / "sales.csv", index=False)
    return path


@pytest.fixture(scope="module")
def answer(sales):
    command = ["select", str(sales), "--target", "sold", "--model", "lda", "--json"]
    return json.loads(CliRunner().invoke(main, command).stdout)


def split(frame):
    return frame[[name for name in frame.columns if name != "sold"]], frame["sold"]


@pytest.mark.filterwarnings("ignore:Merged labels")
@pytest.mark.parametrize(
    "read",
    [
        lambda path: split(pd.read_csv(path)),
        lambda path: split(pd.read_csv(path, dtype=str)),
        lambda path: split(pl.read_csv(path)),
        lambda path: read_table(path, target="sold"),
    ],
    ids=["pandas", "all text", "polars", "read_table"],
)
def test_python_gives_the_answer_of_the_command(sales, answer, read):
    with pytest.warns(UserWarning, match=r"Set aside row \(row counter\); note \(unique text\)"):  # noqa: PT031
        X, y = read(sales)
        selector = FeatureSelector("lda", random_state=0).fit(X, y)
        result = assess(selector, X, y)
    assert selector.get_feature_names_out().tolist() == answer["selected"] == ["price", "day"]
    assert list(result.sentences().values()) == answer["held_out"]["summary"]
    assert result.score > 0.9


@pytest.mark.filterwarnings("ignore:Merged labels", "ignore:Set aside")
class TestSetAside:
    @pytest.mark.parametrize("kind", [FeatureSelector, FAMBSOClassifier, FAMBSOClassifier.as_published])
    def test_use_brings_a_column_back(self, sales, kind):
        X, y = split(pd.read_csv(sales))
        plain = kind(max_evals=60, random_state=0).fit(X, y)
        assert plain.set_aside_ == {"row": "row counter", "note": "unique text"}
        assert not plain.get_support()[0]
        assert kind(use=["row"], max_evals=60, random_state=0).fit(X, y).get_support()[0]
        assert kind(use=True, max_evals=2).fit(X, y).set_aside_ == {}

    def test_keep_brings_a_column_back(self, sales):
        selector = FeatureSelector(keep=["row"], random_state=0).fit(*split(pd.read_csv(sales)))
        assert selector.get_support()[0]
        assert list(selector.set_aside_) == ["note"]

    def test_what_read_table_was_asked_to_use_is_used(self, sales):
        assert FeatureSelector(random_state=0).fit(*read_table(sales, "sold", use="row")).get_support()[0]

    def test_no_baseline_or_fold_learns_from_a_counter(self, sales):
        X, y = split(pd.read_csv(sales))
        X = X[["row", "size"]]
        result = compare({"nb": FeatureSelector(GaussianNB())}, X, y, random_state=0)
        assert result.table["score"].max() < 0.65
        assert result.assessments["nb"].frequencies.to_dict() == {"row": 0, "size": 1}

    def test_a_table_of_nothing_but_counters_is_taken_as_meant(self):
        X = np.arange(40.0)[:, None]
        assert FeatureSelector().fit(X, X[:, 0] > 20).set_aside_ == {}

    def test_an_object_gets_its_cells_untouched(self, sales):
        X, y = split(pd.read_csv(sales))
        seen = {}

        class Spy(DummyClassifier):
            def fit(self, X, y):
                seen.update(X.to_dict())
                return super().fit(X, y)

        selector = FeatureSelector(Spy(), min_features=5, cv=2).fit(X, y)
        assert seen == X.drop(columns="row").to_dict()
        assert list(selector.set_aside_) == ["row"]


def test_later_rows_are_read_as_the_first_were(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 365, 120), "D"))
    X = pd.DataFrame(
        {"day": days.dt.strftime("%d/%m/%Y"), "mass": [f"{n},5 kg" for n in rng.integers(9, 99, 120)]}
    )
    selector = FeatureSelector("tree", keep=["day", "mass"]).fit(X, days.dt.month > 6)
    fewer.save(selector, tmp_path / "saved.json")
    for model in (selector, fewer.load(tmp_path / "saved.json")):
        assert model.predict(
            pd.DataFrame({"day": ["01/11/2020", "11/01/2020"], "mass": "1,250 kg"})
        ).tolist() == [True, False]
        with pytest.raises(ValueError, match="is in lb, but the model learned it in kg"):
            model.predict(pd.DataFrame({"day": ["01/11/2020"], "mass": "12 lb"}))


def test_the_task_is_read_off_the_target():
    X = np.random.default_rng(0).normal(size=(80, 3))
    selector = FeatureSelector("ridge", random_state=0).fit(X, 3 * X[:, 1])
    assert (selector.task_, selector.scoring_, selector.estimator_name_) == ("regression", "r2", "ridge")
    assert assess(FeatureSelector("ridge"), X, 3 * X[:, 1], cv=2).score > 0.8
    assert selector.fit(X, X[:, 1] > 0).task_ == "classification"


def test_polars_works_as_pandas_does(tmp_path):
    rng = np.random.default_rng(0)
    town, level = rng.choice(["n", "s", "e"], 150), rng.integers(0, 99, 150)
    X = pl.DataFrame(
        {
            "level": pl.Series(
                [None if at % 9 == 0 else int(n) for at, n in enumerate(level)], dtype=pl.Int16
            ),
            "town": pl.Series(town, dtype=pl.Categorical),
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in rng.integers(0, 99, 150)],
            "flag": [None, True, False] * 50,
            "noise": rng.normal(size=150).astype(np.float32),
        }
    )
    y = pl.Series("y", level / 99 + (town == "n") > 0.9)
    settings = {"keep": ["day"], "feature_groups": [["town", "flag"]], "random_state": 0}
    selector = FeatureSelector(**settings).fit(X, y)
    pd.testing.assert_frame_equal(
        selector.history_, FeatureSelector(**settings).fit(X.to_pandas(), y.to_pandas()).history_
    )
    kept = X.select("level", "town", "day", "flag")
    fewer.save(selector, tmp_path / "saved.json", model=True)
    saved = fewer.load(tmp_path / "saved.json")
    for reduced in (selector.transform(X), saved.transform(X[:, ::-1])):
        assert reduced.schema == kept.schema
        assert reduced.equals(kept)
    assert saved.predict(X[:, ::-1]).tolist() == selector.predict(X).tolist()
    assert assess(selector, X, y, cv=2).frequencies.index.tolist() == X.columns
    with pytest.raises(ValueError, match="collect"):
        selector.fit(X.lazy(), y)


LABELS = {
    "whole numbers": [7, 2, 0],
    "fractions": [0.5, float("nan"), 1.5],
    "mixed": [1, ("a", 2.5), None],
    "levels": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "dates": pd.date_range("2020", periods=3, tz="Europe/Paris"),
    "days": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
    "months": pd.period_range("2020", periods=3, freq="M"),
    "spans": pd.to_timedelta([1, 2, 3], "h"),
    "bins": pd.interval_range(0, 3),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_any_labels_survive_assessing_reporting_and_saving(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "picture", lambda *_, **__: "")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=labels)
    y, chosen = X.iloc[:, 1] + X.iloc[:, 2] > 0, list(map(repr, X.columns[1:]))
    selector = FeatureSelector("lda", search="sfs", max_features=2, random_state=0).fit(X, y)
    result = assess(selector, X, y, cv=2)
    assert list(map(repr, result.frequencies.index[result.frequencies == 1])) == chosen
    json.dumps(result.to_dict(), allow_nan=False)
    assert str(list(X)[2]) in Report(selector, X, y, assessment=result).html.replace("&#39;", "'")
    for fitted in (selector, FAMBSOClassifier(max_evals=9, random_state=0).fit(X, y)):
        fewer.save(fitted, tmp_path / "saved.json", model=True)
        assert fewer.load(tmp_path / "saved.json").predict(X).tolist() == fitted.predict(X).tolist()
    fewer.save(selector, tmp_path / "saved.json")
    saved = fewer.load(tmp_path / "saved.json")
    assert list(map(repr, saved.names)) == chosen
    pd.testing.assert_frame_equal(
        saved.transform(X.iloc[:, ::-1]), selector.transform(X), check_column_type=False
    )


class TestReadTable:
    def test_options_are_keywords(self, tmp_path):
        rows = [
            f"{n % 7},5|0{n % 9 + 1}/02/2024|{n % 3}|w{n % 4}|{-999 if n == 3 else n % 5}|{'ab'[n % 2]}"
            for n in range(30)
        ]
        (path := tmp_path / "table.txt").write_text("\n".join(["dose|day|code|ward|level|kind", *rows]))
        with pytest.raises(ValueError, match='dates="day-first"'):
            read_table(path, "kind")
        with pytest.warns(UserWarning, match="4 groups"):
            X, y, groups = read_table(
                path,
                6,
                groups="ward",
                sep="bar",
                decimal="comma",
                dates="day-first",
                missing=-999,
                categorical="code",
            )
        assert X.iloc[3].tolist()[:3] == [3.5, pd.Timestamp("2024-02-04", tz="UTC"), "0"]
        assert X["level"].isna().tolist().index(True) == 3
        assert (y.name, groups.nunique()) == ("kind", 4)

    @pytest.mark.parametrize(
        "option", [{"dates": "dmy"}, {"task": "ranking"}, {"skip": -1}, {"sep": "ab"}, {"decimal": ";"}]
    )
    def test_a_bad_option_is_named(self, sales, option):
        with pytest.raises(ValueError, match=next(iter(option))):
            read_table(sales, "sold", **option)
