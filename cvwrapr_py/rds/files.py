"""rds files."""

from __future__ import annotations

import itertools
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cvwrapr_py.base.arguments import checks_names, flag
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.compression import UNPACKERS, gzipped, pieces, unpacked
from cvwrapr_py.rds.convert import from_record, to_record
from cvwrapr_py.rds.decode import decode
from cvwrapr_py.rds.encode import encode
from cvwrapr_py.rds.records import RObject

_STARTS = (b"X\n\0\0\0", b"A\n2\n", b"A\n3\n", b"A\r\n2\r", b"A\r\n3\r")
_NOT_RDS = {
    (b"RDX", b"RDA", b"RDB"): "It is an .RData file, not an rds file. In R, load() it and saveRDS() the object.",
    (b"\x28\xb5\x2f\xfd",): "It is compressed with zstd. In R, save it with saveRDS's default compression.",
    (b"B\n",): "It is in one machine's own byte order. In R, save it with saveRDS.",
}


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be the name of a file, not a {type(path).__name__}.")
    return Path(path).expanduser()


@contextmanager
def _naming(path: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}. {error}") from error.__cause__
    except MemoryError:
        raise InputError(f"Cannot read {os.fspath(path)!r}. It is too large for the memory.") from None


def _check_start(start: bytes) -> None:
    if not start.startswith(_STARTS):
        if any(known.startswith(start) for known in (*_STARTS, *UNPACKERS)):
            raise InputError("It is truncated." if start else "It is empty.")
        advice = next((message for magic, message in _NOT_RDS.items() if start.startswith(magic)), None)
        raise InputError(advice or f"It is not an rds file: it starts with {start!r}.")


def read_record(path: Any) -> RObject | None:
    with _as_path(path).open("rb") as file, _naming(path):
        magic = next(filter(file.peek(16).startswith, UNPACKERS), None)
        rest = unpacked(file, magic) if magic else pieces(file)
        first = next(rest, b"")
        if len(first) < 16:
            first += next(rest, b"")
        _check_start(first[:16])
        return decode(itertools.chain([first], rest), math.inf if magic else os.fstat(file.fileno()).st_size)


@checks_names
def read_rds(path: str | os.PathLike[str]) -> Any:
    """Open a file from R's `saveRDS` or from `write_rds`. It needs no R, and runs nothing that the file holds.

    Results of `glmnet`, `cv.glmnet` and cvwrapr become our own, which predict, print and plot. Data frames,
    matrices, vectors, lists, families and `Surv` open too.

    >>> import tempfile, cvwrapr_py as cw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cw.write_rds(cw.Surv([5, 8], [1, 0]), f"{folder}/y.rds")
    ...     cw.read_rds(f"{folder}/y.rds")
    Surv[5, 8+]
    """
    record = read_record(path)
    with _naming(path):
        return from_record(record)


def _copy_access(old: Path, new: Path) -> None:
    """The group and the owner too, as far as this user may give them."""
    for owner in ({"group": old.stat().st_gid}, {"user": old.stat().st_uid}):
        with suppress(OSError, AttributeError):  # Windows has neither
            shutil.chown(new, **owner)
    shutil.copymode(old, new)


@checks_names
def write_rds(result: Any, path: str | os.PathLike[str], compress: bool = True) -> None:
    """Store a result, frame, matrix or `Surv` in a file that R's `readRDS` and later versions of `read_rds` open.

    The write is atomic: if it fails, a file that was at `path` is left as it was.

    >>> import tempfile, cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [2, 4, 6, 8], lambda_=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cw.write_rds(fit, f"{folder}/fit.rds")
    ...     cw.read_rds(f"{folder}/fit.rds").predict([[5]], s=0)
    array([10.])
    """
    target, compress = _as_path(path).resolve(), flag(compress, "compress")
    if target.exists() and not target.is_file():
        raise InputError(f"path {os.fspath(path)!r} exists and is not a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"path is in the folder {str(target.parent)!r}, which does not exist.")
    if target.exists() and not os.access(target, os.W_OK):  # a rename would replace it all the same
        raise PermissionError(f"path {os.fspath(path)!r} is read-only.")
    data = encode(to_record(result))
    draft = target.with_name(f".{uuid.uuid4().hex}.rds.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            file.writelines(gzipped(data) if compress else [data])
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
