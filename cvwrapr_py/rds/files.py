"""rds files and workspaces."""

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
from cvwrapr_py.rds.convert import from_record, read_part, to_record
from cvwrapr_py.rds.decode import decode
from cvwrapr_py.rds.encode import encode
from cvwrapr_py.rds.encodings import is_known
from cvwrapr_py.rds.records import RObject

_STARTS = (b"X\n\0\0\0", b"A\n2\n", b"A\n3\n", b"A\r\n2\r", b"A\r\n3\r")
_WORKSPACES = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"RDA2\r\n", b"RDA3\r\n", b"RDB2\n", b"RDB3\n")
_NOT_RDS = {
    (b"RDX1", b"RDA1", b"RDB1"): "It was saved by R before 1.4. In R, load() it and save() it again.",
    (b"\x28\xb5\x2f\xfd",): "It is compressed with zstd. In R, save it with saveRDS's default compression.",
    (b"version https://git-lfs",): "It is only Git LFS's pointer to the file. Run: git lfs pull",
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
        if any(known.startswith(start) for known in (*_STARTS, *_WORKSPACES, *UNPACKERS)):
            raise InputError("It is truncated." if start else "It is empty.")
        advice = next((message for magic, message in _NOT_RDS.items() if start.startswith(magic)), None)
        raise InputError(advice or f"It is not an rds file or an R workspace: it starts with {start[:16]!r}.")


def read_record(path: Any, encoding: str | None = None, is_workspace: bool = False) -> RObject | None:
    """A workspace is a line that says so, and then the pairlist of its objects as in an rds file."""
    if encoding is not None and not (isinstance(encoding, str) and is_known(encoding)):
        raise InputError(f"encoding must be the name of one, such as 'gbk' or 'latin1', not {encoding!r}.")
    with _as_path(path).open("rb") as file, _naming(path):
        magic = next(filter(file.peek(16).startswith, UNPACKERS), None)
        rest = unpacked(file, magic) if magic else pieces(file)
        first = next(rest, b"")
        header = next(filter(first.startswith, _WORKSPACES), b"")
        first = first[len(header) :]
        _check_start(first[:32])
        if header and not is_workspace:
            raise InputError("It is a workspace from R's save(), not an rds file. Open it with read_rdata.")
        if is_workspace and not header:
            raise InputError("It is one object from R's saveRDS(), not a workspace. Open it with read_rds.")
        size = math.inf if magic else os.fstat(file.fileno()).st_size
        return decode(itertools.chain([first], rest), size, encoding)


@checks_names
def read_rds(path: str | os.PathLike[str], encoding: str | None = None) -> Any:
    """Open a file from R's `saveRDS` or from `write_rds`. It needs no R, and runs nothing that the file holds.

    Parameters
    ----------
    path : str or path
        The file, which may be binary or ASCII, and compressed with gzip, bzip2 or xz.
    encoding : str, optional
        The encoding of the computer that saved it, such as "gbk". Only text in files of R before 3.6 may need it.

    Returns
    -------
    object
        A frame, array, dict or list for R's data, a result for R's models and for what `write_rds` stored, and an
        `RRecord` for anything else.

    Examples
    --------
    >>> import tempfile, cvwrapr_py as cw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cw.write_rds(cw.Surv([5, 8], [1, 0]), f"{folder}/y.rds")
    ...     cw.read_rds(f"{folder}/y.rds")
    Surv[5, 8+]
    """
    record = read_record(path, encoding)
    with _naming(path):
        return from_record(record)


@checks_names
def read_rdata(path: str | os.PathLike[str], encoding: str | None = None) -> dict[str, Any]:
    """Open an `.RData` or `.rda` workspace, as R's `load` does. It needs no R, and runs nothing that the file holds.

    Parameters
    ----------
    path : str or path
        A file from R's `save` or `save.image`.
    encoding : str, optional
        The encoding of the computer that saved it, such as "gbk". Only text in files of R before 3.6 may need it.

    Returns
    -------
    dict
        The objects by name, in the file's order, each as `read_rds` would open it. One that cannot be used is an
        `RRecord` that says why.

    Examples
    --------
    This is the file from `n <- 3; save(n, file = "n.RData", ascii = TRUE, version = 2)`.

    >>> import pathlib, tempfile, cvwrapr_py as cw
    >>> lines = "RDA2 A 2 263427 131840 1026 1 262153 1 n 14 1 3 254 ".replace(" ", "\\n")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "n.RData").write_text(lines)
    ...     cw.read_rdata(f"{folder}/n.RData")
    {'n': 3.0}
    """
    record = read_record(path, encoding, is_workspace=True)
    with _naming(path):
        if record is not None and record.kind != "pairlist":
            raise InputError("It is damaged: it holds no list of objects.")
        return {name: read_part(item) for name, item in record.value} if record else {}


def _copy_access(old: Path, new: Path) -> None:
    """The group and the owner too, as far as this user may give them."""
    for owner in ({"group": old.stat().st_gid}, {"user": old.stat().st_uid}):
        with suppress(OSError, AttributeError):  # Windows has neither
            shutil.chown(new, **owner)
    shutil.copymode(old, new)


@checks_names
def write_rds(result: Any, path: str | os.PathLike[str], compress: bool = True) -> None:
    """Store any result, or data, in a file that R's `readRDS` and later versions of `read_rds` open.

    Parameters
    ----------
    result : object
        A result of this package, a frame, an array, a `Surv`, or a dict or list of those. A function that only made
        the result is left out, and so are the columns of the data that a model does not use.
    path : str or path
        The file. The write is atomic: if it fails, a file that was there is left as it was.
    compress : bool, default True
        Whether to compress with gzip.

    Examples
    --------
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
