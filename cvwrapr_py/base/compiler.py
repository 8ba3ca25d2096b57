"""Marked functions, handed to numba."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from cvwrapr_py.base.jit import MARKED, Marked
from cvwrapr_py.base.kernel_cache import KernelCache
from cvwrapr_py.base.threads import process_wide

_declared: set[Callable[..., Any]] = set()


def _options(marked: Marked) -> dict[str, Any]:
    fastmath = {"reassoc", "contract"} if marked.reordered else False
    return {"_nrt": False, "error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True}


def _declare(name: Callable[..., Any], marked: Marked) -> None:
    def implementation(*types: Any, **named: Any) -> Any:
        if hasattr(marked.function, "dispatch"):
            return marked.function.dispatch(types[0].instance_class)
        return marked.function

    overload(name, strict=False, jit_options=_options(marked) | {"forceinline": marked.inline})(implementation)


def _before_compiling() -> None:
    for name, marked in MARKED.copy().items():
        if name not in _declared:
            _declared.add(name)
            _declare(name, marked)


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, and looking for garbage among them takes a tenth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


_compiling = process_wide(_without_collecting)


def compile_on_call(marked: Marked) -> Callable[..., Any]:
    """A function that compiles, or reads from the cache, for each new set of argument types."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(marked.function)  # compiled code is silent too
    dispatcher: Any = numba.njit(nogil=True, **_options(marked))(marked.function)
    dispatcher._cache = KernelCache(marked, _before_compiling)
    dispatcher.compile = _compiling()(dispatcher.compile)
    return dispatcher  # type: ignore[no-any-return]
