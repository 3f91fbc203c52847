"""FAM-BSO against plain Fuzzy ARTMAP on unseen rows."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.common import load, show
from fewer import FAMBSOClassifier, FuzzyARTMAP

PAPER = ["musk1", "sonar", "wine", "german", "wdbc", "vehicle", "ionosphere", "pima", "zoo", "hill_valley"]
OTHERS = ["arrhythmia", "dermatology", "glass", "hepatitis", "parkinsons", "spambase"]
# The defaults were chosen on splits with other seeds.
SEEDS = range(300, 320)


def one_split(X, y, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    plain = make_pipeline(SimpleImputer(), FuzzyARTMAP()).fit(X, y)
    model = FAMBSOClassifier(random_state=seed).fit(X, y)
    return (
        plain.score(X_test, y_test),
        model.score(X_test, y_test),
        model.get_support().mean(),
        model.mask_.sum() / (plain[-1].n_prototypes_ * X.shape[1]),
        model.n_prototypes_ / plain[-1].n_prototypes_,
    )


def published(X, y, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    model = FAMBSOClassifier.as_published(random_state=seed).fit(X, y)
    return (
        FuzzyARTMAP().fit(X, y).score(X_test, y_test),
        model.score(X_test, y_test),
        model.get_support().mean(),
    )


def line(name, figures):
    plain, ours, columns, conditions, prototypes = 100 * figures.mean(axis=0)
    return {
        "table": name,
        "Fuzzy ARTMAP": f"{plain:.1f}",
        "FAM-BSO": f"{ours:.1f}",
        "columns": f"{columns:.0f}%",
        "conditions": f"{conditions:.0f}%",
        "prototypes": f"{prototypes:.0f}%",
    }


def main():
    for title, names in ("The paper's ten sets", PAPER), ("Other sets", OTHERS):
        figures = np.array([[one_split(*table, seed) for seed in SEEDS] for table in map(load, names)])
        rows = [*map(line, names, figures, strict=True), line("mean", figures.mean(axis=0))]
        show(f"{title}: accuracy on the 30% of {len(SEEDS)} stratified splits, and shares kept", rows)
        gains = 100 * (figures[..., 1] - figures[..., 0]).mean(axis=0)
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        print(f"\nMean gain {gains.mean():+.1f} points, standard error over splits {error:.1f}.")
    plain, ours, columns = np.mean(
        [published(*load(name), seed) for name in PAPER for seed in SEEDS[:2]], axis=0
    )
    print(f"\nAs published, ten sets, 2 splits: {ours:.1%} against {plain:.1%}, on {columns:.0%} of columns.")
