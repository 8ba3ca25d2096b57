"""Records to R's serialisation, version 3. rdata's writer lacks S4 objects and functions, so it does the header."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np
from rdata.parser import RExtraInfo, RVersions
from rdata.unparser import UnparserXDR

from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.rds import decode as codes
from cvwrapr_py.rds.records import RObject
from cvwrapr_py.rds.strings import write_strings

_VERSIONS = RVersions(3, 0x040400, 0x030500)  # as R 4.4 writes, for R 3.5 or later
_CODES = {kind: code for code, kind in codes.VECTORS.items()} | {"expression": 20}
_S4_BIT = 1 << 16


class _Writer(UnparserXDR):
    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.symbols = {"": struct.pack(">i", codes.MISSING)}  # how to refer to each that was written

    def unparse_int(self, value: int) -> None:
        self.file.write(struct.pack(">i", value))

    def head(self, code: int, attributes: dict[str, Any]) -> None:
        self.unparse_int(code | codes.OBJECT * ("class" in attributes) | codes.HAS_ATTRIBUTES * bool(attributes))

    def symbol(self, name: str) -> None:
        if name in self.symbols:
            self.file.write(self.symbols[name])
        else:
            self.unparse_int(codes.SYMBOL)
            self.file.write(write_strings([name]))
            self.symbols[name] = struct.pack(">i", len(self.symbols) << 8 | codes.REFERENCE)

    def attributes(self, attributes: dict[str, Any]) -> None:
        if attributes:
            self.cells(codes.PAIRLIST, attributes.items(), {})

    def cells(self, code: int, pairs: Any, attributes: dict[str, Any]) -> None:
        for tag, item in pairs:
            self.head(code | codes.HAS_TAG * bool(tag), attributes)
            self.attributes(attributes)
            if tag:
                self.symbol(tag)
            self.unparse_r_object(item)
            code, attributes = codes.PAIRLIST, {}
        self.unparse_int(codes.NULL)

    def unparse_r_object(self, record: RObject | None) -> None:
        if record is None:
            return self.unparse_int(codes.NULL)
        kind, value = record.kind, record.value
        if kind == "symbol":
            return self.symbol(value)
        if kind in ("call", "pairlist"):
            return self.cells(codes.CALL if kind == "call" else codes.PAIRLIST, value, record.attributes)
        if kind == "function" and value[0] is None:  # one made here, which needs only R's base environment
            self.unparse_int(codes.FUNCTION | codes.HAS_TAG)
            self.unparse_int(codes.BASE)
            self.unparse_r_object(value[1])
            return self.unparse_r_object(value[2])
        if kind != "S4" and kind not in _CODES:
            raise InputTypeError(f"It holds an R {kind}, which was not read and so cannot be written.")
        self.head(codes.S4 | _S4_BIT if kind == "S4" else _CODES[kind], record.attributes)
        if kind in ("character", "raw"):
            self.unparse_int(len(value))
            self.file.write(write_strings(value) if kind == "character" else value)
        elif kind in ("list", "expression"):
            self.unparse_int(len(value))
            for item in value:
                self.unparse_r_object(item)
        elif kind != "S4":
            self.unparse_int(len(value))
            self.file.write(np.ascontiguousarray(value, value.dtype.newbyteorder(">")))
        return self.attributes(record.attributes)


def encode(record: RObject | None) -> memoryview:
    """The bytes that R's `unserialize` takes."""
    writer = _Writer(out := io.BytesIO())
    writer.unparse_magic()
    writer.unparse_header(_VERSIONS, RExtraInfo("UTF-8"))
    writer.unparse_r_object(record)
    return out.getbuffer()
