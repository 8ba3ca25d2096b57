"""The final models of caret's methods, as what they predict from a frame of preprocessed columns.

Each gives a number for each row, or a probability for each row and class.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import select_columns
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import to_response
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.rds.fits import read_fit
from cvwrapr_py.rds.models.linear import RLinearModel, read_linear
from cvwrapr_py.rds.records import RObject, axis_names, floats, scalar


def _columns(frame: pd.DataFrame, names: tuple[str, ...]) -> Floats:
    return as_floats(select_columns(frame, names, "newdata"), "newdata")


def _two_classes(second: Floats) -> Floats:
    return np.column_stack([1 - second, second])


class SavedFormula(NamedTuple):
    model: RLinearModel
    has_classes: bool

    def predict(self, frame: pd.DataFrame) -> Floats:
        means = self.model.predict(frame, "response")
        return _two_classes(means) if self.has_classes else means


class SavedPath(NamedTuple):
    model: GlmnetFit
    lambda_: float
    has_classes: bool

    def predict(self, frame: pd.DataFrame) -> Floats:
        x = _columns(frame, self.model.names)
        means = self.model.predict(np.where(np.isnan(x), 0, x), self.lambda_, "response")
        means[np.isnan(x).any(axis=1)] = np.nan
        return _two_classes(means) if self.has_classes and means.ndim == 1 else means


class SavedSubset(NamedTuple):
    names: tuple[str, ...]
    coefficients: Floats
    intercept: float

    def predict(self, frame: pd.DataFrame) -> Floats:
        return _columns(frame, self.names) @ self.coefficients + self.intercept


class SavedDiscriminant(NamedTuple):
    """`scaling[k]` whitens the columns in class k, and `weights` are the log priors less half the log determinants."""

    names: tuple[str, ...]
    means: Floats
    scaling: Floats
    weights: Floats

    def predict(self, frame: pd.DataFrame) -> Floats:
        x = _columns(frame, self.names)
        distances = [np.square((x - m) @ s).sum(axis=1) for m, s in zip(self.means, self.scaling, strict=True)]
        return to_response("multinomial", self.weights - np.transpose(distances) / 2)


Predictor = SavedFormula | SavedPath | SavedSubset | SavedDiscriminant


def _formula(record: RObject, best: Mapping[str, Any], classes: tuple[str, ...]) -> SavedFormula:
    return SavedFormula(read_linear(record), bool(classes))


def _path(record: RObject, best: Mapping[str, Any], classes: tuple[str, ...]) -> SavedPath:
    return SavedPath(read_fit(record), float(best["lambda"]), bool(classes))


def _subset(record: RObject, best: Mapping[str, Any], classes: tuple[str, ...]) -> SavedSubset:
    """leaps keeps no coefficients, but the QR of all columns: a diagonal `d`, a unit triangle `rbar`, and `thetab`.

    Its columns are in the order `vorder`, and `lopt` lists the columns of the best model of each size in turn.
    """
    fields, names = record.fields, np.array(record.fields["xnames"].value, object)
    has_intercept, order = bool(scalar(fields["intercept"])), fields["vorder"].value - 1
    size = min(int(best["nvmax"]) + has_intercept, int(scalar(fields["nvmax"])))
    chosen = fields["lopt"].value[size * (size - 1) // 2 :][:size] - 1
    triangle, scales = np.eye(len(order)), np.sqrt(floats(fields["d"]))
    triangle[np.triu_indices(len(order), 1)] = floats(fields["rbar"])
    columns = (scales[:, None] * triangle)[:, np.argsort(order)[chosen]]
    estimates = pd.Series(np.linalg.lstsq(columns, scales * floats(fields["thetab"]))[0], names[chosen])
    slopes = estimates.drop("(Intercept)", errors="ignore")
    return SavedSubset(tuple(slopes.index), slopes.to_numpy(), float(estimates.get("(Intercept)", 0)))


def _discriminant(record: RObject, best: Mapping[str, Any], classes: tuple[str, ...]) -> SavedDiscriminant:
    fields = record.fields
    if tuple(axis_names(fields["means"], 0) or ()) != classes:
        raise InputError("Its final model lacks one of the classes.")
    means, scaling, weights = floats(fields["means"]), floats(fields["scaling"]), np.log(floats(fields["prior"]))
    if "qda" in record.classes:
        scaling, weights = np.moveaxis(scaling, 2, 0), weights - floats(fields["ldet"]) / 2
    else:
        scaling = np.array([scaling] * len(classes))
    return SavedDiscriminant(tuple(axis_names(fields["means"], 1) or ()), means, scaling, weights)


METHODS: dict[str, Callable[[RObject, Mapping[str, Any], tuple[str, ...]], Any]] = {
    **dict.fromkeys(("lm", "glm", "lmStepAIC", "glmStepAIC"), _formula),
    "glmnet": _path,
    **dict.fromkeys(("leapForward", "leapBackward", "leapSeq"), _subset),
    **dict.fromkeys(("lda", "qda"), _discriminant),
}
