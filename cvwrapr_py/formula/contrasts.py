"""How one variable becomes columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.values import Labels, Numbers, Value, as_labels, numbers, with_known_levels

_MAX_ORDERED_LEVELS = 95  # R's limit
_LOGICAL = {"0": "FALSE", "1": "TRUE"}


class OneLevel(InputError):
    """A factor has too few levels for a contrast."""

    label: str
    levels: tuple[str, ...]


def polynomial_contrasts(count: int) -> Floats:
    """R's `contr.poly`, transposed: orthonormal polynomials of degree 1 and up on equally spaced points.

    They are the eigenvectors of their recurrence's matrix, which stay accurate where powers do not.
    """
    k = np.arange(1, count)
    vectors = np.linalg.eigh(np.diag(k * np.sqrt((count**2 - k**2) / (4 * k**2 - 1)), -1)).eigenvectors
    contrasts = (vectors * np.sign(vectors[0]))[1:]
    # Restoring their symmetry makes the odd ones exactly 0 at the centre.
    return (contrasts + (-1.0) ** k[:, None] * contrasts[:, ::-1]) / 2


def is_categorical(value: Value) -> bool:
    return isinstance(value, Labels) or value.kind == "logical"


def shape_of(value: Value) -> tuple[str, tuple[str, ...]]:
    """All that a coding depends on: the kind, and the levels or the names of a matrix's columns."""
    if isinstance(value, Numbers):
        return value.kind, value.names or ()
    # R makes text a factor only now, after incomplete rows have gone.
    return value.kind, (value.drop_unused() if value.kind == "text" else value).levels


@dataclass(frozen=True)
class Coding:
    """A factor with no `contrasts` gets an indicator for each of its last `len(suffixes)` levels."""

    suffixes: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    contrasts: Floats | None = None

    @classmethod
    def learn(cls, value: Value, label: str, all_levels: bool) -> Coding:
        return cls.of(*shape_of(value), label, all_levels)

    @classmethod
    def of(cls, kind: str, names: tuple[str, ...], label: str, all_levels: bool) -> Coding:
        if kind in ("double", "integer"):
            return cls(names if len(names) > 1 else ("",))
        levels = ("FALSE", "TRUE") if kind == "logical" else names
        if len(levels) < 2:
            found = f"only the level {levels[0]!r}" if levels else "no levels"
            error = OneLevel(f"{label} has {found} in the complete rows, and a factor needs at least 2.")
            error.label, error.levels = label, levels
            raise error
        if all_levels or kind != "ordered":
            return cls(levels if all_levels else levels[1:], levels)
        if len(levels) > _MAX_ORDERED_LEVELS:
            raise InputError(
                f"{label} is ordered and has {len(levels)} levels, but polynomial contrasts allow "
                f"{_MAX_ORDERED_LEVELS}. Make it unordered, or a number."
            )
        suffixes = (".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels))))
        return cls(suffixes[: len(levels) - 1], levels, polynomial_contrasts(len(levels)))

    def conform(self, value: Value, label: str) -> Value:
        """A variable of new data, as the kind of value that this coding was learnt from."""
        if self.levels is None:
            if isinstance(value, Labels):
                raise InputError(f"{label} was numeric in the fit, but now holds text or categories.")
            if (width := len(value.names or "1")) != len(self.suffixes):
                raise InputError(f"{label} had {len(self.suffixes)} columns in the fit, but now has {width}.")
            return value
        labels = as_labels(value)
        if self.levels == ("FALSE", "TRUE"):
            labels = labels.renamed([_LOGICAL.get(level, level) for level in labels.levels])
        return with_known_levels(labels, self.levels, label)

    def apply(self, value: Value) -> Iterable[NDArray[np.float64 | np.bool_]]:
        """One row for each of the variable's columns."""
        if self.levels is None:
            array = numbers(value).array
            return array if array.ndim == 2 else (array,)
        codes = value.codes_in(self.levels) if isinstance(value, Labels) else value.array.astype(np.int64)
        if self.contrasts is not None:
            return self.contrasts.take(codes, axis=1)
        narrow = np.min_scalar_type(len(self.levels))
        shown = np.arange(len(self.levels), dtype=narrow)[-len(self.suffixes) :]
        return codes.astype(narrow) == shown[:, None]
