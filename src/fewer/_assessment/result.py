"""What `assess` returns, as figures and as sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from fewer._assessment.inference import TAIL
from fewer._core.fold_plan import FoldPlan
from fewer._core.metrics import Metric, metric_named
from fewer._core.names import counted
from fewer._core.splits import Fold

# The customary reading of a stability index, from the top.
_AGREEMENT = (
    (0.75, "The folds agree well on the columns"),
    (0.4, "The folds agree on some columns and differ on others"),
    (-math.inf, "The folds agree little, so other rows would give other columns"),
)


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
        The score of always answering with the commonest class, or with the mean.
    chance_p_value : float
        How often answers unrelated to the rows would do as well; see :attr:`found`.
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
    stability: float
    frequencies: pd.Series
    metrics: pd.DataFrame
    positive_class: Any
    folds: pd.DataFrame
    predictions: pd.DataFrame
    plan: FoldPlan
    set_aside: dict[Any, str]
    settings: dict[str, Any]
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
        """Whether the held-out predictions beat chance."""
        return self.chance_p_value <= TAIL

    @property
    def sizes(self) -> np.ndarray:
        """The number of columns that each fold kept."""
        return self.folds["n_features"].to_numpy()

    @property
    def _kept_everything(self) -> bool:
        return bool((self.frequencies == 1).sum() == self.n_candidates)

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
        name_of = dict(zip(self.frequencies.index, names, strict=True))
        features = [tuple(name_of[label] for label in subset) for subset in self.folds["features"]]
        set_aside = {name_of[label]: reason for label, reason in self.set_aside.items()}
        return replace(
            self,
            frequencies=self.frequencies.set_axis(pd.Index(list(names), tupleize_cols=False)),
            folds=self.folds.assign(features=pd.Series(features, self.folds.index)),
            set_aside=set_aside,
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
            A sentence for each topic that applies: verdict, score, baseline, stability, model and method.
            None holds a column's name.
        """
        parts = {
            "verdict": self._verdict(),
            "score": self._score(),
            "baseline": self._baseline(),
            "stability": self._stability(),
            "model": self._model(),
            "method": self.method(),
        }
        return {topic: sentence for topic, sentence in parts.items() if sentence}

    def _verdict(self) -> str:
        low, high = self.difference_interval
        if not self.found and not math.isnan(self.chance_p_value):
            return (
                "Nothing was found: on held-out rows the selection cannot be told from chance, "
                "so do not rely on these columns."
            ) + " All columns together do clearly better." * (high < 0 and self.baseline > self.chance)
        if self.score <= self.chance:
            return "The columns say something about the target, but this model scores no better than a guess."
        if not self.settings["selects"]:
            return "The model predicts better than chance. It has no selecting step to leave out."
        if math.isnan(low):
            return "The selection predicts better than chance."
        if self._kept_everything:
            return "The selection predicts better than chance, and it kept every column."
        if low > 0 or high < 0:
            return f"The selection predicts {'better' if low > 0 else 'worse'} than all columns do."
        return "The selection predicts better than chance, and not clearly better or worse than all columns."

    def _score(self) -> str:
        say = self.wording
        guess = "the mean" if self.settings["task"] == "regression" else "the commonest class"
        text = f"Held-out {say.title}: {say.value(self.score)}"
        if not math.isnan(self.interval[0]):
            text += f" (95% interval {say.value(self.interval[0])} to {say.value(self.interval[1])})"
        return (
            f"{text}." if math.isnan(self.chance) else f"{text}. Guessing {guess}: {say.value(self.chance)}."
        )

    def _baseline(self) -> str:
        say = self.wording
        if self.baseline_failure is not None:
            return f"The model fails on all columns: {self.baseline_failure}"
        if self._kept_everything and not self.difference:
            return ""
        low, high = map(say.change, self.difference_interval)
        return (
            f"With all {self.n_candidates:,} columns: {say.value(self.baseline)}. "
            f"Selecting changes that by {say.change(self.difference)}{say.change_unit} "
            f"(95% interval {low} to {high})."
        )

    def _stability(self) -> str:
        if math.isnan(self.stability) or self._kept_everything:
            return ""
        agreement = next(text for least, text in _AGREEMENT if self.stability >= least)
        least, most = self.sizes.min(), self.sizes.max()
        sizes = f"{least:,} each" if least == most else f"between {least:,} and {most:,}"
        return f"{agreement} (stability {self.stability:z.2f}). They kept {sizes}."

    def _model(self) -> str:
        counts = self.folds["model"].value_counts()
        if len(counts) == 1:
            return f"The model: {counts.index[0]}."
        parts = [f"{name} in {counted(count, 'fold')}" for name, count in counts.items()]
        return f"Each fold chose its model: {', '.join(parts)}."

    def method(self) -> str:
        """Describe the folds.

        Returns
        -------
        str
            One sentence.
        """
        settings = self.settings
        if settings["n_folds"] == 1:
            text = f"The selection was repeated without {len(self.predictions):,} rows, and tested on those"
        else:
            text = (
                f"The selection was repeated in {settings['n_folds']} folds, and tested on rows it never saw"
            )
        if settings["time_ordered"]:
            return f"{text}, which always came later."
        return f"{text}." if settings["n_groups"] is None else f"{text}, with each group kept whole."

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as strict JSON data.

        Returns
        -------
        dict
            With None for NaN, and the frequencies of only those columns that were ever chosen.
        """
        names = (
            "metric score interval baseline baseline_interval difference difference_interval p_value "
            "chance chance_p_value found stability positive_class set_aside settings"
        )
        return as_data(
            {name: getattr(self, name) for name in names.split()}
            | {
                "frequencies": self.frequencies[self.frequencies > 0].to_dict(),
                "metrics": self.metrics.to_dict(),
                "folds": self.folds.to_dict("records"),
                "summary": list(self.sentences().values()),
            }
        )

    def __repr__(self) -> str:
        return "\n".join(self.sentences().values())


def as_data(value: Any) -> Any:
    """Plain lists, dictionaries and scalars, with None for a number that JSON lacks, and dates as text."""
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
