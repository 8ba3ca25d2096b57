"""R's `contr.` functions, `C`, and the argument `contrasts`. Matrices are transposed, as all are in formulas."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import choice, nearest, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.data.attributes import Contrasts
from cvwrapr_py.data.numeric import as_floats, check_finite
from cvwrapr_py.data.tables import column_names
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.factors import as_factor
from cvwrapr_py.formula.syntax import Name
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import parse_terms
from cvwrapr_py.formula.values import Labels, Numbers, Value, level_text, matrix, numbers, scalar, strings

ContrastsArgument: TypeAlias = Mapping[str, str | ArrayLike]
_MAX_ORDERED_LEVELS = 95  # R's limit
_MAX_LEVELS = 5000  # for a square matrix of them


def _treatment(levels: tuple[str, ...], base: int = 1) -> Numbers:
    return Numbers(np.delete(np.eye(len(levels)), base - 1, axis=0), names=levels[: base - 1] + levels[base:])


def _sum(levels: tuple[str, ...]) -> Numbers:
    columns = np.eye(len(levels))[:-1]
    columns[:, -1] = -1
    return matrix(columns)


def _helmert(levels: tuple[str, ...]) -> Numbers:
    """Each level against the mean of those before it."""
    count = len(levels)
    return matrix((np.diag(np.arange(count, dtype=float)) - np.tri(count, k=-1))[1:])


def _polynomial(levels: tuple[str, ...]) -> Numbers:
    """Orthonormal polynomials of degree 1 and up on equally spaced points.

    They are the eigenvectors of their recurrence's matrix, which stay accurate where powers do not.
    """
    count = len(levels)
    k = np.arange(1, count)
    vectors = np.linalg.eigh(np.diag(k * np.sqrt((count**2 - k**2) / (4 * k**2 - 1)), -1)).eigenvectors
    columns = (vectors * np.sign(vectors[0]))[1:]
    # Restoring their symmetry makes the odd ones exactly 0 at the centre.
    columns = (columns + (-1.0) ** k[:, None] * columns[:, ::-1]) / 2
    return Numbers(columns, names=(".L", ".Q", ".C", *(f"^{k}" for k in range(4, count)))[: count - 1])


_BY_NAME: dict[str, Callable[[tuple[str, ...]], Numbers]] = {
    "contr.treatment": _treatment,
    "contr.SAS": lambda levels: _treatment(levels, len(levels)),
    "contr.sum": _sum,
    "contr.helmert": _helmert,
    "contr.poly": _polynomial,
}


def named_function(name: str) -> str | None:
    """The function that `sum` or `contr.sum` stands for in `C`."""
    return next((full for full in _BY_NAME if full in (name, f"contr.{name}")), None)


def contrast_matrix(contrasts: Contrasts, levels: tuple[str, ...], label: str, base: Value | None = None) -> Numbers:
    """With a named row for each contrast, and a column for each of `levels`."""
    if contrasts.function is None:
        return _given(contrasts, levels, label)
    function = choice(contrasts.function, f"The contrasts of {label}", _BY_NAME)
    if function == "contr.poly" and len(levels) > _MAX_ORDERED_LEVELS:
        raise InputError(
            f"{label} is ordered and has {len(levels)} levels, but polynomial contrasts allow "
            f"{_MAX_ORDERED_LEVELS}. Make it unordered, or a number."
        )
    if len(levels) > _MAX_LEVELS:
        raise InputError(f"{label} has {len(levels):,} levels, and {function} allows {_MAX_LEVELS:,}.")
    if base is None:
        return _BY_NAME[function](levels)
    if function != "contr.treatment":
        raise InputError(f"base is for contr.treatment, not {function}.")
    return _treatment(levels, whole_number(scalar(base, "base"), "base", 1, len(levels)))


def _given(contrasts: Contrasts, levels: tuple[str, ...], label: str) -> Numbers:
    rows = np.array(contrasts.rows)
    if set(levels) <= set(contrasts.levels):
        position = {level: i for i, level in enumerate(contrasts.levels)}
        rows = rows[[position[level] for level in levels]]
    elif contrasts.levels:
        lacking = next(level for level in levels if level not in contrasts.levels)
        raise InputError(f"The contrasts of {label} have no row for its level {lacking!r}.")
    elif len(rows) != len(levels):
        raise InputError(f"The contrasts of {label} have {len(rows)} rows, but it has {len(levels)} levels.")
    return matrix(rows.T) if contrasts.names is None else Numbers(rows.T, names=contrasts.names)


def _completed(given: Numbers, count: int) -> Numbers:
    """The first `count` contrasts. Any that are lacking are orthogonal to the others and to the intercept."""
    columns = np.atleast_2d(given.array)
    names = given.names or ("1",)
    if count <= len(columns):
        return Numbers(columns[:count], names=names[:count])
    spanned = np.c_[np.ones(columns.shape[1]), columns.T]
    if np.linalg.matrix_rank(spanned) <= len(columns):
        raise InputError("the contrasts are not independent of each other and of the intercept.")
    further = np.linalg.qr(spanned, mode="complete").Q[:, 1 + len(columns) : 1 + count]
    if names == matrix(columns).names:
        return matrix(np.vstack([columns, further.T]))
    return Numbers(np.vstack([columns, further.T]), names=names + ("",) * further.shape[1])


def with_contrasts(
    object: Value, contr: Value | None = None, how_many: Value | None = None, *, base: Value | None = None
) -> Labels:
    """R's `C`."""
    factor = as_factor(object)
    if contr is None or isinstance(contr, Labels):
        default = "contr.poly" if factor.kind == "ordered" else "contr.treatment"
        contrasts = Contrasts(default if contr is None else strings(contr, "contr")[0])
        if how_many is None and base is None:
            return replace(factor, contrasts=contrasts)
        given = contrast_matrix(contrasts, factor.levels, "it", base)
    else:
        given = contr
    if given.array.shape[-1] != len(factor.levels):
        raise InputError(f"the contrasts have {given.array.shape[-1]} rows, but there are {len(factor.levels)} levels.")
    count = len(factor.levels) - 1
    if how_many is not None:
        count = whole_number(scalar(how_many, "how.many"), "how.many", 1, len(factor.levels))
    chosen = _completed(given, count)
    return replace(factor, contrasts=Contrasts.of_matrix(chosen.array.T, factor.levels, chosen.names))


def _of_size(function: str) -> Callable[..., Numbers]:
    def contrasts(n: Value, base: Value | None = None) -> Numbers:
        count = whole_number(scalar(numbers(n), "n"), "n", 2, _MAX_LEVELS)
        return contrast_matrix(Contrasts(function), tuple(str(k + 1) for k in range(count)), "it", base)

    return contrasts


FUNCTIONS: dict[str, Callable[..., Value]] = {"C": with_contrasts, **{name: _of_size(name) for name in _BY_NAME}}


def as_contrasts(value: ContrastsArgument | None, name: str, formula: str, table: Table) -> dict[str, Contrasts] | None:
    """A user's contrasts by variable, each the name of a function or a matrix with a row for each level."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise InputTypeError(f"{name} must be a dict such as {{'g': 'contr.sum'}}, not a {type(value).__name__}.")
    # A column may enter later, by update or a search. A call is matched whatever its spacing.
    known = {"".join(label.split()): label for label in parse_terms(formula, table.names, table.n).names}
    contrasts = {}
    for key, item in value.items():
        label = str(Name(str(key))) if str(key) in table else known.get("".join(str(key).split()))
        if label is None:
            raise InputError(f"{name} has {key!r}, which is no variable of the formula.{nearest(key, known.values())}")
        contrasts[label] = _as_contrast(item, f"{name}[{key!r}]")
    return contrasts


def _as_contrast(value: Any, name: str) -> Contrasts:
    if isinstance(value, Contrasts):
        return value
    if isinstance(value, str):
        return Contrasts(choice(value, name, _BY_NAME))
    rows: Floats = as_floats(value, name)
    if rows.ndim not in (1, 2) or len(rows) < 2 or not rows.size:
        raise InputError(f"{name} must be a name such as 'contr.sum', or a matrix with a row for each level.")
    check_finite(rows, name)
    is_labelled = isinstance(value, pd.DataFrame | pd.Series) and not isinstance(value.index, pd.RangeIndex)
    levels = [level_text(level) for level in value.index.tolist()] if is_labelled else []
    if rows.ndim == 1:  # R completes a vector, and takes a matrix as it is
        return Contrasts.of_matrix(_completed(Numbers(rows), len(rows) - 1).array.T, levels)
    is_named = not isinstance(getattr(value, "columns", None), pd.RangeIndex)
    return Contrasts.of_matrix(rows, levels, column_names(value) if is_named else None)
