"""`assess`: the whole selection, repeated inside each outer fold."""

import warnings
from collections.abc import Sequence
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from sklearn import get_config

from fewer._assessment.procedure import (
    as_procedure,
    runs_compiled,
)
from fewer._assessment.result import Assessment
from fewer._assessment.study import Study, Subject, plan_study
from fewer._assessment.summary import summarise
from fewer._assessment.trial import Halt, Trial, run_trial
from fewer._core.seeds import RandomState
from fewer._parallel.cluster import distributing, run_task
from fewer._run.progress import progress_bar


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
        scikit-learn's selectors that holds a model. It is cloned and never fitted itself.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target.
    groups : array-like of shape (n_samples,), default=None
        No group is split, in the outer folds or in the search's own.
    sample_weight : array-like of shape (n_samples,), default=None
        Reaches the metric, and the selectors and model that take weights.
    cv : int, splitter or iterable of (train, test), default=None
        The outer folds. By default 10 shuffled folds, 5 from 2,000 rows, and one held-out part from
        10,000. If either these or the selector's folds follow time, the others do too unless set.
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
    (trials,) = run_trials([subject], study, n_jobs, verbose)
    return summarise(subject, study, trials)[0]


def run_trials(
    subjects: Sequence[Subject], study: Study, n_jobs: int | None, verbose: int
) -> list[list[Trial]]:
    """Every procedure on every fold."""
    n_folds = len(study.plan.folds)
    tasks = [(subject, index) for subject in subjects for index in range(n_folds)]
    inner_jobs: int | None
    if len(tasks) == 1:
        n_jobs, inner_jobs = 1, n_jobs
    else:
        inner_jobs = 1 if effective_n_jobs(n_jobs) > 1 else None
    # Starting processes costs seconds, and kernels need none.
    prefer = "threads" if all(runs_compiled(subject.procedure) for subject in subjects) else None
    halt, parallel = Halt(config=get_config()), None

    def state() -> tuple[float, str]:
        done = getattr(parallel, "n_completed_tasks", 0)
        return done / len(tasks), f"{done} of {len(tasks)} selections"

    with progress_bar("Assessing", state, shown=bool(verbose)), warnings.catch_warnings():
        # The searches hide this one themselves, but filters are shared and one thread may undo another's.
        warnings.filterwarnings("ignore", "The least populated class")
        try:
            with distributing(n_jobs) as send:
                shared, parallel = send(study), Parallel(n_jobs, prefer=prefer)
                trials = parallel(
                    delayed(run_task)(run_trial, subject, shared, index, inner_jobs, halt)
                    for subject, index in tasks
                )
        finally:
            halt.requested = True
    return [trials[start : start + n_folds] for start in range(0, len(trials), n_folds)]
