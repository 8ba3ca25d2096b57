"""R's serialisation to records, on rdata's parser. Nothing is evaluated, and byte code is stepped over.

The layout is that of "Serialization Formats" in the R Internals manual. This adds the types that rdata lacks,
and takes over where it is slow, recurses along a list, or believes a length. Its parser classes are private, so
pyproject.toml bounds its version.
"""

from __future__ import annotations

import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser

from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.threads import process_wide
from cvwrapr_py.errors import InputError
from cvwrapr_py.rds.altrep import expanded
from cvwrapr_py.rds.encodings import NativeText, western
from cvwrapr_py.rds.records import NA_INTEGER, NA_REAL, RObject
from cvwrapr_py.rds.strings import read_run

SYMBOL, PAIRLIST, FUNCTION, ENVIRONMENT, CALL, STRING, CHARACTER, S4 = 1, 2, 3, 4, 6, 9, 16, 25
BASE, MISSING, NULL, REFERENCE = 241, 251, 254, 255
VECTORS = {10: "logical", 13: "integer", 14: "double", 15: "complex", CHARACTER: "character", 19: "list", 24: "raw"}
OBJECT, HAS_ATTRIBUTES, HAS_TAG = 1 << 8, 1 << 9, 1 << 10
_PROMISE, _DOTS, _BYTE_CODE, _WEAK, _RAW, _ALTREP, _REPEAT, _FIRST_USE = 5, 17, 21, 23, 24, 238, 243, 244
_POINTER, _NAMESPACE = 22, 249
_KINDS = {7: "built-in function", 8: "built-in function", 20: "expression", _POINTER: "pointer", S4: "S4"}
_STORED = {code: np.dtype(dtype) for code, dtype in {10: ">i4", 13: ">i4", 14: ">f8", 15: ">c16"}.items()}
_CELLS = (PAIRLIST, CALL, _DOTS)
_CODE_CELLS = {PAIRLIST: False, CALL: False, 239: True, 240: True}  # whether each has attributes
_CONSTANTS = dict.fromkeys((BASE, 242, 250, 253), RObject("environment", {}))
_CONSTANTS |= {MISSING: RObject("symbol", ""), 252: RObject("unbound value")}
_LATIN1, _BYTES, _MARKED = 1 << 14, 1 << 13, 1 << 15 | 1 << 18
_INTEGER = struct.Struct(">i").unpack_from
_FRAMES = 50_000  # those of plain Python calls, which take no room on the machine's stack
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, AssertionError, NotImplementedError, OverflowError)
_TRUNCATED = "It is truncated: it ends in the middle of an object."


def _pairs(pairlist: RObject | None) -> dict[str, Any]:
    return {} if pairlist is None else dict(pairlist.value)


@contextmanager
def _deep_stack() -> Iterator[None]:
    """A formula nests once for each of its terms, and a dendrogram once for each leaf."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


_nesting = process_wide(_deep_stack)


class _Reader(Parser):
    """rdata's methods call `parse_R_object` for an object's parts, so they too are records."""

    def begin(self, size: float, encoding: str | None) -> Any:
        self.size = size
        self.held: int | None = None  # flags that were read here, and that rdata will ask for
        self.known: list[RObject] = []  # what later parts may refer to
        self.native = NativeText(encoding, self.parse_extra_info(self.parse_versions()).encoding)
        record = self.parse_R_object()
        if self.has_more():
            raise ValueError("more follows the object's end")
        return record

    def has_more(self) -> bool:
        return bool(self.file.read().strip())

    def next_int(self) -> int:
        return super().parse_int()

    def parse_int(self) -> int:
        held, self.held = self.held, None
        return self.next_int() if held is None else held

    def length(self, cost: float = 0) -> int:
        """`cost` is the memory that each item will take with its copies, in numbers of 8 bytes."""
        count = self.next_int()
        if 0 <= count < 4096:
            return count
        if count == -1:
            count = self.next_int() << 32 | self.next_int() & 0xFFFFFFFF
        if count < 0:
            raise ValueError("a length is negative")
        if count > self.size:
            raise InputError(f"It is truncated or damaged: it claims {count:,} items, in {self.size:,} bytes.")
        check_fits(count * cost, f"It claims {count:,} items, which")
        return count

    def array(self, stored: Any, count: int) -> Any:
        return self._parse_array_values(stored.type, count)

    def _parse_vector_value(self, *_: Any) -> list[Any]:
        return [self.item(self.next_int()) for _ in range(self.length(8))]

    def strings(self, count: int) -> list[str | None]:
        return [self.string(self.next_int()) for _ in range(count)]

    def string(self, flags: int) -> str | None:
        if flags & 0xFF != STRING or (length := self.next_int()) < -1:
            raise ValueError("a string is malformed")
        if length == -1:
            return None
        data = self.parse_string(length)
        if flags & _MARKED:
            return data.decode(errors="backslashreplace")  # R lets broken UTF-8 be, and prints its bytes so
        return western(data) if flags & (_LATIN1 | _BYTES) else self.native.decode(data)

    def attributes(self, flags: int) -> dict[str, Any]:
        return _pairs(self.item(self.next_int())) if flags & HAS_ATTRIBUTES else {}

    def parse_R_object(self, *_: Any) -> Any:
        return self.item(self.next_int())

    def item(self, flags: int) -> Any:
        code = flags & 0xFF
        if code == NULL:
            return None
        if code == REFERENCE:
            return self.known[(flags >> 8 or self.next_int()) - 1]
        if code in VECTORS:
            if code in _STORED:
                values = self.array(stored := _STORED[code], self.length(3 * stored.itemsize / 8))
            elif code == CHARACTER:
                values = self.strings(self.length(8))
            else:
                values = self.raw(self.length(3 / 8)) if code == _RAW else self._parse_vector_value()
            return RObject(VECTORS[code], values, self.attributes(flags) if flags & HAS_ATTRIBUTES else {})
        if code in _CELLS:
            return self.pairlist(flags)
        if code == SYMBOL:
            self.known.append(record := RObject("symbol", self.string(self.next_int())))
            return record
        if code == STRING:
            return self.string(flags)
        if code in (FUNCTION, _PROMISE):
            attributes, environment = self.attributes(flags), self.parse_R_object() if flags & HAS_TAG else None
            first, second = self.parse_R_object(), self.parse_R_object()
            return first if code == _PROMISE else RObject("function", (environment, first, second), attributes)
        if code == _BYTE_CODE:
            self.next_int()
            self.skip_byte_code()
            return RObject("byte code", None, self.attributes(flags))
        if code == _WEAK:
            self.known.append(record := RObject("weak reference"))
            self.attributes(flags)
            return record
        # A package's environment, and one that a hook stored, are laid out as a namespace is.
        return _CONSTANTS.get(code) or self.by_rdata(_NAMESPACE if code in (247, 248) else flags)

    def by_rdata(self, flags: int) -> RObject:
        code, self.held = flags & 0xFF, flags & ~HAS_TAG
        if code in (ENVIRONMENT, _POINTER, _NAMESPACE):  # its own parts may refer to it
            self.known.append(record := RObject(_KINDS.get(code, "environment"), {}))
            parsed = super().parse_R_object()
            parts = parsed.value
            record.attributes.update(_pairs(parsed.attributes))
            for chain in (parts.frame, *getattr(parts.hash_table, "value", ())) if code == ENVIRONMENT else ():
                record.value.update(_pairs(chain))
            return record
        parsed = super().parse_R_object()
        if code == _ALTREP:
            vector = expanded(*parsed.value[:2])
            return RObject(vector.kind, vector.value, _pairs(parsed.value[2]))
        return RObject(_KINDS[code], parsed.value, _pairs(parsed.attributes))

    def pairlist(self, flags: int) -> RObject:
        record = RObject("call" if flags & 0xFF == CALL else "pairlist", [], self.attributes(flags))
        item, next_int = self.item, self.next_int
        while True:
            tag = item(next_int()).value if flags & HAS_TAG else ""
            record.value.append((tag, item(next_int())))
            if (flags := next_int()) & 0xFF not in _CELLS:
                break
            if flags & HAS_ATTRIBUTES:
                item(next_int())
        if (last := self.item(flags)) is not None:
            record.value.append(("", last))
        return record

    def skip_byte_code(self) -> None:
        """Its constants must be read, since later parts of the file refer to their symbols."""
        self.parse_R_object()
        pending, next_int = self.length(), self.next_int
        while pending:
            code, pending = next_int(), pending - 1
            if code == _FIRST_USE:
                next_int()
                code = next_int()
            if code == _BYTE_CODE:
                self.skip_byte_code()
            elif code == _REPEAT:
                next_int()
            else:
                if code in _CODE_CELLS:
                    pending += 2
                    if _CODE_CELLS[code]:
                        self.parse_R_object()
                # Most are NULL, or a short reference.
                if (flags := next_int()) != NULL and (flags & 0xFF != REFERENCE or flags == REFERENCE):
                    self.item(flags)


class _TextReader(_Reader, ParserASCII):
    def _readline(self) -> str:
        if not (line := self.file.readline()).endswith("\n"):
            raise InputError(_TRUNCATED)
        return line[:-1]

    def next_double(self) -> float:
        """`ascii = NA` writes doubles in hexadecimal."""
        line = self._readline()
        return NA_REAL if line == "NA" else float.fromhex(line) if "x" in line else float(line)

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        kind = np.dtype(dtype).kind
        if kind == "i":
            lines = (self._readline() for _ in range(length))
            return np.array([NA_INTEGER if line == "NA" else int(line) for line in lines], dtype)
        count = 2 * length if kind == "c" else length
        return np.array([self.next_double() for _ in range(count)], float).view(dtype)

    def raw(self, count: int) -> Any:
        return np.array([int(self._readline(), 16) for _ in range(count)], np.uint8)


class _BinaryReader(_Reader):
    """It holds one piece of the bytes at a time. Large arrays are filled straight from the pieces."""

    def __init__(self, first: Any, rest: Iterator[Any]) -> None:
        super().__init__(expand_altrep=False)
        self.data, self.at, self.rest = first, 2, rest
        self.skipped: dict[bytes, bytes] = {}

    def has(self, size: int) -> bool:
        """Whether `size` more bytes are there, which are then in `data`."""
        if (missing := self.at + size - len(self.data)) > 0:
            parts = [self.data[self.at :]]
            while missing > 0 and len(piece := next(self.rest, b"")):
                parts.append(piece)
                missing -= len(piece)
            self.data, self.at = b"".join([part for part in parts if len(part)]), 0
        return missing <= 0

    def need(self, size: int) -> None:
        if not self.has(size):
            raise InputError(_TRUNCATED)

    def has_more(self) -> bool:
        return self.has(1)

    def next_int(self) -> int:
        try:
            (value,) = _INTEGER(self.data, self.at)
        except struct.error:
            self.need(4)
            (value,) = _INTEGER(self.data, self.at)
        self.at += 4
        return value

    def skip_byte_code(self) -> None:
        """Each fit in a kfoldcv result holds the same function. A copy that defines no symbol is read once."""
        data, start, count = self.data, self.at, len(self.known)
        known = self.skipped.get(key := bytes(data[start : start + 64]))
        if known is not None and known == bytes(data[start : start + len(known)]):
            self.at += len(known)
            return
        super().skip_byte_code()
        if len(self.known) == count and self.data is data:
            self.skipped[key] = bytes(data[start : self.at])

    def parse_string(self, length: int) -> bytes:
        if not 0 <= length <= len(self.data) - self.at:
            if length < 0:
                raise ValueError("a length is negative")
            check_fits(length / 2, f"It claims a text of {length:,} bytes, which")
            self.need(length)
        self.at += length
        return bytes(self.data[self.at - length : self.at])

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        return self.array(np.dtype(dtype).newbyteorder(">"), length)

    def raw(self, count: int) -> Any:
        return self.array(np.dtype(np.uint8), count)

    def array(self, stored: Any, count: int) -> Any:
        out, done, width = np.empty(count, stored.type), 0, stored.itemsize
        while done < count:
            if not (step := min(count - done, (len(self.data) - self.at) // width)):
                self.need(width)
                continue
            out[done : done + step] = np.frombuffer(self.data, stored, step, self.at)
            self.at, done = self.at + step * width, done + step
        return out

    def strings(self, count: int) -> list[str | None]:
        if count <= 40:
            return super().strings(count)
        out: list[str | None] = []
        while (left := count - len(out)) > 40:
            self.has(size := min(32 * left, 2**18))
            try:
                run, size = read_run(np.frombuffer(self.data, np.uint8)[self.at : self.at + size], left)
            except UnicodeDecodeError:
                run, size = [], 0
            self.at += size
            # Long strings and other encodings go one by one.
            out += run if len(run) > 40 else run + super().strings(min(left - len(run), 1000))
        out += super().strings(left)
        return out


def decode(pieces: Iterator[Any], size: float, encoding: str | None = None) -> RObject | None:
    """From the bytes of R's `serialize`, binary or ASCII. There are at most `size`, and the first piece has two."""
    if (first := next(pieces))[:1] == b"A":
        body = b"".join([first, *pieces]).partition(b"\n")[2]
        reader: _Reader = _TextReader(memoryview(body), expand_altrep=False, altrep_constructor_dict={})
        size = len(body)
    else:
        reader = _BinaryReader(first, pieces)
    try:
        with _nesting():
            return reader.begin(size, encoding)
    except InputError:
        raise
    except RecursionError:
        raise InputError("Its objects are nested too deeply to read.") from None
    except _MALFORMED as error:
        raise InputError(f"It is damaged: its bytes are not an R object ({error}).") from error
