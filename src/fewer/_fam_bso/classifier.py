"""FAM-BSO as a scikit-learn classifier and selector."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fewer._core.preprocessing import TablePreprocessor
from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table, match_columns, note_columns, take_columns, take_rows
from fewer._core.target import as_groups, as_target
from fewer._fam_bso.rules import (
    Condition,
    Explanation,
    Rule,
    column_kinds,
    measure,
    outside,
    positions_among,
    read_condition,
)
from fewer._fam_bso.simplify import learn_simple_model
from fewer._fam_bso.training import (
    OpenModel,
    Optimiser,
    Training,
    choose_columns,
    hold_out,
    open_each_prototype,
)
from fewer._models.fuzzy_artmap import answers, check_settings, unknown_label
from fewer._models.prototypes import Prototypes, Response
from fewer._run import Budget, Limits, Masks, Run
from fewer._run.progress import progress_bar
from fewer._run.run import Objective
from fewer.search import Search
from fewer.search._base import as_search
from fewer.search._registry import resolve_search
from fewer.search._settings import check_choice


class FAMBSOClassifier(ClassifierMixin, SelectorMixin, BaseEstimator):
    """Fuzzy ARTMAP whose prototypes ignore the columns that they do not need, and read as rules.

    It fills missing cells, encodes text and scales by itself.

    Parameters
    ----------
    search : str or Search, default="bso"
        Any search that needs nothing but scores.
    procedure : {"shared", "published"}, default="shared"
        "shared" searches one column mask by cross-validation, then prunes and opens single prototypes.
        "published" searches a mask for each prototype on a validation set; see :meth:`as_published`.
    vigilance, choice, learning_rate, unknown_label
        As in :class:`FuzzyARTMAP`.
    reject_below : float in [0, 1], default=0.0
        ``predict`` answers ``unknown_label_`` where the winner's match on its kept features is lower.
    max_features : int, optional
        The most columns that the shared mask may keep.
    rule_price : float, default=0.2
        How many training rows a prototype must put right to stay. Higher gives fewer rules.
        The published procedure prunes none.
    validation_fraction : float, default=1/7
        The share of rows that the published procedure validates on: its 10% out of 70%.
    max_evals, max_time : optional
        End the search after this many masks or seconds. So does Ctrl-C; the best so far is used.
    random_state : int, generator or None
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    mask_ : ndarray of shape (n_prototypes, n_features)
        Which columns each prototype keeps.
    weights_ : ndarray of shape (n_prototypes, 2 * n_prepared_features)
        The open prototypes in complement code, on the output of ``preparation_``.
    prototype_classes_ : ndarray of shape (n_prototypes,)
        Positions in ``classes_``.
    n_prototypes_, n_evals_ : int
    search_score_ : float
        The winning mask's score, which is optimistic: validation accuracy as published, and otherwise
        a smoothed cross-validated accuracy.
    stop_reason_ : str

    References
    ----------
    Pourpanah et al. (2019), on feature selection by brain storm optimisation for data classification.

    Examples
    --------
    >>> X, y = [[1, 7], [2, 5], [3, 6], [7, 6], [8, 5], [9, 7]], ["low"] * 3 + ["high"] * 3
    >>> FAMBSOClassifier(random_state=0).fit(X, y).get_support().tolist()
    [True, False]
    """

    def __init__(
        self,
        search: str | Search = "bso",
        *,
        procedure: str = "shared",
        vigilance: float = 0.8,
        choice: float = 0.001,
        learning_rate: float = 1.0,
        reject_below: float = 0.0,
        unknown_label: Any = None,
        max_features: int | None = None,
        rule_price: float = 0.2,
        validation_fraction: float = 1 / 7,
        max_evals: int | None = None,
        max_time: float | None = None,
        random_state: RandomState = None,
        verbose: int = 0,
    ) -> None:
        self.search = search
        self.procedure = procedure
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.reject_below = reject_below
        self.unknown_label = unknown_label
        self.max_features = max_features
        self.rule_price = rule_price
        self.validation_fraction = validation_fraction
        self.max_evals = max_evals
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def as_published(cls, search: str | Search = "bso", **changes: Any) -> Self:
        """The paper's procedure and settings. A search given by name gets its published settings too."""
        if isinstance(search, str):
            named = resolve_search(search)
            kind: Any = type(named)
            if hasattr(kind, "as_published"):
                defaults = kind().get_params()
                own = {name: value for name, value in named.get_params().items() if value != defaults[name]}
                search = kind.as_published(**own)
        return cls(search, procedure="published", **changes)

    def fit(self, X: Any, y: Any, groups: Any = None, X_val: Any = None, y_val: Any = None) -> Self:
        """Learn prototypes and search for their masks.

        Rows that share a value of ``groups`` are never split between learning and validation.
        Given ``X_val`` and ``y_val``, the published procedure validates on them and learns from all of X.
        """
        self.__dict__.pop("mask_", None)
        self._check_settings(X_val, y_val)
        rng = np.random.default_rng(as_seed(self.random_state))
        optimise = self._optimiser(rng)
        X = note_columns(self, X)
        y = column_or_1d(as_target(y, X.shape[0], "classification", task_stated=True))
        groups = as_groups(groups, len(y))
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.unknown_label_ = unknown_label(self.classes_, self.unknown_label)
        if self.procedure == "shared":
            training = self._prepare(X, labels, groups)
            model = self._share_then_simplify(training, optimise, rng)
        else:
            if X_val is None:
                learning, held = hold_out(labels, groups, self.validation_fraction, rng)
                X, labels, X_val, y_val = (
                    take_rows(X, learning),
                    labels[learning],
                    take_rows(X, held),
                    y[held],
                )
            else:
                check_consistent_length(X_val, y_val)
                X_val = match_columns(self, X_val)
            training = self._prepare(X, labels, None)
            validation = self._rows(X_val), positions_among(self.classes_, column_or_1d(y_val))
            model = open_each_prototype(training, *validation, self.reject_below, optimise)
        self.weights_, self.prototype_classes_ = model.prototypes.opened(model.mask[:, training.sources])
        self.mask_, self.n_prototypes_ = model.mask, len(model.mask)
        self.rule_figures_ = self._measure(training.rows, labels)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row's nearest rule."""
        return self._answers(self._respond(self._checked_rows(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class shares that fall with the distance to each class's nearest rule. Not calibrated."""
        return self._respond(self._checked_rows(X)).probabilities()

    def transform(self, X: Any) -> Table:
        """The columns that some prototype keeps. A frame stays a frame."""
        support = self._get_support_mask()
        return take_columns(match_columns(self, X), support)

    def rules(self, X: Any = None, y: Any = None) -> list[Rule]:
        """The model as if-then rules, the most used first.

        Their figures come from the rows learned, and so are optimistic. Give X and y to measure on others.
        """
        check_is_fitted(self, "mask_")
        if (X is None) != (y is None):
            raise ValueError("Give rules both X and y, or neither.")
        figures = self.rule_figures_
        if X is not None:
            check_consistent_length(X, y)
            figures = self._measure(self._checked_rows(X), positions_among(self.classes_, column_or_1d(y)))
        order = np.argsort(-self.rule_figures_[:, 2], kind="stable")
        labels = self.classes_[self.prototype_classes_].tolist()
        return [
            Rule(number, j, tuple(self._conditions(j).values()), labels[j], *figures[j].tolist())
            for number, j in enumerate(order[self.mask_[order].any(axis=1)].tolist(), start=1)
        ]

    def explain(self, X: Any) -> list[Explanation]:
        """For each row: its prediction, the rule behind it, and the conditions that it misses."""
        rows = self._checked_rows(X)
        response, rules = self._respond(rows), {rule.prototype: rule for rule in self.rules()}
        conditions = {j: self._conditions(j) for j in set(response.winners.tolist())}
        winners = Prototypes(self.weights_[response.winners], response.labels)
        misses = outside(rows, winners.lower, winners.upper)
        explanations = []
        for answer, j, missed in zip(self._answers(response).tolist(), response.winners, misses, strict=True):
            columns = set(self.preparation_.sources_[missed].tolist())
            unmet = tuple(condition for column, condition in conditions[j].items() if column in columns)
            explanations.append(Explanation(answer, rules[j], unmet))
        return explanations

    def _check_settings(self, X_val: Any, y_val: Any) -> None:
        check_settings(self)
        check_choice(self, "procedure", "shared", "published")
        check_scalar(self.rule_price, "rule_price", Real, min_val=0)
        fraction = self.validation_fraction
        check_scalar(
            fraction, "validation_fraction", Real, min_val=0, max_val=1, include_boundaries="neither"
        )
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=1)
            if self.procedure == "published":
                raise ValueError('max_features limits a shared mask, so it needs procedure="shared".')
        if (X_val is None) != (y_val is None):
            raise ValueError("Give both X_val and y_val, or neither.")
        if X_val is not None and self.procedure == "shared":
            raise ValueError('X_val needs procedure="published": the shared procedure cross-validates.')

    def _optimiser(self, rng: np.random.Generator) -> Optimiser:
        shared = self.procedure == "shared"
        search = as_search(resolve_search(self.search))
        if shared and self.search == "bso":
            # Pruning and opening make the model small, so columns need not be priced out of it.
            search.set_params(size_price=0.005, threshold=0.55)
        budget = Budget(self.max_evals, self.max_time)

        def is_perfect(run: Run) -> bool:
            return run.winner is not None and run.winner.score >= 1

        def optimise(objective: Objective, limits: Limits) -> Masks:
            run = Run(objective, limits, rng, budget=budget, remember=shared, watch=is_perfect)
            search.check_memory_for(run)

            def explore() -> None:
                if run.n_bits > 1:
                    search.explore(run)
                else:
                    run.score(np.ones((1, 1), dtype=np.bool_))

            def state() -> tuple[float, str]:
                return min(1.0, max(run.progress, budget.share_spent)), f"{budget.n_evals:,} masks"

            with progress_bar("Searching", state, shown=bool(self.verbose)):
                reason = run.execute(explore)
            if run.winner is None:
                raise ValueError(f"{type(search).__name__} scored no mask within the limits.")
            self.stop_reason_ = "no errors left" if is_perfect(run) else reason
            self.search_score_, self.n_evals_ = run.winner.score, budget.n_evals
            return run.winner.mask

        return optimise

    def _share_then_simplify(
        self, training: Training, optimise: Optimiser, rng: np.random.Generator
    ) -> OpenModel:
        # Drawn first, so that what follows the search depends on its result and not on its length.
        later = rng.spawn(1)[0]
        chosen = choose_columns(training, self.max_features, optimise, rng)
        narrow = learn_simple_model(training.of_columns(chosen), self.rule_price, later)
        weights = np.zeros((len(narrow.mask), 2 * len(training.sources)))
        weights[:, np.tile(chosen[training.sources], 2)] = narrow.prototypes.weights
        mask = np.zeros((len(weights), len(chosen)), dtype=np.bool_)
        # A box that spans every chosen column still has to answer.
        mask[:, chosen] = narrow.mask | ~narrow.mask.any(axis=1, keepdims=True)
        return OpenModel(Prototypes(weights, narrow.prototypes.labels), mask)

    def _prepare(self, X: Table, labels: np.ndarray, groups: np.ndarray | None) -> Training:
        self.preparation_ = TablePreprocessor(dense=True)
        rows = self.preparation_.fit_transform(X).clip(0, 1)
        self.varying_ = rows.any(axis=0)
        self.column_kinds_ = column_kinds(X, self.preparation_, rows)
        settings = self.vigilance, self.choice, self.learning_rate
        return Training(rows, labels, groups, self.preparation_.sources_, *settings)

    def _rows(self, X: Table) -> np.ndarray:
        return self.preparation_.transform(X).clip(0, self.varying_)

    def _checked_rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "mask_")
        return self._rows(match_columns(self, X))

    def _respond(self, rows: np.ndarray) -> Response:
        # A prototype that keeps nothing may not win, and a feature that none keeps adds nothing.
        active = np.flatnonzero(self.mask_.any(axis=1))
        used = self._get_support_mask()[self.preparation_.sources_]
        prototypes = Prototypes(
            self.weights_[np.ix_(active, np.tile(used, 2))], self.prototype_classes_[active]
        )
        response = prototypes.respond(rows[:, used], self.choice, len(self.classes_))
        return response._replace(winners=active[response.winners])

    def _answers(self, response: Response) -> np.ndarray:
        n_kept = self.mask_ @ np.bincount(self.preparation_.sources_)
        return answers(self, response.labels, response.overlaps / n_kept[response.winners])

    def _measure(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        boxes = Prototypes(self.weights_, self.prototype_classes_)
        return measure(boxes, rows, labels, self._respond(rows).winners)

    def _conditions(self, j: int) -> dict[int, Condition]:
        """The conditions of one prototype, by column."""
        box = Prototypes(self.weights_[j : j + 1], self.prototype_classes_[j : j + 1])
        names = self._column_labels  # type: ignore[attr-defined]
        names = getattr(self, "feature_names_in_", names)
        found = {}
        for at in np.flatnonzero(self.mask_[j]).tolist():
            name = f"x{at}" if names is None else names[at]
            name = name if isinstance(name, str) else f"column {name}"
            kind = str(self.column_kinds_[at])
            if condition := read_condition(name, kind, self.preparation_, at, box.lower[0], box.upper[0]):
                found[at] = condition
        return found

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "mask_")
        return np.count_nonzero(self.mask_, axis=0) > 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
