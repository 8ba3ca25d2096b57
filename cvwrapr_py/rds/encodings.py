"""The encoding of text that R has not marked as UTF-8 or Latin-1."""

from __future__ import annotations

import codecs
import re

from cvwrapr_py.errors import InputError, warn
from cvwrapr_py.rds.records import ConversionWarning

_ASK = "Pass the encoding of the computer that saved it, such as encoding='gbk', 'cp1251' or 'latin1'."
# Western words have accents here and there. In other scripts nearly every byte is beyond ASCII.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|^[\x80-\xff]{2}$")


def is_known(encoding: str) -> bool:
    try:
        "a".encode(encoding)  # which also refuses codecs that are not for text, such as "hex"
    except (LookupError, ValueError):
        return False
    return True


def western(data: bytes) -> str:
    """R reads Latin-1 as Windows' superset of it, which leaves five bytes undefined."""
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return data.decode("latin-1")


class NativeText:
    """Decodes a file's unmarked text: as the user says, or else as the file says, or else as UTF-8.

    Files of R before 3.6 do not say. Text that is none of these is taken as Western only if it looks so.
    """

    def __init__(self, given: str | None, stated: str | None) -> None:
        is_stated = stated is not None and is_known(stated) and codecs.lookup(stated).name != "ascii"
        self.encoding = given or (stated if stated and is_stated else "utf-8")
        self.is_given, self.has_warned = given is not None, False

    def decode(self, data: bytes) -> str:
        try:
            return data.decode(self.encoding)
        except UnicodeDecodeError:
            problem = f"Its text {data[:40]!r} is not {self.encoding}"
        if self.is_given or _NOT_WESTERN.search(data):
            raise InputError(f"{problem}, and the file does not say what it is. {_ASK}")
        if not self.has_warned:
            self.has_warned = True
            warn(ConversionWarning(f"{problem}, so it is read as Latin-1: {western(data[:40])!r}. {_ASK}"))
        return western(data)
