"""The tables, figures and claims of Pourpanah et al. (2019), from the records of a rerun."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import pandas as pd

from fewer.papers._fam_bso_experiments import (
    CLUSTERS,
    DATASETS,
    DESIGN,
    MOTION_FILE,
    POSITIVE,
    SHORT_SHARE,
    WINDOW,
    Effort,
)
from fewer.papers._findings import (
    DATASET_BY_METHOD,
    Claim,
    Difference,
    Findings,
    ResultFigure,
    ResultTable,
    bootstrap_interval,
    curves,
    holds_if,
    numbered_table,
    shortfalls,
    summarise,
    t_test,
    where,
)

PAPER_EFFORT = Effort()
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

_PROTOCOL = (
    "Each UCI table is split into 60% to learn, 10% to validate and 30% to test, class by class. "
    "Test rows reach no search and no scaler. Prediction skips the vigilance test, which would reject "
    "nearly every row. A search with fewer iterations runs the same schedule of steps, faster.",
    "A gap is in points of accuracy, with a 95% bootstrap interval over the paired splits or folds. "
    "The comparators are rebuilt from descriptions, and U-FAM and GPmtfs from abstracts alone.",
)
_MOTION = (
    "The paper's motion recordings are not public. The motion study runs on WISDM phone recordings (Weiss, "
    f"Yoneda and Hayajneh 2019): walking, jogging and stairs, in windows of {WINDOW} samples. It can test "
    "the order of the methods, but not the published accuracies."
)
_NO_MOTION = (
    f"The motion study (Tables 9 to 18) was left out, because FEWER_DATA has no {'/'.join(MOTION_FILE)}. "
    "That file needs the columns subject, activity, x, y and z. Add it and repeat the command."
)
_CLAIMED_LEADS = ["sonar", "wine", "german", "wdbc", "pima", "zoo"]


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
            (splits or self.effort.splits, PAPER_EFFORT.splits, "splits"),
            (self.effort.runs, PAPER_EFFORT.runs, "runs on each split"),
            (iterations or self.effort.iterations, PAPER_EFFORT.iterations, "iterations of the FAM searches"),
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
        # Vigilance 0.7 is run on extra splits. Leave those out, so that every point uses the same ones.
        records = self.by_vigilance[self.by_vigilance["split"] < self.effort.figure_splits]
        reduced = self._reduced(splits=self.effort.figure_splits)
        reduced += shortfalls((len(self.effort.vigilances), len(PAPER_EFFORT.vigilances), "vigilances"))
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
        effort, whole = self.effort, round(share * PAPER_EFFORT.iterations)
        return shortfalls(
            (effort.motion_repeats, PAPER_EFFORT.motion_repeats, "repeats"),
            (effort.motion_folds, PAPER_EFFORT.motion_folds, "test folds"),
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


def findings(records: pd.DataFrame, effort: Effort) -> Findings:
    uci = UCIStudy(records, effort)
    tables = list(uci.tables.values())
    sections: dict[str, Sequence[ResultTable | ResultFigure]] = {
        "UCI tables": [*tables[:4], *uci.figures(), tables[4]]
    }
    claims, has_motion = list(_uci_claims(uci)), (records["study"] == "motion").any()
    if has_motion:
        motion = MotionStudy(records, effort)
        sections["Human motion"] = list(motion.tables.values())
        claims += _motion_claims(motion)
    sections["Appendix E"] = list(tables[5:])
    if has_motion:
        return Findings([*_PROTOCOL, _MOTION], claims, sections)
    return Findings(_PROTOCOL, claims, sections, [_NO_MOTION])


def _family(records: pd.DataFrame, name: str) -> pd.DataFrame:
    """A method's records, with any number of clusters."""
    return records[records["method"].str.split().str[0] == name]


def _method_cells(table: ResultTable, name: str) -> pd.DataFrame:
    """A method's cells in a table that has the methods on one of its axes."""
    labels = table.cells["row" if table.axes[0] == "method" else "column"]
    return _family(table.cells.assign(method=labels), name)


def _published_mean(table: ResultTable, name: str) -> float:
    return _method_cells(table, name)["published_mean"].mean()


def _published_gap(table: ResultTable, rival: str) -> str:
    return f"{_published_mean(table, 'FAM-BSO') - _published_mean(table, rival):+.1f}"


def _tally(signs: pd.Series) -> str:
    return "won {}, tied {}, lost {}".format(*((signs == sign).sum() for sign in "+=-"))


def _overlaps(table: ResultTable, prefix: str) -> str:
    """On how many sets the intervals of FAM and FAM-BSO overlap, which the paper takes as equal accuracy."""
    low, high = (table.grid(prefix + end)[["FAM", "θ=0.5"]] for end in ("low", "high"))
    return f"intervals overlap on {(low.max(axis=1) <= high.min(axis=1)).sum()} sets"


def _uci_claims(study: UCIStudy) -> Iterator[Claim]:
    tables = study.tables
    theirs = tables["table_4"].grid("published_mean").mean()
    levels = study.headline.groupby("split")["accuracy"].mean()
    low, high = bootstrap_interval(levels)
    yield Claim(
        "FAM-BSO reaches the published accuracy (θ=0.5, mean of ten sets)",
        holds_if(high >= theirs["θ=0.5"]),
        f"{levels.mean():.1f} [{low:.1f}, {high:.1f}]",
        f"{theirs['θ=0.5']:.1f}",
    )
    gap = Difference.between(study.headline, study.fam, "split")
    found = f"{gap}; {_overlaps(tables['table_4'], '')}"
    claimed = f"gap {theirs['θ=0.5'] - theirs['FAM']:+.1f}; {_overlaps(tables['table_4'], 'published_')}"
    yield Claim("It is as accurate as plain FAM (θ=0.5)", gap.is_not_below, found, claimed)
    yield from _size_claims(study)

    ours, published = (
        tables["table_6"].grid(name).loc[_CLAIMED_LEADS] for name in ("mean", "published_mean")
    )
    leads = [(grid.where(published.notna()).idxmax(axis=1) == "FAM-BSO").sum() for grid in (ours, published)]
    yield Claim(
        f"It leads the methods quoted for {', '.join(_CLAIMED_LEADS)}",
        holds_if(leads[0] > len(ours) / 2),
        *(f"first on {count} of {len(ours)}" for count in leads),
    )
    fam_bso = _family(study.family, "FAM-BSO")
    for rival in FAM_RIVALS:
        gap = Difference.between(fam_bso, where(study.family, method=rival), "split")
        tests = where(tables["table_e2"].cells, column=rival)
        found, claimed = f"{gap}; {_tally(tests['sign'])}", _tally(tests["published_sign"])
        yield Claim(f"It beats {rival} (vigilance 0.7)", gap.is_above, found, claimed)
    for rival in ("FAM-GA", "FAM-PSO"):
        gap = Difference.between(fam_bso, where(study.family, method=rival), "split", "n_features")
        claimed = _published_gap(tables["table_8"], rival)
        verdict = holds_if(gap.low <= 0)
        yield Claim(f"It keeps no more features than {rival}", verdict, f"{gap} features", claimed)


def _size_claims(study: UCIStudy) -> Iterator[Claim]:
    grids = [study.tables["table_5"].grid(name) for name in ("mean", "published_mean")]
    ours, theirs = (grid.div(grid["FAM"], axis=0).drop(columns="FAM").mean() for grid in grids)
    yield Claim(
        "A higher threshold keeps fewer features",
        holds_if(ours.is_monotonic_increasing),
        *(f"{shares.iloc[0]:.0%} at 0.9, {shares.iloc[-1]:.0%} at 0.3" for shares in (ours, theirs)),
    )
    kept = study.headline.groupby("dataset")[["n_features", "n_columns"]].mean()
    each, together = kept.div(grids[0]["FAM"], axis=0).mean()
    yield Claim(
        "θ=0.5 keeps about half of the features",
        holds_if(abs(each - 0.5) < 0.05),
        f"{each:.0%} for a prototype, but {together:.0%} of the columns stay in use",
        f"{theirs['θ=0.5']:.0%}",
    )
    counts = where(study.by_vigilance, method="FAM").groupby(["dataset", "vigilance"])["n_prototypes"].mean()
    lowest, highest = (counts.unstack().iloc[:, end] for end in (0, -1))
    rises = highest > lowest
    found = f"on {rises.sum()} of {len(rises)} sets, {(highest / lowest).median():.1f}-fold at the median"
    yield Claim("Vigilance 0.9 makes more prototypes than 0.2", holds_if(rises.all()), found, "on all")


def _motion_claims(study: MotionStudy) -> Iterator[Claim]:
    records, main, tables = study.records, study.main, study.tables
    design, point = where(records, variant="design"), "m=7, P=0"
    errors = design.assign(error=100 * design["fitness"])
    rival = errors.groupby("method")["error"].mean().drop(point).idxmin()
    gap = Difference.between(where(errors, method=point), where(errors, method=rival), "fold", "error")
    found = f"{gap} in validation error against {rival}"
    yield Claim(f"Motion: {point} is the best point of the design", gap.is_below, found, "best")

    fam_bso = _family(main, "FAM-BSO")
    for rival in ("FAM", "FAM-PSO", "ELM-BSO"):
        gap = Difference.between(fam_bso, _family(main, rival), "fold")
        claimed = _published_gap(tables["table_11"], rival)
        yield Claim(f"Motion: FAM-BSO beats {rival}", gap.is_above, str(gap), claimed)

    theirs = _method_cells(tables["table_11"], "FAM-BSO")
    claimed_by_labels = theirs.groupby("column")["published_mean"].mean()
    gap = Difference.between(where(fam_bso, labels="noisy"), where(fam_bso, labels="clean"), "fold")
    claimed = f"{claimed_by_labels['noisy'] - claimed_by_labels['clean']:+.1f}"
    yield Claim("Motion: label noise lowers FAM-BSO's accuracy", gap.is_below, str(gap), claimed)
    for variant, table, claim in (
        ("short", "table_15a", "350 iterations do as well as 1,000"),
        ("pca", "table_17", "the PCA filter lowers FAM-BSO's accuracy"),
    ):
        gap = Difference.between(_family(where(records, variant=variant), "FAM-BSO"), fam_bso, "fold")
        after = _published_mean(tables[table], "FAM-BSO")
        verdict = gap.is_not_below if variant == "short" else gap.is_below
        yield Claim(f"Motion: {claim}", verdict, str(gap), f"{after - claimed_by_labels.mean():+.1f}")
    yield _cost_claim(study)


def _cost_claim(study: MotionStudy) -> Claim:
    order = ("FAM-PSO", "FAM-BSO", "ELM-BSO")
    ours = [_family(study.main, name)["per_thousand"].median() for name in order]
    theirs = [_published_mean(study.tables["table_14"], name) for name in order]
    return Claim(
        "Motion: a mask costs least in FAM-PSO, more in FAM-BSO and most in ELM-BSO",
        holds_if(ours == sorted(ours)),
        *(" : ".join(f"{cost / costs[0]:.1f}" for cost in costs) for costs in (ours, theirs)),
    )
