"""rds files."""

from __future__ import annotations

import bz2
import lzma
import os
import shutil
import struct
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.inputs.arguments import checks_names, flag
from cvwrapr_py.inputs.memory import check_fits, memory_bytes
from cvwrapr_py.interchange.convert import from_record, to_record
from cvwrapr_py.interchange.decode import decode
from cvwrapr_py.interchange.encode import encode
from cvwrapr_py.interchange.records import RObject
from cvwrapr_py.threads import core_count, thread_map

_UNPACKERS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: zlib.decompressobj(31),
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ\0": lzma.LZMADecompressor,
}
_STARTS = (b"X\n\0\0\0", b"A\n2\n", b"A\n3\n", b"A\r\n2\r", b"A\r\n3\r")
_NOT_RDS = {
    (b"RDX", b"RDA", b"RDB"): "It is an .RData file, not an rds file. In R, load() it and saveRDS() the object.",
    (b"\x28\xb5\x2f\xfd",): "It is compressed with zstd. In R, save it with saveRDS's default compression.",
    (b"B\n",): "It is in one machine's own byte order. In R, save it with saveRDS.",
}
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_CHUNK = 2**19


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


def _check_start(start: bytes) -> None:
    if not start.startswith(_STARTS):
        if any(known.startswith(start) for known in (*_STARTS, *_UNPACKERS)):
            raise InputError("It is truncated." if start else "It is empty.")
        advice = next((message for magic, message in _NOT_RDS.items() if start.startswith(magic)), None)
        raise InputError(advice or f"It is not an rds file: it starts with {start!r}.")


def _unpacked(data: bytes, unpacker: Callable[[], Any]) -> bytes:
    """In one call for each stream, which is faster than `gzip.open` and its like."""
    _check_start(unpacker().decompress(data[: 2**20], 16) or b"X")
    parts, room = [], int(memory_bytes() / 3)  # its arrays are copies
    while data:
        parts.append((stream := unpacker()).decompress(data, room))
        if (room := room - len(parts[-1])) <= 0:
            raise InputError(f"It unpacks to over {memory_bytes() / 3 / 2**30:,.1f} GiB, too much for the memory.")
        if not stream.eof:
            raise InputError("It is truncated: its compressed data ends early.")
        data = stream.unused_data.lstrip(b"\0")
    return b"".join(parts)


def _contents(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        start = file.read(16)
        unpacker = next((make for magic, make in _UNPACKERS.items() if start.startswith(magic)), None)
        if unpacker is None:
            _check_start(start)
        check_fits(path.stat().st_size / 4, "It")
        file.seek(0)
        data = file.read()
    try:
        return _unpacked(data, unpacker) if unpacker else data
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"It is damaged: its compressed data cannot be read ({error}).") from None


def read_record(path: Any) -> RObject | None:
    with _naming(path):
        return decode(_contents(_as_path(path)))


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


def _deflate(chunk: memoryview) -> bytes:
    """Measured numbers hardly repeat, so where a sample says so, the slow search for repeats is left out."""
    sample = chunk[len(chunk) // 2 :][:8192]
    strategy = zlib.Z_RLE if len(zlib.compress(sample, 1)) > 0.85 * len(sample) else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(2, wbits=-15, strategy=strategy)
    return packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH)


def _gzipped(data: memoryview) -> Iterator[bytes]:
    """One gzip stream, whose blocks are compressed on all cores."""
    yield _GZIP_HEADER
    yield from thread_map(_deflate, [data[k : k + _CHUNK] for k in range(0, len(data), _CHUNK)], core_count())
    yield zlib.compressobj(wbits=-15).flush() + struct.pack("<2I", zlib.crc32(data), len(data) % 2**32)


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
    data = encode(to_record(result))
    draft = target.with_name(f".{uuid.uuid4().hex}.rds.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(_gzipped(data) if compress else [data])
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
