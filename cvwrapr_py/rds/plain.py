"""What an R object opens as when it has no counterpart here."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.errors import InputError
from cvwrapr_py.rds.language import deparse
from cvwrapr_py.rds.notes import ATTRIBUTE
from cvwrapr_py.rds.records import RObject

_SHOWN = 20


def _contents(record: RObject) -> list[tuple[str | None, Any]]:
    if record.kind in ("list", "expression"):
        return list(zip(record.attribute("names") or [None] * len(record.value), record.value, strict=False))
    if record.kind in ("call", "pairlist"):
        return record.value
    if record.kind == "environment":
        return list(record.value.items())
    inner = record.attributes.get(".xData")  # a reference class keeps its fields in an environment
    return _contents(inner) if inner is not None else []


class RRecord(Mapping[str | int, Any]):
    """An R object of a class that is unknown here. Nothing in it can run, and `[]` reaches its parts.

    The parts are a list's items, an environment's variables and an S4 object's slots, by name. Those with no name go by
    their 0-based position. Any other attribute can be asked for by name too. Each part opens as in `read_rds`.

    Attributes
    ----------
    classes : tuple of str
        R's `class`.
    reason : str or None
        Why it could not be used, if its class is a known one.
    """

    def __init__(self, record: Any, read: Callable[[RObject | None], Any], reason: str | None = None) -> None:
        self.record: RObject = record
        self.classes, self.reason, self._read = tuple(record.classes), reason, read
        self._items = _contents(record)
        self._parts: dict[str | int, Any] = {}
        for position, (name, item) in enumerate(self._items):
            self._parts[name if name and name not in self._parts else position] = item
        self._attributes = {k: v for k, v in record.attributes.items() if k not in ("class", "names", ATTRIBUTE)}
        if record.kind == "S4":
            self._parts |= self._attributes

    @property
    def value(self) -> Any:
        """The object without its class, as R's `unclass` gives it. A call or a formula gives its text."""
        if self.record.kind in ("call", "symbol"):
            return deparse(self.record)
        return self._read(self.record.having({"class": None}))

    def __getitem__(self, key: str | int) -> Any:
        if key in self._parts:
            item = self._parts[key]
        elif key in self._attributes:
            item = self._attributes[key]
        elif isinstance(key, int) and -len(self._items) <= key < len(self._items):
            item = self._items[key][1]
        else:
            names = [name for name in (*self._parts, *self._attributes) if isinstance(name, str)]
            raise KeyError(f"{self.record!r} has no part {key!r}.{nearest(str(key), names)}")
        is_null_slot = item is not None and item.kind == "symbol" and item.value == "\x01NULL\x01"
        return None if is_null_slot else self._read(item)

    def __contains__(self, key: object) -> bool:
        return key in self._parts or key in self._attributes

    def __iter__(self) -> Iterator[str | int]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    # An environment may hold itself, so records are compared by identity.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, RRecord) and self.record is other.record

    def __hash__(self) -> int:
        return id(self.record)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        if not self.classes and self.reason is None:
            return repr(self.record)
        names = [str(name) for name in self._parts]
        listed = ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
        lines = [repr(self.record), self.reason, f"Parts: {listed}" if names else None]
        return "\n".join(filter(None, lines))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        reason = self.reason or "Its class is unknown here, and R's code is never run."
        raise InputError(f"This is only a record of {self.record!r}. {reason} Reach its parts with [].")

    predict = coef = summary = plot = _refuse
