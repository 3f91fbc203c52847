"""What `assess` returns, as figures and as sentences."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fewer._assessment import wording
from fewer._assessment.effects import Effect
from fewer._assessment.inference import TAIL
from fewer._assessment.wording import Caution
from fewer._core.fold_plan import FoldPlan
from fewer._core.labels import label_index
from fewer._core.metrics import Metric, metric_named
from fewer._core.splits import Fold


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """How a way of selecting columns does on unseen rows. Printing it gives the answer in words.

    Attributes
    ----------
    metric : str
        The scoring's name, or "score" for a callable. Higher is always better.
    score, interval
        The held-out score, and a 95% interval for what the selector, fitted on all of this table,
        scores on new rows from the same source.
    baseline, baseline_interval
        The same model on all columns, on the same folds. NaN if ``baseline_failure`` says why.
    difference, difference_interval, p_value
        ``score - baseline``, paired row by row and corrected for overlapping folds.
    chance : float
        The score of always answering with the commonest class or the mean, which in time order is each
        period's own. Or that of answering at random, under a metric such as F1 that rewards this more.
    chance_p_value : float
        How often scores that are unrelated to the rows would rank them as well; see :attr:`found`.
    last_value : float
        In time order, the score of repeating the last known value. Otherwise NaN.
    kept_alone, added_interval
        The score of the columns in ``keep`` alone, and a 95% interval for ``score - kept_alone``. NaN
        without ``keep``.
    columns : DataFrame
        A row for each candidate column: whether it is ``selected`` on all rows, the ``frequency`` with which
        the folds chose it, and the ``q_value`` for its being related to the target at all. A selected one
        also has its held-out ``loss_if_dropped``, from ``loss_low`` to ``loss_high``, and its ``direction``.
    effects : dict
        For each selected column, the model's mean ``predictions`` at some of its ``values``.
    stability : float
        Nogueira's index: 1 if all folds chose alike, about 0 for random choices, NaN for one fold.
    frequencies : Series
        The share of folds that chose each column, in the table's order.
    metrics : DataFrame
        The usual figures for the task, in the columns "selected" and "all columns".
    positive_class
        Of two classes, the one that sensitivity and F-measure refer to. Otherwise None, and the
        F-measure is the mean over the classes.
    folds : DataFrame
        Each fold's ``score``, ``baseline``, ``n_features``, ``features``, ``n_evals`` and ``model``, and
        whether a budget ``cut_short`` its search.
    predictions : DataFrame
        ``row``, ``fold``, ``actual``, ``predicted`` and ``baseline`` for each held-out row, and any
        ``weight``.
    plan : FoldPlan
        The outer ``folds``, and the ``cv`` and ``seed`` that give them again.
    set_aside : dict
        The reason for each column that was no candidate, by label. The baseline leaves them out too.
    settings : dict
        What was assessed and how, with the seed that repeats it.
    """

    metric: str
    score: float
    interval: tuple[float, float]
    baseline: float
    baseline_interval: tuple[float, float]
    baseline_failure: str | None
    difference: float
    difference_interval: tuple[float, float]
    p_value: float
    chance: float
    chance_p_value: float
    last_value: float
    kept_alone: float
    added_interval: tuple[float, float]
    columns: pd.DataFrame
    effects: dict[Any, Effect]
    stability: float
    frequencies: pd.Series
    metrics: pd.DataFrame
    positive_class: Any
    folds: pd.DataFrame
    predictions: pd.DataFrame
    plan: FoldPlan
    set_aside: dict[Any, str]
    settings: dict[str, Any]
    _cautions: tuple[Caution, ...]
    _kept: tuple[Any, ...]
    _guesses_at_random: bool
    #: Whether the columns that are explained were those of a fitted selector.
    _was_fitted: bool
    _scoring_given: bool
    _search_settings: dict[str, Any]

    @property
    def splits(self) -> Sequence[Fold]:
        """The outer folds, fit to pass as ``cv``."""
        return self.plan.folds

    @property
    def n_candidates(self) -> int:
        """The columns that could be chosen, which are those of the baseline."""
        return len(self.frequencies) - len(self.set_aside)

    @property
    def found(self) -> bool:
        """Whether the model's scores or its metric beat chance, or with ``keep`` those columns alone."""
        # A model may gain from columns that only stand in for the kept ones, in a form that it learns better.
        return self.chance_p_value <= TAIL or (self._leads_clearly and math.isnan(self.kept_alone))

    @property
    def is_sound(self) -> bool:
        """Whether the selection predicts anything, if only by the columns in ``keep``."""
        by_kept = not math.isnan(self.kept_alone) and self.interval[0] > self.chance
        return self.found or by_kept or math.isnan(self.chance_p_value)

    @property
    def _is_kept(self) -> np.ndarray:
        """Marks the rows of ``columns`` that ``keep`` names."""
        return label_index(self.columns.index).isin(label_index(self._kept))

    @property
    def _leads_clearly(self) -> bool:
        low, mark = (
            (self.interval[0], self.chance) if math.isnan(self.kept_alone) else (self.added_interval[0], 0)
        )
        return self.wording.shows_above(low, mark)

    @property
    def cautions(self) -> list[str]:
        """Sentences on what may make the figures mislead."""
        return [str(caution) for caution in self._cautions]

    @property
    def sizes(self) -> np.ndarray:
        """The number of columns that each fold kept."""
        return self.folds["n_features"].to_numpy()

    @property
    def wording(self) -> Metric:
        """The record of the metric, which words its values."""
        return metric_named(self.metric)

    def with_names(self, names: Sequence[Any]) -> Self:
        """Name the columns of a table that had no names.

        Parameters
        ----------
        names : sequence
            One for each column, in order.

        Returns
        -------
        Assessment
            A copy that uses them.
        """
        labels, new = label_index(self.frequencies.index), label_index(names)

        def renamed(some: Iterable[Any]) -> tuple[Any, ...]:
            """By place, since a label such as NaN does not equal itself."""
            old = label_index(some)
            return tuple(np.where((places := labels.get_indexer(old)) < 0, old, new[places]))

        return replace(
            self,
            frequencies=self.frequencies.set_axis(pd.Index(list(names), tupleize_cols=False)),
            folds=self.folds.assign(
                features=pd.Series([renamed(each) for each in self.folds["features"]], self.folds.index)
            ),
            set_aside=dict(zip(renamed(self.set_aside), self.set_aside.values(), strict=True)),
            columns=self.columns.set_axis(pd.Index(renamed(self.columns.index), tupleize_cols=False)),
            effects=dict(zip(renamed(self.effects), self.effects.values(), strict=True)),
            _cautions=tuple(replace(each, columns=renamed(each.columns)) for each in self._cautions),
            _kept=renamed(self._kept),
        )

    def readable_metrics(self) -> pd.DataFrame:
        """Give ``metrics`` as text.

        Returns
        -------
        DataFrame
            A row's label names the class that it is about.
        """
        about = {"f_measure": "mean of the classes"}
        if self.positive_class is not None:
            about = dict.fromkeys(("f_measure", "sensitivity"), f"class {self.positive_class}")
        rows = {}
        for name, values in self.metrics.iterrows():
            say = metric_named(str(name))
            rows[f"{say.title} ({about[name]})" if name in about else say.title] = values.map(say.value)
        return pd.DataFrame(rows).T

    def confusion_matrix(self) -> pd.DataFrame:
        """Count the held-out rows by actual and predicted class.

        Returns
        -------
        DataFrame
            The actual classes down, and the predicted ones across.
        """
        actual, predicted = self.predictions["actual"], self.predictions["predicted"]
        if self.settings["task"] != "classification" or np.ndim(actual.iloc[0]):
            raise ValueError("A confusion matrix needs one target of classes.")
        counts = pd.crosstab(actual, predicted)
        columns = counts.index.union(counts.columns, sort=False).rename("predicted")
        return counts.reindex(columns=columns, fill_value=0)

    def sentences(self) -> dict[str, str]:
        """Give the answer in plain words.

        Returns
        -------
        dict
            A sentence for each topic that applies: verdict, score, kept, baseline, related, stability, model,
            method and folds.
        """
        return wording.sentences(self)

    def method(self) -> str:
        """Describe the folds.

        Returns
        -------
        str
            One sentence.
        """
        return wording.method(self)

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as strict JSON data.

        Returns
        -------
        dict
            With None for NaN, and the frequencies of only those columns that were ever chosen.
        """
        names = (
            "metric score interval baseline baseline_interval difference difference_interval p_value "
            "chance chance_p_value found last_value kept_alone added_interval stability positive_class "
            "set_aside settings cautions"
        )
        return as_data(
            {name: getattr(self, name) for name in names.split()}
            | {
                "frequencies": self.frequencies[self.frequencies > 0].to_dict(),
                "columns": self.columns.to_dict("index"),
                "effects": {label: vars(effect) for label, effect in self.effects.items()},
                "metrics": self.metrics.to_dict(),
                "folds": self.folds.to_dict("records"),
                "summary": list(self.sentences().values()),
            }
        )

    def __repr__(self) -> str:
        return "\n".join([*self.sentences().values(), *(f"Caution: {each}" for each in self.cautions)])


def as_data(value: Any) -> Any:
    """Plain lists, dictionaries and scalars, with None for a number that JSON lacks, and dates as text."""
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [as_data(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
