"""`assess`: the whole selection, repeated inside each outer fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

from joblib import effective_n_jobs

from fewer._assessment.delivery import deliver, holds_selection
from fewer._assessment.evidence import Evidence, delivered_answers, losses_of, refit
from fewer._assessment.procedure import (
    as_procedure,
)
from fewer._assessment.result import Assessment
from fewer._assessment.study import Study, Subject, plan_study
from fewer._assessment.summary import summarise
from fewer._assessment.trial import Trial, baseline_of, run_trial
from fewer._assessment.workers import Task, workers
from fewer._core.seeds import RandomState


def assess(
    selector: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    sample_weight: Any = None,
    *,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    verbose: int = 0,
) -> Assessment:
    """Measure how well selecting columns and then learning from them predicts unseen rows.

    Each outer fold selects anew, so its held-out rows reach no search, scaler or imputer.

    Parameters
    ----------
    selector : estimator
        A ``FeatureSelector``, a ``FAMBSOClassifier``, a pipeline with a selector in it, or one of
        scikit-learn's selectors that holds a model. It is cloned and never fitted itself. A
        ``FeatureSelector`` that is already fitted to this table supplies the columns that are explained.
        Otherwise they come from one more fit, on all rows.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target.
    groups : array-like of shape (n_samples,), default=None
        No group is split, in the outer folds or in the search's own. By default an identifier that repeats
        forms the groups, copies of a row stay together, and dates that order the rows are followed.
    sample_weight : array-like of shape (n_samples,), default=None
        Reaches the metric, and the selectors and model that take weights.
    cv : int, splitter or iterable of (train, test), default=None
        The outer folds. By default 10 shuffled folds, 5 from 1,000 rows, and one held-out part from
        10,000. If either these or the selector's folds follow time, the others do too unless set.
        A splitter overrides what was read off the table, and a number does not.
    scoring : str or callable, default=None
        By default the metric that the selector searches by, its ``scoring_``. Where there is none:
        accuracy, balanced accuracy if one class is three times the size of another, or R².
    n_jobs : int, default=None
        Folds to work on at once, on joblib's back end. It never changes the result.
    random_state : int, generator or None, default=None
        Seeds the folds and every step that has no seed. By default the selector's seed.
    verbose : int, default=0
        Above 0, show a progress bar on standard error.

    Returns
    -------
    Assessment
        The held-out figures. Printing it gives the answer in words.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> assess(FeatureSelector(random_state=0), *load_wine(return_X_y=True)).found
    True
    """
    study, (subject,) = plan_study(
        [as_procedure(selector, y, groups)], X, y, groups, sample_weight, cv, scoring, random_state
    )
    fitted = selector if holds_selection(selector, study) else None
    folds, inner_jobs = range(len(study.plan.folds)), _inner_jobs(study, 1, n_jobs)
    with workers(study, [subject], n_jobs, verbose, 3 * len(folds) + 1) as run:
        *trials, delivery = run(
            [*_trials(subject, study, inner_jobs), partial(deliver, subject, fitted, n_jobs=inner_jobs)]
        )

        (trials,) = _with_baselines(run, [subject], [trials], study)

        def in_each_fold(work: Callable[..., Any]) -> list[Any]:
            return run([partial(work, trials[index], index, delivery) for index in folds])

        explains = delivery.was_selected and len(delivery.positions) > 0
        losses = losses_of(study, in_each_fold(refit) if explains else [], delivery)
        # The held-out rows helped to choose the delivered columns. If those lose all the same, they are
        # worse.
        is_worse = losses.delivering is not None and losses.delivering.interval[0] > 0
        evidence = Evidence(delivery, losses, in_each_fold(delivered_answers) if is_worse else None)
    return summarise(subject, study, trials, evidence)[0]


def run_trials(
    subjects: Sequence[Subject], study: Study, n_jobs: int | None, verbose: int
) -> list[list[Trial]]:
    """Every procedure on every fold."""
    n_folds = len(study.plan.folds)
    with workers(study, subjects, n_jobs, verbose, (len(subjects) + 1) * n_folds) as run:
        trials = run(
            [
                task
                for subject in subjects
                for task in _trials(subject, study, _inner_jobs(study, len(subjects), n_jobs))
            ]
        )
        return _with_baselines(run, subjects, list(batched(trials, n_folds, strict=True)), study)


def _with_baselines(
    run: Callable[[list[Task]], list[Any]],
    subjects: Sequence[Subject],
    trials: Sequence[Sequence[Trial]],
    study: Study,
) -> list[list[Trial]]:
    """Procedures that learn with the same named model in a fold share its fit on all columns."""
    tasks: dict[tuple[Any, ...], Task] = {}
    keys = []
    for number, (subject, folds) in enumerate(zip(subjects, trials, strict=True)):
        columns = subject.candidates(study.X.shape[1])
        keys.append(
            [
                (index, trial.learner.signature or number, *subject.set_aside)
                for index, trial in enumerate(folds)
            ]
        )
        for index, (key, trial) in enumerate(zip(keys[-1], folds, strict=True)):
            tasks.setdefault(key, partial(baseline_of, trial.learner, columns, index))
    answers = dict(zip(tasks, run(list(tasks.values())), strict=True))
    return [
        [replace(trial, baseline=answers[key]) for key, trial in zip(*pair, strict=True)]
        for pair in zip(keys, trials, strict=True)
    ]


def _trials(subject: Subject, study: Study, n_jobs: int | None) -> list[Task]:
    return [partial(run_trial, subject, index, n_jobs=n_jobs) for index in range(len(study.plan.folds))]


def _inner_jobs(study: Study, n_subjects: int, n_jobs: int | None) -> int | None:
    """What replaces the searches' ``n_jobs``: a lone trial gets the cores, and several get one each."""
    return n_jobs if n_subjects * len(study.plan.folds) == 1 else 1 if effective_n_jobs(n_jobs) > 1 else None
