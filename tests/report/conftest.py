import numpy as np
import pandas as pd
import pytest

from fewer import FeatureSelector, assess


@pytest.fixture(scope="package")
def table():
    """Two columns set the class, a third echoes the first, and two are noise."""
    rng = np.random.default_rng(0)
    names = ["<script>alert(1)</script>", r"$\frac{$", "echo", "noise " * 30, "Давление"]
    X = pd.DataFrame(rng.normal(size=(120, 5)), columns=names)
    X["echo"] = -X.iloc[:, 0] + 0.5 * X["echo"]
    return X, pd.Series(np.where(X.iloc[:, 0] + X.iloc[:, 1] > 0, "<i>ill", "$well$"), name="<b>state")


@pytest.fixture(scope="package")
def selector(table):
    return FeatureSelector("knn", search="sfs", max_features=2, random_state=0).fit(*table)


@pytest.fixture(scope="package")
def assessment(selector, table):
    return assess(selector, *table, cv=4)
