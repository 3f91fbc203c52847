"""What ``FeatureSelector`` and ``FAMBSOClassifier`` share: reading a table, and returning its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.feature_selection import SelectorMixin

from fewer._core.labels import labels_of, match_columns
from fewer._core.metrics import Metric
from fewer._core.schema import Schema, infer_types
from fewer._core.structure import Structure, find_structure
from fewer._core.table import Table, take_native_columns
from fewer._core.target import Target


@dataclass(frozen=True)
class Settled:
    """What an assessment decided on the whole table, so that its folds agree. None leaves it to each."""

    set_aside: Mapping[int, str] | None
    metric: Metric | None
    #: Of the rows that the selector is about to be given.
    structure: Structure
    is_hurried: bool = False


class Searcher(SelectorMixin):
    """A selector that searches under a budget, and answers Ctrl-C with its best so far."""

    search: Any
    max_evals: int | None
    random_state: Any
    verbose: int
    n_evals_: int
    stop_reason_: str
    #: Set on the clone of an assessment's fold.
    _settled: Settled | None = None

    def _infer_schema(self, X: Table, target: Target | None) -> tuple[Schema, Table]:
        """The schema under this selector's settings, and the typed table."""
        raise NotImplementedError

    def _read(self, X: Table, target: Target | None) -> tuple[Schema, Table]:
        """Settle the schema for ``fit``, and tell the user what it changed."""
        if self._settled is not None and self._settled.set_aside is not None:
            schema, typed = infer_types(X)
            schema = replace(schema, set_aside=self._settled.set_aside)
        else:
            schema, typed = self._infer_schema(X, target)
        if self._settled is None:
            schema.announce(labels_of(X))
        self.set_aside_ = schema.reasons(labels_of(X))
        return schema, typed

    def _structure(self, typed: Table, schema: Schema, target: Target, *, overridden: bool) -> Structure:
        """What the table says about its rows, unless the caller's groups or folds have overridden it."""
        if overridden:
            structure = Structure()
        elif self._settled is not None:
            structure = self._settled.structure
        else:
            structure = find_structure(typed, schema.set_aside, target)
        self.folds_note_ = structure.note
        return structure

    def transform(self, X: Any) -> Any:
        """Reduce a table to the selected columns.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        {DataFrame, ndarray, sparse matrix} of shape (n_samples, n_selected)
            The cells as they came. A pandas or polars frame stays one, with its names and dtypes.
        """
        support = self._get_support_mask()
        return take_native_columns(X, match_columns(self, X), support)
