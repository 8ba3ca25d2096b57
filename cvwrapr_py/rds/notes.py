"""What R has no field for. It travels in one attribute, which R's functions ignore."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.rds.records import RObject, floats, named_list, numbers, scalar, shaped, text

ATTRIBUTE = "cvwrapr_py"
FORMAT = 2


class NewerFormat(InputError):
    """Nothing of such a file is opened, since any part may have changed its meaning."""


def _label_types() -> dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]]:
    """The labels that JSON lacks: each one's type, and the ways out and in. Subclasses come first."""
    import pandas as pd

    return {
        "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
        "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
        "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
        "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], lambda parts: pd.Interval(*parts)),
        "period": (pd.Period, lambda v: [str(v), v.freqstr], lambda parts: pd.Period(*parts)),
        "decimal": (Decimal, str, Decimal),
        "bytes": (bytes, bytes.hex, bytes.fromhex),
    }


def _for_json(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    for name, (kind, outward, _) in _label_types().items():
        if isinstance(value, kind):
            return {"$": name, "value": outward(value)}
    raise InputTypeError(f"The label {value!r} is a {type(value).__name__}, which cannot be stored. Use text.")


def is_label(value: Any) -> bool:
    """Whether it is one of the scalars that JSON lacks and that notes can hold."""
    return any(isinstance(value, kind) for kind, _, _ in _label_types().values())


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _from_json(fields: dict[str, Any]) -> Any:
    if "$" in fields:
        return _label_types()[fields["$"]][2](fields["value"])
    return {name: _tuples(value) for name, value in fields.items()}


def noted(record: RObject, **facts: Any) -> RObject:
    """Arrays and records are kept as R's own, and the rest as JSON, which keeps the types of labels."""
    arrays = {name: numbers(value) for name, value in facts.items() if isinstance(value, np.ndarray)}
    records = {name: value for name, value in facts.items() if isinstance(value, RObject)}
    rest = {name: value for name, value in facts.items() if name not in arrays and name not in records}
    note = {"format": numbers(FORMAT), "json": text(json.dumps(rest, default=_for_json))}
    return record.having({ATTRIBUTE: named_list(note | {"arrays": named_list(arrays), "records": named_list(records)})})


def check_format(record: RObject) -> None:
    if ATTRIBUTE in record.attributes and (version := scalar(record.attributes[ATTRIBUTE].fields["format"])) > FORMAT:
        raise NewerFormat(
            f"It was written by a newer cvwrapr_py, in format {version:g}, and this one reads up to format {FORMAT}. "
            "Upgrade with: pip install -U cvwrapr_py"
        )


def _array(record: RObject) -> Any:
    if record.kind == "double":
        return floats(record)
    return shaped(record, record.value.astype(bool if record.kind == "logical" else np.int64))


def notes(record: RObject) -> dict[str, Any]:
    """The facts given to `noted`, with tuples for lists. An object that R made has none."""
    if ATTRIBUTE not in record.attributes:
        return {}
    check_format(record)
    note = record.attributes[ATTRIBUTE].fields
    arrays = {name: _array(value) for name, value in note["arrays"].fields.items()}
    return json.loads(note["json"].value[0], object_hook=_from_json) | arrays | note["records"].fields


def without_notes(record: Any) -> Any:
    """For arguments of R's functions, whose arithmetic would copy the attribute to their results."""
    if record is None:
        return None
    if record.kind == "list":
        record = replace(record, value=[without_notes(item) for item in record.value])
    return record.having({ATTRIBUTE: None})
