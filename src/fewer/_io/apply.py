"""A saved selection, applied to another file."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from fewer._core.names import counted, find_column, match_names, numbered
from fewer._io.read import open_table
from fewer._io.read.layout import data_rows
from fewer._io.read.raw import RawTable, ReadOptions
from fewer._io.saved.selection import SavedSelection


class Applied:
    """The selected cells of a file, as written."""

    def __init__(
        self, saved: SavedSelection, path: str, options: ReadOptions, carry: Sequence[str] = ()
    ) -> None:
        source = saved.source
        if source:
            options = replace(options, missing=(*options.missing, *source.missing))
        if options.header is None and saved.has_names and (not source or source.has_header):
            options = replace(options, header=True)
        table = self.table = open_table(path, options)
        self._saved, self._reader = saved, options.cell_reader(table.decimal)
        self._carried = [find_column(table.names, column, "--with") for column in carry]
        self._selected, self._target = _locate(saved, table)
        wanted = list(dict.fromkeys([*self._carried, *self._selected, *self._target]))
        self._cells = table.sparse.frame(wanted) if table.sparse else data_rows(table, wanted)
        self._read = f"Read {counted(len(self._cells), 'row')} ({', '.join(table.form)})."

    def notes(self) -> list[str]:
        return [self._read, *self.table.notes, *self._reader.notes()]

    def reduced(self) -> pd.DataFrame:
        """The carried columns, the selected ones, and the target if the file has it."""
        return self._named([*self._carried, *self._selected, *self._target])

    def predictions(self, probabilities: bool) -> pd.DataFrame:
        """The carried columns, and the model's answer for each row."""
        model = self._saved.model
        cells = self._named(self._selected)
        values = self._saved._interpret(cells, self._reader, coded=self.table.sparse is not None)
        answers = pd.DataFrame(model.predict(values), index=cells.index)
        answers.columns = (
            ["prediction"] if answers.shape[1] == 1 else numbered("prediction", answers.shape[1])
        )
        parts = [self._named(self._carried), answers]
        if probabilities:
            shares = model.predict_proba(values)
            names = [f"probability_{label}" for label in model.classes_]
            parts.append(pd.DataFrame(shares, index=cells.index, columns=names))
        return pd.concat(parts, axis=1)

    def _named(self, positions: list[int]) -> pd.DataFrame:
        positions = list(dict.fromkeys(positions))
        return self._cells[positions].set_axis([self.table.names[at] for at in positions], axis=1)


def _locate(saved: SavedSelection, table: RawTable) -> tuple[list[int], list[int]]:
    """The positions of the selected columns, and that of the target if it is there."""
    source, width = saved.source, len(table.names)
    if not saved.has_names:
        if width != saved.n_features_in_:
            raise ValueError(
                f"This selection was made on an array, without names, so the file needs exactly its "
                f"{saved.n_features_in_:,} columns. It has {width:,}."
            )
        return saved.positions, []
    if source and not source.has_header and not table.has_header:
        table.names = numbered("column", source.n_columns)
        if width == source.n_columns - 1:
            del table.names[source.target_position]
            table.notes.append("Took the one column that is absent to be the target.")
        elif width != source.n_columns:
            raise ValueError(
                f"Without a header, the file needs the {source.n_columns:,} columns that were selected from, "
                f"or all but the target. It has {width:,}."
            )
    table.add_zero_columns(map(str, saved.names))
    selected = saved._locate(table.names)
    target = match_names(table.names, [saved.target])[0] if saved.target else None
    return selected, [] if target is None else [target]
