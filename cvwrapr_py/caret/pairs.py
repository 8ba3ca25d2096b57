"""Predictions paired with the truth, as users hand them to the scoring functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.labels import Factor, as_factor, match_labels, sort_levels
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.data.tables import check_rows, check_same_order, list_as_array, row_count, take_rows
from cvwrapr_py.errors import CVWarning, InputError, warn


def _predicted_rows(pred: Any, obs: Any, pred_name: str, obs_name: str) -> tuple[Any, Any]:
    """Without the rows whose prediction is missing, as it is for an incomplete new row."""
    check_rows(pred, pred_name, row_count(obs, obs_name), obs_name)
    check_same_order(**{obs_name: obs, pred_name: pred})
    missing = pd.isna(pred if isinstance(pred, pd.Series | pd.Categorical) else list_as_array(pred))
    if np.all(missing):
        raise InputError(f"{pred_name} holds no prediction.")
    if np.ndim(missing) != 1 or not missing.any():
        return pred, obs
    warn(CVWarning(f"{pred_name} is missing in {missing.sum()} of {len(missing)} rows, which are not scored."))
    rows = np.flatnonzero(~np.asarray(missing))
    return take_rows(pred, rows), take_rows(obs, rows)


def number_pairs(pred: Any, obs: Any) -> tuple[Floats, Floats]:
    pred, obs = _predicted_rows(pred, obs, "pred", "obs")
    return as_vector(pred, "pred"), as_vector(obs, "obs")


def class_pairs(pred: Any, obs: Any, pred_name: str = "pred", obs_name: str = "obs") -> tuple[Ints, Ints, tuple]:
    """Both as codes for one list of classes. That is the truth's, with any that only the predictions have."""
    pred, obs = _predicted_rows(pred, obs, pred_name, obs_name)
    truth, predicted = as_factor(obs, obs_name), as_factor(pred, pred_name)
    used = predicted.drop_unused().levels
    places = match_labels(used, truth.levels)
    extra = [level for level, place in zip(used, places, strict=True) if place is None]
    if any(isinstance(level, float) and level % 1 for level in extra):
        raise InputError(f"{pred_name} has fractions such as {extra[0]:.4g}. Turn probabilities into classes first.")
    levels = truth.levels
    if None not in match_labels(levels, predicted.levels) and (extra or len(levels) == 1):
        levels = predicted.levels  # a small test set can lack a class
    elif extra and len(extra) < len(used) and not _lookalike(extra, levels):
        levels = tuple(sort_levels([*levels, *extra]))
    check_fits(3 * len(levels) ** 2, f"A table of {len(levels):,} classes")
    return _coded(predicted, levels, pred_name, obs_name), _coded(truth, levels, obs_name, pred_name), levels


def _lookalike(extra: list[Any], levels: tuple[Any, ...]) -> bool:
    return bool({str(label).strip().lower() for label in extra} & {str(label).strip().lower() for label in levels})


def _coded(factor: Factor, levels: tuple[Any, ...], name: str, other: str) -> Ints:
    codes, used = factor.drop_unused()
    places = match_labels(used, levels)
    if None in places:
        raise InputError(f"{name} has the class {used[places.index(None)]!r}, but {other} has {list(levels[:10])}.")
    return np.array(places)[codes]
