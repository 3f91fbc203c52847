"""The tables and figures of Pourpanah et al. (2019), made from the records of a rerun."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import pandas as pd

from fewer.papers._fam_bso_experiments import CLUSTERS, DATASETS, DESIGN, POSITIVE, SHORT_SHARE, Effort
from fewer.papers._figures import ResultFigure, curves
from fewer.papers._tables import (
    DATASET_BY_METHOD,
    ResultTable,
    numbered_table,
    shortfalls,
    summarise,
    t_test,
    where,
)

PAPER = Effort()
FAM_RIVALS = ("FAM", "FAM-GA", "FAM-PSO")
_T_TEST_NOTE = (
    "+ or - says that FAM-BSO is better or worse by the paper's unpaired t-test at 0.05. "
    "Repeats share rows, so the test overstates significance; fewer repeats give more ties."
)
_T_TEST_AXES = "case", "rival"
_COINCIDING_CURVES_NOTE = (
    "Curves coincide where a mask of the shared first population already has no validation error."
)
_PER_PROTOTYPE_NOTE = "The FAM searches count features per prototype, not columns of the table."
_MOTION_AXES = "method", "labels"
_MOTION_RIVALS = ("FAM-GA", "FAM-PSO", *(f"ELM-BSO m={m}" for m in CLUSTERS))
_MOTION_ORDER = ("FAM", "ELM", *_MOTION_RIVALS, *(f"FAM-BSO m={m}" for m in CLUSTERS))
_OTHER_DATA_NOTE = "Ours is on WISDM and the published value on the paper's own recordings."

_numbered = partial(numbered_table, "fam_bso")


def _t_tests(
    records: pd.DataFrame,
    by: str,
    cases: Sequence[str],
    rivals: Sequence[str],
    metric: str,
    direction: int = 1,
) -> pd.DataFrame:
    """Test FAM-BSO against each rival, for each value of ``by``. ``direction`` is -1 if lower is better."""

    def results(case: str, method: str) -> pd.Series:
        return direction * where(records, **{by: case}, method=method)[metric]

    return pd.DataFrame(
        {"row": f"{case}, m={m}", "column": rival}
        | t_test(results(case, f"FAM-BSO m={m}"), results(case, rival))
        for case, m, rival in product(cases, CLUSTERS, rivals)
    )


class UCIStudy:
    """Tables 4 to 8, Figures 3 and 4, and Appendix E."""

    def __init__(self, records: pd.DataFrame, effort: Effort) -> None:
        self.effort = effort
        sweep = where(records, study="thresholds")
        self.fam = where(sweep, method="FAM")
        self.headline = where(sweep, threshold=0.5, iterations=effort.headline_iterations)
        self.sweep = where(sweep, iterations=effort.iterations)
        self.rivals = where(records, study="comparators")
        self.by_vigilance = where(records, study="vigilances")
        self.family = where(self.by_vigilance, vigilance=0.7)
        self.tables = {
            table.name: table for table in [*self._thresholds(), *self._rivals(), *self._appendix()]
        }

    def _reduced(self, *, splits: int | None = None, iterations: int | None = None) -> list[str]:
        return shortfalls(
            (splits or self.effort.splits, PAPER.splits, "splits"),
            (self.effort.runs, PAPER.runs, "runs on each split"),
            (iterations or self.effort.iterations, PAPER.iterations, "iterations of the FAM searches"),
        )

    def _thresholds(self) -> list[ResultTable]:
        labelled = self.sweep.assign(method=self.sweep["threshold"].map("θ={:g}".format))
        both = pd.concat([self.fam, labelled])
        accuracy = summarise(both, *DATASET_BY_METHOD, "accuracy", "interval", blocks="split")
        sizes = summarise(both, *DATASET_BY_METHOD, "n_features")
        return [
            _numbered(
                "4",
                "Test accuracy (%) by threshold, with 95% intervals",
                accuracy,
                DATASET_BY_METHOD,
                self._reduced(),
            ),
            _numbered("5", "Features per prototype by threshold", sizes, DATASET_BY_METHOD, self._reduced()),
        ]

    def _rivals(self) -> list[ResultTable]:
        both = pd.concat([self.headline, self.rivals])
        reduced = self._reduced(iterations=self.effort.headline_iterations)
        reduced += shortfalls((100 * self.effort.comparator_share, 100, "parts of the others' iterations"))
        rerun = (
            "The paper quotes the other methods from their own papers; here all run on the same splits. "
            "GPmtfs predicts by itself and the others by 5-NN. ABC-ER is printed there as ACO-ER. "
            "The PSO figures published for vehicle are probably one-against-rest accuracies."
        )
        counts = summarise(both, *DATASET_BY_METHOD, "n_features")
        used = summarise(
            self.headline.assign(method="FAM-BSO, columns in use"), *DATASET_BY_METHOD, "n_columns"
        )
        searched = self.family[self.family["method"] != "FAM"]
        return [
            _numbered(
                "6",
                "Test accuracy (%) against other methods, at θ=0.5",
                summarise(both, *DATASET_BY_METHOD, "accuracy", "best"),
                DATASET_BY_METHOD,
                reduced,
                note=rerun,
            ),
            _numbered(
                "7",
                "Features kept",
                pd.concat([counts, used]),
                DATASET_BY_METHOD,
                reduced,
                note=_PER_PROTOTYPE_NOTE,
            ),
            _numbered(
                "8",
                "Features per prototype by search, at vigilance 0.7",
                summarise(searched, *DATASET_BY_METHOD, "n_features"),
                DATASET_BY_METHOD,
                self._reduced(),
            ),
        ]

    def _appendix(self) -> list[ResultTable]:
        long = where(self.sweep, threshold=0.6).melt(
            ["dataset", "split"], ["accuracy", "n_features"], "measure", "result"
        )
        middles = summarise(long, "dataset", "measure", "result", "median", blocks="split")
        tests = _t_tests(self.family, "dataset", DATASETS, FAM_RIVALS, "accuracy")
        reduced = self._reduced()
        tables = [
            _numbered("E.1", "Mean and median at θ=0.6", middles, ("dataset", "measure"), reduced),
            _numbered("E.2", "t-tests of accuracy", tests, _T_TEST_AXES, reduced, _T_TEST_NOTE),
        ]
        two_class = self.family[self.family["dataset"].isin(POSITIVE) & (self.family["method"] != "FAM")]
        positives = ", ".join(f"{dataset} {label}" for dataset, label in POSITIVE.items())
        note = f"The paper names no positive class. Those used: {positives}."
        for number, title in {"E.3": "F-measure", "E.4": "Sensitivity", "E.5": "Specificity"}.items():
            cells = summarise(two_class, *DATASET_BY_METHOD, title.lower().replace("-", "_"))
            tables.append(_numbered(number, title, cells, DATASET_BY_METHOD, reduced, note=note, digits=4))
        return tables

    def figures(self) -> list[ResultFigure]:
        # Vigilance 0.7 is run on more splits than the others. Leave those out, so that the points compare.
        records = self.by_vigilance[self.by_vigilance["split"] < self.effort.figure_splits]
        reduced = self._reduced(splits=self.effort.figure_splits)
        reduced += shortfalls((len(self.effort.vigilances), len(PAPER.vigilances), "vigilances"))
        drawn = [
            (3, "Test accuracy (%)", records, "accuracy", _COINCIDING_CURVES_NOTE),
            (4, "Prototypes", where(records, method="FAM"), "n_prototypes", "All the searches open these."),
        ]
        return [
            curves(
                number,
                f"{label} by vigilance",
                shown,
                panel="dataset",
                x="vigilance",
                metric=metric,
                label=label,
                reduced=reduced,
                note=note,
            )
            for number, label, shown, metric, note in drawn
        ]


class MotionStudy:
    """Tables 9 to 18, and the same study split by subject."""

    def __init__(self, records: pd.DataFrame, effort: Effort) -> None:
        records = where(records, study="motion")
        records = records.assign(
            labels=records["noise"].map(lambda noise: "noisy" if noise else "clean"),
            per_thousand=1e6 * records["seconds"] / records["n_evals"],
        )
        places = {method: place for place, method in enumerate(_MOTION_ORDER)}
        self.records = records.sort_values("method", key=lambda names: names.map(places), kind="stable")
        self.effort = effort
        self.main = where(self.records, variant="main")
        self.tables = {table.name: table for table in [*self._design(), *self._results(), *self._extras()]}

    def _reduced(self, *, elm: bool = True, share: float = 1.0) -> list[str]:
        effort, whole = self.effort, round(share * PAPER.iterations)
        return shortfalls(
            (effort.motion_repeats, PAPER.motion_repeats, "repeats"),
            (effort.motion_folds, PAPER.motion_folds, "test folds"),
            (max(1, round(share * effort.motion_iterations)), whole, "iterations of the FAM searches"),
            (max(1, round(share * effort.elm_iterations)) if elm else whole, whole, "iterations of ELM-BSO"),
        )

    def _cells(self, variant: str, metric: str, *statistics: str) -> pd.DataFrame:
        return summarise(where(self.records, variant=variant), *_MOTION_AXES, metric, *statistics)

    def _table(
        self, number: str, title: str, cells: pd.DataFrame, note: str = "", share: float = 1.0
    ) -> ResultTable:
        note = f"{_OTHER_DATA_NOTE} {note}".strip()
        return _numbered(number, title, cells, _MOTION_AXES, self._reduced(share=share), note=note)

    def _design(self) -> list[ResultTable]:
        clusters, chances = zip(*DESIGN, strict=True)
        levels = pd.DataFrame(
            {"row": name, "column": level, "mean": value}
            for name, values in (("clusters (m)", clusters), ("chance of one parent (P)", chances))
            for level, value in zip(("low", "medium", "high"), sorted(set(values)), strict=True)
        )
        fitness, reduced = self._cells("design", "fitness", "sd"), self._reduced(elm=False)
        title = "Final validation error at each point of the design (optimistic)"
        return [
            _numbered("9", "Levels of the composite design", levels, ("parameter", "level"), [], digits=1),
            _numbered("10", title, fitness, ("setting", "labels"), reduced, note=_OTHER_DATA_NOTE, digits=4),
        ]

    def _results(self) -> list[ResultTable]:
        short = where(self.records, variant="short")
        shortened = pd.concat([short, self.main[self.main["method"].isin(["FAM-GA", "FAM-PSO"])]])
        spread = "Our deviations are between test folds."
        timing = "Ours are CPU seconds, and a search stops once it has no validation error."
        filtered = "The filter keeps the columns whose scaled variance on the learning rows is 0.05 or more."
        at_350 = "at 350 iterations"
        return [
            self._table("11", "Test accuracy (%)", self._cells("main", "accuracy", "sd"), spread),
            self._table("12", "Features kept", self._cells("main", "n_features")),
            *self._tests("13", self.main, "", 1.0),
            self._table("14", "Seconds for a run", self._cells("main", "seconds", "sd"), timing),
            self._table(
                "15a",
                f"Test accuracy (%) {at_350}",
                self._cells("short", "accuracy", "sd"),
                share=SHORT_SHARE,
            ),
            self._table(
                "15b", f"Features kept {at_350}", self._cells("short", "n_features"), share=SHORT_SHARE
            ),
            *self._tests("16", shortened, f", with BSO {at_350}", SHORT_SHARE),
            self._table(
                "17", "Test accuracy (%) after the PCA filter", self._cells("pca", "accuracy", "sd"), filtered
            ),
            self._table("18", "Features kept after the PCA filter", self._cells("pca", "n_features")),
        ]

    def _tests(self, number: str, records: pd.DataFrame, remark: str, share: float) -> list[ResultTable]:
        tables = []
        parts = [("a", "accuracy", "accuracy", 1), ("b", "features kept", "n_features", -1)]
        for part, title, metric, direction in parts:
            tests = _t_tests(records, "labels", ("clean", "noisy"), _MOTION_RIVALS, metric, direction)
            note = f"{_OTHER_DATA_NOTE} {_T_TEST_NOTE}"
            if number + part == "16b":
                note += " The printed table repeats 16a, so it is left out."
            title, reduced = f"t-tests of {title}{remark}", self._reduced(share=share)
            tables.append(_numbered(number + part, title, tests, _T_TEST_AXES, reduced, note))
        return tables

    def _extras(self) -> list[ResultTable]:
        searched = self.main.dropna(subset="n_evals")
        extras = {
            "motion_cost": (
                "CPU milliseconds for 1,000 scored masks",
                summarise(searched, *_MOTION_AXES, "per_thousand", "median"),
                "Unlike Table 14, this does not depend on how long each search ran.",
            ),
            "motion_pca_count": (
                "Test accuracy (%) with as many columns as the paper's filter left",
                self._cells("pca count", "accuracy", "sd"),
                "The 15 columns of highest variance with clean labels, and 13 with noisy ones.",
            ),
            "motion_by_subject": (
                "Test accuracy (%) on subjects that were not learned",
                self._cells("by subject", "accuracy", "sd"),
                "Table 11 has windows of one recording on both sides of a split. Here no subject is split.",
            ),
        }
        return [
            ResultTable(name, f"Added: {title}", cells, _MOTION_AXES, self._reduced(), note)
            for name, (title, cells, note) in extras.items()
        ]
