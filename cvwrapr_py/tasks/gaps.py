"""A model matrix that keeps its incomplete rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.formula.design import Design, position_of
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.values import Labels, Value


def matrix_with_gaps(design: Design, given: Mapping[int, Value], labels: Sequence[str], n: int) -> Floats:
    """(rows, columns), with NaN in the columns of each term that a row lacks. `labels` name the variables."""
    values: dict[int, Value] = {}
    for position, coding in design.codings:
        if coding.levels is not None and given[position].missing().all():  # it has no type to speak of
            values[position] = Labels(np.full(n, -1), "factor", coding.levels)
        else:
            values[position] = coding.conform(given[position], labels[position])
    x = design.apply(ModelFrame(values, None, n))
    for term, span in design.spans.items():
        for key in term:
            x[given[position_of(key)].missing(), span.start : span.stop] = np.nan
    return x
