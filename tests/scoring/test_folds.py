import tracemalloc

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit

from fewer._core.splits import list_folds


@pytest.mark.parametrize("make", [LeaveOneOut, lambda: LeaveOneOut().split(np.zeros(1000)), lambda: 1000])
def test_leaving_one_out_never_holds_rows_squared(make):
    y = np.arange(1000.0)
    tracemalloc.start()
    folds = list_folds(make(), y[:, None], y, None, "regression", seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 1000
    assert folds[7][1].tolist() == [7]
    assert folds[7][0].tolist() == [row for row in range(1000) if row != 7]


def test_training_rows_that_are_not_all_the_others_are_kept():
    y = np.arange(20.0)
    folds = list_folds(TimeSeriesSplit(3), y[:, None], y, None, "regression", seed=0)
    np.testing.assert_equal(list(folds), list(TimeSeriesSplit(3).split(y)))
