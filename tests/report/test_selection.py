import html
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewer import FeatureSelector, Report, assess
from fewer.report import _sections as sections
from fewer.search import GA


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(report.html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.fixture(scope="module")
def report(table, selector, assessment):
    return Report(selector, *table, assessment=assessment)


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(sections, "picture", lambda *_, **__: "")


def rerun(report, **variables):
    exec(html.unescape(re.search(r"<pre>(.*)</pre>", report.html, re.S)[1]), variables)
    np.testing.assert_array_equal(variables["selector"].support_, report.selector.support_)
    if report.assessment is not None:
        assert variables["held_out"].sentences() == report.assessment.sentences()
        assert variables["held_out"].score == report.assessment.score
        pd.testing.assert_frame_equal(variables["held_out"].predictions, report.assessment.predictions)


def test_the_answer_comes_first_and_then_its_evidence(report, assessment):
    text = Page(report).text
    expected = [
        f"Keep 2 of 5 columns: held-out accuracy is {assessment.score:.1%},",
        f"against {assessment.baseline:.1%} with all of them.",
        assessment.sentences()["score"],
        "Score against subset size optimistic",
        "How often each column was chosen",
        "<script>alert(1)</script> echo 0.",
        "The search's progress optimistic",
        "$well$ {} {} <i>ill {} {}".format(*assessment.confusion_matrix().to_numpy().ravel()),
        "Run it again",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)


def test_text_stays_text_and_nothing_is_fetched(report):
    page = Page(report)
    assert not {tag for tag, _ in page.tags} & {"script", "b", "i", "link", "a"}
    assert "Which columns predict <b>state?" in page.text
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert [source.split(";")[0] for source in sources] == ["data:image/svg+xml"] * 3


def test_a_file_and_a_notebook_get_the_same_page(report, tmp_path):
    report.save(tmp_path / "out.html")
    assert (tmp_path / "out.html").read_bytes().decode() == report.html
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', report._repr_html_())[1]) == report.html


def test_a_measurement_in_a_sparse_table(table):
    X = sparse.csr_matrix(table[0].to_numpy())
    selector = FeatureSelector(
        LinearRegression(), search="sfs", task="regression", max_features=1, cv=2, random_state=0
    )
    y = table[0].iloc[:, 1].to_numpy()
    report = Report(selector, X, y, assessment=assess(selector, X, y, cv=2), names=list("abcde"))
    assert re.search(
        r"Keep 1 of 5 columns: held-out R² is .* b 120 rows .* Predicted against", Page(report).text
    )
    rerun(report, X=X, y=y)


@pytest.mark.usefixtures("no_pictures")
class TestWords:
    def test_without_an_assessment_no_score_is_claimed(self, table, selector):
        text = Page(Report(selector, *table, assessment=False)).text
        assert "Keep 2 of 5 columns. These columns were not tested on held-out rows" in text
        assert "Confusion" not in text

    def test_noise_is_not_recommended(self, table):
        y = np.random.default_rng(1).integers(2, size=120)
        report = Report(FeatureSelector(search="sfs", random_state=0), table[0], y)
        assert repr(report).startswith("<Report: Nothing was found")
        assert "reliable" not in Page(report).text

    def test_a_resized_selector_does_not_borrow_the_held_out_score(self, table, selector, assessment):
        report = Report(selector.resized(n_features=1), *table, assessment=assessment)
        assert repr(report) == "<Report: Keep 1 of 5 columns.>"
        rerun(report, X=table[0], y=table[1])

    def test_groups_need_not_be_passed_beside_their_assessment(self):
        rng, groups = np.random.default_rng(0), np.arange(120) // 6
        X = np.column_stack([groups, rng.normal(size=(120, 2))])
        y = groups % 2
        X[:, 1] += 3 * y  # without the groups, their number would be the best column
        selector = FeatureSelector(search="sfs", max_features=1, random_state=0).fit(X, y, groups)
        report = Report(selector, X, y, assessment=assess(selector, X, y, groups, cv=2))
        assert "held-out accuracy" in repr(report)
        assert ".fit(X, y, groups=groups)" in report.html

    def test_many_classes_list_their_commonest_mistakes(self):
        y = np.repeat(np.arange(14), 10)
        X = (
            np.column_stack([np.minimum(y, 12), np.zeros(140)])
            + np.random.default_rng(0).random((140, 2)) / 9
        )
        text = Page(Report(FeatureSelector("knn", search="sfs", random_state=0), X, y)).text
        assert re.search(r"Actual Predicted Rows (12 13|13 12) \d+ of 10", text)

    def test_a_fit_without_a_target(self, table):
        report = Report(FeatureSelector(search="upfs", max_features=2), table[0])
        assert "optimistic" not in Page(report).text
        rerun(report, X=table[0])

    def test_a_selector_fitted_without_a_seed_can_be_rerun(self, table):
        selector = FeatureSelector(search="random", max_evals=3).fit(*table)
        rerun(Report(selector, *table, assessment=False), X=table[0], y=table[1])

    def test_groups_cannot_be_forgotten(self, table):
        selector = FeatureSelector(max_evals=3).fit(*table, groups=np.arange(120) // 4)
        with pytest.raises(ValueError, match="pass the same groups"):
            Report(selector, *table)

    def test_parts_of_different_runs_are_refused(self, table, selector, assessment):
        X, y = table
        with pytest.raises(ValueError, match="of 120 rows, but X has 50"):
            Report(selector, X[:50], y[:50], assessment=assessment)
        with pytest.raises(ValueError, match="has the column 'a'"):
            Report(selector, X, y, assessment=assessment.with_names(list("abcde")))
        with pytest.raises(ValueError, match="pass that step"):
            Report(make_pipeline(selector), X, y)


@pytest.mark.usefixtures("no_pictures")
class TestRerun:
    def test_an_unfitted_selector_gets_a_seed(self, table):
        X, y = table
        groups, weights = np.arange(120) // 4, np.linspace(1, 2, 120)
        selector = FeatureSelector(search="random", max_evals=3)
        rerun(Report(selector, X, y, groups), X=X, y=y, groups=groups)
        selector.set_params(estimator="logistic", cv=2)
        rerun(Report(selector, X, y, None, weights, assessment=False), X=X, y=y, sample_weight=weights)

    def test_objects_are_rebuilt(self, table):
        X, y = table
        selector = FeatureSelector(
            make_pipeline(StandardScaler(), LogisticRegression(alpha=np.float64(0.1))),
            search=GA(),
            cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=3),
            keep=X.columns[-1:],
            feature_groups={"pair": (0, 2)},
            max_evals=3,
            random_state=1,
        )
        report = Report(selector, X, y, assessment=False)
        assert "LogisticRegression(alpha=0.1)" in report.html
        assert "RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=3)" in report.html
        rerun(report, X=X, y=y)

    @pytest.mark.parametrize("n_rows", [200, 10_000], ids=["short", "tall"])
    @pytest.mark.parametrize(
        ("inner", "outer"),
        [
            (None, None),
            (TimeSeriesSplit(3, gap=2), None),
            (None, TimeSeriesSplit(2)),
            (TimeSeriesSplit(2), 3),
            (None, KFold(2, shuffle=True)),
        ],
    )
    def test_the_folds_come_from_the_record(self, n_rows, inner, outer):
        X = np.random.default_rng(0).normal(size=(n_rows, 3))
        y = (X[:, 0] + X[:, 1] ** 3 > 0).astype(int)
        # Unseeded, so that the assessed selector differs from the one that repeats the fit.
        selector = FeatureSelector(
            "lda", search="random", max_evals=2, cv=inner, scoring=make_scorer(f1_score)
        )
        report = Report(selector.fit(X, y), X, y, assessment=assess(selector, X, y, cv=outer))
        assert "As in the first run: X, y\n" in report.html
        rerun(report, X=X, y=y)

    def test_what_cannot_be_written_is_asked_for(self, table):
        X, y = table
        own = {"scoring": lambda model, X, y: model.score(X, y), "outer_cv": list(KFold(2).split(X))}
        selector = FeatureSelector(search="sfs", scoring=own["scoring"], max_evals=2, cv=2, random_state=0)
        report = Report(selector, X, y, assessment=assess(selector, X, y, cv=own["outer_cv"]))
        assert "As in the first run: X, y, scoring, outer_cv" in report.html
        rerun(report, X=X, y=y, **own)

    def test_the_clock_becomes_a_count(self):
        X, y = np.random.default_rng(0).normal(size=(60, 40)), np.arange(60) % 2
        report = Report(FeatureSelector(search="random", max_time=0.05), X, y, assessment=False)
        assert f"max_evals={report.selector.n_evals_}," in report.html
        rerun(report, X=X, y=y)
