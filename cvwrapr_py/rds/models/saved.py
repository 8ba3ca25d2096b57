"""What R's `lm`, `glm` and `coxph` objects have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.rds.language import deparse
from cvwrapr_py.rds.models.design import SavedDesign
from cvwrapr_py.rds.records import NUMBERS, RObject, Unsupported, floats
from cvwrapr_py.regression.estimates import Estimates
from cvwrapr_py.regression.layout import wrapped


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel(Estimates):
    """`parts` has those of R's fields that the file holds, under R's names. `design` may say why there is none."""

    parts: dict[str, Any]
    design: SavedDesign | str
    record: RObject | None = None  # all of R's object, for `compare`

    def _stored(self) -> dict[str, Any]:
        """R's object may hold every column of the data, and the whole workspace."""
        return {"parts": self.parts, "design": self.design}

    def part(self, name: str) -> Any:
        if name not in self.parts:
            LeftOut.trimmed(name).refuse()
        return self.parts[name]

    def by_row(self, values: Any) -> pd.Series:
        return pd.Series(values, self.parts.get("rows"), copy=True)

    @property
    def coefficients(self) -> pd.Series:
        """NaN for an aliased column."""
        return self.parts["coefficients"].copy()

    @property
    def call_text(self) -> str:
        return wrapped(self.parts.get("call", "NULL"))

    @property
    def formula(self) -> str:
        return self.part("terms")

    @property
    def n_dropped(self) -> int:
        """The rows that were dropped for missing values."""
        return self.parts["na.action"]

    @property
    def iter(self) -> int:
        return int(self.part("iter"))


def own_class(record: RObject, known: set[str]) -> None:
    """Other packages build on these classes, and predict in their own ways. butcher only marks what it trimmed."""
    for name in record.classes:
        if name not in known and not name.startswith("butchered_"):
            raise Unsupported(f"A model of the class {name!r} has methods of its own in R, which are not known here.")


def present(fields: Mapping[str, Any], read: Callable[[RObject], Any], *names: str) -> dict[str, Any]:
    """Users trim a field by removing it, or by leaving it empty."""
    records = {name: fields.get(name) for name in names}
    return {name: read(item) for name, item in records.items() if item and item.kind in NUMBERS and len(item.value)}


def _row_labels(names: list[str]) -> pd.Index:
    """As in a frame from R, row numbers count from 0."""
    return pd.Index([int(name) - 1 for name in names] if all(map(str.isdecimal, names)) else names)


def common_parts(fields: Mapping[str, Any]) -> dict[str, Any]:
    estimates, dropped = fields.get("coefficients"), fields.get("na.action")
    values, labels = (floats(estimates), estimates.attribute("names")) if estimates else ([], None)
    parts: dict[str, Any] = {"coefficients": pd.Series(values, labels, float)}
    parts["na.action"] = len(dropped.value) if dropped else 0
    parts |= {name: deparse(fields[name]) for name in ("call", "terms") if fields.get(name)}
    by_row = (fields.get(name) for name in ("residuals", "fitted.values", "linear.predictors"))
    if names := next((item.attribute("names") for item in by_row if item and item.attribute("names")), None):
        parts["rows"] = _row_labels(names)
    return parts
