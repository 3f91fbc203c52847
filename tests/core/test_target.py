import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from fewer._core.target import as_target

RNG = np.random.default_rng(0)
MEASUREMENTS = {
    "fractions": RNG.normal(size=100),
    "disease progression": load_diabetes().target.astype(int),
    "ages": RNG.integers(18, 80, 3000),
    "counts with a tail": RNG.geometric(0.15, 2000),
    "few rows, all different": np.arange(15) * 7,
}
LABELS = {
    "grades": RNG.integers(3, 9, 200),
    "whole floats": RNG.integers(0, 3, 50).astype(float),
    "a hundred classes": np.repeat(np.arange(100), 16),
    "text": np.array([f"k{n % 40}" for n in range(100)]),
    "numbers held as objects": np.array([1, 2] * 9, dtype=object),
    "declared codes": pd.Series(np.repeat(np.arange(500, 530), 9), dtype="category"),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_a_measurement_is_not_taken_for_classes(name):
    y = MEASUREMENTS[name]
    with pytest.raises(ValueError, match='task="regression"'):
        as_target(y, len(y), "classification")


@pytest.mark.parametrize("name", LABELS)
def test_labels_pass_unchanged(name):
    y = LABELS[name]
    assert as_target(y, len(y), "classification").tolist() == list(y)
