"""A scikit-learn decision tree whose one fit gives every larger `ccp_alpha`, by pruning it further."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.labels import match_labels
from cvwrapr_py.engine.protocol import Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.learners.estimator import EstimatorLearner, FittedEstimator
from cvwrapr_py.tasks.features import Features


def _leaves(tree: Any, alphas: Floats) -> Ints:
    """For each node and alpha, the node that answers for it in the smallest subtree of least cost."""
    costs = (tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0])[:, None] + alphas
    inner = np.flatnonzero(tree.children_left >= 0)
    branches = list(zip(inner, tree.children_left[inner], tree.children_right[inner], strict=True))
    cut = np.zeros(costs.shape, bool)
    for node, left, right in reversed(branches):  # children come after their parents
        below = costs[left] + costs[right]
        cut[node] = costs[node] <= below
        costs[node] = np.minimum(costs[node], below)
    leaves = np.repeat(np.arange(len(costs))[:, None], len(alphas), axis=1)
    for node, left, right in branches:
        for child in (left, right):
            cut[child] |= cut[node]
            leaves[child, cut[node]] = leaves[node, cut[node]]
    return leaves


@dataclass(frozen=True, eq=False)
class _Prunable(Model):
    grown: FittedEstimator

    @property
    def fit(self) -> Any:
        return self.grown.fit

    @property
    def votes(self) -> bool:
        return self.grown.votes

    def detached(self) -> Model:
        return self.grown

    def predict_path(self, data: Features, rows: Ints, grid: Floats | None, prob: bool) -> Floats:
        if grid is None or self.grown.encoder is None:
            return self.grown.predict_path(data, rows, None, prob)
        nodes = _leaves(self.fit.tree_, grid)[self.fit.apply(self.grown.encoder.matrix(data, rows))]
        values = self.fit.tree_.value[:, 0]
        if not self.votes:
            return values[nodes, 0]
        if not prob:
            values = np.eye(values.shape[1])[values.argmax(axis=1)]
        order = match_labels(self.grown.estimated.labels, self.fit.classes_.tolist())
        return values[:, order][nodes].swapaxes(1, 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PrunedTree(EstimatorLearner):
    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("ccp_alpha",)

    def along(self, name: str, values: Floats) -> Self:
        return self.with_parameters({name: float(values.min())})

    def fit(self, training: Training) -> Model:
        grown = super().fit(training)
        assert isinstance(grown, FittedEstimator)
        return _Prunable(grown)
