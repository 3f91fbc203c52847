"""`assess`: the whole selection, repeated inside each outer fold."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from sklearn import get_config
from sklearn.metrics import check_scoring

from fewer._assessment.procedure import (
    as_procedure,
    runs_compiled,
    searchers_of,
    setting_of,
    steps_of,
    task_of,
)
from fewer._assessment.result import Assessment
from fewer._assessment.splits import outer_splits
from fewer._assessment.summary import summarise
from fewer._assessment.trial import Halt, Study, Trial, run_trial
from fewer._core.formulas import find_metric
from fewer._core.metrics import check_suitable, default_scoring
from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import as_table
from fewer._core.target import Target, as_groups, as_target, as_weights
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
    X : frame, array or sparse matrix of shape (n_rows, n_columns)
    y : array of shape (n_rows,) or (n_rows, n_outputs)
    groups : array of shape (n_rows,), optional
        No group is split, in the outer folds or in the search's own.
    sample_weight : array of shape (n_rows,), optional
        Reaches the metric, and the selectors and model that take weights.
    cv : int, splitter or iterable of (train, test), optional
        The outer folds. By default 10 shuffled folds, 5 from 2,000 rows, and one held-out part from
        10,000. If either these or the selector's folds follow time, the others do too unless set.
    scoring : str or callable, optional
        By default the selector's. If that is None too: accuracy, balanced accuracy where one class
        is three times the size of another, and R² for regression.
    n_jobs : int, optional
        Folds to work on at once, on joblib's back end. It never changes the result.
    random_state : int or generator, optional
        Seeds the folds and every step that has no seed. By default the selector's seed.
    verbose : int
        Above 0, show a progress bar on standard error.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fewer import FeatureSelector
    >>> assess(FeatureSelector(random_state=0), *load_wine(return_X_y=True)).found
    True
    """
    procedure = as_procedure(selector, groups)
    study = plan([procedure], X, y, groups, sample_weight, cv, scoring, random_state)
    (trials,) = run_trials([procedure], study, n_jobs, verbose)
    return summarise(procedure, study, trials)[0]


def plan(
    procedures: Sequence[Any],
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    cv: Any,
    scoring: Any,
    random_state: RandomState,
) -> Study:
    """Check the data, and settle the folds and the metric. Defaults come from the first procedure."""
    first = procedures[0]
    task = task_of(first)
    if any(task_of(procedure) != task for procedure in procedures):
        raise ValueError("The methods mix classification with regression.")
    if random_state is None and isinstance(own := setting_of(first, "random_state"), Integral):
        random_state = int(own)
    seed = as_seed(random_state)
    table = as_table(X)
    n_rows, n_columns = table.shape
    # A FeatureSelector that is left to assume classes checks that they are no measurement.
    stated = all(getattr(step, "task", task) is not None for step in searchers_of(first))
    target = Target(as_target(y, n_rows, task, task_stated=stated), as_weights(sample_weight, n_rows), task)
    steps = [step for procedure in procedures for _, step in steps_of(procedure)]
    splits = outer_splits(cv, table, target.y, as_groups(groups, n_rows), task, seed, steps)
    if scoring is None:
        scoring = setting_of(first, "scoring") or default_scoring(target, task)
    if not isinstance(scoring, str) and not callable(scoring):
        raise ValueError(f"scoring must be one name or one callable, not {scoring!r}.")
    check_suitable(scoring, first, target, task)
    scorer = check_scoring(first, scoring)
    metrics = [find_metric(scoring, procedure, target.classes) for procedure in procedures]
    alike = all(each and metrics[0] and each.response == metrics[0].response for each in metrics)
    metric = metrics[0] if alike and target.y.ndim == 1 else None
    labels = list(getattr(X, "columns", range(n_columns)))
    return Study(table, labels, target, task, splits, scoring, scorer, metric, seed)


def run_trials(
    procedures: Sequence[Any], study: Study, n_jobs: int | None, verbose: int
) -> list[list[Trial]]:
    """Every procedure on every fold."""
    n_folds = len(study.splits.folds)
    tasks = [(procedure, index) for procedure in procedures for index in range(n_folds)]
    inner_jobs: int | None
    if len(tasks) == 1:
        n_jobs, inner_jobs = 1, n_jobs
    else:
        inner_jobs = 1 if effective_n_jobs(n_jobs) > 1 else None
    # Starting processes costs seconds, and kernels need none.
    prefer = "threads" if all(map(runs_compiled, procedures)) else None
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
                    delayed(run_task)(run_trial, procedure, shared, index, inner_jobs, halt)
                    for procedure, index in tasks
                )
        finally:
            halt.requested = True
    return [trials[start : start + n_folds] for start in range(0, len(trials), n_folds)]
