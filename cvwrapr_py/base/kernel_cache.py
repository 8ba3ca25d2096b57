"""Compiled kernels on disk.

numba's own cache misses changes to callees in other files, and its index is not safe between processes.
Here each kernel and signature has one file, named after all that went into it. It appears whole or
not at all, and carries a checksum. A file that cannot be read or written costs only a compile.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from cvwrapr_py.base.fingerprint import fingerprint
from cvwrapr_py.base.jit import Marked

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_FORMAT = 1  # raise it when the files or the compiler's options change


def folders() -> list[Path]:
    """Kernels are read from any of these, and written to the first that takes them."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "cvwrapr_py")]
    return [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("cvwrapr_py", appauthor=False))]


def _read(name: str) -> bytes | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if checksum == hashlib.sha256(name.encode() + content).digest():
                return content
    return None


def _write(name: str, content: bytes) -> None:
    for folder in folders():
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(name.encode() + content).digest() + content)
            draft.replace(folder / name)
            return
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()


def _tuple_classes(types: Any) -> list[type]:
    """The NamedTuples among numba's types, at any depth."""
    classes = []
    for kind in types:
        if isinstance(kind, numba.types.BaseNamedTuple):
            classes.append(kind.instance_class)  # type: ignore[attr-defined]
        if isinstance(kind, numba.types.BaseTuple):
            classes += _tuple_classes(kind)
    return classes


class KernelCache(NullCache):
    """What a numba dispatcher asks of its cache. `on_miss` is called before each compile."""

    def __init__(self, marked: Marked, on_miss: Callable[[], None]) -> None:
        self._marked, self._on_miss = marked, on_miss

    def _file_name(self, types: Any, codegen: Any) -> str:
        versions = _FORMAT, sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        machine = codegen.magic_tuple(), os.environ.get("NUMBA_BOUNDSCHECK")
        key = fingerprint(versions, machine, str(types), self._marked, *_tuple_classes(types))
        return f"{self._marked.function.__name__.strip('<>')}-{key[:32]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        content = _read(self._file_name(sig, target_context.codegen()))
        if content is None:
            self._on_miss()
            return None
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # addresses mean nothing to another process
            _write(self._file_name(sig, cres.codegen), dumps(cres._reduce()))
