"""Running an assessment's tasks side by side, under one progress bar."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from joblib import Parallel, delayed
from sklearn import get_config

from fewer._assessment.procedure import runs_compiled
from fewer._assessment.study import Study, Subject
from fewer._assessment.trial import Halt
from fewer._parallel.cluster import distributing, find_cluster, run_task
from fewer._parallel.forked import forked, may_fork
from fewer._parallel.threads import thread_count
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
    halt, counters = Halt(config=get_config()), list[Callable[[], int]]()

    def state() -> tuple[float, str]:
        done = min(n_tasks, sum(count() for count in counters))
        return done / n_tasks, f"{done} of {n_tasks} steps"

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # The searches hide this one themselves, but filters are shared and one thread may undo another's.
        warnings.filterwarnings("ignore", "The least populated class")
        if may_fork() and find_cluster(n_jobs) is None and (count := min(thread_count(n_jobs), n_tasks)) > 1:
            _ = study.coded  # made once, before it is inherited
            start = stack.enter_context(forked(partial(_call, study=study, halt=halt), count))
            # The workers are forked now, while no progress bar's thread holds a lock.
            start([_nothing])[0].result()

            def run(tasks: Sequence[Task]) -> list[Any]:
                futures = start(tasks)
                counters.append(lambda: sum(future.done() for future in futures))
                return [future.result() for future in futures]
        else:
            shared = stack.enter_context(distributing(n_jobs))(study)

            def run(tasks: Sequence[Task]) -> list[Any]:
                parallel = Parallel(n_jobs, prefer=prefer)
                counters.append(lambda: getattr(parallel, "n_completed_tasks", 0))
                return parallel(delayed(run_task)(_call, task, shared, halt) for task in tasks)

        stack.callback(setattr, halt, "requested", True)
        stack.enter_context(progress_bar("Assessing", state, shown=bool(verbose)))
        yield run


def _nothing(study: Study, halt: Halt) -> None:
    pass


def _call(task: Task, study: Study, halt: Halt) -> Any:
    return task(study=study, halt=halt)
