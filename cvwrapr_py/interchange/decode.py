"""R's serialisation to records, on rdata's parser. Nothing is evaluated, and byte code is stepped over.

The layout is that of "Serialization Formats" in the R Internals manual. This adds the types that rdata lacks,
and takes over where it is slow, recurses along a list, or believes a length.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser

from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import number_text
from cvwrapr_py.inputs.memory import check_fits
from cvwrapr_py.interchange.records import NA_INTEGER, RObject, floats, text
from cvwrapr_py.interchange.strings import read_run

SYMBOL, PAIRLIST, FUNCTION, ENVIRONMENT, CALL, STRING, CHARACTER, S4 = 1, 2, 3, 4, 6, 9, 16, 25
BASE, MISSING, NULL, REFERENCE = 241, 251, 254, 255
VECTORS = {10: "logical", 13: "integer", 14: "double", 15: "complex", CHARACTER: "character", 19: "list", 24: "raw"}
OBJECT, HAS_ATTRIBUTES, HAS_TAG = 1 << 8, 1 << 9, 1 << 10
_PROMISE, _DOTS, _BYTE_CODE, _WEAK, _RAW, _ALTREP, _REPEAT, _FIRST_USE = 5, 17, 21, 23, 24, 238, 243, 244
_KINDS = VECTORS | {7: "built-in function", 8: "built-in function", 20: "expression", 22: "pointer", S4: "S4"}
_CODE_CELLS = {PAIRLIST: False, CALL: False, 239: True, 240: True}  # whether each has attributes
_CONSTANTS = dict.fromkeys((BASE, 242, 250, 253), RObject("environment", {}))
_CONSTANTS |= {MISSING: RObject("symbol", ""), 252: RObject("unbound value")}
_LATIN1, _BYTES, _MARKED = 1 << 14, 1 << 13, 1 << 15 | 1 << 18
_INTEGER = struct.Struct(">i").unpack_from


class Truncated(InputError):
    """The bytes end before the object does."""


def _pairs(pairlist: RObject | None) -> dict[str, Any]:
    return {} if pairlist is None else dict(pairlist.value)


def _expanded(info: RObject, state: RObject) -> RObject:
    """The vector that an ALTREP stands for."""
    name = info.value[0][1].value
    if name in ("compact_intseq", "compact_realseq"):
        count, start, step = state.value.tolist()
        check_fits(2 * count, f"Its sequence of {count:,.0f} numbers")
        values = start + step * np.arange(int(count))
        return RObject("double", values) if "real" in name else RObject("integer", values.astype(np.int32))
    if name == "deferred_string":
        source = state.value[0][1]
        if source.kind == "integer":
            return text(None if value == NA_INTEGER else str(value) for value in source.value.tolist())
        return text(None if value != value else number_text(value) for value in floats(source).tolist())
    if name.startswith("wrap_"):
        return state.value[0][1]
    raise InputError(f"It holds a {name!r}, which only R can expand. Save it with saveRDS(..., version = 2).")


class _Reader(Parser):
    """rdata's methods call `parse_R_object` for an object's parts, so they too are records."""

    def begin(self, size: int) -> Any:
        self.size, self.encoding = size, "utf-8"
        self.held: int | None = None  # flags that were read here, and that rdata will ask for
        self.references: list[Any] = []
        self.known: dict[int, RObject] = {}
        native = self.parse_extra_info(self.parse_versions()).encoding or ""
        if native.upper().startswith(("CP", "ISO", "LATIN")):
            self.encoding = native
        return self.parse_R_object()

    def next_int(self) -> int:
        return super().parse_int()

    def parse_int(self) -> int:
        held, self.held = self.held, None
        return self.next_int() if held is None else held

    def length(self) -> int:
        count = self.next_int()
        if count == -1:
            count = self.next_int() << 32 | self.next_int() & 0xFFFFFFFF
        if count < 0:
            raise ValueError("a length is negative")
        if count > self.size:
            raise Truncated(f"It is truncated or damaged: it claims {count:,} items, in {self.size:,} bytes.")
        return count

    def _parse_array(self, dtype: Any) -> Any:
        return self._parse_array_values(dtype, self.length())

    def parse_nullable_int_array(self) -> Any:
        return self._parse_array(np.int32)

    parse_nullable_bool_array = parse_nullable_int_array

    def _parse_vector_value(self, *_: Any) -> list[Any]:
        return [self.parse_R_object() for _ in range(self.length())]

    def strings(self, count: int) -> list[str | None]:
        return [self.string(self.next_int()) for _ in range(count)]

    def string(self, flags: int) -> str | None:
        if flags & 0xFF != STRING or (length := self.next_int()) < -1:
            raise ValueError("a string is malformed")
        if length == -1:
            return None
        data = self.parse_string(length)
        try:
            return data.decode(
                "cp1252" if flags & (_LATIN1 | _BYTES) else "utf-8" if flags & _MARKED else self.encoding
            )
        except UnicodeDecodeError:  # version 2 does not name the encoding of unmarked text
            return data.decode("latin-1")

    def raw(self, count: int) -> Any:
        return np.frombuffer(self.parse_string(count), np.uint8).copy()

    def attributes(self, flags: int) -> dict[str, Any]:
        return _pairs(self.parse_R_object()) if flags & HAS_ATTRIBUTES else {}

    def parse_R_object(self, *_: Any) -> Any:
        return self.item(self.next_int())

    def item(self, flags: int) -> Any:
        code = flags & 0xFF
        if code == NULL:
            return None
        if code == REFERENCE:
            return self.known[(flags >> 8 or self.next_int()) - 1]
        if code in (PAIRLIST, CALL, _DOTS):
            return self.pairlist(flags)
        if code == STRING:
            return self.string(flags)
        if code in (CHARACTER, _RAW):
            values = (self.raw if code == _RAW else self.strings)(self.length())
            return RObject(VECTORS[code], values, self.attributes(flags))
        if code in (FUNCTION, _PROMISE):
            attributes, environment = self.attributes(flags), self.parse_R_object() if flags & HAS_TAG else None
            first, second = self.parse_R_object(), self.parse_R_object()
            return first if code == _PROMISE else RObject("function", (environment, first, second), attributes)
        if code == _BYTE_CODE:
            self.next_int()
            self.skip_byte_code()
            return RObject("byte code", None, self.attributes(flags))
        if code == _WEAK:
            self.known[len(self.references)] = record = RObject("weak reference")
            self.references.append(None)
            self.attributes(flags)
            return record
        # A package's environment, and one that a hook stored, are laid out as a namespace is.
        return _CONSTANTS.get(code) or self.by_rdata(249 if code in (247, 248) else flags)

    def by_rdata(self, flags: int) -> RObject:
        code, position, self.held = flags & 0xFF, len(self.references), flags & ~HAS_TAG
        if code in (ENVIRONMENT, 22, 249):  # its own parts may refer to it
            self.known[position] = RObject(_KINDS.get(code, "environment"), {})
        parsed = super().parse_R_object(self.references)
        if code == SYMBOL:
            self.known[position] = RObject("symbol", parsed.value)
        elif code == ENVIRONMENT:
            for chain in (parsed.value.frame, *getattr(parsed.value.hash_table, "value", ())):
                self.known[position].value.update(_pairs(chain))
        elif code == _ALTREP:
            vector = _expanded(*parsed.value[:2])
            return RObject(vector.kind, vector.value, _pairs(parsed.value[2]))
        elif code not in (22, 249):
            return RObject(_KINDS[code], parsed.value, _pairs(parsed.attributes))
        return self.known[position]

    def pairlist(self, flags: int) -> RObject:
        record = RObject("call" if flags & 0xFF == CALL else "pairlist", [], self.attributes(flags))
        while True:
            tag = self.parse_R_object().value if flags & HAS_TAG else ""
            record.value.append((tag, self.parse_R_object()))
            if (flags := self.next_int()) & 0xFF not in (PAIRLIST, CALL, _DOTS):
                break
            self.attributes(flags)
        if (last := self.item(flags)) is not None:
            record.value.append(("", last))
        return record

    def skip_byte_code(self) -> None:
        """Its constants must be read, since later parts of the file refer to their symbols."""
        self.parse_R_object()
        pending = self.length()
        while pending:
            code, pending = self.next_int(), pending - 1
            if code == _FIRST_USE:
                self.next_int()
                code = self.next_int()
            if code == _BYTE_CODE:
                self.skip_byte_code()
            elif code == _REPEAT:
                self.next_int()
            else:
                if _CODE_CELLS.get(code):
                    self.parse_R_object()
                if (flags := self.next_int()) != NULL:
                    self.item(flags)
                pending += 2 * (code in _CODE_CELLS)


class _TextReader(_Reader, ParserASCII):
    def _readline(self) -> str:
        if not (line := self.file.readline()).endswith("\n"):
            raise Truncated("It is truncated: it ends in the middle of an object.")
        return line[:-1]

    def raw(self, count: int) -> Any:
        return np.array([int(self._readline(), 16) for _ in range(count)], np.uint8)


class _BinaryReader(_Reader):
    def __init__(self, data: memoryview) -> None:
        super().__init__(expand_altrep=False)
        self.data, self.at = data, 0
        self.skipped: dict[bytes, bytes] = {}

    def take(self, size: int) -> memoryview:
        if size > (left := len(self.data) - self.at) or size < 0:
            raise Truncated(f"It is truncated or damaged: an object claims {size:,} bytes, and {left:,} are left.")
        self.at += size
        return self.data[self.at - size : self.at]

    def next_int(self) -> int:
        self.at += 4
        return _INTEGER(self.data, self.at - 4)[0]

    def skip_byte_code(self) -> None:
        """Each fit in a kfoldcv result holds the same function. A copy that defines no symbol is read once."""
        start, count = self.at, len(self.references)
        known = self.skipped.get(key := bytes(self.data[start : start + 64]))
        if known is not None and known == bytes(self.data[start : start + len(known)]):
            self.at += len(known)
            return
        super().skip_byte_code()
        if len(self.references) == count:
            self.skipped[key] = bytes(self.data[start : self.at])

    def parse_string(self, length: int) -> bytes:
        return bytes(self.take(length))

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        stored = np.dtype(dtype).newbyteorder(">")
        return np.frombuffer(self.take(length * stored.itemsize), stored).astype(dtype)

    def strings(self, count: int) -> list[str | None]:
        out: list[str | None] = []
        while left := count - len(out):
            run: list[str | None] = []
            if left > 40:
                window = np.frombuffer(self.data[self.at : self.at + min(32 * left, 2**19)], np.uint8)
                try:
                    run, size = read_run(window, left)
                except UnicodeDecodeError:
                    size = 0
                self.at += size
            # Long strings and other encodings go one by one.
            out += run if len(run) > 40 else run + super().strings(min(left - len(run), 1000))
        return out


def decode(data: Any) -> RObject | None:
    """From the bytes of R's `serialize`, binary or ASCII."""
    view = memoryview(data).cast("B")
    if view[:1] == b"A":
        body = view[3:] if view[1:2] == b"\r" else view[2:]
        reader: _Reader = _TextReader(body, expand_altrep=False, altrep_constructor_dict={})
    else:
        reader = _BinaryReader(view[2:])
    try:
        return reader.begin(len(view))
    except InputError:
        raise
    except struct.error:
        raise Truncated("It is truncated: it ends in the middle of an object.") from None
    except RecursionError:
        raise InputError("Its objects are nested too deeply to read.") from None
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, NotImplementedError) as error:
        raise InputError(f"It is damaged: its bytes are not an R object ({error}).") from error
