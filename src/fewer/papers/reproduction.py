"""Rerun one paper from start to finish."""

import sys
from importlib import import_module
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_scalar

from fewer._core.names import counted
from fewer._io.write import FilePath
from fewer._run.progress import progress_bar
from fewer.papers.estimate import cpu_seconds, in_words
from fewer.papers.folder import claim_folder, write_results
from fewer.papers.units import Log, run_units

_TITLES = {
    "fam-bso": "FAM-BSO (Pourpanah et al. 2019), rerun",
    "fslsfoa": "FSLSFOA (Ma et al. 2019), rerun",
}


class Reproduction(NamedTuple):
    folder: Path
    #: A row for each claim: its verdict, our figure and the published one.
    claims: pd.DataFrame
    #: A row for each run of each method.
    runs: pd.DataFrame


def reproduce(
    paper: str,
    *,
    effort: str = "default",
    out: FilePath | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    verbose: int = 0,
) -> Reproduction:
    """Run a paper's experiments, and write tables, figures and a page. The same call resumes a killed run.

    Parameters
    ----------
    paper : {"fam-bso", "fslsfoa"}
    effort : {"quick", "default", "full"}
    out : path, optional
        A folder that is new, empty or left by the same call. By default one under the current folder.
    n_jobs : int, optional
        Workers of joblib's active back end. It never changes a result, timings aside.
    seed : int
    verbose : int
        Above 0, report on standard error: a time estimate before a full run, and then progress.
    """
    if paper not in _TITLES:
        raise ValueError(f"There is no paper {paper!r}. Choose from {', '.join(_TITLES)}.")
    package = f"fewer.papers.{paper.replace('-', '_')}"
    protocol = import_module(f"{package}.plan")
    if effort not in protocol.EFFORTS:
        raise ValueError(f"effort must be one of {', '.join(protocol.EFFORTS)}, not {effort!r}.")
    seed, workers = (
        int(check_scalar(seed, "seed", Integral, min_val=0, max_val=2**32 - 2)),
        effective_n_jobs(n_jobs),
    )

    def say(line: str) -> None:
        if verbose:
            print(line, file=sys.stderr, flush=True)

    tables = protocol.load_tables()
    folder = claim_folder(out, {"paper": paper, "effort": effort, "seed": seed, "version": version("fewer")})
    units, log = protocol.plan(protocol.EFFORTS[effort], tables, seed), Log(folder / "units.jsonl")
    pending = log.pending(units)
    n_done, n_logged = len(units) - len(pending), len(log.outcomes)
    say(f"{len(units):,} units of work, {n_done:,} of them done. If stopped, repeat the command to resume.")
    if verbose and effort == "full" and pending:
        say("Timing a few small units.")
        seconds = cpu_seconds(pending, tables, protocol.shrink)
        say(f"Rough estimate: {in_words(seconds / workers)} with {counted(workers, 'worker')}.")

    def state() -> tuple[float, str]:
        done = n_done + len(log.outcomes) - n_logged
        return done / len(units), f"{done:,} of {len(units):,} units"

    with progress_bar(paper, state, shown=bool(verbose)):
        for count, _ in enumerate(run_units(pending, tables, log, n_jobs), n_done + 1):
            # A log file cannot show the bar, and gets a line for each twentieth.
            if not sys.stderr.isatty() and 20 * count // len(units) > 20 * (count - 1) // len(units):
                say(state()[1])
    records = log.frame(units)
    findings = import_module(f"{package}.findings").findings(records, protocol.EFFORTS[effort])
    for line in findings.left_out:
        say(line)
    about = f"Effort: {effort}. Seed {seed}. CPU time: {in_words(log.seconds(units))}."
    write_results(folder, records, findings, title=_TITLES[paper], about=about, is_quick=effort == "quick")
    return Reproduction(folder, pd.DataFrame(findings.claims), records)
