"""From the trials of one procedure to its assessment."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fewer._assessment.answers import Answers
from fewer._assessment.cautions import about_folds, about_result, about_table
from fewer._assessment.evidence import Evidence, column_table
from fewer._assessment.inference import Estimate, estimate, interval_of, paired, score_of
from fewer._assessment.procedure import seed_of, selects, steps_of
from fewer._assessment.references import chance_of, chance_p_value, guesses_of, last_value_score
from fewer._assessment.result import Assessment
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Trial
from fewer._assessment.wording import Caution
from fewer._core.formulas import Formula, class_rate
from fewer._core.labels import label_index, labels_of
from fewer._core.metrics import metric_named
from fewer._core.target import Target
from fewer._selector import FeatureSelector


def stability(chosen: np.ndarray) -> float:
    """The index of Nogueira, Sechidis and Brown (2018), for masks of shape (n_selections, n_columns).

    It is 1 for equal subsets and about 0 for random ones of these sizes. One selection gives NaN.
    """
    if len(chosen) < 2:
        return np.nan
    spread, share = chosen.var(axis=0, ddof=1).mean(), chosen.mean()
    return float(1 - spread / (share * (1 - share))) if spread else 1.0


def summarise(
    subject: Subject, study: Study, trials: list[Trial], evidence: Evidence | None = None
) -> tuple[Assessment, Estimate, Estimate]:
    """The assessment, with the estimates of the selection and of all columns."""
    procedure, plan, target = subject.procedure, study.plan, study.target
    answers = [trial.answers for trial in trials]
    selected = estimate(study, [each.responses for each in answers])
    if np.isnan(selected.value):
        raise ValueError(
            f"The held-out score is undefined: scoring={study.metric.scoring!r} gave NaN. "
            "Check that it suits these folds, or use fewer of them."
        )
    # The delivered columns' own score is optimistic and so not quoted, but it says which way the truth may
    # lie.
    cautions, lean = [], -evidence.losses.delivering.value if evidence and evidence.losses.delivering else 0.0
    if evidence and evidence.answers:
        delivered = estimate(study, [each.responses for each in evidence.answers])
        if delivered.value < selected.value:
            cautions.append(
                Caution(
                    "The columns chosen on all rows predict worse than those of the folds, which score "
                    f"{study.metric.value(selected.value)}. The figures are for the former; another "
                    "seed may find better."
                )
            )
            answers, selected = evidence.answers, delivered
    plain = [trial.baseline for trial in trials if isinstance(trial.baseline, Answers)]
    failure = next((trial.baseline for trial in trials if isinstance(trial.baseline, str)), None)
    baseline = estimate(study, [each.responses for each in plain]) if failure is None else _unknown(selected)
    limits = study.metric.limits(np.concatenate([selected.fold_scores, baseline.fold_scores]))
    difference = paired(selected, baseline, plan, limits[1] - limits[0])

    alone = [trial.kept_alone for trial in trials if trial.kept_alone is not None]
    has_kept, guesses = len(alone) == len(trials), guesses_of(study)
    kept_alone = estimate(study, [each.responses for each in alone]) if has_kept else _unknown(selected)
    chance, guesses_at_random = chance_of(study, answers, guesses)
    said = {"selected": answers} | ({"all columns": plain} if failure is None else {})
    labels = labels_of(study.X)
    columns = label_index(label for trial in trials for label in trial.offered).unique()
    chosen = np.array([columns.isin(label_index(trial.chosen)) for trial in trials])
    frequencies = pd.Series(
        chosen.mean(axis=0),
        index=columns.infer_objects() if columns.notna().all() else columns,
        name="frequency",
    )
    result = Assessment(
        metric=study.metric.name,
        score=selected.value,
        interval=interval_of(study, answers, selected, limits, lean),
        baseline=baseline.value,
        baseline_interval=(np.nan, np.nan)
        if failure is not None
        else interval_of(study, plain, baseline, limits),
        baseline_failure=failure,
        difference=difference.value,
        difference_interval=difference.interval,
        p_value=difference.p_value,
        chance=chance,
        chance_p_value=chance_p_value(
            study,
            answers,
            selected,
            alone if has_kept else guesses,
            trials[0].kept if has_kept else np.arange(0),
        ),
        last_value=last_value_score(study),
        kept_alone=kept_alone.value,
        added_interval=paired(selected, kept_alone, plan, limits[1] - limits[0]).interval,
        columns=column_table(frequencies, subject, study, evidence),
        effects={labels[at]: effect for at, effect in evidence.delivery.effects.items()} if evidence else {},
        stability=stability(np.delete(chosen, list(subject.set_aside), axis=1)),
        frequencies=frequencies,
        metrics=pd.DataFrame({name: _metrics(study, folds) for name, folds in said.items()}),
        positive_class=None
        if target.positive is None or target.classes is None
        else target.classes.tolist()[target.positive],
        folds=pd.DataFrame(
            {
                "score": selected.fold_scores,
                "baseline": baseline.fold_scores,
                "n_features": chosen.sum(axis=1),
                "features": [tuple(trial.chosen) for trial in trials],
                "n_evals": [trial.n_evals for trial in trials],
                "model": [trial.model for trial in trials],
                "cut_short": [trial.cut_short for trial in trials],
            }
        ).rename_axis("fold"),
        predictions=_predictions(study, said),
        plan=plan,
        set_aside={labels[at]: reason for at, reason in subject.set_aside.items()},
        _cautions=(),
        _kept=tuple(labels[evidence.delivery.kept]) if evidence else (),
        _guesses_at_random=guesses_at_random,
        _was_fitted=evidence is not None and evidence.delivery.was_fitted,
        _scoring_given=study.scoring_given,
        _search_settings=_search_settings(procedure),
        settings={
            "selector": " ".join(repr(procedure).split()),
            "selects": any(selects(step) for _, step in steps_of(procedure)) or not chosen.all(),
            "task": study.target.task,
            "n_rows": len(target.y),
            "n_folds": len(trials),
            "n_groups": None if plan.groups is None or plan.is_inferred else len(np.unique(plan.groups)),
            "time_ordered": plan.time_ordered,
            "by_period": study.by_period,
            "weighted": target.weights is not None,
            "random_state": plan.seed,
        },
    )
    candidates = subject.candidates(len(labels))
    cautions = [*about_table(study.coded, candidates, labels, target), *about_folds(study), *cautions]
    return replace(result, _cautions=(*cautions, *about_result(result, study, cautions))), selected, baseline


def _unknown(like: Estimate) -> Estimate:
    return Estimate(*(value * np.nan for value in vars(like).values()))


def _search_settings(procedure: Any) -> dict[str, Any]:
    """The settings in which the assessed selector may differ from the fitted one that a report repeats."""
    if not isinstance(procedure, FeatureSelector):
        return {}
    seed = None if procedure.random_state is None else seed_of(procedure)
    return {"random_state": seed, "max_evals": procedure.max_evals, "max_time": procedure.max_time}


def _formula(name: str, target: Target) -> Formula:
    formula = metric_named(name).formula(target)
    assert formula is not None
    return formula


def _metrics(study: Study, answers: list[Answers]) -> dict[str, float]:
    """The usual figures."""
    target = study.target
    if target.y.ndim > 1:
        return {}
    said = target.coded(np.concatenate([each.predicted for each in answers]))

    def score(name: str, responses: np.ndarray = said) -> float:
        return score_of(study, _formula(name, target), responses, study.parts(metric_named(name)))

    if target.classes is None:
        rmse, mae = -score("neg_root_mean_squared_error"), -score("neg_mean_absolute_error")
        return {"r2": score("r2"), "rmse": rmse, "mae": mae}
    figures = {name: score(name) for name in ("accuracy", "balanced_accuracy")}
    if (positive := target.positive) is None:
        return figures | {"f_measure": score("f1_macro")}

    def rate(name: str, code: int) -> float:
        formula = Formula(partial(class_rate, rate=name, average=code))
        is_seen = (target.codes[study.plan.rows] == code).any()
        return score_of(study, formula, said, study.parts(metric_named("accuracy"))) if is_seen else np.nan

    return figures | {
        "f_measure": rate("f1", positive),
        "sensitivity": rate("recall", positive),
        "specificity": rate("recall", 1 - positive),
        "roc_auc": score("roc_auc", np.concatenate([each.confidences for each in answers])),
    }


def _predictions(study: Study, said: dict[str, list[Answers]]) -> pd.DataFrame:
    predicted = {name: np.concatenate([each.predicted for each in folds]) for name, folds in said.items()}
    rows, weights = study.plan.rows, study.target.weights
    values = {"actual": study.target.y[rows], "predicted": predicted["selected"]}
    if "all columns" in predicted:
        values["baseline"] = predicted["all columns"]
    if weights is not None:
        values["weight"] = weights[rows]
    cells = {name: column if column.ndim == 1 else list(column) for name, column in values.items()}
    return pd.DataFrame({"row": rows, "fold": study.plan.fold_of, **cells})
