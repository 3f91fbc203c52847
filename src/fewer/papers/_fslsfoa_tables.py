"""The tables and figures of Ma et al. (2019), made from the records of a rerun."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import pandas as pd

from fewer.papers._figures import ResultFigure, bars, curves
from fewer.papers._fslsfoa_experiments import (
    CLASSIFIERS,
    COSTLY,
    PARAMETERS,
    SIZE_CLASSIFIERS,
    CaseEffort,
    Effort,
)
from fewer.papers._tables import (
    DATASET_BY_METHOD,
    ResultTable,
    beside_published,
    numbered_table,
    shortfalls,
    summarise,
    where,
)

PAPER = Effort()
LABELS = {
    "1-NN": "1-NN (Weka's IBk)",
    "SVM": "linear SVM (for SMO)",
    "tree": "entropy tree (standing in for J48)",
}
SYMBOLS = {"epsilon": "ε", "lambda": "λ", "mu": "μ"}
_KINDS = {"flat": "flat (optimistic)", "nested": "nested (held out)"}
_COUNTS = {
    "flat": {"runs": "runs"},
    "nested": {"nested_runs": "nested runs", "outer_folds": "outer folds"},
    "sweep": {"sweep_runs": "runs"},
    "sizes": {"size_runs": "runs"},
}

_numbered = partial(numbered_table, "fslsfoa")


class Study:
    """Tables 2 to 8 and Figures 3 to 7."""

    def __init__(self, records: pd.DataFrame, effort: Effort) -> None:
        self.effort = effort
        # Each table and classifier weighs the same in an average, however many runs it had.
        self.flat, self.nested = (_cell_means(where(records, study=kind), "method") for kind in _KINDS)
        self.both = pd.concat(
            [self.flat.assign(estimate=_KINDS["flat"]), self.nested.assign(estimate=_KINDS["nested"])]
        )
        self.sweep = _cell_means(where(records, study="sweep"), "parameter", "value")
        self.sizes = where(records, study="sizes")
        self.records = records
        self.sections: dict[str, Sequence[ResultTable | ResultFigure]] = {
            "Parameters": list(self._sweeps()),
            "Methods and classifiers": list(self._comparisons()),
            "Subset size": list(self._sizes()),
            "Averages": list(self._averages()),
        }
        self.tables = {
            each.name: each
            for part in self.sections.values()
            for each in part
            if isinstance(each, ResultTable)
        }

    def _reduced(
        self, studies: Sequence[str], classifiers: Sequence[str], only: str | None = None
    ) -> list[str]:
        """How the effort falls short of the paper's for these classifiers, on all tables or ``only`` one."""
        effort, costly = self.effort, " and ".join(COSTLY)
        groups = {"1-NN": effort.neighbour} if "1-NN" in classifiers else {}
        if others := " and ".join(name for name in classifiers if name != "1-NN"):
            groups |= {others: effort.usual, f"{others} on {costly}": effort.costly}
        if only is not None:
            groups = {only: effort.for_case(only, classifiers[0])}
        phrases = [
            f"{who}: {', '.join(short)}"
            for who, each in groups.items()
            if (short := _case_shortfalls(each, studies))
        ]
        if "sweep" not in studies and any(each.max_evals for each in groups.values()):
            phrases.append("FSFOACD with 15 of 50 trees and 6 children each")
        if effort.spambase_rows and only is None:
            phrases.append(f"{effort.spambase_rows:,} of spambase's rows")
        return phrases

    def _sweeps(self) -> Iterator[ResultTable]:
        for number, parameter, grid, whole in zip(
            "234", PARAMETERS, self.effort.grids, PAPER.grids, strict=True
        ):
            part = where(self.sweep, parameter=parameter)
            long = part.melt("value", ["accuracy", "n_features"], "measure", "result")
            yield _numbered(
                number,
                f"Flat accuracy (%, optimistic) and subset size by {SYMBOLS[parameter]}",
                summarise(long, "value", "measure", "result"),
                (parameter, "measure"),
                shortfalls((len(grid), len(whole), "grid points"))
                + self._reduced(["sweep"], list(CLASSIFIERS)),
                "FSLSFOA's means over ten tables and three classifiers, from the baseline ε=λ=0.5, μ=1.",
            )

    def _comparisons(self) -> Iterator[ResultTable | ResultFigure]:
        for number, (classifier, label) in enumerate(LABELS.items(), 5):
            flat, nested = (where(self.records, study=kind, classifier=classifier) for kind in _KINDS)
            # The spread that the paper reports is between runs, not between folds.
            runs = nested.groupby([*DATASET_BY_METHOD, "run"], sort=False, as_index=False)[
                ["accuracy"]
            ].mean()
            reduced = self._reduced(["flat"], [classifier])
            title = f"Flat accuracy (%, optimistic) with the {label}"
            cells = summarise(flat, *DATASET_BY_METHOD, "accuracy", "sd")
            yield _numbered(str(number), title, cells, DATASET_BY_METHOD, reduced)
            yield ResultTable(
                f"table_{number}_nested",
                f"Nested accuracy (%) with the {label}",
                summarise(runs, *DATASET_BY_METHOD, "accuracy", "sd"),
                DATASET_BY_METHOD,
                self._reduced(["nested"], [classifier]),
            )
            sizes = summarise(flat, *DATASET_BY_METHOD, "n_features")
            yield ResultTable(
                f"table_{number}_sizes",
                f"Columns kept with the {label}",
                sizes,
                DATASET_BY_METHOD,
                reduced,
                digits=1,
            )
            yield bars(
                number - 2,
                f"Accuracy with the {label}",
                where(self.both, classifier=classifier),
                panel="estimate",
                x="dataset",
                reduced=self._reduced(list(_KINDS), [classifier]),
            )

    def _sizes(self) -> Iterator[ResultTable | ResultFigure]:
        axes = "size", "method"
        panels, everything = [], []
        for letter, (dataset, classifier) in zip(
            "abcd", product(("sonar", "arrhythmia"), SIZE_CLASSIFIERS), strict=True
        ):
            part = where(self.sizes, dataset=dataset, classifier=classifier)
            used, published = (len(effort.sizes(dataset)) for effort in (self.effort, PAPER))
            reduced = shortfalls((used, published, f"sizes on {dataset}"))
            reduced += self._reduced(["sizes"], [classifier], dataset)
            panels.append(part.assign(panel=f"({letter}) {dataset}, {LABELS[classifier]}"))
            everything += reduced
            title = f"Flat accuracy (%, optimistic) by size: {dataset}, {LABELS[classifier]}"
            yield _numbered(f"8{letter}", title, summarise(part, *axes, "accuracy", "sd"), axes, reduced)
        yield curves(
            6,
            "Accuracy against subset size",
            pd.concat(panels),
            panel="panel",
            x="size",
            metric="accuracy",
            label="Flat accuracy (%, optimistic)",
            reduced=list(dict.fromkeys(everything)),
        )

    def _averages(self) -> Iterator[ResultTable | ResultFigure]:
        axes = "classifier", "method"
        for kind, means in (("flat", self.flat), ("nested", self.nested)):
            cells = summarise(means, *axes, "accuracy")
            yield ResultTable(
                f"average_{kind}",
                f"Mean accuracy (%) over the ten tables, {_KINDS[kind]}",
                beside_published(cells, "fslsfoa", "average") if kind == "flat" else cells,
                axes,
                self._reduced([kind], list(CLASSIFIERS)),
            )
        yield bars(
            7,
            "Mean accuracy over the ten tables",
            self.both.assign(classifier=self.both["classifier"].map(LABELS)),
            panel="estimate",
            x="classifier",
            reduced=self._reduced(list(_KINDS), list(CLASSIFIERS)),
        )


def _cell_means(records: pd.DataFrame, *keys: str) -> pd.DataFrame:
    cells = records.groupby(["dataset", "classifier", *keys], sort=False, as_index=False)
    return cells[["accuracy", "n_features"]].mean()


def _case_shortfalls(case: CaseEffort, studies: Sequence[str]) -> list[str]:
    counts = [(name, noun) for study in studies for name, noun in _COUNTS[study].items()]
    phrases = shortfalls(*((getattr(case, name), getattr(CaseEffort(), name), noun) for name, noun in counts))
    if case.max_evals:
        phrases.append(f"searches cut at {case.max_evals:,} subsets")
    return phrases
