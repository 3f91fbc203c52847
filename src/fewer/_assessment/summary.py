"""From the trials of one procedure to its assessment."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from fewer._assessment.inference import Estimate, against_chance, estimate, interval, paired
from fewer._assessment.procedure import seed_of, selects, steps_of
from fewer._assessment.result import Assessment
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Answers, Trial, answer
from fewer._core.formulas import Formula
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


def summarise(subject: Subject, study: Study, trials: list[Trial]) -> tuple[Assessment, Estimate, Estimate]:
    """The assessment, with the estimates of the selection and of all columns."""
    procedure, plan, target = subject.procedure, study.plan, study.target
    answers = [trial.answers for trial in trials]
    selected = estimate(study, answers)
    if np.isnan(selected.value):
        raise ValueError(
            f"The held-out score is undefined: scoring={study.metric.scoring!r} gave NaN. "
            "Check that it suits these folds, or use fewer of them."
        )
    plain = [trial.baseline for trial in trials if isinstance(trial.baseline, Answers)]
    failure = next((trial.baseline for trial in trials if isinstance(trial.baseline, str)), None)
    baseline = estimate(study, plain) if failure is None else _unknown(selected)
    guesses = _guesses(study)
    limits = study.metric.limits(np.concatenate([selected.fold_scores, baseline.fold_scores]))
    difference = paired(selected, baseline, plan, limits[1] - limits[0])

    predicted = {"selected": np.concatenate([each.predicted for each in answers])}
    if failure is None:
        predicted["all columns"] = np.concatenate([each.predicted for each in plain])
    labels = labels_of(study.X)
    columns = label_index(label for trial in trials for label in trial.offered).unique()
    chosen = np.array([columns.isin(label_index(trial.chosen)) for trial in trials])
    positive = _positive_class(target)
    result = Assessment(
        metric=study.metric.name,
        score=selected.value,
        interval=interval(selected, plan, *limits),
        baseline=baseline.value,
        baseline_interval=interval(baseline, plan, *limits),
        baseline_failure=failure,
        difference=difference.value,
        difference_interval=difference.interval,
        p_value=difference.p_value,
        chance=_chance(study, guesses),
        chance_p_value=_chance_p_value(study, answers, selected, guesses),
        stability=stability(np.delete(chosen, list(subject.set_aside), axis=1)),
        frequencies=pd.Series(
            chosen.mean(axis=0),
            index=columns.infer_objects() if columns.notna().all() else columns,
            name="frequency",
        ),
        metrics=pd.DataFrame({name: _metrics(study, said, positive) for name, said in predicted.items()}),
        positive_class=None
        if positive is None or target.classes is None
        else target.classes.tolist()[positive],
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
        predictions=_predictions(study, predicted),
        plan=plan,
        set_aside={labels[at]: reason for at, reason in subject.set_aside.items()},
        _scoring_given=study.scoring_given,
        _search_settings=_search_settings(procedure),
        settings={
            "selector": " ".join(repr(procedure).split()),
            "selects": any(selects(step) for _, step in steps_of(procedure)) or not chosen.all(),
            "task": study.target.task,
            "n_rows": len(target.y),
            "n_folds": len(trials),
            "n_groups": None if plan.groups is None else len(np.unique(plan.groups)),
            "time_ordered": plan.time_ordered,
            "weighted": target.weights is not None,
            "random_state": plan.seed,
        },
    )
    return result, selected, baseline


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


class _Guess(DummyClassifier):
    def decision_function(self, X: Any) -> np.ndarray:
        return np.zeros(X.shape[0] if self.n_classes_ == 2 else (X.shape[0], self.n_classes_))


def _guesses(study: Study) -> list[Answers] | None:
    """The answers of always giving the commonest class or the mean; None if the scorer cannot take them."""
    dummy = _Guess() if study.target.task == "classification" else DummyRegressor()
    dummy.fit(study.X, study.target.y, sample_weight=study.target.weights)
    try:
        return [answer(dummy, study.X, study, test) for _, test in study.plan.folds]
    except AttributeError, TypeError, ValueError:  # a custom scorer may look inside the model
        return None


def _chance(study: Study, guesses: list[Answers] | None) -> float:
    if guesses is None:
        return np.nan
    if study.formula is None:
        return estimate(study, guesses).value
    responses = np.concatenate([each.responses for each in guesses])
    return float(study.formula(study.target.of_folds([study.plan.rows]), responses[None])[0, 0])


def _chance_p_value(
    study: Study, answers: list[Answers], selected: Estimate, guesses: list[Answers] | None
) -> float:
    if study.formula is not None:
        return against_chance(study, study.formula, np.concatenate([each.responses for each in answers]))
    if study.target.y.ndim == 1:
        # A scorer cannot be asked about shuffled answers, so the predictions are tested in its place.
        name = "r2" if study.target.task == "regression" else "balanced_accuracy"
        predicted = np.concatenate([each.predicted for each in answers])
        return against_chance(study, _formula(name, study.target), study.target.coded(predicted))
    if guesses is None:
        return np.nan
    lead = paired(selected, estimate(study, guesses), study.plan)
    return lead.p_value / 2 if lead.value > 0 else 1.0


def _positive_class(target: Target) -> int | None:
    """Of two classes, the one that is looked for: 1 beside 0 or -1, and otherwise the rarer."""
    if target.classes is None or len(target.classes) != 2:
        return None
    if target.classes.tolist() in ([0, 1], [-1, 1]):
        return 1
    return int(2 * target.codes.sum() <= len(target.codes))


def _metrics(study: Study, predicted: np.ndarray, positive: int | None) -> dict[str, float]:
    """The usual figures, on the pooled predictions."""
    target = study.target
    if target.y.ndim > 1:
        return {}
    targets, said = target.of_folds([study.plan.rows]), target.coded(predicted)[None]

    def score(name: str) -> float:
        return float(_formula(name, target)(targets, said)[0, 0])

    if target.classes is None:
        rmse, mae = -score("neg_root_mean_squared_error"), -score("neg_mean_absolute_error")
        return {"r2": score("r2"), "rmse": rmse, "mae": mae}
    figures = {name: score(name) for name in ("accuracy", "balanced_accuracy")}
    if positive is None:
        return figures | {"f_measure": score("f1_macro")}
    hits, actual, called = targets.hits(said)[0, 0], targets.support[0, 0], targets.tally(said)[0, 0]
    with np.errstate(invalid="ignore"):
        return figures | {
            "f_measure": float(2 * hits[positive] / (actual + called)[positive]),
            "sensitivity": float(hits[positive] / actual[positive]),
            "specificity": float(hits[1 - positive] / actual[1 - positive]),
        }


def _predictions(study: Study, predicted: dict[str, np.ndarray]) -> pd.DataFrame:
    rows, weights = study.plan.rows, study.target.weights
    values = {"actual": study.target.y[rows], "predicted": predicted["selected"]}
    if "all columns" in predicted:
        values["baseline"] = predicted["all columns"]
    if weights is not None:
        values["weight"] = weights[rows]
    cells = {name: column if column.ndim == 1 else list(column) for name, column in values.items()}
    return pd.DataFrame({"row": rows, "fold": study.plan.fold_of, **cells})
