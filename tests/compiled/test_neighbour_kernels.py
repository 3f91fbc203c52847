"""The kernels behind ``auto``'s neighbour losses, on samples that barely fill or just overflow a tile."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fewer.search._auto.neighbour_kernels import MAX_ROWS, N_SIDE, N_VOTERS
from fewer.search._auto.neighbourhood import Neighbourhood, Sample

pytestmark = pytest.mark.checked


def plain_loss(cells, floor, codes, targets, margins):
    squares = cdist(cells, cells, "sqeuclidean") + floor
    np.fill_diagonal(squares, np.inf)
    if margins:
        # A neighbour that does not exist counts as one at a squared distance of 1000.
        own, other = (
            np.sort(np.pad(np.where(side, squares, np.inf), [(0, 0), (0, N_SIDE)], constant_values=np.inf))
            for side in (codes[:, None] == codes, codes[:, None] != codes)
        )
        own, other = (np.sqrt(side[:, :N_SIDE].clip(max=1e3)).sum(axis=1) for side in (own, other))
        margin = (other - own) / (other + own)
        return np.mean(2 / (1 + np.exp(3 * margin / (np.abs(margin).mean() + 1e-6))) ** 2)
    voters = squares.argsort()[:, : min(N_VOTERS, len(cells) - 1)]
    weights = N_VOTERS - np.arange(voters.shape[1])
    votes = weights @ targets[voters] / (weights.sum() + 1e-12)
    return ((votes - targets) ** 2).sum(axis=1).mean()


@pytest.mark.parametrize("margins", [True, False])
@pytest.mark.parametrize(
    "class_sizes",
    [[1], [1, 1], [4, 1, 5], [8, 7], [16], [15, 17], [16, 16], [16, 1, 16], [MAX_ROWS - 17, 17]],
)
@pytest.mark.parametrize("n_columns", [1, 17])
def test_ragged_shapes_equal_the_plain_formulas(margins, class_sizes, n_columns):
    codes = np.repeat(np.arange(len(class_sizes)), class_sizes)
    n_rows, targets = len(codes), np.eye(len(class_sizes))[codes]
    cells = np.random.default_rng(0).random((n_rows, n_columns)) + 0.3 * codes[:, None]
    first_column = np.array([0, n_columns, n_columns])  # one bit, and no kept column
    sample = Sample(cells, first_column, targets, codes, np.arange(n_rows), np.ones(n_rows))
    floor = max(2e-3 * cells.var(axis=0).mean(), 1e-12)
    # Keys round the distances, which can swap two voters that nearly tie.
    expected = pytest.approx(plain_loss(cells, floor, codes, targets, margins), rel=0.02, abs=1e-4)
    neighbourhood = Neighbourhood(sample, margins=margins)
    assert np.isfinite(neighbourhood.loss())  # of the empty subset
    assert neighbourhood.loss_if_flipped(0) == expected
    neighbourhood.flip(0)
    assert neighbourhood.loss() == expected
