"""Learners, measures and schemes register themselves, so that a new one takes only its own file."""

from __future__ import annotations

import functools
import pkgutil
from importlib import import_module


@functools.cache
def import_all(folder: str) -> None:
    """Import every module in one of this package's folders."""
    package = import_module(f"cvwrapr_py.{folder}")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
