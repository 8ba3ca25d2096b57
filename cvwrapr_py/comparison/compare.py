"""Compare a result with R's, field by field, and name the likely cause of what differs."""

from __future__ import annotations

import dataclasses
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from cvwrapr_py import __version__
from cvwrapr_py.base.arguments import checks_names, nearest, number, python_name
from cvwrapr_py.base.result import Result
from cvwrapr_py.comparison import caret, models, paths, regression, tables, validation
from cvwrapr_py.comparison.differences import Difference, Fields, difference, fold_numbers
from cvwrapr_py.comparison.kind import Kind, Sides, fields_by_name, own_fields
from cvwrapr_py.comparison.report import Cause, Report
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.convert import from_record, read_part
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.rds.records import RObject

UNKNOWN = "cannot tell"
_KINDS = [*paths.KINDS, *models.KINDS, *regression.KINDS, *validation.KINDS, *caret.KINDS]


def _kind_of(ours: Any, theirs: Any) -> Kind:
    for kind in _KINDS:
        if isinstance(ours, kind.type):
            return kind
    if tables.has_unlike_columns(ours):
        return tables.TABLE
    if isinstance(ours, Result) and dataclasses.is_dataclass(ours):
        return Kind(type(ours), own_fields, tuple(getattr(theirs, "classes", ())), fields_by_name)
    if tables.is_array(ours):
        return tables.ARRAY
    if isinstance(ours, Mapping):
        return Kind(type(None), own_fields)
    raise InputTypeError(f"ours must be a result of cvwrapr_py or an array, not a {type(ours).__name__}.")


def _typed_fields(given: Mapping[Any, Any], ours: Fields) -> Fields:
    """Values that a user took from R, under either spelling of their names."""
    known, fields = {python_name(name): name for name in ours} | {"foldid": "foldid"}, {}
    for key, value in given.items():
        if python_name(str(key)) not in known:
            raise InputError(f"theirs has {key!r}, which is no field of ours.{nearest(key, ours)}")
        name = known[python_name(str(key))]
        fields[name] = fold_numbers(value) if name == "foldid" else tables.unboxed(value)
    return fields


def _their_fields(kind: Kind, ours: Any, theirs: Any, a: Fields) -> Fields:
    if kind.r_fields is not None and kind.is_r(theirs):
        return kind.r_fields(theirs, ours)
    if isinstance(theirs, dict):
        return _typed_fields(theirs, a)
    if kind is not tables.ARRAY and isinstance(theirs, kind.type):
        return kind.fields(theirs)
    if "values" in a and tables.is_array(values := tables.unboxed(theirs)):
        return {"values": values}
    found = repr(theirs.record) if isinstance(theirs, RRecord) else type(theirs).__name__
    raise InputTypeError(f"ours is a {type(ours).__name__} and theirs a {found}: not one kind.")


def _sides(ours: Any, theirs: Any) -> tuple[Kind, Sides]:
    ours = tables.unboxed(ours)
    if isinstance(theirs, str | os.PathLike):
        theirs = read_record(theirs)
    record = theirs if isinstance(theirs, RObject) else getattr(theirs, "record", None)
    kind = _kind_of(ours, record)
    if isinstance(record, RObject) and not set(kind.r_classes).isdisjoint(record.classes) and kind in _KINDS:
        theirs = RRecord(record, read_part)  # as R saved it, and not as a model that predicts
    elif isinstance(theirs, RObject):
        theirs = from_record(theirs)
    if kind in (tables.ARRAY, tables.TABLE):
        theirs = tables.unboxed(theirs)
    a = kind.fields(ours)
    sides = Sides(ours, theirs, a, _their_fields(kind, ours, theirs, a), record)
    kind.align(sides)
    return kind, sides


def _causes(kind: Kind, sides: Sides, failing: list[str], shown: list[str]) -> list[Cause]:
    """`shown` are the failing fields that the report lists. The others serve as evidence."""
    causes = []
    for cause in kind.causes(sides, failing):
        if fields := tuple(name for name in cause.fields if name in shown):
            causes.append(cause._replace(fields=fields))
    explained = {name for cause in causes for name in cause.fields}
    if unexplained := tuple(name for name in shown if name not in explained):
        explanation = f"No known cause fits the difference in {', '.join(unexplained)}. {kind.advice(sides)}"
        causes.append(Cause(UNKNOWN, explanation.strip(), unexplained))
    return causes


def _with_members(report: Report, members: list[tuple[str, Report]]) -> Report:
    """Each field of the members gets one row: that of the member in which it differs most."""
    worst: dict[str, Difference] = {}
    for label, member in members:
        for row in member.differences:
            held = worst.get(row.field)
            if held is None or (not row.ok, row.relative) > (not held.ok, held.relative):
                worst[row.field] = row._replace(detail=f"{label}, {row.detail}") if row.detail else row
    causes = {cause.name: cause for _, member in reversed(members) for cause in member.causes}
    rows = (*report.differences, *worst.values())
    return dataclasses.replace(report, differences=rows, causes=(*report.causes, *causes.values()))


def compared(ours: Any, theirs: Any, rtol: float, hidden: tuple[str, ...] = ()) -> Report:
    """`hidden` fields serve as evidence, and are not themselves compared."""
    kind, sides = _sides(ours, theirs)
    a, b = sides.a, sides.b
    names = [name for name in a | b if not name.startswith("_")]
    every = [difference(name, a[name], b[name], rtol, a) for name in names if name in a and name in b]
    rows = tuple(row for row in every if row.field not in hidden)
    if not any(np.size(a[row.field]) for row in rows):
        raise InputError("There is nothing to compare: ours and theirs have no values of one field.")
    failing = [row.field for row in every if not row.ok]
    shown = [name for name in failing if name not in hidden]
    causes = _causes(kind, sides, failing, shown) if shown else []
    here = {"Python": platform.python_version(), "cvwrapr_py": __version__, "NumPy": version("numpy")}
    one_sided = tuple(name for name in names if (name in a) != (name in b) and name not in hidden)
    report = Report(rows, tuple(causes), rtol, ours, sides.theirs, {"Python": here}, one_sided, tuple(sides.notes))
    return _with_members(
        report, [(label, compared(one, other, rtol, hidden)) for label, one, other in kind.members(sides)]
    )


@checks_names
def compare(ours: object, theirs: object, rtol: float = 1e-8) -> Report:
    """Compare a result with R's, and name the likely cause of each difference. It needs no R.

    Parameters
    ----------
    ours : result, table or array
        What a function of this package gave.
    theirs : path, R object or dict
        The rds file in which R saved its result, what `read_rds` or `from_r` gave, or a dict of some of R's fields.
    rtol : float, default 1e-8
        Each element must agree to this share of its own size.

    Returns
    -------
    Report
        It prints a verdict, each field's largest difference and the likely causes. It is true if all agree.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [2, 4, 6, 8], lambda_=[1, 0])
    >>> cw.compare(fit, {"df": [1, 1], "nulldev": 20}).verdict
    'SAME AS R: 2 of 2 fields agree to a relative 1e-08.'
    """
    return compared(ours, theirs, number(rtol, "rtol", 0, 1))
