"""The order in which R sorts text in an English locale: a, A, b, B. It decides each factor's baseline."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

# Unicode's collation of ASCII, which ignores the other control characters.
_ASCII_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
_RANKS = {ord(character): rank for rank, character in enumerate(_ASCII_ORDER)}
_IGNORED = dict.fromkeys(code for code in range(128) if chr(code).lower() not in _ASCII_ORDER)


def _ascii_key(text: str) -> tuple[str, str, str]:
    """Letters first, and then case, with lower case first."""
    visible = text.translate(_IGNORED)
    return visible.lower().translate(_RANKS), visible.swapcase(), text


@functools.cache
def _unicode_key() -> Callable[[str], Any]:
    """Reading its table takes a fifth of a second, which plain ASCII need not wait for."""
    from pyuca import Collator

    weights = Collator().sort_key
    return lambda text: (weights(text), text)


def sort_levels(levels: Iterable[Any]) -> list[Any]:
    """Numbers by value. If any level is text, all sort as text."""
    levels = list(levels)
    if not any(isinstance(level, str) for level in levels):
        return sorted(levels)
    key = _ascii_key if all(str(level).isascii() for level in levels) else _unicode_key()
    return sorted(levels, key=lambda level: key(str(level)))
