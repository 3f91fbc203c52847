"""Tests of whether something is related to the target at all: a column, or a model's held-out answers.

Both are score tests on ranks. They allow for rows that depend on each other in three ways: what is to be
adjusted for is regressed out, a series is reduced to its innovations, and the variance grows with any
likeness of the rows within a group or a stretch of time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.special import betaincc, chdtrc, ndtr, ndtri
from scipy.stats import false_discovery_control

from fewer._assessment.study import Study
from fewer._core.adjustment import LEVEL_ROWS, adjustment_for, indicators, pieces, shares_below
from fewer._core.coded import CodedTable
from fewer._core.splits import sample_rows
from fewer._core.table import as_array
from fewer._core.target import as_outputs

#: How a column's chance of a false finding is shared among the ways in which it may be related.
SHARES = {"trend": 0.8, "bend": 0.05, "levels": 0.05, "gaps": 0.05, "held out": 0.05}
_MAX_ROWS, _BLOCK_CELLS = 20_000, 2**20
# Normal scores count as normal from this many rows.
_MIN_NORMAL_ROWS = 30
# Fewer series than this are too few to be the evidence, so they are adjusted for.
_MANY_SERIES = 20


@dataclass(frozen=True, eq=False)
class Dependence:
    """What ties some rows of a table together.

    Attributes
    ----------
    basis : ndarray of shape (n_rows, rank)
        Orthonormal. It spans a constant and whatever is adjusted for.
    previous : ndarray or None
        In time order, the place of the row before each, or -1.
    clusterings : list of sparse arrays
        Each sums the rows of every cluster.
    """

    basis: np.ndarray
    previous: np.ndarray | None
    clusterings: list[sparse.csr_array]

    @classmethod
    def of(cls, study: Study, rows: np.ndarray, adjusted_for: list[np.ndarray]) -> Self:
        plan, previous = study.plan, None
        clusters = [rows if plan.groups is None else plan.groups[rows]]
        if plan.times is not None:
            if plan.groups is not None and len(pd.unique(clusters[0])) < _MANY_SERIES:
                adjusted_for, clusters = [*adjusted_for, as_array(indicators(clusters[0]))], []
            places = np.full(len(plan.times) + 1, -1)
            places[rows] = np.arange(len(rows))
            previous, moments = (
                places[plan.previous_rows()[rows]],
                pd.factorize(plan.times[rows], sort=True)[0],
            )
            clusters.append(moments // round((moments.max() + 1) ** (1 / 3)))
        return cls(
            linalg.orth(np.column_stack([np.ones(len(rows)), *adjusted_for]), rcond=1e-8),
            previous,
            [indicators(each).T.tocsr() for each in clusters if len(pd.unique(each)) < len(rows)],
        )

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """What neither the adjustment nor the row before explains. A column that they explain is zero."""
        left = values - self.basis @ (self.basis.T @ values)
        if self.previous is not None:
            follows = (self.previous >= 0)[:, None]
            before = left[self.previous] * follows
            slopes = (left * before).sum(axis=0) / ((before**2).sum(axis=0) + 1e-300)
            left = (left - slopes.clip(0, 1) * before) * follows
            left -= left.mean(axis=0)
        return left * ((left**2).sum(axis=0) > 1e-12 * (values**2).sum(axis=0))

    def inflation(
        self, products: Any, means: np.ndarray, output: np.ndarray, squares: np.ndarray
    ) -> np.ndarray:
        """By how much clusters widen the sums of ``products - output * means``, with these ``squares``."""
        factor = np.ones(len(means))
        for clustering in self.clusterings:
            sums, totals = clustering @ products, clustering @ output
            spread = (sums * sums).sum(axis=0) - 2 * means * (sums.T @ totals) + means**2 * (totals @ totals)
            factor = np.maximum(factor, spread / (squares + 1e-300))
        return factor

    def chi_squares(self, inputs: Any, outputs: np.ndarray) -> np.ndarray:
        """For each dense or sparse input, its squared z-scores summed over the orthonormal outputs."""
        n_rows, rank = self.basis.shape
        # A sparse input is only centred, which errs on the safe side.
        inputs = inputs if sparse.issparse(inputs) else self.residuals(inputs)
        means, squared = inputs.mean(axis=0), inputs * inputs
        shuffled, total = (squared.sum(axis=0) / n_rows - means**2).clip(min=0), np.zeros(len(means))
        for output in outputs.T:
            own = (squared.T @ output**2 - 2 * means * (inputs.T @ output**2) + means**2).clip(min=0)
            # A third of the rows' own variance gives Bernstein's bound, which holds for rare events too. Once
            # something is adjusted for, rows are not exchangeable, and only their own variance can be
            # trusted.
            variance = np.maximum((2 * shuffled + own) / 3, own * (rank > 1 or self.previous is not None))
            if self.clusterings:
                variance *= self.inflation(inputs * output[:, None], means, output, own)
            with np.errstate(all="ignore"):
                total += np.where(shuffled > 1e-14, (inputs.T @ output) ** 2 / variance, 0)
        return total * (n_rows - rank) / n_rows


def _outputs(study: Study, rows: np.ndarray) -> np.ndarray:
    """The target as ranks, or as an indicator for each class."""
    outputs = as_outputs(study.target.y[rows], study.target.task)
    return shares_below(outputs) - 0.5 if study.target.task == "regression" else outputs


def column_p_values(study: Study, kept: np.ndarray) -> np.ndarray:
    """For each column, the p-value of "it has nothing to do with the target, beyond the ``kept`` columns".

    The chance that is set aside for held-out evidence is not spent here.
    """
    rows = _rows_to_test(study)
    table = study.coded[rows]
    adjusted_for = adjustment_for(table, kept)
    p_values = np.ones(table.shape[1])
    for columns, given in ((np.setdiff1d(np.arange(table.shape[1]), kept), adjusted_for), (kept, [])):
        dependence = Dependence.of(study, rows, given)
        outputs = linalg.orth(dependence.residuals(_outputs(study, rows)), rcond=1e-8)
        if outputs.size:
            for places, p_value in _tests(table, columns, dependence, outputs):
                p_values[places] = np.minimum(p_values[places], p_value)
    return p_values


def as_q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's."""
    return false_discovery_control(np.nan_to_num(p_values, nan=1).clip(0, 1))


def _rows_to_test(study: Study) -> np.ndarray:
    """Those that have weight. Of a tall table, a sample that keeps the rare classes, or the latest rows."""
    target, times = study.target, study.plan.times
    rows = np.arange(len(target.y)) if target.weights is None else np.flatnonzero(target.weights)
    if times is not None:
        return rows[np.argsort(times[rows], kind="stable")[-_MAX_ROWS:]]
    return rows[sample_rows(target.y[rows], target.task, _MAX_ROWS, np.random.default_rng(study.plan.seed))]


def _tests(
    table: CodedTable, columns: np.ndarray, dependence: Dependence, outputs: np.ndarray
) -> Iterator[tuple[Any, np.ndarray]]:
    """Columns, and their p-values divided by their share of the chance of a false finding."""
    n_outputs, whole = outputs.shape[1], 1 - SHARES["held out"]
    is_label = np.isin(columns, list(table.levels))
    if is_label.any():
        yield columns[is_label], _by_levels(table.values[:, columns[is_label]], dependence, outputs) / whole
    numbers = columns[~is_label]
    if sparse.issparse(table.values):
        cells = sparse.csr_array(table.values[:, numbers], dtype=np.float64)
        # Without ranks, the logarithm keeps a few large counts from deciding.
        cells.data = np.nan_to_num(np.arcsinh(cells.data))
        yield numbers, chdtrc(n_outputs, dependence.chi_squares(cells, outputs)) / whole
        return
    step = max(1, _BLOCK_CELLS // len(outputs))
    for block in np.split(numbers, range(step, len(numbers), step)):
        values = table.values[:, block]
        ranks, gaps = shares_below(values), np.isnan(values)
        n_distinct = 1 + np.count_nonzero(np.diff(np.sort(ranks, axis=0), axis=0), axis=0)
        trend, has_gaps = dependence.chi_squares(ndtri(ranks), outputs), gaps.any(axis=0)
        p_values, dof = chdtrc(n_outputs, trend), len(outputs) - dependence.basis.shape[1]
        if dependence.previous is None and not dependence.clusterings and dof >= n_outputs + _MIN_NORMAL_ROWS:
            # Normal scores without many ties give a share of variance, whose distribution has a shorter tail.
            exact = betaincc(n_outputs / 2, (dof - n_outputs) / 2, (trend / len(outputs)).clip(max=1))
            p_values = np.where(2 * n_distinct > len(outputs), exact, p_values)
        yield block, p_values / SHARES["trend"]
        for way, places, inputs in (
            ("bend", block, np.abs(ranks - 0.5)),
            ("gaps", block[has_gaps], 1.0 * gaps[:, has_gaps]),
        ):
            yield places, chdtrc(n_outputs, dependence.chi_squares(inputs, outputs)) / SHARES[way]
        # Numbers that repeat a lot may be codes, whose order means nothing.
        if (repeats := (n_distinct > 2) & (LEVEL_ROWS * n_distinct <= len(outputs))).any():
            yield block[repeats], _by_levels(ranks[:, repeats], dependence, outputs) / SHARES["levels"]


def _by_levels(values: Any, dependence: Dependence, outputs: np.ndarray) -> np.ndarray:
    """Each column's p-value, with its values as labels. For independent rows this is near Pearson's test."""
    codes = pd.DataFrame(values).rank(method="dense").to_numpy(np.intp) - 1
    counts = codes.max(axis=0) + 1
    starts = np.cumsum(counts) - counts
    levels = sparse.csr_array(
        (np.ones(codes.size), (codes + starts).ravel(), np.arange(0, codes.size + 1, len(counts))),
        (len(codes), counts.sum()),
    )
    statistics = np.add.reduceat(dependence.chi_squares(levels, outputs) * (1 - levels.mean(axis=0)), starts)
    return chdtrc((counts - 1).clip(min=1) * outputs.shape[1], statistics)


def answers_p_value(
    study: Study,
    scores: np.ndarray,
    parts: np.ndarray,
    known: np.ndarray | None,
    kept: np.ndarray,
    variance_factor: float,
) -> float:
    """The one-sided p-value of "these held-out ``scores`` have nothing to do with their rows' targets".

    They have a column for each class or output, and are compared within ``parts`` only. Whatever the
    ``kept`` columns explain, or the scores that are ``known`` from those, is no finding.
    """
    target, rows = study.target, study.plan.rows

    def ranked(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values).groupby(parts).rank(pct=True).fillna(0.5).to_numpy()

    if target.n_classes:
        actual = 1.0 * (target.codes[rows, None] == np.arange(target.n_classes))
    else:
        actual = ranked(target.y[rows].reshape(len(rows), -1))
    adjusted_for = [as_array(indicators(parts))]
    if known is not None:
        adjusted_for += [
            pieces(column) for column in ranked(known).T[: max(1, min(target.n_classes - 1, 12))]
        ]
    adjusted_for += adjustment_for(study.coded[rows], kept)
    dependence = Dependence.of(study, rows, adjusted_for)
    said, actual = dependence.residuals(ranked(scores)), dependence.residuals(actual)
    if target.weights is not None:
        actual = actual * target.weights[rows, None]
    products = (said * actual).sum(axis=1, keepdims=True)
    n_rows, rank = dependence.basis.shape
    variance = ((said.T @ said) * (actual.T @ actual)).sum() / max(1, n_rows - rank)
    variance *= dependence.inflation(products, np.zeros(1), np.zeros(n_rows), (products**2).sum(axis=0))[0]
    return float(ndtr(-products.sum() / np.sqrt(variance_factor * variance))) if variance > 0 else 1.0
