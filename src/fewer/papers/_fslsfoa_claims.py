"""The claims of Ma et al. (2019), checked against a rerun."""

from collections.abc import Iterator

import pandas as pd

from fewer.papers._claims import FAILS, HOLDS, NOT_SHOWN, Claim, Findings, Gap, holds_if
from fewer.papers._fslsfoa_experiments import METHODS, Effort
from fewer.papers._fslsfoa_tables import SYMBOLS, Study
from fewer.papers._tables import where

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


def findings(records: pd.DataFrame, effort: Effort) -> Findings:
    study = Study(records, effort)
    claims = [*_tuning(study), *_leads(study), *_levels(study), *_sizes(study), *_added(study)]
    return Findings(_PROTOCOL, claims, study.sections)


def _tuning(study: Study) -> Iterator[Claim]:
    for parameter, tuned in _TUNED.items():
        part, symbol = where(study.sweep, parameter=parameter), SYMBOLS[parameter]
        means = part.groupby("value")["accuracy"].mean()
        rival = means.drop(tuned).idxmax()
        gap = Gap.between(where(part, value=tuned), where(part, value=rival), "dataset")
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
            gap = Gap.between(where(part, method="FSLSFOA"), where(part, method=rival), "dataset")
            yield Claim(
                f"FSLSFOA leads on most tables ({classifier}, {kind})",
                holds_if(firsts > len(grid) / 2),
                f"first on {firsts} of {len(grid)}; {gap} against {rival}",
                claimed if kind == "flat" else "not reported",
            )
    for rival in ("UPFS", "ANFS"):
        gap = Gap.between(where(study.flat, method="FSLSFOA"), where(study.flat, method=rival), "dataset")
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
    gap = Gap.between(where(own, classifier="1-NN"), where(own, classifier=rival), "dataset")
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
    gap = Gap.between(nested, flat, "dataset")
    # Outer folds train on fewer rows, which costs accuracy even without any selection.
    after, before = (where(means, method="All columns") for means in (study.nested, study.flat))
    control = Gap.between(after, before, "dataset")
    found = f"{gap}; all columns move by {control.mean:+.1f}"
    verdict = HOLDS if gap.high >= 0 else FAILS if gap.high < control.mean else NOT_SHOWN
    yield Claim("Added: its flat accuracy carries over to held-out rows", verdict, found, "not reported")
    for rival, phrase in (("Random", "random subsets"), ("All columns", "all columns")):
        other = where(study.nested, method=rival)
        gap = Gap.between(nested, other, "dataset")
        found = (
            f"{gap}, with {nested['n_features'].mean():.1f} columns against {other['n_features'].mean():.1f}"
        )
        yield Claim(f"Added: it beats {phrase} (nested)", gap.is_above, found, "not reported")
