"""Resampling, tuning and benchmark experiments, under the names of R's mlr."""

from typing import Any

import cvwrapr_py

_NAMES = ("benchmark", "performance", "resample", "setAggregation", "train", "tuneParams")


def __getattr__(name: str) -> Any:
    """mlr's functions can be imported from here too."""
    if name in _NAMES or name.startswith("make"):
        return getattr(cvwrapr_py, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
