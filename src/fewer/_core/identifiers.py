"""Columns that would let a model recognise rows instead of learning from them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from fewer._core.table import Sparse, Table, as_array, as_floats, as_frame, number_columns, take_columns
from fewer._core.target import Target, as_outputs

# Things that are measured more than once, and those that get a number of their own.
_SUBJECTS = (
    "subject|subj|patient|pat|pt|cust|volunteer|participant|person|respondent|user|customer|client|member|student|employee"
    "|household|donor|speaker|animal|mouse"
)
_RECORDS = "record|rec|row|case|serial|order|invoice|sample|obs|account|transaction"
_NUMBER = r"[\W_]?(?:id|no\.?|nr\.?|num|number|identifier|key|#)"
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^(?:index|idx|row|rowid|no\.?|nr\.?|#)$"
    rf"|^(?:{_SUBJECTS}|{_RECORDS}){_NUMBER}$)|[a-z](?:Id|ID)$"
    # As in PID or empid, but not in a word such as bid, paid, acid or lipid.
    r"|(?i:^[a-z]+(?<![ablmorv])(?<!ac)(?<![ai]p)(?<![lq]u)id$)"
)
_SUBJECT_NAME = re.compile(
    rf"(?i)(?:study[\W_]?)?(?!pa?t$)(?:{_SUBJECTS})(?:{_NUMBER}|[\W_]?(?:code|name))?|id|mrn"
)
# By itself, a word such as household or animal may as well head a size or a species.
_SURELY_SUBJECTS = re.compile(rf"(?i)(?:{_SUBJECTS}){_NUMBER}|subject|patient|participant|speaker|id|mrn")
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?")
# Most columns are cleared by this many of their first rows.
_SCREEN_ROWS = 64
MAX_DENSE_CELLS = 20_000_000
#: The reason for which the column that forms the groups is set aside.
FORMS_GROUPS = "identifier that repeats"
# Fewer values than this are kinds of thing, as in category_id, unless the name says otherwise.
_MANY_GROUPS, _MIN_GROUPS = 20, 4
# Whether a column acts as an identifier is judged on so many rows.
_JUDGED_ROWS = 5_000


def is_identifier_name(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _INDEX_NAME.fullmatch(name))


def find_identifiers(
    X: Table, names: Sequence[str], target: Target | None, first: str | None = None
) -> dict[int, str]:
    """The positions of a typed table's identifiers and empty columns, each with its reason.

    ``first`` says that column 0 opens a file and has "no name", or that the file has "no header".
    """
    if sparse.issparse(X):
        return _among_sparse(X, names, target)
    frame = pd.DataFrame(X, copy=False)
    numeric = number_columns(frame)
    top = np.full((min(len(frame), _SCREEN_ROWS), len(numeric)), 0.5)
    top[:, numeric] = as_floats(frame.iloc[:_SCREEN_ROWS], numeric)
    whole = np.flatnonzero(((top == np.floor(top)) | np.isnan(top)).all(axis=0))
    ordered = np.sort(top[:, whole], axis=0)
    distinct = (ordered[1:] != ordered[:-1]).all(axis=0)
    named = np.array([at == 0 or is_identifier_name(names[at]) for at in whole.tolist()], dtype=bool)
    rising = np.abs(np.sign(np.diff(top[:, whole], axis=0)).sum(axis=0)) >= 0.9 * (len(top) - 1)
    suspects = whole[distinct | named | rising]
    reasons = {
        at: _number_reason(column, names[at], first if at == 0 else None, target)
        for at, column in zip(suspects.tolist(), as_floats(frame, suspects).T, strict=True)
    }
    reasons |= {at: _other_reason(frame.iloc[:, at]) for at in np.flatnonzero(~numeric).tolist()}
    return {at: reason for at, reason in sorted(reasons.items()) if reason}


def _among_sparse(X: Sparse, names: Sequence[str], target: Target | None) -> dict[int, str]:
    """An identifier is zero in one row at most."""
    n_rows = X.shape[0]
    counts = np.bincount(X.indices, minlength=X.shape[1]) if X.format == "csr" else np.diff(X.indptr)
    full = np.flatnonzero(counts >= n_rows - 1)[: MAX_DENSE_CELLS // n_rows]
    if not len(full):
        return {}
    found = find_identifiers(take_columns(X, full).toarray(), [names[at] for at in full], target)
    return {int(full[at]): reason for at, reason in found.items()}


def _number_reason(column: np.ndarray, name: str, first: str | None, target: Target | None) -> str | None:
    if np.isnan(column).all():
        return "empty"
    values = column[np.isfinite(column)]
    if len(values) < max(3, 0.9 * len(column)) or (values % 1).any():
        return None
    n_distinct, steps = len(np.unique(values)), np.diff(values)
    if _INDEX_NAME.fullmatch(name) or (
        first == "no name" and (2 * n_distinct > len(values) or np.median(steps) == 1)
    ):
        return "saved index"
    # One row in fifty may be out of place.
    in_order = max((steps > 0).sum(), (steps < 0).sum()) >= 0.98 * len(steps)
    if n_distinct == len(values) or in_order:
        if in_order and (np.abs(steps) == 1).all():
            return "row counter"
        if len(values) >= 20 and (
            np.ptp(values) == len(values) - 1 or (in_order and _only_counts(steps, target))
        ):
            return "row counter"
    if is_identifier_name(name) and 2 * n_distinct > len(values):
        return "identifier"
    if first == "no header" and len(values) >= 50 and n_distinct > 0.9 * len(values) and values.min() >= 1000:
        return "identifier"
    return None


def _only_counts(steps: np.ndarray, target: Target | None) -> bool:
    """Whether a column that only rises or only falls is a record number, and no quantity to sort by.

    It has hardly any gaps. Or its gaps are alike throughout, in a table that was sorted by its target.
    """
    typical = [np.median(part) for part in np.array_split(np.abs(steps), 3)]
    is_sorted = target is not None and target.is_sorted
    return bool(np.median(np.abs(steps)) <= 2 or (is_sorted and max(typical) <= 4 * min(typical)))


def _other_reason(column: pd.Series) -> str | None:
    """Why a column of labels or dates cannot help with other rows, if it cannot."""
    values = column.dropna()
    if values.empty:
        return "empty"
    n_distinct = values.nunique()
    if n_distinct == len(values) > 2 and column.dtype.kind != "M":
        return "unique text"
    if column.dtype.kind == "M":
        in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return "dates that only order the rows" if in_order and n_distinct == len(values) > 2 else None
    return "mostly unique text" if n_distinct > max(20, len(values) / 2) else None


def can_form_groups(cells: pd.Series, name: str) -> bool:
    """Whether an identifier repeats, and has enough values to stand for individuals."""
    values = cells.dropna()
    if values.dtype.kind in "Mmb" or (values.dtype.kind == "f" and (values % 1).any()):
        return False
    least = _MIN_GROUPS if _SURELY_SUBJECTS.fullmatch(name) else min(_MANY_GROUPS, len(cells) ** 0.5)
    return bool(max(least, _MIN_GROUPS) <= values.nunique() < len(values))


def names_individuals(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(name) or _ID_NAME.search(name))


def find_group_column(X: Table, names: Sequence[str], target: Target | None) -> int | None:
    """The column of a typed table whose value says which rows belong together, if there is one.

    Of several, it is one that gives the target away, then one that names people, then the one with the
    largest groups.
    """
    named = {
        at: pd.Series(as_array(take_columns(X, np.array([at]))).ravel())
        if sparse.issparse(X)
        else as_frame(X).iloc[:, at]
        for at, name in enumerate(names)
        if names_individuals(name)
    }
    able = [at for at, cells in named.items() if can_form_groups(cells, names[at])]
    outputs = None if target is None else as_outputs(target.y[:_JUDGED_ROWS], target.task)

    def rank(at: int) -> tuple[bool, bool, int]:
        tells = outputs is not None and share_explained(named[at].iloc[:_JUDGED_ROWS], outputs).mean() > 0.5
        return not tells, not _SUBJECT_NAME.fullmatch(names[at]), named[at].nunique()

    if able:
        return min(able, key=rank)
    if not isinstance(X, pd.DataFrame) or target is None:
        return None
    head = X.iloc[:_JUDGED_ROWS]
    suspects = np.flatnonzero([dtype == "category" or dtype.kind in "iuf" for dtype in head.dtypes])
    # An identifier is text, or else stands among the first columns.
    suspects = suspects[
        (head.dtypes.iloc[suspects] == "category").to_numpy()
        | (suspects < _SCREEN_ROWS)
        | (suspects == X.shape[1] - 1)
    ]
    return next(
        (at for at in suspects.tolist() if acts_as_identifier(head.iloc[:, at], head, target, at)), None
    )


def acts_as_identifier(cells: pd.Series, X: pd.DataFrame, target: Target, position: int = -1) -> bool:
    """Whether these are many codes that each fix the target, and that the other columns give away."""
    cells, X = cells.iloc[:_JUDGED_ROWS], X.iloc[:_JUDGED_ROWS]
    if cells.dtype.kind in "Mm" or (cells.dtype.kind == "f" and (cells % 1).any()):
        return False
    codes, levels = pd.factorize(cells, sort=cells.dtype.kind in "iuf", use_na_sentinel=False)
    if not max(_MANY_GROUPS / 2, 2 * target.n_classes + 1) <= len(levels) <= 0.8 * len(X):
        return False
    if share_explained(codes, as_outputs(target.y[:_JUDGED_ROWS], target.task)).mean() <= 0.95:
        return False
    others = as_floats(X, np.setdiff1d(np.flatnonzero(number_columns(X)), position)[:_SCREEN_ROWS])
    alike, beside = (
        np.median(share_explained(each, others)) if others.size else 0 for each in (codes, codes // 2)
    )
    # The rows of an age resemble those of the next age too. Those of a patient resemble no other's.
    return bool(alike > 0.5 and beside < 0.8 * alike)


def share_explained(codes: np.ndarray | pd.Series, values: np.ndarray) -> np.ndarray:
    """For each column of ``values``, the share of its variance that lies between groups: 0 by chance."""
    frame = pd.DataFrame(values)
    groups = frame.groupby(pd.factorize(codes, use_na_sentinel=False)[0])
    within = ((frame - groups.transform("mean")) ** 2).sum() / (groups.count() - 1).clip(lower=0).sum()
    return (1 - within / frame.var()).fillna(0).to_numpy()
