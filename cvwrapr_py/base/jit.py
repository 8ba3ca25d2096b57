"""How functions are compiled with numba.

Compiled code allocates nothing. NumPy makes every array beforehand, so reference counting is
turned off: it would cost more than a short sweep does.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from cvwrapr_py.base.threads import process_wide

F = TypeVar("F", bound=Callable[..., Any])

_EXACT: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_REORDERED: dict[str, Any] = _EXACT | {"fastmath": {"reassoc", "contract"}}


@functools.cache
def _source_stamp() -> int:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return zlib.crc32(b"".join(text for text in sources if b"base.jit import" in text or b"from numba" in text))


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


def _compile(function: F, options: dict[str, Any]) -> F:
    # numba's cache misses changes to callees in other files, so its key names every compiled source.
    function.__qualname__ += f"_{_source_stamp():08x}"
    compiled = numba.njit(nogil=True, **options)(function)
    compiled.compile = _compiling()(compiled.compile)
    with contextlib.suppress(RuntimeError):  # no folder can be written to
        compiled.enable_caching()
    return cast(F, compiled)


def kernel(function: F) -> F:
    """A cached entry point that releases the GIL."""
    return _compile(function, _REORDERED)


def exact_kernel(function: F) -> F:
    """A kernel whose arithmetic runs exactly as written."""
    return _compile(function, _EXACT)


def routine(function: F) -> F:
    """Compiled into the kernels that call it. When Python calls it, it becomes a kernel of its own."""
    as_kernel = functools.cache(lambda: kernel(function))

    def call(*args: Any) -> Any:
        return as_kernel()(*args)

    overload(call, strict=False, jit_options=_REORDERED)(lambda *types: function)
    return cast(F, call)


def inlined(function: F) -> F:
    """Compiled into an inner loop."""
    return cast(F, register_jitable(forceinline=True, **_REORDERED)(function))


def exact(function: F) -> F:
    """Compiled into an inner loop, with its arithmetic exactly as written."""
    return cast(F, register_jitable(forceinline=True, **_EXACT)(function))


def generic(default: Callable[..., Any]) -> Any:
    """`functools.singledispatch` that kernels can call too, on the class of a NamedTuple."""
    dispatcher = functools.singledispatch(default)

    @overload(dispatcher, strict=False, jit_options=_REORDERED | {"forceinline": True})
    def choose(*types: Any) -> Any:
        return dispatcher.dispatch(types[0].instance_class)

    return dispatcher
