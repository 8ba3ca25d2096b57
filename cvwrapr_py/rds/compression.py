"""The bytes of an rds file, unpacked a piece at a time, and packed on all cores."""

from __future__ import annotations

import bz2
import gzip
import lzma
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import core_count, thread_map
from cvwrapr_py.errors import InputError

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_PIECE = 2**19
_BLOCK = 2**17


def pieces(file: Any) -> Iterator[bytes]:
    return iter(lambda: file.read(_PIECE), b"")


UNPACKERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}


def unpacked(file: BinaryIO, magic: bytes) -> Iterator[bytes]:
    """The reader asks only for what it can hold, so a small file that claims a huge size is never unpacked."""
    size = 0
    try:
        for count, piece in enumerate(pieces(UNPACKERS[magic](file)), 1):
            size += len(piece)
            if count % 16 == 0:
                check_fits(size / 4, "What it unpacks to")
            yield piece
    except EOFError:
        raise InputError("It is truncated: its compressed data ends early.") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"It is damaged: its compressed data cannot be read ({error}).") from None


def _deflate(block: memoryview) -> bytes:
    """Measured numbers hardly repeat, so where a sample says so, the slow search for repeats is left out."""
    sample = block[len(block) // 2 :][:4096]
    strategy = zlib.Z_RLE if len(zlib.compress(sample, 1)) > 0.85 * len(sample) else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(2, wbits=-15, strategy=strategy)
    return packer.compress(block) + packer.flush(zlib.Z_SYNC_FLUSH)


def gzipped(data: memoryview) -> Iterator[bytes]:
    """One gzip stream, of blocks that are compressed apart."""
    yield _GZIP_HEADER
    yield from thread_map(_deflate, [data[k : k + _BLOCK] for k in range(0, len(data), _BLOCK)], core_count())
    yield b"\3\0" + struct.pack("<2I", zlib.crc32(data), len(data) % 2**32)  # an empty last block
