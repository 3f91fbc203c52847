"""One table and one classifier, with fixed folds, on which every method and run searches."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fewer._core.splits import list_folds
from fewer._run import Archive, Budget, Masks, Run, Scores
from fewer._scoring import SubsetScorer
from fewer._selector import FeatureSelector
from fewer.papers.rows import Rows
from fewer.search import ANFS, UPFS, Method
from fewer.search._problem import Problem
from fewer.search._space import Space

#: The nearest to Weka's IBk, SMO and J48 with their defaults.
CLASSIFIERS = {
    "1-NN": KNeighborsClassifier(1),
    "SVM": SVC(kernel="linear"),
    "tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
}
FOLDS = 10
MAX_REMEMBERED = 200_000


def model(classifier: str) -> Any:
    return make_pipeline(
        SimpleImputer(keep_empty_features=True), MinMaxScaler(), clone(CLASSIFIERS[classifier])
    )


@dataclass(frozen=True)
class Known:
    """Rows that compare by their content, so that what was worked out for them can be reused."""

    digest: str
    rows: Rows = field(compare=False)

    @classmethod
    def of(cls, rows: Rows) -> "Known":
        return cls(joblib.hash(rows), rows)


class Bench:
    """A score depends on the mask alone, so sharing scores between searches changes none of them."""

    def __init__(self, rows: Rows, classifier: str, seed: int) -> None:
        self.rows = rows
        folds = list_folds(None, rows.X, rows.y, None, "classification", seed=seed, default=FOLDS)
        self._scorer = SubsetScorer(model(classifier), rows.X, rows.y, cv=folds, scoring="accuracy")
        self._scores: dict[bytes, float] = {}
        self._accuracies: dict[bytes, float] = {}

    def search(self, search: Method, seed: int, max_evals: int | None, size: int | None) -> tuple[Masks, int]:
        """The chosen columns, exactly ``size`` of them if that is given, and the number of subsets scored."""
        X, y, _ = self.rows
        space = Space(X, min_features=size or 1, max_features=size)
        run = Run(
            lambda masks: self._score(space.columns(masks)),
            space.limits,
            np.random.default_rng(seed),
            budget=Budget(max_evals),
        )
        problem = Problem(
            X, y, None, None, "classification", "accuracy", space, self._scorer, run, seed, True, {}
        )
        if run.execute(lambda: search.select(problem)) == "interrupted":
            raise KeyboardInterrupt
        assert run.winner is not None
        return space.columns(run.winner.mask), run.budget.n_evals

    def accuracy(self, support: Masks) -> float:
        """In per cent, on the folds that the searches see, and never from an engine that approximates."""
        if self._scorer.exact:
            return 100 * float(self._score(support[None])[0])
        if (key := support.tobytes()) not in self._accuracies:
            self._accuracies[key] = 100 * self._scorer.rescore(support)
        return self._accuracies[key]

    def _score(self, masks: Masks) -> Scores:
        if len(self._scores) > MAX_REMEMBERED:
            self._scores = {}
        keys, known = Archive.keys(masks), self._scores
        if unseen := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(unseen, self._scorer.score(masks[list(unseen.values())]).tolist(), strict=True))
        return np.array([known[key] for key in keys])


@lru_cache(maxsize=2)
def bench_for(known: Known, classifier: str, seed: int) -> Bench:
    return Bench(known.rows, classifier, seed)


@lru_cache(maxsize=256)
def ranked(known: Known, method: str, size: int | None, seed: int) -> Masks:
    """An unsupervised ranker's columns, which serve all three classifiers."""
    wanted = size or 0.4
    n_classes = len(np.unique(known.rows.y))
    ranker = UPFS(n_features=wanted) if method == "UPFS" else ANFS(n_features=wanted, clusters=n_classes)
    return FeatureSelector(search=ranker, random_state=seed).fit(known.rows.X).get_support()
