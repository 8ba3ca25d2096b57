"""The response of an `lm` or a `glm`, from its variable in the model frame."""

from __future__ import annotations

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.diagnosis import misread_numbers
from cvwrapr_py.errors import FitWarning, InputError, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.values import Labels
from cvwrapr_py.regression.likelihood import Response, is_whole
from cvwrapr_py.regression.problem import refuse_rows
from cvwrapr_py.survival.surv import SURV_COLUMNS
from cvwrapr_py.tasks.dataset import outside_range, proportions


def _successes(family: Family, labels: Labels, name: str, classes: tuple[str, ...]) -> Floats:
    """Unlike glmnet, `glm` takes a factor of many levels: all but the first are success."""
    if not family.is_binomial:
        level, advice = misread_numbers(labels.levels) or (0, " For two classes, use glm with family='binomial'.")
        raise InputError(
            f"{name} holds text or categories, such as {labels.levels[level]!r}, but the {family.family} family needs "
            f"numbers.{advice}"
        )
    if labels.kind == "text" and len(classes) > 2:
        raise InputError(f"{name} has {len(classes)} labels, but a binomial response has two.")
    return (labels.codes_in(classes) != 0).astype(float)


def read_response(
    family: Family,
    name: str,
    frame: ModelFrame,
    weights: Floats | None,
    offset: Floats | None,
    classes: tuple[str, ...] | None,
) -> Response:
    value = frame.values[0]
    if isinstance(value, Labels):
        return Response(family, _successes(family, value, name, classes or value.levels), weights, offset)
    if value.names in SURV_COLUMNS:
        raise InputError(f"{name} holds survival times. Fit it with coxph.")
    columns = np.atleast_2d(value.array)
    if len(columns) > 1 + family.is_binomial:
        raise InputError(f"{name} has {len(columns)} columns. Only a binomial one may have two: successes, failures.")
    refuse_rows(np.isinf(columns).any(axis=0), name, "infinite values", frame)
    y, totals, counts = columns[0], None, columns
    if len(columns) == 2:
        refuse_rows((columns < 0).any(axis=0), name, "negative counts", frame)
        shares, totals = proportions(columns.T)
        y, weights = shares[:, 0].copy(), totals if weights is None else weights * totals
    else:
        advice = " It must be 0 or 1, a proportion, a factor, or cbind(successes, failures)."
        what = f"values outside the range of the {family.family} family"
        refuse_rows(outside_range(family, y), name, what, frame, advice if family.is_binomial else "")
        counts = y if weights is None else y * weights
    if family.family == "binomial" and not is_whole(counts, 1e-3).all():
        warn(FitWarning("glm: non-integer numbers of successes in a binomial model."))
    if family.family == "poisson" and not is_whole(y, 1e-7).all():
        warn(FitWarning("glm: non-integer counts in a poisson model, whose AIC is therefore infinite."))
    return Response(family, y, weights, offset, totals)
