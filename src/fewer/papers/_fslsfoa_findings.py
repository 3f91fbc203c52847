"""The tables, figures and claims of Ma et al. (2019), from the records of a rerun."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import pandas as pd

from fewer.papers._findings import (
    DATASET_BY_METHOD,
    FAILS,
    HOLDS,
    NOT_SHOWN,
    Claim,
    Difference,
    Findings,
    ResultFigure,
    ResultTable,
    bars,
    beside_published,
    curves,
    holds_if,
    numbered_table,
    shortfalls,
    summarise,
    where,
)
from fewer.papers._fslsfoa_experiments import (
    CLASSIFIERS,
    COSTLY,
    METHODS,
    PARAMETERS,
    SIZE_CLASSIFIERS,
    CaseEffort,
    Effort,
)

PAPER_EFFORT = Effort()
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

_PROTOCOL = (
    "Flat accuracy is that of the ten folds on which the columns were chosen, so it is optimistic. It is "
    "probably what the paper reports. Nested accuracy repeats the selection without each outer fold, and "
    "tests on that fold. Means for missing cells and ranges for scaling come from each fold's training rows.",
    "Weka's IBk is 1-NN. A linear SVM takes the place of SMO, and an unpruned entropy tree with two rows "
    "a leaf stands in for J48.",
    "The paper's formulas and tables were not available, only its prose. FSLSFOA, FSFOACD, UPFS and ANFS are "
    "therefore reconstructions, and published values appear only where the prose quotes them. UPFS and ANFS "
    "keep 40% of the columns. Random is added: as many subsets as FSLSFOA scored, under its fitness.",
    "A gap is in points of accuracy, with a 95% bootstrap interval over the ten tables. FSLSFOA gives up "
    "accuracy for fewer columns and PSO(4-2) and FSFOACD do not, so see the columns kept as well.",
)
_TUNED = {"epsilon": 0.4, "lambda": 0.6, "mu": 0.8}
_CLAIMED_LEADS = {"1-NN": "first on 9 of 10", "SVM": "first on 9 of 10", "tree": "first on most"}
_RIVALS = [method for method in METHODS if method != "FSLSFOA"]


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
            "234", PARAMETERS, self.effort.grids, PAPER_EFFORT.grids, strict=True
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
            used, published = (len(effort.sizes(dataset)) for effort in (self.effort, PAPER_EFFORT))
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


def findings(records: pd.DataFrame, effort: Effort) -> Findings:
    study = Study(records, effort)
    claims = [*_tuning(study), *_leads(study), *_levels(study), *_sizes(study), *_added(study)]
    return Findings(_PROTOCOL, claims, study.sections)


def _tuning(study: Study) -> Iterator[Claim]:
    for parameter, tuned in _TUNED.items():
        part, symbol = where(study.sweep, parameter=parameter), SYMBOLS[parameter]
        means = part.groupby("value")["accuracy"].mean()
        rival = means.drop(tuned).idxmax()
        gap = Difference.between(where(part, value=tuned), where(part, value=rival), "dataset")
        found = f"{gap} against {symbol}={rival:g}"
        yield Claim(f"{symbol}={tuned} gives the best accuracy", gap.is_above, found, "best")


def _firsts(grid: pd.DataFrame) -> int:
    """Rows in which FSLSFOA is first or shares first place."""
    return int((grid["FSLSFOA"] >= grid[_RIVALS].max(axis=1) - 1e-9).sum())


def _leads(study: Study) -> Iterator[Claim]:
    for classifier, claimed in _CLAIMED_LEADS.items():
        for kind, means in (("flat", study.flat), ("nested", study.nested)):
            part = where(means, classifier=classifier)
            grid = part.pivot(index="dataset", columns="method", values="accuracy")
            rival, firsts = grid[_RIVALS].mean().idxmax(), _firsts(grid)
            gap = Difference.between(where(part, method="FSLSFOA"), where(part, method=rival), "dataset")
            yield Claim(
                f"FSLSFOA leads on most tables ({classifier}, {kind})",
                holds_if(firsts > len(grid) / 2),
                f"first on {firsts} of {len(grid)}; {gap} against {rival}",
                claimed if kind == "flat" else "not reported",
            )
    for rival in ("UPFS", "ANFS"):
        gap = Difference.between(
            where(study.flat, method="FSLSFOA"), where(study.flat, method=rival), "dataset"
        )
        yield Claim(f"It beats {rival} (flat, all classifiers)", gap.is_above, str(gap), "better")
    spreads = study.tables["table_5"].grid("sd")
    steadiest = _firsts(-spreads)
    found = f"lowest on {steadiest} of {len(spreads)}"
    yield Claim(
        "Its deviation between runs is the lowest (1-NN)",
        holds_if(steadiest > len(spreads) / 2),
        found,
        "on all",
    )


def _levels(study: Study) -> Iterator[Claim]:
    for claim, table, row in (
        ("It reaches the published mean accuracy (1-NN, flat)", "average_flat", "1-NN"),
        ("It reaches the published accuracy on vehicle (1-NN, flat)", "table_5", "vehicle"),
        ("It reaches the published accuracy on wine (SVM, flat)", "table_6", "wine"),
    ):
        ours, theirs = (study.tables[table].grid(name)["FSLSFOA"][row] for name in ("mean", "published_mean"))
        yield Claim(f"{claim}, within a point", holds_if(ours >= theirs - 1), f"{ours:.1f}", f"{theirs:.1f}")
    own = where(study.flat, method="FSLSFOA")
    rival = own.groupby("classifier")["accuracy"].mean().drop("1-NN").idxmax()
    gap = Difference.between(where(own, classifier="1-NN"), where(own, classifier=rival), "dataset")
    yield Claim("1-NN is its best classifier (flat)", gap.is_above, f"{gap} against the {rival}", "best")


def _sizes(study: Study) -> Iterator[Claim]:
    for claim, letters, largest in (
        ("It leads at most sizes on sonar", "ab", float("inf")),
        ("It leads at 10 to 70 columns on arrhythmia", "cd", 70),
    ):
        grid = pd.concat([study.tables[f"table_8{letter}"].grid() for letter in letters])
        grid = grid[grid.index.astype(float) <= largest]
        rival, firsts = grid[_RIVALS].mean().idxmax(), _firsts(grid)
        found = (
            f"first at {firsts} of {len(grid)}; {(grid['FSLSFOA'] - grid[rival]).mean():+.1f} against {rival}"
        )
        yield Claim(claim, holds_if(firsts > len(grid) / 2), found, "first")


def _added(study: Study) -> Iterator[Claim]:
    flat, nested = (where(means, method="FSLSFOA") for means in (study.flat, study.nested))
    gap = Difference.between(nested, flat, "dataset")
    # Outer folds train on fewer rows, which costs accuracy even without any selection.
    after, before = (where(means, method="All columns") for means in (study.nested, study.flat))
    control = Difference.between(after, before, "dataset")
    found = f"{gap}; all columns move by {control.mean:+.1f}"
    verdict = HOLDS if gap.high >= 0 else FAILS if gap.high < control.mean else NOT_SHOWN
    yield Claim("Added: its flat accuracy carries over to held-out rows", verdict, found, "not reported")
    for rival, phrase in (("Random", "random subsets"), ("All columns", "all columns")):
        other = where(study.nested, method=rival)
        gap = Difference.between(nested, other, "dataset")
        found = (
            f"{gap}, with {nested['n_features'].mean():.1f} columns against {other['n_features'].mean():.1f}"
        )
        yield Claim(f"Added: it beats {phrase} (nested)", gap.is_above, found, "not reported")
