"""`max_time` with a model whose every fit is slow. The clock is the test's own, so nothing is timed."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier

from fewer import FeatureSelector


@pytest.mark.parametrize("search", ["bso", "sfs", "auto"])
def test_a_search_stops_between_folds_and_still_answers(monkeypatch, search):
    clock = [0.0]
    monkeypatch.setattr("fewer._run.budget.perf_counter", lambda: clock[0])

    class Slow(DummyClassifier):
        def fit(self, X, y):
            clock[0] += 1.5
            return super().fit(X, y)

    selector = FeatureSelector(Slow(), search=search, max_time=2, random_state=0).fit(
        *load_wine(return_X_y=True)
    )
    # Two fits spend the time. auto then scores its screen's answer on one fold, and the final model is
    # fitted.
    assert clock[0] <= 1.5 * (3 + (search == "auto"))
    assert selector.stop_reason_ == "max_time"
    assert selector.support_.any()
    assert np.isfinite(selector.search_score_)
