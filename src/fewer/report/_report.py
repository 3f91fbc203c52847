"""Report: a selection and its evidence, as one page."""

import html
from collections.abc import Sequence
from copy import copy
from importlib.metadata import version
from platform import python_version
from typing import Any

from sklearn.base import clone

from fewer._assessment import Assessment, assess
from fewer._assessment.procedure import check_groups_given
from fewer._core.labels import fitted_labels, match_columns
from fewer._core.names import column_name, printable
from fewer._core.schema import describe_set_aside
from fewer._io.write import FilePath, write_text
from fewer._selector import FeatureSelector
from fewer.report import _sections as sections
from fewer.report._evidence import kept_columns
from fewer.report._findings import check_same_columns, check_selector, choices
from fewer.report._page import render_page
from fewer.report._rerun import as_python, rerun_cautions

_LIBRARIES = ("fewer", "scikit-learn", "numpy", "numba")


class Report:
    """One self-contained HTML page on a selection. A notebook displays it, and :meth:`save` writes it.

    Parameters
    ----------
    selector : FeatureSelector
        Fitted on ``X`` and ``y``. Of an unfitted one, a seeded copy is fitted.
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The table that was given to ``fit``.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target that was given to ``fit``.
    groups : array-like of shape (n_samples,), default=None
        The groups that were given to ``fit``.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights that were given to ``fit``.
    assessment : Assessment or bool, default=True
        What :func:`assess` gave for this selector and table. True runs it, and False does without.
    names : list of str, default=None
        Names for the columns of an array or a sparse matrix.
    title : str, default=None
        The page's heading. By default a question that names the target.
    notes : list of str, default=()
        Lines about the table. Those that open with "Caution:" stand beside the answer.
    command : str, default=None
        The shell command that repeats the selection, shown in place of the Python that does.

    Attributes
    ----------
    html : str
        The page.
    selector : FeatureSelector
        The fitted selector that it is about.
    assessment : Assessment or None
        Its held-out figures.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> Report(FeatureSelector(), *load_wine(return_X_y=True, as_frame=True))  # doctest: +ELLIPSIS
    <Report: Keep ... of 13 columns: held-out accuracy is ...>
    """

    def __init__(
        self,
        selector: FeatureSelector,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        assessment: Assessment | bool | None = True,
        names: Sequence[Any] | None = None,
        title: str | None = None,
        notes: Sequence[str] = (),
        command: str | None = None,
    ) -> None:
        check_selector(selector)
        rows = {"y": y, "groups": groups, "sample_weight": sample_weight}
        if not selector.__sklearn_is_fitted__():
            selector = clone(selector).fit(X, **rows)
        table = match_columns(selector, X)
        if y is None and selector.n_evals_:
            raise ValueError("This selector was fitted with a target: pass the same y.")
        if names is not None and len(names) != table.shape[1]:
            raise ValueError(f"names has {len(names):,} entries, but X has {table.shape[1]:,} columns.")
        if assessment is True and y is not None:
            check_groups_given(selector, groups)
            procedure = clone(selector) if selector.resized_ else copy(selector)
            procedure.set_params(random_state=selector.seed_)
            assessment = assess(procedure, X, **rows, n_jobs=selector.n_jobs, verbose=selector.verbose)
        held_out = _checked(assessment, selector, table.shape[0])
        self.selector, self.assessment = selector, held_out

        shown = [column_name(label) for label in (fitted_labels(selector) if names is None else names)]
        support, order = selector.support_, selector.get_support(indices=True)
        if held_out is not None:
            order = choices(held_out, selector).index.to_numpy()[: len(order)]
        notes = [notes] if isinstance(notes, str) else list(notes)
        if selector.n_evals_ and selector.folds_note_ and held_out is None:
            notes.append(selector.folds_note_)
        named = held_out and held_out.with_names(shown)
        notes += [
            line for each in (named.cautions if named else ()) if (line := f"Caution: {each}") not in notes
        ]
        effects = named and sections.effects(named, selector, _target_name(y) or "value")
        if set_aside := selector._schema.set_aside:
            notes.append(describe_set_aside({shown[at]: reason for at, reason in set_aside.items()}))
        opening = sections.opening(selector, held_out)
        self._answer = opening["answer"]
        self.html = render_page(
            "selection.html",
            title=printable(title or _title(y)),
            printable=printable,
            opening=opening,
            shape=table.shape,
            method=_method(selector),
            kept=[each.name for each in kept_columns(named)]
            if named and effects
            else [shown[at] for at in order],
            effects=effects,
            related=named and sections.related(named),
            notes=[printable(note) for note in [*notes, *selector._schema.notes]],
            held_out=held_out and sections.held_out(held_out),
            search=selector.n_evals_ and sections.search(selector, shown),
            frequencies=held_out and sections.frequencies(held_out, selector, shown),
            stand_ins=not support.all() and sections.stand_ins(table, selector, order, shown),
            mistakes=held_out and sections.mistakes(held_out),
            command=command,
            python=None if command else as_python(selector, held_out, rows),
            rerun_cautions=rerun_cautions(selector, held_out),
            versions={name: version(name) for name in _LIBRARIES} | {"Python": python_version()},
        )

    def save(self, path: FilePath) -> None:
        """Write the page.

        Parameters
        ----------
        path : str or path
            An existing file is replaced only once the new one is whole.
        """
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        # In a frame, the page's style and the notebook's leave each other alone.
        return (
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 44rem; border: 1px solid #d5d8dc; resize: vertical"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report: {self._answer}>"


def _checked(assessment: Any, selector: FeatureSelector, n_rows: int) -> Assessment | None:
    if assessment is None or isinstance(assessment, bool):
        return None
    if not isinstance(assessment, Assessment):
        raise ValueError(
            f"assessment must be True, False or a result of assess, not {type(assessment).__name__}."
        )
    check_same_columns(selector, assessment)
    if assessment.settings["n_rows"] != n_rows:
        raise ValueError(
            f"The assessment is of {assessment.settings['n_rows']:,} rows, but X has {n_rows:,}."
        )
    for ours, theirs in zip(fitted_labels(selector), assessment.frequencies.index, strict=True):
        if isinstance(ours, str) and isinstance(theirs, str) and ours != theirs:
            raise ValueError(f"The assessment has the column {theirs!r} where X has {ours!r}.")
    return assessment


def _title(y: Any) -> str:
    if y is None:
        return "Which columns are needed?"
    return f"Which columns predict {_target_name(y) or 'the target'}?"


def _target_name(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name != "target" else None


def _method(selector: FeatureSelector) -> dict[str, str]:
    parts = {"search": selector.search}
    if selector.n_evals_:
        parts |= {"model": selector.estimator_name_, "task": selector.task_}
    return {role: part if isinstance(part, str) else type(part).__name__ for role, part in parts.items()}
