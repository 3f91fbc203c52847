import numpy as np
import pytest
from sklearn.datasets import load_iris

from fewer import FAMBSOClassifier, FeatureSelector
from fewer.search import SEARCHES, Method, Search

X, y = load_iris(return_X_y=True)
NEED_TABLE = {"auto", "aco", "fsfoacd", "mrmr", "upfs", "anfs", "ufam", "gpmtfs"}


def widest_column(base):
    class WidestColumn(base):
        def select(self, problem):
            spread = problem.X.std(axis=0)
            problem.run.score((spread == spread.max())[None])

    return WidestColumn()


def test_a_search_is_a_method_that_needs_only_scores():
    assert all(isinstance(make(), Method) for make in SEARCHES.values())
    assert {name for name, make in SEARCHES.items() if not isinstance(make(), Search)} == NEED_TABLE


@pytest.mark.parametrize("base", [Method, Search])
def test_a_subclass_may_override_only_select(base):
    assert np.flatnonzero(FeatureSelector(search=widest_column(base)).fit(X, y).support_).tolist() == [2]


@pytest.mark.parametrize("method", [*sorted(NEED_TABLE), widest_column(Method), widest_column(Search)])
def test_fam_bso_refuses_a_method_that_needs_the_table(method):
    with pytest.raises(ValueError, match="needs a table of columns, so only FeatureSelector"):
        FAMBSOClassifier(method, random_state=0).fit(X, y)
