import numpy as np
import pytest

from fewer import FeatureSelector


@pytest.fixture
def table():
    """120 rows of two classes, which the first two of eight columns tell apart."""
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    X = rng.normal(size=(120, 8))
    X[:, :2] += 2 * y[:, None]
    return X, y


@pytest.fixture
def quick():
    return lambda *model, **settings: FeatureSelector(
        *model or ["knn"], **{"search": "sfs", "max_features": 2} | settings
    )
