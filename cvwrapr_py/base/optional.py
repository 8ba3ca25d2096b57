"""Libraries that only some users need."""

from __future__ import annotations

from importlib import import_module
from typing import Any

_PACKAGES = {"sklearn": "scikit-learn", "sksurv": "scikit-survival"}


def require(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        top = module.partition(".")[0]
        package = _PACKAGES.get(top, top)
        raise ModuleNotFoundError(f"This needs {package}. Install it with: pip install {package}", name=top) from error
