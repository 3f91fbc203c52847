"""The claims of Pourpanah et al. (2019), checked against a rerun."""

from collections.abc import Iterator, Sequence

import pandas as pd

from fewer.papers._claims import Claim, Findings, Gap, holds_if
from fewer.papers._fam_bso_experiments import MOTION_FILE, WINDOW, Effort
from fewer.papers._fam_bso_tables import FAM_RIVALS, MotionStudy, UCIStudy
from fewer.papers._figures import ResultFigure
from fewer.papers._tables import ResultTable, bootstrap_interval, where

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


def _published(table: ResultTable, name: str) -> pd.DataFrame:
    """A method's cells in a table that has the methods on one of its axes."""
    labels = table.cells["row" if table.axes[0] == "method" else "column"]
    return _family(table.cells.assign(method=labels), name)


def _published_mean(table: ResultTable, name: str) -> float:
    return _published(table, name)["published_mean"].mean()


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
    gap = Gap.between(study.headline, study.fam, "split")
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
        gap = Gap.between(fam_bso, where(study.family, method=rival), "split")
        tests = where(tables["table_e2"].cells, column=rival)
        found, claimed = f"{gap}; {_tally(tests['sign'])}", _tally(tests["published_sign"])
        yield Claim(f"It beats {rival} (vigilance 0.7)", gap.is_above, found, claimed)
    for rival in ("FAM-GA", "FAM-PSO"):
        gap = Gap.between(fam_bso, where(study.family, method=rival), "split", "n_features")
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
    gap = Gap.between(where(errors, method=point), where(errors, method=rival), "fold", "error")
    found = f"{gap} in validation error against {rival}"
    yield Claim(f"Motion: {point} is the best point of the design", gap.is_below, found, "best")

    fam_bso = _family(main, "FAM-BSO")
    for rival in ("FAM", "FAM-PSO", "ELM-BSO"):
        gap = Gap.between(fam_bso, _family(main, rival), "fold")
        claimed = _published_gap(tables["table_11"], rival)
        yield Claim(f"Motion: FAM-BSO beats {rival}", gap.is_above, str(gap), claimed)

    theirs = _published(tables["table_11"], "FAM-BSO")
    claimed_by_labels = theirs.groupby("column")["published_mean"].mean()
    gap = Gap.between(where(fam_bso, labels="noisy"), where(fam_bso, labels="clean"), "fold")
    claimed = f"{claimed_by_labels['noisy'] - claimed_by_labels['clean']:+.1f}"
    yield Claim("Motion: label noise lowers FAM-BSO's accuracy", gap.is_below, str(gap), claimed)
    for variant, table, claim in (
        ("short", "table_15a", "350 iterations do as well as 1,000"),
        ("pca", "table_17", "the PCA filter lowers FAM-BSO's accuracy"),
    ):
        gap = Gap.between(_family(where(records, variant=variant), "FAM-BSO"), fam_bso, "fold")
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
