"""The columns of a fit, for new rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.evaluate import Learnt, function_name
from cvwrapr_py.formula.frame import ModelFrame, undefined_rows, value_of, warn_undefined
from cvwrapr_py.formula.syntax import Call, Node, nodes_in
from cvwrapr_py.formula.table import Table
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.formula.values import Value, vector


def new_frame(design: Design, learnt: Learnt, table: Table, held_out: bool = False) -> ModelFrame:
    """The design's variables and offsets on the complete rows of other data, as the fit learnt them.

    Rows that are `held_out` must all be scored, so there a variable that is undefined is an error.
    """
    terms, learnt = design.terms, dict(learnt)
    values, missing = {}, np.zeros(table.n, bool)
    for position in dict.fromkeys((*(position for position, _ in design.codings), *terms.offsets)):
        node = terms.variables[position]
        values[position], lacking = value_of(node, table, learnt)
        if count := undefined_rows(node, table, lacking):
            if held_out:
                raise InputError(f"{node} is undefined in {count} of the held-out rows.{_why_undefined(node)}")
            warn_undefined(node, count, table.n, f"have no prediction.{_why_undefined(node)}")
        missing |= lacking
    frame = ModelFrame(values, None, table.n)
    if missing.any():
        frame = frame.take(np.flatnonzero(~missing))
    for position, coding in design.codings if frame.n else ():
        frame.values[position] = coding.conform(frame.values[position], terms.names[position])
    return frame


def _why_undefined(node: Node) -> str:
    if any(isinstance(inner, Call) and function_name(inner) == "cut" for inner in nodes_in(node)):
        return " They lie outside its breaks. Give breaks that hold any value, as in c(-Inf, 10, 20, Inf)."
    return ""


def total_offset(terms: Terms, frame: ModelFrame, offset: Floats | None) -> Floats | None:
    """`offset`, which is for the frame's rows, and those in the formula."""
    for position in terms.offsets:
        part = vector(frame.values[position])
        offset = part if offset is None else offset + part
    return offset


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that makes a fit's columns from raw rows, and none of the rows that it was learnt from.

    `types` has each column of the data that is read, with its kind and levels. `marks` are those of the data, if it
    came from `model_matrix`.
    """

    design: Design
    learnt: Learnt
    types: dict[str, Value]
    marks: str | None = None

    @classmethod
    def of(cls, design: Design, learnt: Learnt, table: Table) -> Blueprint:
        return cls(design, learnt, table.types(design.reads), table.marks)

    def frame(self, table: Table) -> ModelFrame:
        """For `design.apply`. Its `rows` are those of the table that are complete."""
        table.conform(self.types, self.marks)
        return new_frame(self.design, self.learnt, table)
