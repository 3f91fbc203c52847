"""A selection as it comes back from a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewer._core.cells import CellReader
from fewer._core.names import listed, match_names, suggestion
from fewer._core.table import Table, as_pandas, as_table, take_native_columns
from fewer._io.dataset import Source
from fewer._io.saved.columns import column_type, saved_labels
from fewer._io.saved.document import Document


class SavedSelection:
    """Selected columns and, if one was saved, the model that was fitted on them.

    A frame needs only the selected columns, in any order. An array needs all the original ones.

    Parameters
    ----------
    document : dict
        The file's content. :func:`load` makes the object.
    columns : list of dict
        The selected ones among the file's columns.
    model : object or None
        Predicts from those columns.

    Attributes
    ----------
    names : list
        The selected columns; all None if the selector was fitted on an array.
    has_names : bool
        False if it was fitted on an array.
    positions : list of int
        Their places among the ``n_features_in_`` that it chose from.
    estimator_name_ : str or None
        The model that the columns were chosen for; None in a file of version 1.
    target : str or None
        The target's name, if a command saved the file.
    """

    def __init__(self, document: Document, columns: list[Document], model: Any) -> None:
        labels = saved_labels(columns)
        self.has_names, self.names = labels is not None, labels or [None] * len(columns)
        self.positions = [column["position"] for column in columns]
        self.n_features_in_: int = document["n_columns"]
        self.estimator_name_: str | None = document.get("model_name")
        self.target: str | None = document["target"]
        self.source = document["source"] and Source(**document["source"])
        self._columns, self._model = columns, model

    def __repr__(self) -> str:
        return f"SavedSelection({listed(self.get_feature_names_out().tolist())})"

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Mark the selected columns among the original ones.

        Parameters
        ----------
        indices : bool, default=False
            Whether to give positions in place of a mask.

        Returns
        -------
        ndarray
            The mask or the positions.
        """
        positions = np.array(self.positions)
        return positions if indices else np.isin(np.arange(self.n_features_in_), positions)

    def get_feature_names_out(self) -> np.ndarray:
        """Name the selected columns.

        Returns
        -------
        ndarray of shape (n_selected,)
            Their labels, or x0, x1 and so on for an array's.
        """
        names = [f"x{at}" for at in self.positions] if not self.has_names else self.names
        return np.fromiter(names, dtype=object)

    def transform(self, X: Any) -> Any:
        """Reduce a table to the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix}
            A frame with the selected columns, or an array with all the original ones.

        Returns
        -------
        {DataFrame, ndarray, sparse matrix} of shape (n_samples, n_selected)
            The cells as they came. A pandas or polars frame stays one.
        """
        table = as_pandas(X)
        if isinstance(table, pd.DataFrame) and self.has_names:
            positions = self._locate(list(table.columns))
            if (repeated := table.columns.duplicated(keep=False)[positions]).any():
                raise ValueError(f"X has more than one column named {self.names[repeated.argmax()]!r}.")
        else:
            table, positions = as_table(table), self.positions
            if table.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"Without names to go by, the table needs all {self.n_features_in_:,} columns that were "
                    f"chosen from, but it has {table.shape[1]:,}."
                )
        return take_native_columns(X, table, np.array(positions))

    def _locate(self, labels: list[Any]) -> list[int]:
        """Where the selected columns are among ``labels``: by equal labels, or else by their text."""
        exact, names, wanted = (
            {label: at for at, label in enumerate(labels)},
            list(map(str, labels)),
            list(map(str, self.names)),
        )
        found = [
            exact.get(label, at) for label, at in zip(self.names, match_names(names, wanted), strict=True)
        ]
        if absent := [name for name, at in zip(wanted, found, strict=True) if at is None]:
            hint = suggestion(absent[0], sorted(set(names) - set(wanted))) if len(absent) == 1 else ""
            raise ValueError(f"The table lacks these selected columns: {listed(absent, 50)}. {hint}".strip())
        return [at for at in found if at is not None]

    def predict(self, X: Any) -> np.ndarray:
        """Predict with the saved model.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix}
            A frame with the selected columns, or an array with all the original ones.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            What the model predicted before it was saved.
        """
        return self.model.predict(self._inputs(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities with the saved model.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix}
            A frame with the selected columns, or an array with all the original ones.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``.
        """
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
        selected = as_pandas(self.transform(X))
        if self.source and isinstance(selected, pd.DataFrame):
            return self._interpret(selected, CellReader(missing=tuple(self.source.missing)))
        return as_table(selected)

    def _interpret(self, cells: pd.DataFrame, reader: CellReader, *, coded: bool = False) -> Table:
        """Read the selected cells of a file as the kinds of value that the model learned from.

        ``coded`` says that the file is sparse. A model learns a large one's labels as their positions.
        """
        values = {}
        for at, ((name, written), column) in enumerate(zip(cells.items(), self._columns, strict=True)):
            known = column_type(column)
            if known.kind == "labels":
                values[at] = reader.known_labels(written, str(name), column["levels"])
            elif coded and known.kind == "number" and isinstance(written.dtype, pd.CategoricalDtype):
                values[at] = written.cat.codes.where(written.notna())
            else:
                values[at] = reader.read(written, str(name), known)
        return as_table(pd.DataFrame(values).set_axis(cells.columns, axis=1))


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
