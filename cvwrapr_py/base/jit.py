"""Decorators that mark functions for numba. It is slow to import, so it loads when a kernel is first called.

Compiled code allocates nothing. NumPy makes every array beforehand, so reference counting is
turned off: it would cost more than a short sweep does.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Marked(NamedTuple):
    """What compiled code runs when it calls a marked function."""

    function: Callable[..., Any]
    # Whether sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning either way.
    reordered: bool
    inline: bool


MARKED: dict[Callable[..., Any], Marked] = {}
_PLAIN_STEPS = 50_000
_steps_taken: Counter[Callable[..., Any]] = Counter()


def _entry_point(function: F, reordered: bool) -> F:
    marked = Marked(function, reordered, inline=False)

    @functools.cache
    def compiled() -> Callable[..., Any]:
        from cvwrapr_py.base.compiler import compile_on_call

        return compile_on_call(marked)

    @functools.wraps(function)
    def call(*args: Any, **named: Any) -> Any:
        return compiled()(*args, **named)

    MARKED[call] = marked
    return cast(F, call)


def kernel(function: F) -> F:
    """A cached entry point that releases the GIL. Other kernels can call it too."""
    return _entry_point(function, reordered=True)


def exact_kernel(function: F) -> F:
    """A kernel whose arithmetic runs exactly as written."""
    return _entry_point(function, reordered=False)


routine = kernel


def uncompiled(entry_point: F) -> F:
    """A kernel as plain Python, for work that is over sooner than numba would load."""
    return cast(F, MARKED[entry_point].function)


def when_worth_compiling(entry_point: F, steps: int) -> F:
    """The kernel as plain Python, until its calls add up to about the time that numba takes to load."""
    _steps_taken[entry_point] += steps
    return uncompiled(entry_point) if _steps_taken[entry_point] <= _PLAIN_STEPS else entry_point


def inlined(function: F) -> F:
    """Compiled into an inner loop. When Python calls it, it runs as Python."""
    MARKED[function] = Marked(function, reordered=True, inline=True)
    return function


def exact(function: F) -> F:
    """Like `inlined`, with its arithmetic exactly as written."""
    MARKED[function] = Marked(function, reordered=False, inline=True)
    return function


def generic(default: Callable[..., Any]) -> Any:
    """`functools.singledispatch` that kernels can call too, on the class of a NamedTuple."""
    return inlined(functools.singledispatch(default))
