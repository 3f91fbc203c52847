"""From scores to predictions, in kernels: values as they are, and logits as probabilities."""

import numpy as np

from fewer._compiled.jit import inline

#: As in the stand-ins' ``Link``.
IDENTITY, LOGISTIC, SOFTMAX = range(3)

Array = np.ndarray
f32 = np.float32


@inline
def _exp(x: np.float32) -> np.float32:
    """For x up to 0, to within 0.00001. Unlike the exact one, it vectorises."""
    small = max(x, f32(-30)) * f32(1 / 32)
    power = f32(1) + small * (f32(1) + small * (f32(1 / 2) + small * (f32(1 / 6) + small * f32(1 / 24))))
    for _ in range(5):
        power *= power
    return power


@inline
def apply_link(scores: Array, link: int, fitted: Array, top: Array, total: Array) -> None:
    """Fill ``fitted`` with the training rows' values or probabilities. The last two are scratch."""
    n_scores, n_train = fitted.shape
    if link == SOFTMAX:
        for row in range(n_train):
            top[row], total[row] = scores[0, row], 0
        for score in range(n_scores):
            for row in range(n_train):
                top[row] = max(top[row], scores[score, row])
        for score in range(n_scores):
            for row in range(n_train):
                fitted[score, row] = _exp(scores[score, row] - top[row])
                total[row] += fitted[score, row]
    for score in range(n_scores):
        for row in range(n_train):
            value = scores[score, row]
            if link == SOFTMAX:
                value = fitted[score, row] / total[row]
            elif link != IDENTITY:
                odds = _exp(-abs(value))
                value = (f32(1) if value > 0 else odds) / (f32(1) + odds)
            fitted[score, row] = value
