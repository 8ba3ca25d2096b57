"""Decorators that mark functions for numba. It is slow to import, so it loads when a kernel is first called.

Compiled code allocates nothing. NumPy makes every array beforehand, so reference counting is
turned off: it would cost more than a short sweep does. To compile sooner, kernels also do without closures,
comprehensions and array expressions, and each variable keeps one type.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class Marked(NamedTuple):
    """What compiled code runs when it calls a marked function."""

    function: Callable[..., Any]
    # Whether sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning either way.
    reordered: bool
    inline: bool


MARKED: dict[Callable[..., Any], Marked] = {}
BY_REFERENCE: list[type] = []
PLAIN_STEPS = 50_000
_steps_taken: Counter[Callable[..., Any]] = Counter()


def _entry_point(marked: Marked) -> Any:
    @functools.cache
    def compiled() -> Any:
        from cvwrapr_py.base.compiler import compile_on_call

        return compile_on_call(call)

    @functools.wraps(marked.function)
    def call(*args: Any, **named: Any) -> Any:
        return compiled()(*args, **named)

    MARKED[call] = marked
    return call


def kernel(function: F) -> F:
    """A cached entry point that releases the GIL. Other kernels call it by address, so it compiles once for all."""
    return cast(F, _entry_point(Marked(function, reordered=True, inline=False)))


def exact_kernel(function: F) -> F:
    """A kernel whose arithmetic runs exactly as written."""
    return cast(F, _entry_point(Marked(function, reordered=False, inline=False)))


routine = kernel  # for a kernel that is mostly called by others


def uncompiled(entry_point: F) -> F:
    """A kernel as plain Python, for work that is over sooner than numba would load."""
    return cast(F, MARKED[entry_point].function)


def when_worth_compiling(entry_point: F, steps: int) -> F:
    """The kernel as plain Python, until its calls add up to about the time that numba takes to load."""
    _steps_taken[entry_point] += steps
    return uncompiled(entry_point) if _steps_taken[entry_point] <= PLAIN_STEPS else entry_point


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


def generic_routine(default: Callable[..., Any]) -> Any:
    """Like `generic`, but each case compiles once for all the kernels that call it."""
    dispatcher = functools.singledispatch(default)
    MARKED[dispatcher] = Marked(dispatcher, reordered=True, inline=False)
    return dispatcher


def by_reference(kind: type[T]) -> type[T]:
    """Compiled code passes this NamedTuple by address, not as a hundred scalars, and can only read its fields."""
    BY_REFERENCE.append(kind)
    return kind
