"""Baselines that ignore the features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.engine.protocol import ConstantModel, Model
from cvwrapr_py.engine.training import Training
from cvwrapr_py.learners.named import CLASSIFIER, one_of, register
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.tasks.features import Features


@dataclass(frozen=True, eq=False)
class Sampler(ConstantModel):
    """Draws each row's class from the classes' shares."""

    votes = True
    seed: int

    def predict(self, data: Features, rows: Ints) -> Floats:
        chosen = RNG(self.seed).sample(range(len(self.value)), len(rows), True, self.value)
        return np.eye(len(self.value))[chosen]

    def probabilities(self, data: Features, rows: Ints) -> Floats:
        return super().predict(data, rows)


def _classify(training: Training, method: str = "majority") -> Model:
    shares = np.bincount(training.y) / len(training.y)
    return Sampler(shares, training.seed()) if method == "sample-prior" else ConstantModel(shares)


def _regress(training: Training, method: str = "mean") -> Model:
    return ConstantModel(np.median(training.y) if method == "median" else training.y.mean())


_CAN = ("missings", "featureless")
register("classif.featureless", _classify, {"method": one_of("majority", "sample-prior")}, (*CLASSIFIER, *_CAN), np.inf)
register("regr.featureless", _regress, {"method": one_of("mean", "median")}, _CAN, np.inf)
