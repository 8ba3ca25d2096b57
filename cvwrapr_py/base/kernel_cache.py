"""Compiled kernels on disk.

numba's own cache misses changes to callees in other files, and its index is not safe between processes.
Here each kernel and signature has one file, named after all that went into it. It appears whole or
not at all, and carries a checksum. A file that cannot be read or written costs only a compile.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
import uuid
from importlib.resources import files
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from cvwrapr_py.base.fingerprint import fingerprint
from cvwrapr_py.base.jit import Marked
from cvwrapr_py.base.references import tuple_classes

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_COMPILER = "compiler", "linking", "machine_code", "references"

unwritten: list[str] = []


def folders() -> list[Path]:
    """Kernels are read from any of these, and written to the first that takes them."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "cvwrapr_py")]
    return [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("cvwrapr_py", appauthor=False))]


def writable_folder() -> Path | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def read(name: str) -> Any:
    """What `write` stored, or None."""
    for folder in folders():
        with contextlib.suppress(OSError):
            stored = (folder / f"{name}.kernel").read_bytes()
            checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if checksum == hashlib.sha256(name.encode() + content).digest():
                return pickle.loads(content)
    return None


def write(name: str, value: Any) -> None:
    if (folder := writable_folder()) is None:
        return
    content, draft = dumps(value), folder / f"{uuid.uuid4().hex}.tmp"
    try:
        draft.write_bytes(hashlib.sha256(name.encode() + content).digest() + content)
        draft.replace(folder / f"{name}.kernel")
    except OSError:
        unwritten.append(name)
        with contextlib.suppress(OSError):
            draft.unlink()


@functools.cache
def _compiler() -> str:
    """All that shapes machine code, apart from the kernel itself."""
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    machine = cpu_target.target_context.codegen().magic_tuple(), os.environ.get("NUMBA_BOUNDSCHECK")
    sources = [files("cvwrapr_py.base").joinpath(f"{module}.py").read_bytes() for module in _COMPILER]
    return fingerprint(versions, machine, sources)


def name(marked: Marked, types: Any, role: str) -> str:
    key = fingerprint(_compiler(), role, str(types), marked, *tuple_classes(types))
    return f"{marked.function.__name__.strip('<>')}_{key[:32]}"
