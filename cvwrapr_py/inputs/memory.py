"""Requests that cannot fit in memory are refused before any work is done."""

from __future__ import annotations

import functools
import os

from cvwrapr_py.errors import InputError


@functools.cache
def memory_bytes() -> float:
    """The machine's memory. Windows does not tell, and raises MemoryError itself."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2.0**47


def check_fits(numbers: float, request: str) -> None:
    if 8 * numbers > memory_bytes():
        needed, present = 8 * numbers / 2**30, memory_bytes() / 2**30
        raise InputError(f"{request} needs {needed:,.0f} GiB of memory, and there are {present:,.0f} GiB.")
