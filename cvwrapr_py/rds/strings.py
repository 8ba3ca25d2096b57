"""Character vectors in R's binary format, many strings at a time.

Each string is 4 bytes of flags, 4 of length (-1 for NA), and its bytes, of which none is NUL.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from cvwrapr_py.errors import InputError

_NA, _UTF8, _ASCII = 0x9, 0x8009, 0x40009


def read_run(window: Any, count: int) -> tuple[list[str | None], int]:
    """Up to `count` UTF-8 strings that lie whole at the start of an array of bytes, and the bytes that they take."""
    starts = np.flatnonzero(window[3:-4] == 9)
    words = np.ndarray(max(len(window) - 3, 0), ">i4", window, strides=1)
    flags, lengths = words[starts], words[starts + 4]
    found = ((flags == _ASCII) | (flags == _UTF8)) & (lengths >= 0) | (flags == _NA) & (lengths == -1)
    starts, lengths = starts[found][:count], lengths[found][:count]
    ends = starts + 8 + np.maximum(lengths, 0)
    # Only a chain from the first byte is known to be headers, and not text that looks like them.
    chained = (starts == np.concatenate([[0], ends[:-1]])) & (ends <= len(window))
    if not (count := len(starts) if chained.all() else int(chained.argmin())):
        return [], 0
    kept = np.ones(ends[count - 1], bool)
    np.ndarray(len(kept) - 6, "V7", kept, strides=1)[starts[:count] + 1] = bytes(7)  # each header leaves one NUL
    strings: list[Any] = window[: len(kept)][kept][1:].tobytes().decode().split("\0")
    if len(strings) != count:
        raise ValueError("a string holds a NUL")
    for position in np.flatnonzero(lengths[:count] < 0).tolist():
        strings[position] = None
    return strings, len(kept)


def write_strings(strings: list[str | None]) -> Any:
    """The bytes of all the strings, with their headers."""
    if len(strings) < 30 and all(string is not None and string.isprintable() for string in strings):
        return b"".join([struct.pack(">2i", _UTF8, len(data := str(string).encode())) + data for string in strings])
    missing = [k for k, string in enumerate(strings) if string is None] if None in strings else []
    present: Any = [string or "" for string in strings] if missing else strings
    try:
        out = np.frombuffer(bytearray(("\0" * 8).join(["", *present]), "utf-8"), np.uint8)
    except UnicodeEncodeError as error:
        raise InputError(f"R cannot hold the character {error.object[error.start]!r}, which is not Unicode.") from None
    zeros = np.flatnonzero(out == 0)
    if len(zeros) != 8 * len(strings):
        culprit = next(string for string in present if "\0" in string)
        raise InputError(f"R cannot hold the text {culprit!r}, which has a NUL character.")
    headers = np.empty((len(strings), 2), ">i4")
    headers[:, 0], headers[:, 1] = _UTF8, np.diff(zeros[::8], append=len(out)) - 8
    headers[missing] = _NA, -1
    out[zeros] = headers.view(np.uint8).ravel()
    return out
