"""One procedure on one outer fold: select and learn on the training rows, then answer for the rest."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context

from fewer._assessment.answers import Answers, answer
from fewer._assessment.learner import REFIT_ERRORS, Learner, prepare_steps
from fewer._assessment.procedure import (
    columns_chosen,
    columns_kept,
    model_name,
    reads_cells,
    searchers_of,
    steps_of,
)
from fewer._assessment.study import Study, Subject
from fewer._core.labels import labels_of
from fewer._core.seeds import seeded_clone
from fewer._core.table import take_rows
from fewer._selector import FeatureSelector, Status
from fewer._selector.searcher import Settled


@dataclass(frozen=True, eq=False)
class Trial:
    answers: Answers
    offered: list[Any]
    chosen: list[Any]
    n_evals: float
    cut_short: bool
    #: The model that predicted.
    model: str
    learner: Learner
    #: The positions of the columns in ``keep``, and the model's answers on those alone.
    kept: np.ndarray
    kept_alone: Answers | None
    #: On all columns, once that is known; or why the model cannot do without the selection.
    baseline: Answers | str = ""


@dataclass
class Halt:
    """Lets the caller's thread end the searches in other threads, which Ctrl-C does not reach."""

    requested: bool = False
    config: dict[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        if self.requested:
            raise KeyboardInterrupt

    def configured(self) -> AbstractContextManager[None]:
        """The caller's scikit-learn settings, in a thread or process that has its own."""
        return config_context(**self.config | {"enable_metadata_routing": False})


def fit_procedure(
    subject: Subject, study: Study, train: np.ndarray, seed: int, n_jobs: int | None, halt: Halt
) -> Any:
    """Select and learn on some rows. ``n_jobs``, if given, replaces that of the searches."""
    X = take_rows(study.typed if reads_cells(subject.procedure) else study.X, train)
    fitted, structure = seeded_clone(subject.procedure, seed), study.plan.structure.take(train)
    for step, metric in zip(searchers_of(fitted), subject.metrics, strict=True):
        step._settled = Settled(
            subject.set_aside if step is steps_of(fitted)[0][1] else None, metric, structure, study.is_hurried
        )
        _work_quietly(step, n_jobs, halt)
    fitted.fit(X, study.target.y[train], **prepare_steps(fitted, study, train, X, seed))
    if halt.requested or any(step.stop_reason_ == "interrupted" for step in searchers_of(fitted)):
        raise KeyboardInterrupt
    return fitted


def run_trial(subject: Subject, index: int, *, study: Study, n_jobs: int | None, halt: Halt) -> Trial:
    train, test = study.plan.folds[index]
    table = study.typed if reads_cells(subject.procedure) else study.X
    seed = int(np.random.default_rng([study.plan.seed, index]).integers(2**31 - 1))
    with halt.configured():
        try:
            fitted = fit_procedure(subject, study, train, seed, n_jobs, halt)
        except ValueError as error:
            error.add_note(f"This is about the {len(train):,} training rows of outer fold {index + 1}.")
            raise
        searchers, learner = searchers_of(fitted), Learner.of(fitted, study, train, seed)
        labels, kept_alone = list(labels_of(table)), None
        if len(kept := columns_kept(fitted, labels)):
            with suppress(*REFIT_ERRORS):
                kept_alone = learner.answers(study, kept, test)
        return Trial(
            answer(fitted, table, study, test),
            *columns_chosen(fitted, labels),
            sum(step.n_evals_ for step in searchers) if searchers else np.nan,
            any(step.stop_reason_ in ("max_evals", "max_time") for step in searchers),
            model_name(fitted),
            learner,
            kept,
            kept_alone,
        )


def baseline_of(
    learner: Learner, columns: np.ndarray, index: int, *, study: Study, halt: Halt
) -> Answers | str:
    try:
        with halt.configured():
            return learner.answers(study, columns, study.plan.folds[index][1])
    except REFIT_ERRORS as error:  # say, on a column that the search avoided
        return str(error).partition("\n")[0]


def _work_quietly(step: Any, n_jobs: int | None, halt: Halt) -> None:
    step.verbose = 0
    if isinstance(step, FeatureSelector):
        own = step.callback

        def callback(status: Status) -> object:
            return halt.requested or (own is not None and own(status))

        step.set_params(callback=callback, n_jobs=step.n_jobs if n_jobs is None else n_jobs)
