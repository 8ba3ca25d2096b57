"""Dataset: the arguments of a fit or a score, checked once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.diagnosis import listed, lookalikes
from cvwrapr_py.data.labels import as_classes, as_factor, match_labels
from cvwrapr_py.data.numeric import as_floats, as_matrix, as_vector, as_weights, check_finite, refuse
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order, column_names, has_columns, row_count
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.survival.surv import as_surv, is_survival


class _Response(NamedTuple):
    values: Any
    labels: tuple[Any, ...] | None = None
    totals: Floats | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """y, weights and offset as a family reads them, and x where a built-in learner needs it.

    y is a vector, a matrix of responses, a Surv, or class proportions by row ("binomial" has two
    columns). `labels` names the classes or responses. `weights` includes the totals of rows of counts,
    and `given_weights` does not.
    """

    family: str | Family
    y: Any
    labels: tuple[Any, ...] | None
    weights: Floats
    given_weights: Floats
    offset: Floats | None = None
    x: Any = None
    x_names: tuple[str, ...] | None = None

    @classmethod
    def of(
        cls,
        family: str | Family,
        y: Any,
        weights: Any = None,
        offset: Any = None,
        *,
        x: Any = None,
        classes: tuple[Any, ...] | None = None,
        drop_unused: bool = False,
    ) -> Dataset:
        """`classes` are a fit's classes or responses. y is put in their order, and need not show them all.

        A Categorical's unused levels count as classes, except with `drop_unused` or for a fit to `x`.
        """
        x, y = as_table(x, "x"), as_response(y)
        check_same_order(x=x, y=y, weights=weights, offset=offset)
        matrix, names = (None, None) if x is None else as_matrix(x)
        n = row_count(y, "y")
        if matrix is not None:
            check_rows(y, "y", matrix.shape[0])
        if not n:
            raise InputError("y is empty.")
        values, labels, totals = _read_response(family, y, classes, keep_unused=x is None and not drop_unused)
        given = as_weights(weights, n, "y")
        if totals is not None and not (given * totals).any():
            raise InputError("y has no counts in any row of positive weight.")
        width = values.shape[1] if family in ("multinomial", "mgaussian") else None
        offset = None if offset is None else as_offset(offset, "offset", n, width, labels, family == "binomial")
        return cls(family, values, labels, given if totals is None else given * totals, given, offset, matrix, names)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int | None:
        """How many classes or responses each get a prediction of their own, if several do."""
        return self.y.shape[1] if self.family in ("multinomial", "mgaussian") else None

    def take(self, rows: Ints | slice) -> Dataset:
        """Some rows, without x: solvers read its rows in place."""
        offset = None if self.offset is None else self.offset[rows]
        weights, given = self.weights[rows], self.given_weights[rows]
        return Dataset(self.family, self.y[rows], self.labels, weights, given, offset)


def as_response(y: Any) -> Any:
    """A dict of columns as a frame. scikit-survival's record array stays as it is."""
    return y if isinstance(y, np.ndarray) else as_table(y, "y")


def _in_order(values: Floats, names: Any, wanted: Any) -> tuple[Floats, Any]:
    """Columns whose names are the wanted labels in another order are put in that order."""
    if names and wanted and len(names) == len(wanted) and None not in (positions := match_labels(wanted, names)):
        return values[:, np.array(positions)], wanted
    return values, names


def _read_columns(y: Any, wanted: Any) -> tuple[Floats, Any]:
    values, names = as_floats(y, "y"), column_names(y)
    check_finite(values, "y", names)
    return _in_order(as_matrix(values, "y")[0], names, wanted)


def as_offset(value: Any, name: str, n: int, width: int | None, labels: Any, binomial: bool = False) -> Floats:
    offset = _in_order(as_floats(value, name), column_names(value), labels)[0]
    if binomial and offset.shape[1:] == (2,):
        raise InputError(f"{name} must be one column for a binomial model: the log odds of the second class.")
    if width is None:
        return as_vector(offset, name, n)
    if offset.ndim == 1 and width == 1:
        offset = offset[:, None]
    if offset.shape != (n, width):
        raise InputError(f"{name} must have shape {(n, width)}, a column for each class or response of y.")
    check_finite(offset, name)
    return offset


def _read_response(family: str | Family, y: Any, classes: Any, keep_unused: bool) -> _Response:
    if family == "cox":
        return _Response(as_surv(y))
    if is_survival(y) and (family != "mgaussian" or column_names(y) is None):
        raise InputError(f"y is a Surv, so family must be 'cox', not {getattr(family, 'family', family)!r}.")
    if family == "mgaussian":
        return _Response(*_read_columns(y, classes))
    if family in ("binomial", "multinomial"):
        return _read_classes(y, family == "binomial", classes, keep_unused)
    if isinstance(family, Family) and family.is_binomial:
        return _read_successes(y, classes)
    if family == "gaussian" and len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1:
        raise InputError(f"y must be a vector, but has shape {y.shape}. For several responses, use 'mgaussian'.")
    values = as_vector(y, "y")
    if family == "poisson":
        refuse(values < 0, "y", "negative values, which a poisson model cannot have")
    elif isinstance(family, Family):
        refuse(outside_range(family, values), "y", f"values outside the range of the {family.family} family")
    return _Response(values)


def outside_range(family: Family, y: Floats) -> Bools:
    low, high = family.bounds
    return (y < low) | (y > high) if family.closed else (y <= low) | (y >= high)


def proportions(counts: Floats) -> tuple[Floats, Floats]:
    """Each row of counts as shares of its total, and the totals. A row with no counts has shares of 0."""
    totals = counts.sum(axis=1)
    return counts / np.where(totals > 0, totals, 1)[:, None], totals


def _read_counts(y: Any, classes: Any) -> _Response:
    counts, names = _read_columns(y, classes)
    refuse(counts < 0, "y", "negative counts", names)
    shares, totals = proportions(counts)
    return _Response(shares, names, totals)


def _read_classes(y: Any, binary: bool, classes: Any, keep_unused: bool) -> _Response:
    if has_columns(y):
        response = _read_counts(y, classes)
        if binary and response.values.shape[1] != 2:
            raise InputError(f"y has {response.values.shape[1]} columns, but a binomial y has one or two.")
        return response
    factor = as_classes(y, "y") if classes is None else as_factor(y, "y")
    if classes is not None:
        factor = factor.recode(classes, "y")
    elif not keep_unused or (binary and len(factor.levels) > 2):
        factor = factor.drop_unused()
    codes, levels = factor
    if len(levels) < 2:
        raise InputError(f"y has only one class, {levels[0]!r}.")
    if binary and len(levels) > 2:
        advice = " Use family='multinomial' for more classes, or two columns (failures, successes) for proportions."
        raise InputError(
            f"y has {len(levels)} distinct values, but a binomial y has two. "
            f"They are {listed(levels, 5)}.{lookalikes(levels) or advice}"
        )
    if classes is None and not keep_unused and len(levels) > max(len(codes) / 2, 20):
        raise InputError(
            f"y has {len(levels):,} classes in {len(codes):,} rows, too many to fit. Is it a measurement or an id?"
        )
    check_fits(1.2 * len(codes) * len(levels), f"y with {len(levels):,} classes")
    return _Response((codes[:, None] == np.arange(len(levels))).astype(float), levels)


def _read_successes(y: Any, classes: Any) -> _Response:
    """A binomial family object reads y as `glm` does: the first of two columns is success."""
    if has_columns(y):
        values, names, totals = _read_classes(y, True, classes and classes[::-1], False)
        return _Response(values[:, 0].copy(), names and names[::-1], totals)
    codes, levels = as_factor(y, "y")
    declared = read_column(y, "y").is_declared
    are_shares = not declared and all(isinstance(level, int | float) and 0 <= level <= 1 for level in levels)
    if are_shares and (classes in (None, (0, 1)) or None in match_labels(levels, classes)):
        return _Response(np.array(levels, dtype=float)[codes], levels if levels == (0, 1) else classes)
    if len(levels) > 2 and not declared and not isinstance(levels[0], str):
        raise InputError("y has values outside [0, 1], but a binomial y is a proportion or one of two labels.")
    values, labels, _ = _read_classes(y, True, classes, True)
    return _Response(values[:, 1].copy(), labels)
