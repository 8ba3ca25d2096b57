"""R's calls of caret's functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py import caret
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.rbridge.arguments import Translation, doubles, factor, plain
from cvwrapr_py.rbridge.call import Arguments, Call, passing
from cvwrapr_py.rds.records import name_lists, numbers, text
from cvwrapr_py.survival.surv import as_surv, is_survival

# Rows that come as a matrix, and not as a list, are compared as plain numbers.
_FROM_ZERO = "function(rows) if (is.matrix(rows)) unname(rows) - 1L else rows"


def _outcome(t: Translation, value: Any, name: str) -> Any:
    """Numbers stay numbers. Anything else is a factor, with our order of levels."""
    if is_survival(value):
        return plain(as_surv(value), name)
    is_numeric = read_column(value, name).kind in ("integer", "double")
    return doubles(value, name) if is_numeric else factor(value, name, drop_unused=False)


def _confusion_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if not isinstance(ours, caret.ConfusionMatrix):
        raise InputTypeError("cross_check takes confusionMatrix of classes or of a table. Check the call of train.")
    levels = [label_text(level) for level in ours.table.index]
    out: Arguments = {}
    if given.get("reference") is None:
        out["data"] = numbers(ours.table).having({"dimnames": name_lists(levels, levels), "class": text("table")})
    for name in ("data", "reference") if given.get("reference") is not None else ():
        column = read_column(given[name], name)
        values = column.array if column.levels is None else np.array([*column.levels, None], object)[column.array]
        labels = [None if missing else label_text(v) for v, missing in zip(values, column.missing(), strict=True)]
        out[name] = plain(pd.Categorical(labels, levels), name)
    if given.get("positive") is not None:
        out["positive"] = text(label_text(given["positive"]))
    if isinstance(prevalence := given.get("prevalence"), dict):
        out["prevalence"] = numbers(list(prevalence.values()), map(label_text, prevalence))
    elif prevalence is not None:
        out["prevalence"] = numbers(prevalence)
    return out


CALLS = {
    caret.createDataPartition: Call("caret::createDataPartition", passing(y=_outcome), _FROM_ZERO),
    caret.createFolds: Call("caret::createFolds", passing(y=_outcome)),
    caret.createMultiFolds: Call("caret::createMultiFolds", passing(y=_outcome)),
    caret.createResample: Call("caret::createResample", passing(y=_outcome), _FROM_ZERO),
    caret.createTimeSlices: Call("caret::createTimeSlices", passing(y=lambda t, y, name: numbers(np.arange(len(y))))),
    caret.groupKFold: Call("caret::groupKFold", passing(group=_outcome)),
    caret.confusionMatrix: Call("caret::confusionMatrix", _confusion_call),
    caret.postResample: Call("caret::postResample", passing(pred=_outcome, obs=_outcome)),
}
