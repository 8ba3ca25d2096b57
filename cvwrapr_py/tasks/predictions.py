"""Predictions that come from a user: put into shape, matched to classes, and checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.labels import match_labels
from cvwrapr_py.data.numeric import as_floats, refuse
from cvwrapr_py.data.tables import is_pandas
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import mean_bounds
from cvwrapr_py.tasks.dataset import Dataset

_ROUNDING = 1e-12


def _with_labels(value: Any, name: str, data: Dataset) -> tuple[Floats, tuple[Any, ...] | None]:
    if is_pandas(value) and value.ndim == 2 and (value.columns.nlevels == 2 or data.width):
        value = {label: value[label] for label in value.columns.unique(0)}
    if isinstance(value, Mapping):
        parts = [as_floats(part, name) for part in value.values()]
        if len({part.shape for part in parts}) != 1 or not parts[0].ndim:
            raise InputError(f"{name} must have arrays of one shape for all classes.")
        return np.stack([part.reshape(len(part), -1) for part in parts], axis=1), tuple(value)
    return as_floats(value, name), getattr(value, "classes", None)


def _in_class_order(values: Floats, labels: tuple[Any, ...], name: str, data: Dataset, link: bool) -> Floats:
    wanted = data.labels or ()
    positions = match_labels(wanted, labels)
    if None in positions:
        if any(position is not None for position in positions) and data.width and len(labels) != data.width:
            raise InputError(f"{name} has no column for {wanted[positions.index(None)]!r} of y, only {list(labels)}.")
        if any(position is not None and position != k for k, position in enumerate(positions)):
            raise InputError(f"{name} is labelled {list(labels)}, which only partly matches y's {list(wanted)}.")
        return values  # other names altogether, so the order is all there is
    if values.ndim == 3:
        return values if positions == list(range(len(labels))) else values[:, np.array(positions)]
    return (-values if link else 1 - values) if positions == [1, 0] else values


def as_predictions(
    value: Any, name: str, data: Dataset, n: int, labels: tuple[Any, ...] | None = None, link: bool = False
) -> Floats:
    """(n, grid) or (n, classes or responses, grid), in y's order of classes."""
    values, own_labels = _with_labels(value, name, data)
    if values.ndim == 0 or len(values) != n:
        raise InputError(f"{name} has shape {values.shape}, but should have {n} rows.")
    if values.ndim == (2 if data.width else 1):
        values = values[..., None]
    if (labels := own_labels or labels) and data.labels:
        values = _in_class_order(values, labels, name, data, link)
    if mean_bounds(data.family) == (0, 1) and not data.width and values.ndim == 3 and values.shape[1] == 2:
        values = values[:, 1]
    if values.shape[1:-1] != ((data.width,) if data.width else ()) or not values.size:
        axes = f"{n}, {data.width}, lambdas" if data.width else f"{n}, lambdas"
        classes = f" y's classes or responses are {list(data.labels)}." if data.width and data.labels else ""
        raise InputError(f"{name} has shape {values.shape}, but should have shape ({axes}).{classes}")
    return values


def on_response_scale(values: Floats, data: Dataset) -> bool:
    low, high = mean_bounds(data.family)
    return bool(values.min() >= low - _ROUNDING * (high == 1) and (high == np.inf or values.max() <= high + _ROUNDING))


def check_predictions(values: Floats, name: str, data: Dataset) -> None:
    if on_response_scale(values, data):
        return
    refuse(np.isnan(values), name, "missing values (NaN)")
    low, high = mean_bounds(data.family)
    what = "negative values" if high == np.inf else f"values outside [{low:g}, {high:g}]"
    advice = " Predictions must be on the response scale: probabilities, means or relative risks."
    refuse((values < low) | (values > high), name, what, advice=advice)
