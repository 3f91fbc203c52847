"""A selection as it comes back from a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._core.names import listed, match_names, suggestion
from fewer._core.table import Table, as_table
from fewer._io.dataset import Source
from fewer._io.saved.document import Document


class SavedSelection:
    """Selected columns and, if one was saved, the model that was fitted on them.

    A frame needs only the selected columns, in any order. An array needs all the original ones.

    Attributes
    ----------
    names : list
        The selected columns; all None if the selector was fitted on an array.
    positions : list of int
        Their places among the ``n_features_in_`` that it chose from.
    target : str or None
    """

    def __init__(self, document: Document, columns: list[Document], model: Any) -> None:
        self.names = [column["name"] for column in columns]
        self.positions = [column["position"] for column in columns]
        self.n_features_in_: int = document["n_columns"]
        self.target: str | None = document["target"]
        self.source = document["source"] and Source(**document["source"])
        self._columns, self._model = columns, model

    def __repr__(self) -> str:
        return f"SavedSelection({listed(self.get_feature_names_out().tolist())})"

    def get_support(self, indices: bool = False) -> np.ndarray:
        positions = np.array(self.positions)
        return positions if indices else np.isin(np.arange(self.n_features_in_), positions)

    def get_feature_names_out(self) -> np.ndarray:
        names = [f"x{at}" for at in self.positions] if None in self.names else self.names
        return np.array(names, dtype=object)

    def transform(self, X: Any) -> Table:
        """The selected columns. A frame stays a frame."""
        if hasattr(X, "columns") and None not in self.names:
            frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame({name: X[name] for name in X.columns})
            positions = self.locate(list(map(str, frame.columns)))
            if (repeated := frame.columns.duplicated(keep=False)[positions]).any():
                raise ValueError(f"X has more than one column named {self.names[repeated.argmax()]!r}.")
            return frame.iloc[:, positions]
        table = as_table(X)
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"Without names to go by, the table needs all {self.n_features_in_:,} columns that were "
                f"chosen from, but it has {table.shape[1]:,}."
            )
        return table.iloc[:, self.positions] if isinstance(table, pd.DataFrame) else table[:, self.positions]

    def locate(self, names: list[str]) -> list[int]:
        """Where the selected columns are among ``names``."""
        wanted = list(map(str, self.names))
        found = match_names(names, wanted)
        if absent := [name for name, at in zip(wanted, found, strict=True) if at is None]:
            hint = suggestion(absent[0], sorted(set(names) - set(wanted))) if len(absent) == 1 else ""
            raise ValueError(f"The table lacks these selected columns: {listed(absent, 50)}. {hint}".strip())
        return [at for at in found if at is not None]

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(self._inputs(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(self._inputs(X))

    @property
    def classes_(self) -> np.ndarray | None:
        return self.model.classes_

    @property
    def model(self) -> Any:
        """Predicts from the selected columns alone."""
        if self._model is None:
            raise ValueError("This file holds columns but no model, so it cannot predict.")
        return self._model

    def _inputs(self, X: Any) -> Table:
        selected = self.transform(X)
        if self.source and isinstance(selected, pd.DataFrame):
            return self.interpret(selected, CellReader(missing=tuple(self.source.missing)))
        return as_table(selected)

    def interpret(self, cells: pd.DataFrame, reader: CellReader, *, coded: bool = False) -> pd.DataFrame:
        """Read the selected cells of a file as the kinds of value that the model learned from.

        ``coded`` says that the file is sparse. A model learns a large one's labels as their positions.
        """
        values = {}
        for (name, written), column in zip(cells.items(), self._columns, strict=True):
            if column.get("type") == "labels":
                values[name] = reader.known_labels(written, str(name), column["levels"])
            elif column.get("type") == "date":
                values[name] = reader.dates(written, str(name))
            elif coded and isinstance(written.dtype, pd.CategoricalDtype):
                values[name] = written.cat.codes.where(written.notna())
            else:
                values[name] = reader.numbers(written, str(name))
        return as_table(pd.DataFrame(values))


@dataclass(frozen=True, eq=False)
class OnSelected:
    """A model, behind the step that turns the selected columns into its input."""

    prepare: Any
    model: Any

    def predict(self, selected: Table) -> np.ndarray:
        return self.model.predict(self.prepare(selected))

    def predict_proba(self, selected: Table) -> np.ndarray:
        return self.model.predict_proba(self.prepare(selected))

    @property
    def classes_(self) -> np.ndarray | None:
        return self.model.classes_
