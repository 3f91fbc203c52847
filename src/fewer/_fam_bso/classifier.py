"""FAM-BSO as a scikit-learn classifier and selector."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fewer._core.fold_plan import stretches
from fewer._core.labels import frame_labels, match_columns, record_columns
from fewer._core.preprocessing import TablePreprocessor
from fewer._core.schema import Schema, infer_schema
from fewer._core.seeds import RandomState, as_seed
from fewer._core.table import Table, take_rows
from fewer._core.target import Target, as_groups, as_target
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
from fewer._selector.searcher import Searcher
from fewer.search import Search
from fewer.search._base import as_search
from fewer.search._registry import resolve_search
from fewer.search._settings import check_choice


class FAMBSOClassifier(ClassifierMixin, Searcher, BaseEstimator):
    """Fuzzy ARTMAP whose prototypes ignore the columns that they do not need, and read as rules.

    It fills missing cells, encodes text and scales by itself.

    Parameters
    ----------
    search : str or Search, default="bso"
        Any search that needs nothing but scores.
    procedure : {"shared", "published"}, default="shared"
        With "shared", one column mask is searched by cross-validation, and then single prototypes are
        pruned and opened. "published" searches a mask for each prototype; see :meth:`as_published`.
    vigilance : float, default=0.8
        How closely a row must match a prototype to join it, in [0, 1]. Lower gives wider rules.
    choice : float, default=0.001
        How much a small box is preferred to a large one. Above 0.
    learning_rate : float, default=1.0
        How far a box grows towards a row, in (0, 1].
    reject_below : float, default=0.0
        ``predict`` answers ``unknown_label_`` where the winner's match on its kept features is lower.
    unknown_label : str or int, default=None
        The answer for a rejected row, as in :class:`FuzzyARTMAP`.
    max_features : int, default=None
        The most columns that the shared mask may keep.
    use : list or True, default=None
        Columns that stay candidates although they look like identifiers. True sets none aside.
    rule_price : float, default=0.2
        How many training rows a prototype must put right to stay. Higher gives fewer rules.
        The published procedure prunes none.
    validation_fraction : float, default=1/7
        The share of rows that the published procedure validates on: its 10% out of 70%.
    max_evals : int, default=None
        End the search after this many masks. So does Ctrl-C; the best so far is used.
    max_time : float, default=None
        End the search after this many seconds.
    random_state : int, generator or None, default=None
        Seeds the search, the folds and the order of learning.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    mask_ : ndarray of shape (n_prototypes, n_features)
        Which columns each prototype keeps.
    weights_ : ndarray of shape (n_prototypes, 2 * n_prepared_features)
        The open prototypes in complement code, on the output of ``preparation_``.
    prototype_classes_ : ndarray of shape (n_prototypes,)
        Positions in ``classes_``.
    set_aside_ : dict
        The reason for each column that was no candidate, by label.
    folds_note_ : str
        What was read off the table about rows that belong together or follow time, if anything.
    n_prototypes_, n_evals_ : int
        The number of prototypes, and of masks scored.
    search_score_ : float
        The winning mask's score, which is optimistic: validation accuracy as published, and otherwise
        a smoothed cross-validated accuracy.
    stop_reason_ : str
        Why the search ended.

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
        use: Any = None,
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
        self.use = use
        self.rule_price = rule_price
        self.validation_fraction = validation_fraction
        self.max_evals = max_evals
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def as_published(cls, search: str | Search = "bso", **changes: Any) -> Self:
        """Make a classifier with the paper's procedure and settings.

        Parameters
        ----------
        search : str or Search, default="bso"
            One that is given by name gets its published settings too.
        **changes : dict
            Other parameters of the classifier.

        Returns
        -------
        FAMBSOClassifier
            A new, unfitted instance.
        """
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

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            The table.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a group are never split between learning and validation.
        X_val : {DataFrame, array-like, sparse matrix} of shape (n_validation, n_features), default=None
            Rows for the published procedure to validate on. It then learns from all of ``X``.
        y_val : array-like of shape (n_validation,), default=None
            Their labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        self.__dict__.pop("mask_", None)
        self._check_settings(X_val, y_val)
        rng = np.random.default_rng(as_seed(self.random_state))
        optimise = self._optimiser(rng)
        X = record_columns(self, X)
        y = column_or_1d(as_target(y, X.shape[0], "classification", task_stated=True))
        groups = as_groups(groups, len(y))
        target = Target(y, None, "classification")
        schema, X = self._read(X, target)
        structure = self._structure(
            X, schema, target, overridden=groups is not None or self.procedure != "shared"
        )
        if structure.note:
            groups = structure.groups if structure.times is None else stretches(structure.times)
        candidates = ~np.isin(np.arange(X.shape[1]), list(schema.set_aside))
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.unknown_label_ = unknown_label(self.classes_, self.unknown_label)
        if self.procedure == "shared":
            training = self._prepare(X, schema, labels, groups)
            # Drawn first, so that what follows the search depends on its result and not on its length.
            later, chosen = rng.spawn(1)[0], candidates.copy()
            chosen[candidates] = choose_columns(
                training.of_columns(candidates), self.max_features, optimise, rng
            )
            narrow = learn_simple_model(training.of_columns(chosen), self.rule_price, later)
            # A box that spans every chosen column still has to answer.
            model = training.widened(
                narrow._replace(mask=narrow.mask | ~narrow.mask.any(axis=1, keepdims=True)), chosen
            )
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
            training = self._prepare(X, schema, labels, None)
            validation = self._rows(X_val).compress(candidates[training.sources], axis=1)
            actual = positions_among(self.classes_, column_or_1d(y_val))
            narrow = open_each_prototype(
                training.of_columns(candidates), validation, actual, self.reject_below, optimise
            )
            model = training.widened(narrow, candidates)
        self.weights_, self.prototype_classes_ = model.prototypes.opened(model.mask[:, training.sources])
        self.mask_, self.n_prototypes_ = model.mask, len(model.mask)
        self.rule_figures_ = self._measure(training.rows, labels)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row's nearest rule.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels, with ``unknown_label_`` for a rejected row.
        """
        return self._answers(self._respond(self._checked_rows(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give class shares that fall with the distance to each class's nearest rule.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of ``classes_``. They are not calibrated.
        """
        return self._respond(self._checked_rows(X)).probabilities()

    def rules(self, X: Any = None, y: Any = None) -> list[Rule]:
        """List the model as if-then rules.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features), default=None
            Rows to measure the rules on. By default the rows learned, whose figures are optimistic.
        y : array-like of shape (n_samples,), default=None
            Their labels.

        Returns
        -------
        list of Rule
            The most used first.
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
        """Name the rule behind each prediction.

        Parameters
        ----------
        X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        list of Explanation
            For each row: its prediction, the rule, and the conditions that it misses.
        """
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

    def _infer_schema(self, X: Table, target: Target | None) -> tuple[Schema, Table]:
        return infer_schema(X, target, use=self.use)

    def _prepare(self, X: Table, schema: Schema, labels: np.ndarray, groups: np.ndarray | None) -> Training:
        self.preparation_ = TablePreprocessor(dense=True, schema=schema)
        rows = np.asarray(self.preparation_.fit_transform(X)).clip(0, 1)
        self.varying_ = rows.any(axis=0)
        self.column_kinds_ = column_kinds(self.preparation_, rows)
        settings = self.vigilance, self.choice, self.learning_rate
        return Training(rows, labels, groups, self.preparation_.sources_, *settings)

    def _rows(self, X: Table) -> np.ndarray:
        return np.asarray(self.preparation_.transform(X)).clip(0, self.varying_)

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
        names = frame_labels(self)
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
