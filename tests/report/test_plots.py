import numpy as np
import pytest

from fewer import FeatureSelector, assess
from fewer.report import plots
from fewer.report._page import as_png, new_figure
from fewer.report._text import shortened


def drawn(plot, *data, **options):
    ax = new_figure(6, 4).add_subplot()
    assert plot(*data, ax=ax, **options) is ax
    as_png(ax.figure)  # a name that was read as mathematics fails only here
    return ax


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_held_out_shows_each_score_with_its_interval(assessment):
    lines = [list(line.get_xdata()) for line in drawn(plots.plot_held_out, assessment).lines]
    assert lines[:2] == [list(assessment.interval), [assessment.score]]
    assert lines[2:4] == [list(assessment.baseline_interval), [assessment.baseline]]


def test_the_plots_of_the_search_follow_its_history_and_say_optimistic(selector):
    sizes, progress = drawn(plots.plot_sizes, selector), drawn(plots.plot_progress, selector)
    np.testing.assert_allclose(sizes.lines[0].get_xydata(), selector.front_[["n_features", "score"]])
    np.testing.assert_allclose(progress.lines[0].get_ydata(), selector.history_["score"])
    assert progress.lines[1].get_xydata()[-1].tolist() == [
        selector.n_evals_,
        selector.history_["score"].max(),
    ]
    assert "optimistic" in sizes.get_ylabel()
    assert "optimistic" in progress.get_ylabel()


def test_names_stay_text(table, selector, assessment):
    ax = drawn(plots.plot_frequencies, assessment, selector)
    assert set(labels(ax.yaxis)[:2]) == set(table[0].columns[:2])
    assert [bar.get_width() for bar in ax.patches[:2]] == sorted(4 * assessment.frequencies[:2], reverse=True)
    assert labels(drawn(plots.plot_stand_ins, selector, table[0]).yaxis) == [
        "<script>alert(1)</script>\n≈ echo"
    ]


def test_confusion_counts(assessment):
    ax, counts = drawn(plots.plot_confusion, assessment), assessment.confusion_matrix()
    assert labels(ax.yaxis) == ["$well$", "<i>ill"]
    for text in ax.texts:
        across, down = text.get_position()
        assert int(text.get_text()) == counts.iloc[down, across]
    assert len(ax.texts) == 4


def test_predictions_are_for_measurements(table, assessment):
    X = table[0]
    result = assess(FeatureSelector(search="sfs", task="regression", random_state=0), X, X["echo"], cv=2)
    dots = drawn(plots.plot_predictions, result).lines[0].get_xydata()
    np.testing.assert_allclose(dots, result.predictions[["actual", "predicted"]])
    with pytest.raises(ValueError, match="plot_confusion"):
        plots.plot_predictions(assessment)


def test_long_names_keep_both_ends():
    assert shortened("sensor reading of the left arm, trial 17", 20) == "sensor rea…trial 17"
    assert shortened("血" * 20, 10) == "血血…血血"
