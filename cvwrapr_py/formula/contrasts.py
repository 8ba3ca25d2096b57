"""How one variable becomes columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.data.attributes import NA_LEVEL, Contrasts
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.contrast_matrices import contrast_matrix
from cvwrapr_py.formula.values import Labels, Numbers, Value, as_labels, numbers, with_known_levels

_LOGICAL = {"0": "FALSE", "1": "TRUE"}


class OneLevel(InputError):
    """A factor has too few levels for a contrast."""

    label: str
    levels: tuple[str, ...]


def is_categorical(value: Value) -> bool:
    return isinstance(value, Labels) or value.kind == "logical"


@dataclass(frozen=True)
class Coding:
    """A factor with no `contrasts` gets an indicator for each of its last `len(suffixes)` levels.

    `contrasts` has a row for each suffix and a column for each level.
    """

    suffixes: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    contrasts: Floats | None = None

    @classmethod
    def learn(cls, value: Value, label: str, all_levels: bool, contrasts: Contrasts | None = None) -> Coding:
        """`contrasts` replace any that the factor has of its own."""
        if isinstance(value, Labels):
            # R makes text a factor only now, after incomplete rows have gone.
            levels = (value.drop_unused() if value.kind == "text" else value).levels
            contrasts = contrasts or value.contrasts
        elif value.kind == "logical":
            levels = ("FALSE", "TRUE")
        elif contrasts is not None:
            raise InputError(f"contrasts are for factors, and {label} is numeric. Write factor({label}).")
        else:
            return cls(value.names if value.names and len(value.names) > 1 else ("",))
        if len(levels) < 2:
            found = f"only the level {levels[0]!r}" if levels else "no levels"
            error = OneLevel(f"{label} has {found} in the complete rows, and a factor needs at least 2.")
            error.label, error.levels = label, levels
            raise error
        contrasts = contrasts or Contrasts("contr.poly" if value.kind == "ordered" else "contr.treatment")
        if all_levels or contrasts.function == "contr.treatment":
            return cls(_spelled(levels if all_levels else levels[1:]), levels)
        matrix = contrast_matrix(contrasts, levels, label)
        return cls(_spelled(matrix.names or ()), levels, matrix.array)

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

    def codes(self, value: Value) -> Ints:
        """Each row's position in `levels`."""
        if isinstance(value, Numbers):
            return value.array.astype(np.int64)
        return value.codes_in(self.levels or ())

    def apply(self, value: Value) -> Iterable[NDArray[np.float64 | np.bool_]]:
        """One row for each of the variable's columns."""
        if self.levels is None:
            return np.atleast_2d(numbers(value).array)
        if self.contrasts is not None:
            return self.contrasts.take(self.codes(value), axis=1)
        narrow = np.min_scalar_type(len(self.levels))  # which compares faster
        shown = np.arange(len(self.levels), dtype=narrow)[-len(self.suffixes) :]
        return self.codes(value).astype(narrow) == shown[:, None]


def _spelled(levels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple("NA" if level == NA_LEVEL else level for level in levels)
