"""scikit-learn's models under caret's names for knn, rf, rpart and gbm, set up as R's packages are by default."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import choice, number, whole_number
from cvwrapr_py.base.optional import require
from cvwrapr_py.caret.grids import Point, crossed, paired
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.learners.estimator import EstimatorLearner
from cvwrapr_py.learners.pruned_tree import PrunedTree
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.task import Task

_RENAMED = {
    "ntree": "n_estimators",
    "maxnodes": "max_leaf_nodes",
    "replace": "bootstrap",
    "minsplit": "min_samples_split",
    "minbucket": "min_samples_leaf",
    "maxdepth": "max_depth",
    "bag_fraction": "subsample",
}
_ONLY_FOR_OUTPUT = ("importance", "verbose", "do_trace", "proximity")
_LOSSES = {"gaussian": "squared_error", "laplace": "absolute_error", "bernoulli": "log_loss"}
_LOSSES |= {"multinomial": "log_loss", "adaboost": "exponential"}


def _estimator(module: str, stem: str, task: Task, **settings: Any) -> Any:
    kind = "Classifier" if task.type == "classif" else "Regressor"
    return getattr(require(f"sklearn.{module}"), stem + kind)(**settings)


def _learner(estimator: Any, given: dict[str, Any], kind: type[EstimatorLearner] = EstimatorLearner) -> Learner:
    """Arguments may have R's names or scikit-learn's."""
    renamed = {_RENAMED.get(name, name): value for name, value in given.items() if name not in _ONLY_FOR_OUTPUT}
    return kind.of(estimator).with_parameters(renamed)


def neighbours(task: Task, given: dict[str, Any]) -> Learner:
    return _learner(_estimator("neighbors", "KNeighbors", task), given)


def neighbour_counts(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    if random:
        counts = range(1, max(task.size // 3, 1) + 1, len(task.class_levels) or 1)
        return paired({"k": rng.sample(counts, length, replace=True)})
    return paired({"k": range(5, 5 + 2 * length, 2)})


def neighbour_arguments(point: Point, task: Task) -> Point:
    return {"n_neighbors": whole_number(point["k"], "k", 1)}


def forest(task: Task, given: dict[str, Any]) -> Learner:
    """randomForest splits only nodes that have more than `nodesize` rows."""
    given = dict(given)
    smallest = whole_number(given.pop("nodesize", 1 if task.type == "classif" else 5), "nodesize", 1) + 1
    return _learner(_estimator("ensemble", "RandomForest", task, n_estimators=500, min_samples_split=smallest), given)


def forest_widths(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    """Evenly from 2 to all the columns, and on a log scale from 500 columns on."""
    width = len(task.features.values)
    if random:
        widths = rng.sample(width, length, replace=True)
    elif length == 1 or width == 1:
        widths = [math.isqrt(width) if task.type == "classif" else max(width // 3, 1)]
    elif width < 500 or width <= length:
        widths = np.linspace(2, width, min(length, width)).astype(int)
    else:
        widths = (2 ** np.linspace(1, math.log(width) / math.log(2), length)).astype(int)
    return paired({"mtry": widths})


def forest_arguments(point: Point, task: Task) -> Point:
    return {"max_features": whole_number(point["mtry"], "mtry", 1)}


def _tree(task: Task) -> Any:
    return _estimator("tree", "DecisionTree", task, min_samples_split=20, min_samples_leaf=7, max_depth=30)


def tree(task: Task, given: dict[str, Any]) -> Learner:
    return _learner(_tree(task), given, PrunedTree)


def _impurity(task: Task) -> float:
    """Of the root. rpart's `cp` is a share of it, and scikit-learn's `ccp_alpha` is in its units."""
    return float(1 - ((np.bincount(task.y) / task.size) ** 2).sum() if task.type == "classif" else task.y.var())


def tree_complexities(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    """The largest values at which a tree of all rows loses a branch."""
    rows = np.arange(task.size)
    rng.sample(rows)  # rpart draws folds for its own table of these values
    x = task.features.encoder("contrasts", rows).matrix(task.features, rows)
    alphas = _tree(task).set_params(random_state=0).cost_complexity_pruning_path(x, task.y).ccp_alphas
    # A little above each, so that rounding does not keep the branch.
    steps = np.unique(alphas.clip(min=0))[::-1] / (_impurity(task) or 1) * (1 + 1e-12)
    if random:
        return paired({"cp": rng.sample(steps, length, replace=True)})
    return paired({"cp": steps[:length] if len(steps) >= length else np.linspace(0, steps[0], length)})


def tree_arguments(point: Point, task: Task) -> Point:
    return {"ccp_alpha": number(point["cp"], "cp", 0) * _impurity(task)}


def boosting(task: Task, given: dict[str, Any]) -> Learner:
    given = dict(given)
    if "distribution" in given:
        given["loss"] = _LOSSES[choice(given.pop("distribution"), "distribution", _LOSSES)]
    return _learner(_estimator("ensemble", "GradientBoosting", task, subsample=0.5, max_depth=None), given)


def boosting_candidates(task: Task, length: int, rng: RNG, random: bool) -> list[Point]:
    if not random:
        trees, depths = range(50, 50 * length + 1, 50), range(1, length + 1)
        return crossed({"n.trees": trees, "interaction.depth": depths, "shrinkage": 0.1, "n.minobsinnode": 10})
    return paired(
        {
            "n.trees": rng.runif(length, 1, 5000).astype(int),
            "interaction.depth": rng.sample(10, length, replace=True),
            "shrinkage": rng.runif(length, 0.001, 0.6),
            "n.minobsinnode": rng.sample(range(5, 26), length, replace=True),
        }
    )


def boosting_arguments(point: Point, task: Task) -> Point:
    """gbm's depth counts a tree's splits."""
    return {
        "n_estimators": whole_number(point["n.trees"], "n.trees", 1),
        "max_leaf_nodes": whole_number(point["interaction.depth"], "interaction.depth", 1) + 1,
        "learning_rate": number(point["shrinkage"], "shrinkage", 0),
        "min_samples_leaf": whole_number(point["n.minobsinnode"], "n.minobsinnode", 1),
    }
