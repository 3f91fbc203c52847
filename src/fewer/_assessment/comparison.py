"""`compare`: several methods on the same folds and budget."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_scalar

from fewer._assessment.inference import TAIL, Difference, Estimate, holm, paired
from fewer._assessment.nested import run_trials
from fewer._assessment.procedure import as_procedure, searchers_of, without_selection
from fewer._assessment.result import Assessment, as_data
from fewer._assessment.study import plan_study
from fewer._assessment.summary import summarise
from fewer._core.fold_plan import HURRIED_ROWS, MAX_SCORED_ROWS, FoldPlan
from fewer._core.seeds import RandomState
from fewer._selector import FeatureSelector
from fewer.search import Method
from fewer.search._registry import resolve_search

ALL_COLUMNS, RANDOM_SEARCH = "all columns", "random search"
_DEFAULT_BUDGET, _HURRIED_BUDGET = 2_000, 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Held-out results of several methods. Printing it gives the table.

    Attributes
    ----------
    table : DataFrame
        A row for each method, best first, then "random search" and "all columns". ``score``, ``low``
        and ``high`` are the held-out score and its 95% interval. ``n_features`` and ``n_evals`` are
        means over the folds, and ``cut_short`` counts the folds in which the budget ended the search.
        ``vs_all`` and ``vs_random`` are paired differences; ``p_vs_all`` and ``p_vs_random`` are their
        p-values, corrected for overlapping folds and, by Holm's method, for the number of methods.
    assessments : dict
        Each method's :class:`Assessment`, random search's among them. Of their ``columns``, only the
        frequencies are filled in.
    max_evals : int
        The budget of every search in every fold.
    """

    table: pd.DataFrame
    assessments: dict[str, Assessment]
    max_evals: int
    _estimates: dict[str, Estimate]
    _is_hurried: bool

    @property
    def cautions(self) -> list[str]:
        """Those of the best method's assessment."""
        return self.assessments[self.table.index[0]].cautions

    def paired(self, first: str, second: str) -> Difference:
        """Set any two rows of the table against each other.

        Parameters
        ----------
        first, second : str
            Names in the table's index.

        Returns
        -------
        Difference
            The ``value`` of the first minus the second, its ``interval`` and its unadjusted ``p_value``.
        """
        for name in (first, second):
            if name not in self._estimates:
                raise ValueError(f"No method is named {name!r}. Choose from {list(self._estimates)}.")
        pair = self._estimates[first], self._estimates[second]
        any_result = self.assessments[RANDOM_SEARCH]
        worst, best = any_result.wording.limits(np.array([each.value for each in pair]))
        return paired(*pair, any_result.plan, best - worst)

    def readable(self) -> pd.DataFrame:
        """Give the table as text.

        Returns
        -------
        DataFrame
            A row for each method.
        """
        say = self.assessments[RANDOM_SEARCH].wording

        def versus(difference: float, p_value: float) -> str:
            if np.isnan(difference):
                return ""
            return f"{say.change(difference)} ({'p<0.01' if p_value < 0.01 else f'p={p_value:.2f}'})"

        rows = [
            {
                say.title: say.value(row["score"]),
                "95% interval": f"{say.value(row['low'])} to {say.value(row['high'])}",
                "columns": f"{row['n_features']:,.1f}".removesuffix(".0"),
                "stability": "" if np.isnan(row["stability"]) else f"{row['stability']:z.2f}",
                "subsets": "" if np.isnan(row["n_evals"]) else f"{row['n_evals']:,.0f}",
                "vs all": versus(row["vs_all"], row["p_vs_all"]),
                "vs random": versus(row["vs_random"], row["p_vs_random"]),
            }
            for row in self.table.to_dict("records")
        ]
        return pd.DataFrame(rows, index=self.table.index.tolist())

    def sentences(self) -> dict[str, str]:
        """Give the answer in plain words.

        Returns
        -------
        dict
            A sentence on each of verdict, budget, model and method. They hold the methods' names.
        """
        methods = self.table.loc[[name for name in self.assessments if name != RANDOM_SEARCH]]
        results = self.assessments.values()
        p_values = holm(np.array([each.chance_p_value for each in results]))
        if (p_values > TAIL).all() and not any(each.found and each._leads_clearly for each in results):
            reference = (
                "chance" if np.isnan(self.assessments[RANDOM_SEARCH].kept_alone) else "the kept columns"
            )
            verdicts = [f"Nothing was found: on held-out rows no method can be told from {reference}."]
        else:
            verdicts = [
                _verdict(methods["vs_all"], methods["p_vs_all"], ALL_COLUMNS),
                _verdict(methods["vs_random"], methods["p_vs_random"], RANDOM_SEARCH),
            ]
        budget = f"Each search could score {self.max_evals:,} subsets in each fold."
        if self._is_hurried:
            budget += f" All but auto scored them on one split of {HURRIED_ROWS:,} rows, unless given a cv."
        if len(cut := methods.index[methods["cut_short"] > 0]):
            budget += f" Cut short, and perhaps better with more: {', '.join(cut)}."
        method = (
            f"{self.assessments[RANDOM_SEARCH].method()} {self.assessments[RANDOM_SEARCH].plan.note}".rstrip()
        )
        models = pd.concat([each.folds["model"] for each in self.assessments.values()]).value_counts().index
        model = f"The model: {' or '.join(models)}."
        return {
            "verdict": " ".join(filter(None, verdicts)),
            "budget": budget,
            "model": model,
            "method": method,
        }

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as strict JSON data.

        Returns
        -------
        dict
            With None for NaN.
        """
        return as_data(
            {
                "metric": self.assessments[RANDOM_SEARCH].metric,
                "max_evals": self.max_evals,
                "methods": self.table.to_dict("index"),
                "cautions": self.cautions,
                "summary": list(self.sentences().values()),
            }
        )

    def __repr__(self) -> str:
        return "\n".join(
            [
                self.readable().to_string(),
                *self.sentences().values(),
                *(f"Caution: {each}" for each in self.cautions),
            ]
        )


def _verdict(differences: pd.Series, p_values: pd.Series, reference: str) -> str:
    if differences.isna().all():
        return ""
    clear = differences[p_values <= 2 * TAIL]
    sides = {"better": clear.index[clear > 0], "worse": clear.index[clear < 0]}
    found = [f"Clearly {side} than {reference}: {', '.join(at)}." for side, at in sides.items() if len(at)]
    return " ".join(found) or f"No method differs clearly from {reference}."


def compare(
    methods: Mapping[str, Any] | Iterable[str],
    X: Any,
    y: Any,
    groups: Any = None,
    sample_weight: Any = None,
    *,
    cv: Any = None,
    scoring: Any = None,
    max_evals: int | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> Comparison:
    """Assess several methods on the same folds and budget, beside all columns and random search.

    Parameters
    ----------
    methods : dict or list of str
        By name, anything that :func:`assess` takes, or a search for a default ``FeatureSelector``.
        Random search takes the first method's model and limits.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target.
    groups : array-like of shape (n_samples,), default=None
        No group is split, in the outer folds or in a search's own.
    sample_weight : array-like of shape (n_samples,), default=None
        Reaches the metric, and the selectors and models that take weights.
    cv : int, splitter or iterable of (train, test), default=None
        The outer folds, as in :func:`assess`.
    scoring : str or callable, default=None
        By default the first method's metric. If that method names none, the others that name none
        search by its default too.
    max_evals : int, default=None
        The subsets that each search may score in each fold. By default the smallest ``max_evals``
        among the methods, or 2,000, or 1,000 on a tall table. It cuts a search short and never lengthens
        one, apart from random search, which uses it up. scikit-learn's own selectors cannot be held to it.
    n_jobs : int, default=None
        Folds to work on at once. It never changes the result.
    random_state : int, generator or None, default=None
        Seeds the folds and every step that has no seed. By default the first method's seed.
    verbose : int, default=0
        Above 0, show a progress bar on standard error.

    Returns
    -------
    Comparison
        The held-out figures. Printing it gives the table.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> result = compare(["sfs"], *load_wine(return_X_y=True), cv=2, max_evals=20, random_state=0)
    >>> result.table.index.tolist()[:3]
    ['sfs', 'random search', 'all columns']
    """
    procedures = _named_procedures(methods, y, groups)
    procedures[RANDOM_SEARCH] = _at_random(next(iter(procedures.values())))
    searchers = [step for procedure in procedures.values() for step in searchers_of(procedure)]
    if max_evals is not None:
        check_scalar(max_evals, "max_evals", Integral, min_val=1)
    study, subjects = plan_study(
        list(procedures.values()), X, y, groups, sample_weight, cv, scoring, random_state
    )
    study = replace(study, is_hurried=len(study.plan.folds[0][0]) > MAX_SCORED_ROWS)
    budgets = (step.max_evals for step in searchers if step.max_evals is not None)
    max_evals = max_evals or min(budgets, default=_HURRIED_BUDGET if study.is_hurried else _DEFAULT_BUDGET)
    for step in searchers:
        step.max_evals = max_evals
    assessments, estimates, baselines = {}, {}, {}
    for name, subject, trials in zip(
        procedures, subjects, run_trials(subjects, study, n_jobs, verbose), strict=True
    ):
        assessments[name], estimates[name], baselines[name] = summarise(subject, study, trials)

    table = _method_rows(assessments, estimates, study.plan)
    # Methods with different models are each set against their own on all columns.
    shown: list[Estimate] = []
    for name, baseline in baselines.items():
        if not any(np.array_equal(baseline.fold_scores, each.fold_scores, equal_nan=True) for each in shown):
            label, result = f"{ALL_COLUMNS} ({name})" if shown else ALL_COLUMNS, assessments[name]
            figures = result.baseline, *result.baseline_interval, result.n_candidates, 0
            table.loc[label, ["score", "low", "high", "n_features", "cut_short"]] = figures
            estimates[label] = baseline
            shown.append(baseline)
    return Comparison(table.astype({"cut_short": int}), assessments, max_evals, estimates, study.is_hurried)


def _named_procedures(methods: Any, y: Any, groups: Any) -> dict[str, Any]:
    if isinstance(methods, list | tuple) and all(isinstance(name, str) for name in methods):
        methods = {name: name for name in methods}
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError('methods must be a dict such as {"mine": selector}, or a list of search names.')
    procedures = {}
    for name, method in methods.items():
        if name == RANDOM_SEARCH or str(name).startswith(ALL_COLUMNS):
            raise ValueError(f"The name {name!r} is taken by a row that every comparison has.")
        procedure = as_procedure(
            FeatureSelector(search=method) if isinstance(method, str | Method) else method, y, groups
        )
        for step in searchers_of(procedure):
            resolve_search(step.search)  # a mistyped name should not wait for the other methods
        procedures[str(name)] = procedure
    return procedures


def _at_random(procedure: Any) -> Any:
    procedure = clone(procedure)
    if not (searchers := searchers_of(procedure)):
        return FeatureSelector(without_selection(procedure), search="random")
    for step in searchers:
        step.search = "random"
    return procedure


def _method_rows(
    assessments: dict[str, Assessment], estimates: dict[str, Estimate], plan: FoldPlan
) -> pd.DataFrame:
    rows = {}
    for name, result in assessments.items():
        lead = paired(estimates[name], estimates[RANDOM_SEARCH], plan)
        rows[name] = {
            "score": result.score,
            "low": result.interval[0],
            "high": result.interval[1],
            "n_features": result.sizes.mean(),
            "stability": result.stability,
            "n_evals": result.folds["n_evals"].mean(),
            "cut_short": result.folds["cut_short"].sum(),
            "vs_all": result.difference,
            "p_vs_all": result.p_value,
            "vs_random": np.nan if name == RANDOM_SEARCH else lead.value,
            "p_vs_random": np.nan if name == RANDOM_SEARCH else lead.p_value,
        }
    order = sorted(rows, key=lambda name: (name == RANDOM_SEARCH, -rows[name]["score"]))
    table = pd.DataFrame([rows[name] for name in order], index=pd.Index(order, name="method"), dtype=float)
    return table.assign(**{name: holm(table[name].to_numpy()) for name in ("p_vs_all", "p_vs_random")})
