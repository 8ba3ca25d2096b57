"""Requests that cannot fit in memory are refused before any work is done."""

from __future__ import annotations

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cvwrapr_py.errors import InputError

_SMALL = 2**22  # numbers that are not worth asking the system about
_ROOT = Path("/")


def _numbers_in(file: Path) -> list[int]:
    with contextlib.suppress(OSError, ValueError):  # not Linux, or "max"
        return [int(word) for word in file.read_text().split()]
    return []


def _container_limits() -> Iterator[int]:
    """Those of this process's control group and of the groups above it, in versions 2 and 1."""
    with contextlib.suppress(OSError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if file := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
                group = Path(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield from _numbers_in(_ROOT / "sys/fs/cgroup" / controller / folder / file)


def memory_bytes() -> float:
    """What this process can still take of the machine, its container and its own caps."""
    if sys.platform == "win32":  # which raises MemoryError itself
        return 2.0**47
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    mapped, resident, shared, _, _, data, _ = _numbers_in(_ROOT / "proc/self/statm") or [0] * 7
    left: list[float] = [min([page * os.sysconf("SC_PHYS_PAGES"), *_container_limits()]) - page * (resident - shared)]
    for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
        cap = resource.getrlimit(kind)[0]
        left.append(math.inf if cap == resource.RLIM_INFINITY else cap - page * used)
    return max(min(left), 0)


def _size(count: float) -> str:
    return f"{count / 2**30:,.{0 if count >= 10 * 2**30 else 2}f} GiB"


def check_fits(numbers: float, request: str) -> None:
    if numbers > _SMALL and 8 * numbers > (left := memory_bytes()):
        raise InputError(f"{request} needs {_size(8 * numbers)} of memory, and there are {_size(left)}.")
