"""Rerunning one paper into a folder of results."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_scalar

from fewer._core.names import counted
from fewer._io.write import FilePath, replacing, write_table, write_text
from fewer._run.progress import progress_bar
from fewer.papers import _fam_bso_experiments, _fam_bso_findings, _fslsfoa_experiments, _fslsfoa_findings
from fewer.papers._findings import Findings, ResultFigure
from fewer.papers._units import ProbeMaker, Rows, Unit, UnitLog, estimate_cpu_seconds, run_units
from fewer.report._page import as_png, render_page

_IDENTITY_FILE = "run.json"


@dataclass(frozen=True)
class Paper[Effort]:
    """What :func:`reproduce` needs to know of a paper."""

    title: str
    efforts: Mapping[str, Effort]
    load_tables: Callable[[], dict[str, Rows]]
    plan: Callable[[Effort, dict[str, Rows], int], list[Unit]]
    probe_for: ProbeMaker
    findings: Callable[[pd.DataFrame, Effort], Findings]


PAPERS: dict[str, Paper] = {
    "fam-bso": Paper(
        "FAM-BSO (Pourpanah et al. 2019), rerun",
        _fam_bso_experiments.EFFORTS,
        _fam_bso_experiments.load_tables,
        _fam_bso_experiments.plan,
        _fam_bso_experiments.probe_for,
        _fam_bso_findings.findings,
    ),
    "fslsfoa": Paper(
        "FSLSFOA (Ma et al. 2019), rerun",
        _fslsfoa_experiments.EFFORTS,
        _fslsfoa_experiments.load_tables,
        _fslsfoa_experiments.plan,
        _fslsfoa_experiments.probe_for,
        _fslsfoa_findings.findings,
    ),
}


class Reproduction(NamedTuple):
    """The result of :func:`reproduce`.

    Parameters
    ----------
    folder : pathlib.Path
        Where the results were written. Its ``index.html`` shows them all.
    claims : pandas.DataFrame
        A row for each claim, with the columns ``claim``, ``verdict``, ``ours`` and ``published``.
    runs : pandas.DataFrame
        A row for each run of each method.
    """

    folder: Path
    claims: pd.DataFrame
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
    """Rerun a paper's experiments, and write its tables, figures and claims to a folder.

    Repeating the call resumes a run that was stopped or killed. The data comes from
    :func:`fewer.datasets.load`.

    Parameters
    ----------
    paper : {"fam-bso", "fslsfoa"}
        Pourpanah et al. (2019) on FAM-BSO, or Ma et al. (2019) on FSLSFOA.
    effort : {"quick", "default", "full"}, default="default"
        How much of the protocol to run. "quick" makes every table from too few runs to judge by.
        "full" is the paper's own effort, and takes days on one core.
    out : str or path-like, default=None
        A folder that is new, empty or left by the same call. By default, a folder such as
        ``reproduce-fam-bso`` under the current one.
    n_jobs : int, default=None
        Workers of joblib's active back end; -1 means all cores. Only timings depend on it.
    seed : int, default=0
        Seeds the splits and the searches.
    verbose : int, default=0
        Above 0, print progress on standard error, after a time estimate if the effort is "full".

    Returns
    -------
    Reproduction
        The folder, the verdict on each claim, and the record of every run.

    Raises
    ------
    ValueError
        If an argument is invalid, or ``out`` holds other files or another run.
    OSError
        If a data set is not under ``FEWER_DATA`` and cannot be downloaded.

    Examples
    --------
    >>> from fewer.papers import reproduce
    >>> result = reproduce("fslsfoa", effort="quick", n_jobs=-1)  # doctest: +SKIP
    >>> result.claims.columns.tolist()  # doctest: +SKIP
    ['claim', 'verdict', 'ours', 'published']
    """
    if paper not in PAPERS:
        raise ValueError(f"There is no paper {paper!r}. Choose from {', '.join(PAPERS)}.")
    protocol = PAPERS[paper]
    if effort not in protocol.efforts:
        raise ValueError(f"effort must be one of {', '.join(protocol.efforts)}, not {effort!r}.")
    seed = int(check_scalar(seed, "seed", Integral, min_val=0, max_val=2**32 - 2))
    workers = effective_n_jobs(n_jobs)

    def say(line: str) -> None:
        if verbose:
            print(line, file=sys.stderr, flush=True)

    tables = protocol.load_tables()
    folder = prepare_folder(
        out, {"paper": paper, "effort": effort, "seed": seed, "version": version("fewer")}
    )
    units, log = protocol.plan(protocol.efforts[effort], tables, seed), UnitLog(folder / "units.jsonl")
    pending = log.pending(units)
    n_done, n_logged = len(units) - len(pending), len(log.results)
    say(f"{len(units):,} units of work, {n_done:,} of them done. If stopped, repeat the command to resume.")
    if verbose and effort == "full" and pending:
        say("Timing a few small units.")
        seconds = estimate_cpu_seconds(pending, tables, protocol.probe_for)
        say(f"Rough estimate: {_format_duration(seconds / workers)} with {counted(workers, 'worker')}.")

    def state() -> tuple[float, str]:
        done = n_done + len(log.results) - n_logged
        return done / len(units), f"{done:,} of {len(units):,} units"

    with progress_bar(paper, state, shown=bool(verbose)):
        for done, _ in enumerate(run_units(pending, tables, log, n_jobs), n_done + 1):
            # A redirected stderr cannot show the bar, so it gets a line after every 5% of the units.
            if not sys.stderr.isatty() and 20 * done // len(units) > 20 * (done - 1) // len(units):
                say(state()[1])
    records = log.frame(units)
    findings = protocol.findings(records, protocol.efforts[effort])
    for line in findings.left_out:
        say(line)
    about = f"Effort: {effort}. Seed {seed}. CPU time: {_format_duration(log.seconds(units))}."
    _write_results(folder, records, findings, protocol.title, about, is_quick=effort == "quick")
    return Reproduction(folder, pd.DataFrame(findings.claims), records)


def prepare_folder(out: FilePath | None, identity: dict[str, Any]) -> Path:
    """Find or check a folder that is new, empty or left by the same run, and mark it as this run's."""
    if out is None:
        stem = "reproduce-{paper}-{effort}".format(**identity).removesuffix("-default")
        names = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
        folder = next(name for name in names if _obstacle(name, identity) is None)
    elif obstacle := _obstacle(folder := Path(out), identity):
        raise ValueError(f"Will not write into {folder}: {obstacle}. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / _IDENTITY_FILE, json.dumps(identity) + "\n")
    return folder


def _obstacle(folder: Path, identity: dict[str, Any]) -> str | None:
    """Why this run may not write into the folder, or None if it may."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        return "it is a file"
    try:
        theirs = json.loads((folder / _IDENTITY_FILE).read_bytes())
        other = ", ".join(f"{name} {theirs[name]}" for name in identity if theirs[name] != identity[name])
    except OSError, ValueError, LookupError, TypeError:
        return "it holds other files" if any(folder.iterdir()) else None
    return f"it holds another run ({other})" if other else None


def _write_results(
    folder: Path, records: pd.DataFrame, findings: Findings, title: str, about: str, *, is_quick: bool
) -> None:
    """Write every run, table, figure and claim as a file, and one page that shows them all."""
    write_table(records, folder / "runs.csv")
    write_table(pd.DataFrame(findings.claims), folder / "claims.csv")
    images = {}
    for section in findings.sections.values():
        for result in section:
            table = result.table if isinstance(result, ResultFigure) else result
            write_table(table.tidy(), folder / f"{result.name}.csv")
            if isinstance(result, ResultFigure):
                images[result.name] = as_png(result.figure)
                with replacing(folder / f"{result.name}.png") as file:
                    file.write(images[result.name])
    page = render_page(
        "reproduction.html", title=title, about=about, is_quick=is_quick, findings=findings, images=images
    )
    write_text(folder / "index.html", page)


def _format_duration(seconds: float) -> str:
    for length, name in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {name}"
    return f"{seconds:.0f} seconds"
