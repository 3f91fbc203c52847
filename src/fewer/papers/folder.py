"""The folder of one reproduction: claiming it, and writing the results into it."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from fewer._io.write import FilePath, replacing, write_table, write_text
from fewer.papers.claims import Findings
from fewer.papers.exhibits import Plot, Table
from fewer.report._page import as_png, render_page

_MARK = "run.json"


def claim_folder(out: FilePath | None, identity: dict[str, Any]) -> Path:
    """A folder that is new, empty, or left by the same run. Nobody else's files are written over."""
    if out is None:
        stem = "reproduce-{paper}-{effort}".format(**identity).removesuffix("-default")
        names = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
        folder = next(name for name in names if _obstacle(name, identity) is None)
    elif obstacle := _obstacle(folder := Path(out), identity):
        raise ValueError(f"Will not write into {folder}: {obstacle}. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / _MARK, json.dumps(identity) + "\n")
    return folder


def _obstacle(folder: Path, identity: dict[str, Any]) -> str | None:
    if not folder.exists():
        return None
    if not folder.is_dir():
        return "it is a file"
    try:
        theirs = json.loads((folder / _MARK).read_bytes())
        other = ", ".join(f"{name} {theirs[name]}" for name in identity if theirs[name] != identity[name])
    except (OSError, ValueError, LookupError, TypeError):
        return "it holds other files" if any(folder.iterdir()) else None
    return f"it holds another run ({other})" if other else None


def write_results(folder: Path, records: pd.DataFrame, findings: Findings, **page: Any) -> None:
    """Every run, table, figure and claim as a file, and one page that shows them all."""
    write_table(records, folder / "runs.csv")
    write_table(pd.DataFrame(findings.claims), folder / "claims.csv")
    images = {}
    for section in findings.sections.values():
        for exhibit in section:
            table: Table = exhibit.table if isinstance(exhibit, Plot) else exhibit
            write_table(table.tidy(), folder / f"{exhibit.name}.csv")
            if isinstance(exhibit, Plot):
                images[exhibit.name] = as_png(exhibit.figure)
                with replacing(folder / f"{exhibit.name}.png") as file:
                    file.write(images[exhibit.name])
    write_text(
        folder / "index.html", render_page("reproduction.html", findings=findings, images=images, **page)
    )
