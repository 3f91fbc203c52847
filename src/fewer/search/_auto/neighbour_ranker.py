"""How nearest neighbours rank bits: by how often good subsets hold them."""

from contextlib import suppress

import numpy as np

from fewer._core.fold_plan import stretches
from fewer._core.models import final_step
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.splits import sample_rows, some_rows
from fewer._core.table import Numbers, as_array
from fewer._core.target import MAX_INDICATORS, as_columns, class_codes
from fewer._scoring.prepared import EngineUnsupported, PreparedTable
from fewer._scoring.stand_ins.linear import Design
from fewer.search._auto.cross_fit import CrossFit
from fewer.search._auto.curve import TradeOff
from fewer.search._auto.neighbour_kernels import MAX_ROWS
from fewer.search._auto.neighbourhood import Neighbourhood, Sample
from fewer.search._auto.rankers import LinearRanker, Ranker, consensus
from fewer.search._auto.screen import MAX_BITS

# What a bit costs the sampler, in nats. Those that are not significant cost more if they are many.
_BIT_COST, _MAX_UNPENALISED = 1.0, 60
# Pairs of rows that one fold's sampler may visit, and bits that it may flip. These set its sweeps.
_PAIR_VISITS, _MAX_FLIPS = 5e8, 1500
# Elimination takes this many bits for each that a sampled subset holds, within bounds.
_HEAD_RATIO, _HEAD_RANGE = 2.2, (8, 60)
_MIN_CLASS_SHARE = 1 / 8
# Prior nats for each factor of e in a bit's inclusion rate, and in its place for a linear model.
_RATE_WEIGHT, _LINEAR_WEIGHT = 3.0, 1.5
# Sums of squares in float32 lose the narrow columns beyond this ratio of ranges.
_MAX_RANGE_RATIO = 30


class NeighbourRanker(Ranker):
    # Every column enters the distances, so a weak one costs neighbours much.
    trade_off = TradeOff(0.62, caution=0)

    def __init__(self, cross_fit: CrossFit) -> None:
        super().__init__(cross_fit)
        self._design = Design(
            cross_fit.table, cross_fit.target, TablePreprocessor(task=cross_fit.target.task, clip=True)
        )
        self._own = _as_the_model_sees_it(cross_fit)
        self._inputs = [self._own or self._design.learned_on(train) for train, _ in cross_fit.folds]
        self.reach = max(MAX_BITS, int(4 * _PAIR_VISITS / min(len(cross_fit.target.y), MAX_ROWS) ** 2))
        # Among many overlapping classes the others are nearer whatever the columns, and ties would look best.
        target = cross_fit.target
        self._margins = bool(
            target.n_classes
            and np.mean(np.bincount(target.codes)[target.codes]) > _MIN_CLASS_SHARE * len(target.y)
        )
        self._rates = np.zeros((len(cross_fit.folds), cross_fit.space.limits.n_bits))

    def rank(self, index: int) -> np.ndarray:
        cross_fit, pool = self.cross_fit, self.cross_fit.pool(index)
        rows, n_bits = self._some(cross_fit.folds[index][0], MAX_ROWS), len(pool.bits)
        walk = Neighbourhood(
            self._sample(self._inputs[index], rows, pool.bits[:, None]), margins=self._margins
        )
        walk.start_from(range(max(2, min(pool.n_significant, n_bits // 5, 30))))
        n_tried = (len(pool.ranking) - pool.n_significant) / _MAX_UNPENALISED
        costs = _BIT_COST + 2 * np.log(max(1, n_tried)) * (np.arange(n_bits) >= pool.n_significant)
        n_sweeps = int(np.clip(min(_MAX_FLIPS, _PAIR_VISITS / len(rows) ** 2) // n_bits, 4, 20))
        rates = walk.inclusion_rates(costs, n_sweeps, cross_fit.rng(index, 1), cross_fit.check_budget)
        self._rates[index, pool.bits] = rates
        return pool.bits[np.argsort(-rates, kind="stable")]

    def refine(self, order: np.ndarray) -> np.ndarray:
        """Two like bits share their rate. Backward elimination keeps one and drops the other."""
        cross_fit, rates = self.cross_fit, self._rates.mean(axis=0)
        by_rate = order[np.argsort(-rates[order], kind="stable")]
        head = by_rate[: int(np.clip(_HEAD_RATIO * rates.sum(), *_HEAD_RANGE))]
        everything = np.arange(len(cross_fit.target.y))
        rows = self._some(everything, MAX_ROWS)
        sample = self._sample(self._own or self._design.learned_on(everything), rows, head[:, None])
        bits, linear_places = np.arange(len(head)), np.argsort(LinearRanker(cross_fit).order)[head]
        priors = _RATE_WEIGHT * np.log(rates[head] + 0.02) - _LINEAR_WEIGHT * np.log1p(linear_places)
        orders = [
            walk.elimination_order(bits, priors, cross_fit.check_budget) for walk in self._walks(sample)
        ]
        return head[consensus(orders)]

    def test(self, index: int, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        test = self._of_known_classes(self.cross_fit.folds[index][1])
        test = test[some_rows(len(test), MAX_ROWS // 4)]
        train = self._some(self.cross_fit.folds[index][0], MAX_ROWS - len(test))
        steps = np.split(self.orders[index][: counts[-1]], counts[:-1])
        sample = self._sample(self._inputs[index], train, steps, test)
        losses = [walk.prefix_losses(np.arange(len(steps))) for walk in self._walks(sample)]
        outputs, weights = sample.targets, self._weights(np.concatenate([train, test]))
        guess = np.average(
            (outputs - np.average(outputs, axis=0, weights=weights)) ** 2, axis=0, weights=weights
        ).sum()
        return np.mean(losses, axis=0) / max(guess, 1e-12), np.full(len(counts), np.nan)

    def _some(self, rows: np.ndarray, most: int) -> np.ndarray:
        cross_fit, rows = self.cross_fit, self._of_known_classes(self.cross_fit.counted(rows))
        return rows[
            sample_rows(cross_fit.target.y[rows], cross_fit.target.task, most, cross_fit.rng(len(rows), 2))
        ]

    def _of_known_classes(self, rows: np.ndarray) -> np.ndarray:
        """Of very many classes a sample holds the commonest ones, whole, so that rows have neighbours."""
        target = self.cross_fit.target
        if target.n_classes <= MAX_INDICATORS:
            return rows
        known = rows[
            np.isin(
                target.codes[rows], np.argsort(-np.bincount(target.codes), kind="stable")[:MAX_INDICATORS]
            )
        ]
        return known if len(known) else rows

    def _walks(self, sample: Sample) -> list[Neighbourhood]:
        """By the error of a vote and, where they serve, by margins. Their mean is less noisy than either."""
        return [Neighbourhood(sample, margins=kind) for kind in sorted({False, self._margins})]

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        weights = self.cross_fit.target.weights
        return np.ones(len(rows)) if weights is None else weights[rows] + 1e-12

    def _sample(
        self,
        prepared: tuple[Numbers, np.ndarray],
        train: np.ndarray,
        steps: list[np.ndarray] | np.ndarray,
        test: np.ndarray | None = None,
    ) -> Sample:
        """A sample whose bits are the ``steps``. With ``test`` rows, only their losses count."""
        cross_fit, (numbers, sources) = self.cross_fit, prepared
        space, task = cross_fit.space, cross_fit.target.task
        step_of = np.full(space.limits.n_bits, len(steps) + 1)
        step_of[np.concatenate(list(steps))] = np.repeat(np.arange(len(steps)), [len(step) for step in steps])
        places = np.where(
            space.bit_of[sources] >= 0, step_of[space.bit_of[sources].clip(min=0)], len(steps) + 1
        )
        places[space.kept[sources]] = len(steps)
        inputs = np.argsort(places, kind="stable")[: np.count_nonzero(places <= len(steps))]
        rows = train if test is None else np.concatenate([train, test])
        y, weights, blocks = cross_fit.target.y[rows], self._weights(rows), _blocks(cross_fit)[rows]
        if test is not None:
            weights[: len(train)], blocks[len(train) :] = 0, -2
        first_inputs = np.searchsorted(places[inputs], np.arange(len(steps) + 2))
        return Sample(
            as_array(numbers[:, inputs][rows]),
            first_inputs,
            as_columns(y, task),
            class_codes(y, task),
            blocks,
            weights,
        )


def _blocks(cross_fit: CrossFit) -> np.ndarray:
    """Label the rows that the caller's groups or folds hold out together, which may not be neighbours."""
    if cross_fit.rows.times is not None:
        return stretches(cross_fit.rows.times)
    if cross_fit.rows.groups is not None:
        return np.unique(cross_fit.rows.groups, return_inverse=True)[1]
    blocks = np.arange(len(cross_fit.rows.y))
    if cross_fit.problem.own_folds and len(cross_fit.folds) > 2:
        for _, test in cross_fit.folds:
            blocks[test] = test[0]
    return blocks


def _as_the_model_sees_it(cross_fit: CrossFit) -> tuple[Numbers, np.ndarray] | None:
    """The table after an estimator object's own scalers, if that can be told and measured in float32."""
    model, rows = cross_fit.problem.model, cross_fit.rows
    if model.is_named:
        return None
    with suppress(EngineUnsupported):
        table = PreparedTable(model.estimator, rows.X, cross_fit.target, [])
        if table.model is final_step(table.model)[1] and isinstance(
            (whole := table.whole()).train, np.ndarray
        ):
            usable = cross_fit.space.usable[whole.sources]
            numbers = whole.train[:, usable].astype(np.float64)
            ranges = np.ptp(numbers, axis=0)
            covered = len(np.unique(whole.sources[usable])) == cross_fit.space.limits.total
            if covered and 0 < ranges.max() <= _MAX_RANGE_RATIO * ranges.min():
                return numbers / ranges.max(), whole.sources[usable]
    return None
