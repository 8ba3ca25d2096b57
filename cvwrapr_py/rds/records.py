"""R's objects as plain records. None stands for NULL."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvwrapr_py.errors import InputError

NA_INTEGER = -(2**31)
NA_REAL = np.array([0x7FF80000000007A2], np.uint64).view(float)[0]
NUMBERS = ("logical", "integer", "double")


class ConversionWarning(UserWarning):
    """Part of an object has no place on the other side."""


class Unsupported(InputError):
    """An R object is sound, but has no counterpart here. It opens as a plain record."""


@dataclass(frozen=True, eq=False, repr=False)
class RObject:
    """An R object as data. Nothing in it can run.

    | kind | value |
    | logical, integer | a flat int32 array, with R's NA |
    | double, complex, raw | a flat array |
    | character, list | a list, with None for NA or NULL |
    | symbol | its name |
    | call, pairlist | a list of (tag, item) |
    | function | (environment, arguments, body) |
    | environment | a dict of its variables |
    | S4, and what is not read, such as byte code | None |
    """

    kind: str
    value: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def attribute(self, name: str) -> Any:
        """The value of an attribute, or None."""
        return getattr(self.attributes.get(name), "value", None)

    @property
    def classes(self) -> list[str]:
        classes = self.attribute("class")
        return classes if isinstance(classes, list) else []

    @property
    def fields(self) -> dict[str, Any]:
        """A list's items by name."""
        return dict(zip(self.attribute("names") or (), self.value, strict=False))

    def having(self, attributes: Mapping[str, Any]) -> RObject:
        """With more attributes. As in R, NULL removes one."""
        return replace(self, attributes={k: v for k, v in {**self.attributes, **attributes}.items() if v is not None})

    def __repr__(self) -> str:
        return f"<R object of class {', '.join(map(repr, self.classes))}>" if self.classes else f"<R {self.kind}>"


def text(values: str | Iterable[str | None]) -> RObject:
    return RObject("character", [values] if isinstance(values, str) else list(values))


def numbers(values: Any, names: Iterable[str] | None = None) -> RObject:
    """A vector or array of booleans, integers or floats. Integers beyond R's become doubles, and NaN becomes NA."""
    array = np.asarray(values)
    flat, kind = array.ravel(order="F"), "double"
    if flat.dtype.kind in "biu":
        largest = max(int(flat.max(initial=0)), -int(flat.min(initial=0)))
        if largest > 2**53:
            raise InputError(f"R's numbers cannot hold the integer {largest} exactly. Store it as text.")
        kind = "logical" if flat.dtype.kind == "b" else "integer" if largest < 2**31 else "double"
    flat = flat.astype(float if kind == "double" else np.int32, copy=False)
    if kind == "double" and (missing := np.isnan(flat)).any():
        flat = np.where(missing, NA_REAL, flat)
    shape = RObject("integer", np.array(array.shape, np.int32)) if array.ndim > 1 else None
    return RObject(kind, flat).having({"dim": shape, "names": None if names is None else text(names)})


def named_list(fields: Mapping[str, Any], *classes: str) -> RObject:
    return RObject("list", list(fields.values())).having(
        {"names": text(fields), "class": text(classes) if classes else None}
    )


def name_lists(*axes: Iterable[str] | None) -> RObject:
    """The value of `dimnames`."""
    return RObject("list", [None if names is None else text(names) for names in axes])


def axis_names(record: RObject, axis: int) -> list[str] | None:
    axes = record.attribute("Dimnames" if record.kind == "S4" else "dimnames")
    return getattr(axes[axis], "value", None) if axes else None


def shaped(record: RObject, flat: Any) -> Any:
    shape = record.attribute("dim")
    return flat if shape is None else flat.reshape(shape, order="F")


def floats(record: RObject) -> Any:
    """The numbers in their shape, with NaN for NA."""
    if record.kind not in NUMBERS:
        raise InputError(f"{record} stands where numbers should be.")
    values = record.value
    # R's NA is a signalling NaN, at which NumPy's arithmetic would warn.
    missing = np.isnan(values) if record.kind == "double" else values == NA_INTEGER
    return shaped(record, np.where(missing, np.nan, values) if missing.any() else values.astype(float, copy=False))


def scalar(record: RObject) -> float:
    return floats(record).item()
