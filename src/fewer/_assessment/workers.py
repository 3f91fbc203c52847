"""Running an assessment's tasks side by side, under one progress bar."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed
from sklearn import get_config

from fewer._assessment.procedure import runs_compiled
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Halt
from fewer._parallel.cluster import distributing, run_task
from fewer._run.progress import progress_bar

#: Takes the keywords ``study`` and ``halt``.
type Task = Callable[..., Any]


@contextmanager
def workers(
    study: Study, subjects: Sequence[Subject], n_jobs: int | None, verbose: int, n_tasks: int
) -> Iterator[Callable[[Sequence[Task]], list[Any]]]:
    """Give a function that runs tasks, of which about ``n_tasks`` are to come. The study is sent once."""
    # A lone trial keeps the cores for its own search.
    n_jobs = 1 if len(subjects) * len(study.plan.folds) == 1 else n_jobs
    # Starting processes costs seconds, and kernels need none.
    prefer = "threads" if all(runs_compiled(subject.procedure) for subject in subjects) else None
    halt, rounds = Halt(config=get_config()), list[Parallel]()

    def state() -> tuple[float, str]:
        done = min(n_tasks, sum(getattr(parallel, "n_completed_tasks", 0) for parallel in rounds))
        return done / n_tasks, f"{done} of {n_tasks} steps"

    with progress_bar("Assessing", state, shown=bool(verbose)), warnings.catch_warnings():
        # The searches hide this one themselves, but filters are shared and one thread may undo another's.
        warnings.filterwarnings("ignore", "The least populated class")
        try:
            with distributing(n_jobs) as send:
                shared = send(study)

                def run(tasks: Sequence[Task]) -> list[Any]:
                    rounds.append(Parallel(n_jobs, prefer=prefer))
                    return rounds[-1](delayed(run_task)(_call, task, shared, halt) for task in tasks)

                yield run
        finally:
            halt.requested = True


def _call(task: Task, study: Study, halt: Halt) -> Any:
    return task(study=study, halt=halt)
