"""The graph algorithms of ANFS, on a graph of rows, and of U-FAM, on a graph of columns."""

import warnings
from collections.abc import Iterator
from typing import cast

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import splu
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from fewer._run import Masks

_TOLERANCE = 1e-4
_GRADIENT_STEPS = 30
_INVERSE_STEPS = 8


def projection_lengths(
    rows: np.ndarray,
    n_clusters: int,
    n_neighbours: int,
    sparsity: float,
    smoothness: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """After each round, until it converges, the length of each column's row in the projection."""
    spread = rows.std(axis=0)
    varying = spread > 1e-12
    lengths = np.zeros(len(spread))
    if varying.sum() < 2:
        yield lengths + varying
        return
    X = ((rows - rows.mean(axis=0)) / np.where(varying, spread, 1))[:, varying]
    n_rows, n_columns = X.shape
    n_clusters, n_neighbours = min(n_clusters, n_rows), min(n_neighbours, n_rows - 1)
    graph = _graph(_neighbours(X, n_neighbours), np.full((n_rows, n_neighbours), 1 / n_neighbours))
    basis = rng.standard_normal((n_rows, min(n_rows, 2 * n_clusters + 4)))
    penalties, cluster_weight = np.ones(n_columns), 1.0
    while True:
        residuals = X - graph @ X
        scatter = residuals.T @ residuals + np.diag(sparsity * penalties)
        projection = linalg.eigh(scatter, subset_by_index=(0, min(n_clusters, n_columns - 1) - 1))[1]
        before, lengths = lengths, np.zeros(len(spread))
        lengths[varying] = np.linalg.norm(projection, axis=1)
        yield lengths.round(12)  # or rounding errors would rank the columns that the projection leaves out
        if np.linalg.norm(lengths - before) < _TOLERANCE * np.linalg.norm(lengths):
            return
        penalties = 0.5 / np.sqrt(lengths[varying] ** 2 + 1e-8)
        basis = lowest_eigenvectors(graph, basis)
        graph = _reconstruction_graph(
            X @ projection, basis[:, :n_clusters], n_neighbours, smoothness, cluster_weight
        )
        cluster_weight *= 2.0 ** np.sign(n_clusters - connected_components(graph, directed=False)[0])


def lowest_eigenvectors(graph: sparse.csr_array, basis: np.ndarray) -> np.ndarray:
    """Refine ``basis`` into the lowest eigenvectors of the graph's Laplacian, lowest first.

    Block inverse iteration, because Lanczos misses the repeated zeros of a graph in several pieces.
    """
    matrix = sparse.csc_array(cast(sparse.coo_array, laplacian((graph + graph.T) / 2)))
    shifted = matrix + 1e-6 * sparse.eye_array(len(basis), format="csc")
    factors = splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    for _ in range(_INVERSE_STEPS):
        basis = np.linalg.qr(factors.solve(basis))[0]
    return basis @ np.linalg.eigh(basis.T @ (matrix @ basis))[1]


def onto_simplex(points: np.ndarray) -> np.ndarray:
    """The nearest rows that are non-negative and sum to 1."""
    sums = np.sort(points, axis=1)[:, ::-1].cumsum(axis=1)
    shift = ((sums - 1) / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(points - shift, 0)


def _reconstruction_graph(
    points: np.ndarray, embedding: np.ndarray, n_neighbours: int, smoothness: float, cluster_weight: float
) -> sparse.csr_array:
    """Weigh each point's neighbours so that they reconstruct it, avoiding those of another cluster."""
    neighbours = _neighbours(points, n_neighbours)
    offsets = points[:, None] - points[neighbours]
    gram = offsets @ offsets.transpose(0, 2, 1)
    step = 0.5 / (np.trace(gram, axis1=1, axis2=2)[:, None] + smoothness)
    costs = cluster_weight * ((embedding[:, None] - embedding[neighbours]) ** 2).sum(axis=2)
    weights = np.full(neighbours.shape, 1 / n_neighbours)
    for _ in range(_GRADIENT_STEPS):
        gradient = 2 * (np.einsum("ijk,ik->ij", gram, weights) + smoothness * weights) + costs
        weights = onto_simplex(weights - step * gradient)
    return _graph(neighbours, weights)


def _neighbours(points: np.ndarray, count: int) -> np.ndarray:
    return NearestNeighbors(n_neighbors=count).fit(points).kneighbors(return_distance=False)


def _graph(neighbours: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    n_rows, count = neighbours.shape
    starts = np.arange(n_rows + 1, dtype=np.int32) * count
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel().astype(np.int32), starts), (n_rows, n_rows))
    graph.eliminate_zeros()
    return graph


def independent_set(joined: Masks, order: np.ndarray) -> Masks:
    """Take the columns in order, passing over any that is joined to one already taken."""
    taken, barred = np.zeros((2, len(joined)), dtype=bool)
    for column in order:
        if not barred[column]:
            taken[column] = True
            barred |= joined[column]
    return taken


def sets_and_covers(joined: Masks, held: Masks, n_orders: int, rng: np.random.Generator) -> Masks:
    """Maximal independent sets, the first by rising degree, then the vertex covers that they leave.

    Every subset has the isolated columns. The ``held`` columns are first in every order.
    """
    degrees = joined.sum(axis=1) - joined.diagonal()
    keys = [degrees, *rng.random((n_orders, len(joined)))]
    sets = np.array([independent_set(joined, np.lexsort((key, ~held))) for key in keys])
    return np.concatenate([sets, ~sets | (degrees == 0)])


def silhouette(rows: np.ndarray, n_clusters: int, seed: int) -> float:
    """The mean silhouette width of a k-means clustering, or -1 if the rows form no clusters."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than clusters
        labels = KMeans(min(n_clusters, len(rows)), n_init=3, random_state=seed).fit_predict(rows)
    return float(silhouette_score(rows, labels)) if 1 < len(np.unique(labels)) < len(rows) else -1.0
