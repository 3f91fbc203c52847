import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer import SubsetScorer
from tests.scoring.responses import (
    RAGGED_SHAPES,
    both_responses,
    from_engine,
    from_model,
    ragged_fold,
    some_masks,
    some_weights,
    split,
    table,
)

KINDS = [("gini", 2), ("gini", 4), ("entropy", 2), ("log_loss", 4), ("squared_error", 0)]


def tree(criterion, **settings):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **settings)


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 2},
        {"min_samples_leaf": 45},
        {"min_samples_leaf": 0.1},
        {"min_samples_split": 0.4},
        {"min_weight_fraction_leaf": 0.12},
        {"min_impurity_decrease": 0.03},
    ],
)
def test_small_trees_equal_scikit_learns(criterion, n_classes, weighted, settings):
    X, y = table(600, n_classes=n_classes)
    weights = some_weights(600) if weighted else None
    model = tree(criterion, **settings)
    case = X, y, some_masks(8, 4), "predict_proba" if n_classes else "predict", weights
    ours = from_engine(model, *case)
    # Ties are rare here, and another seed settles one the other way.
    matched = np.zeros(ours.shape, dtype=bool)
    for seed in range(12):
        matched |= abs(ours - from_model(model.set_params(random_state=seed), *case)) < 1e-12
        if matched.all():
            break
    assert matched.all()


def possible_answers(X, targets, weights, row, model):
    """Every leaf value that some choice among equally good splits gives to a row."""

    def impurity(part):
        mean = weights[part] @ targets[part] / weights[part].sum()
        if model.criterion in ("entropy", "log_loss"):
            return weights[part].sum() * entr(mean).sum()
        return weights[part] @ ((targets[part] - mean) ** 2).sum(axis=1)

    def descend(part):
        splits = []
        for column in range(X.shape[1] if impurity(part) > 1e-12 else 0):
            values = np.unique(X[part, column])
            for threshold in (values[1:] + values[:-1]) / 2:
                low, high = part[X[part, column] <= threshold], part[X[part, column] > threshold]
                if min(len(low), len(high)) >= model.min_samples_leaf:
                    splits.append((impurity(low) + impurity(high), low if row[column] <= threshold else high))
        if not splits:
            return [weights[part] @ targets[part] / weights[part].sum()]
        least = min(cost for cost, _ in splits)
        sides = {tuple(side) for cost, side in splits if cost < least + 1e-9}
        return [answer for side in sides for answer in descend(np.array(side))]

    return np.array(descend(np.flatnonzero(weights)))


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize(("weighted", "leaf"), [(False, 1), (False, 2), (True, 1)])
def test_full_trees_take_only_best_splits(criterion, n_classes, weighted, leaf):
    X, y = table(45, 5, n_classes)
    X = np.round(X * 4)
    model, weights = tree(criterion, min_samples_leaf=leaf), some_weights(45) if weighted else np.ones(45)
    case = model, X, y, np.ones((1, 5), dtype=bool), "predict_proba" if n_classes else "predict", weights
    fold = split(X, y, weights)
    targets = np.eye(n_classes)[fold.y] if n_classes else fold.y[:, None]
    for row, ours, theirs in zip(fold.test, from_engine(*case)[0], from_model(*case)[0], strict=True):
        possible = possible_answers(fold.train, targets, fold.weights, row, model)
        assert np.isclose(possible, theirs).all(axis=1).any()
        assert np.isclose(possible, ours).all(axis=1).any()


@pytest.mark.checked
@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 17), *RAGGED_SHAPES])
def test_ragged_shapes_take_only_best_splits(criterion, n_classes, shape):
    model, (fold, masks) = tree(criterion), ragged_fold(*shape, n_classes)
    ours, _ = both_responses(model, fold, masks, "predict_proba" if n_classes else "predict")
    targets = np.eye(fold.y.max() + 1)[fold.y] if n_classes else fold.y[:, None]
    for mask, row in [(0, 0), (-1, -1)]:  # the oracle is too slow for all of them
        train, test = fold.train[:, masks[mask]], fold.test[row, masks[mask]]
        possible = possible_answers(train, targets, np.ones(len(train)), test, model)
        assert np.isclose(possible, ours[mask, row]).all(axis=1).any()


@pytest.mark.checked
@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
def test_a_tree_does_not_depend_on_those_grown_with_it(criterion, n_classes):
    X, y = table(150, 14, n_classes)
    masks, model, weights = some_masks(14, 300), tree(criterion), some_weights(150)
    alone = [from_engine(model, X, y, masks[[at]], weights=weights)[0] for at in range(0, 300, 23)]
    assert_array_equal(from_engine(model, X, y, masks, weights=weights)[::23], alone)


def test_no_column_wins_every_tie():
    X, y = table(300)
    X = X[:, [0, 0]]
    X[::3, 1] *= -1  # twins in training, opposites in the test rows
    first, second, both = from_engine(tree("gini"), X, y, np.array([[1, 0], [0, 1], [1, 1]], dtype=bool))
    assert (both != first).any()
    assert (both != second).any()


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 3.3}])
def test_class_weights_follow_the_labels(class_weight):
    X, y = table(400, n_classes=3)
    model, labels = tree("gini", max_depth=2, class_weight=class_weight), np.array(["c", "a", "b"])[y]
    fast, plain = (SubsetScorer(model, X, labels, engine=engine) for engine in ("auto", "sklearn"))
    assert fast.engine == "tree"
    assert_allclose(fast.score(some_masks(8, 3)), plain.score(some_masks(8, 3)))


@pytest.mark.checked
def test_a_constant_column_gives_the_commonest_class():
    case = tree("gini"), *table(), np.arange(8)[None] == 7
    assert_array_equal(from_engine(*case), from_model(*case))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_short_name_is_served(task):
    assert SubsetScorer("tree", *table(), task=task).engine == "tree"


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": 2},
        {"splitter": "random"},
        {"ccp_alpha": 0.1},
        {"max_leaf_nodes": 4},
        {"max_depth": 0},
    ],
)
def test_other_trees_are_declined_by_name(settings):
    scorer = SubsetScorer(DecisionTreeClassifier(**settings), *table())
    assert scorer.engine == "sklearn"
    assert next(iter(settings)) in scorer.engine_note


def test_threads_change_no_score():
    X, y = table(300, 14)
    one, two, three = (
        SubsetScorer("tree", X, y, n_jobs=n).fold_scores(some_masks(14, 41)) for n in (1, 2, 3)
    )
    assert_array_equal(one, two)
    assert_array_equal(one, three)
