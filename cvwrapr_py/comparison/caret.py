"""The compared fields of caret's splits, tunings and confusion matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.caret.confusion import ConfusionMatrix
from cvwrapr_py.caret.draws import RowSets, TimeSlices
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.methods import METHODS
from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.kind import SAME_DRAWS, Kind, Sides, declared, own_fields, part, row_names, texts
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.rds.models.train import RTrain


def _rows(sets: Mapping[str, Any], first: int = 0) -> Fields:
    """All the sets end to end. R's rows count from 1."""
    leaves = own_fields(sets)
    rows = [np.atleast_1d(rows) for rows in leaves.values()]
    return {"names": list(leaves), "sizes": list(map(len, rows)), "rows": np.concatenate(rows) - first}


def _row_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    if "names" in failing:
        counts = f"There are {len(sides.a['names'])} sets here and {len(sides.b['names'])} in R."
        yield Cause("other arguments", f"{counts} Check k and times.", tuple(failing))
    else:
        yield Cause("other rows", f"{SAME_DRAWS} Check too that y has the same levels in the same order.", (*failing,))


def _r_rows(theirs: Any, ours: Any) -> Fields:
    return _rows(theirs, 0 if isinstance(theirs, RowSets | TimeSlices) else 1)


def _confusion_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b = sides.a, sides.b
    if "classes" in failing:
        yield Cause("other levels", f"They are {a['classes']} here and {b['classes']} in R.", tuple(failing))
    elif "table" in failing and np.array_equal(np.transpose(a["table"]), b["table"]):
        yield Cause("swapped arguments", "The predictions come first, and the truth second.", tuple(failing))
    elif "positive" in failing:
        yield Cause("another positive class", f"It is {a['positive']} here and {b['positive']} in R.", (*failing,))


def _tuning(get: Callable[[str], Any]) -> Fields:
    """`get` gives a part by caret's name. The order of R's rows is that in which its workers finished."""
    results, by_split, best = get("results"), get("resample"), get("bestTune")
    best = best.iloc[0] if isinstance(best, pd.DataFrame) else best
    parameters = sorted(best.index)
    fields = {"method": get("method"), "metric": get("metric")}
    fields |= {f"bestTune.{name}": best[name] for name in parameters}
    if results is not None and len(results):
        fields |= {f"results.{name}": column for name, column in results.sort_values(parameters).items()}
    if by_split is not None:
        order = ["Resample", *(name for name in parameters if name in by_split)]
        fields |= {f"resample.{name}": column for name, column in by_split.sort_values(order).items()}
    return fields | {"_parameters": parameters}


def _train(fit: Train | RTrain) -> Fields:
    fields = _tuning(lambda name: getattr(fit, name))
    index = fit.control.index if isinstance(fit, Train) else None
    return fields | ({"index": _rows(index)["rows"]} if index else {})


def _r_train(theirs: Any, ours: Train) -> Fields:
    index = part(theirs, "control$index") if ours.splits else None
    return _tuning(lambda name: part(theirs, name)) | ({"index": _rows(_named(index), 1)["rows"]} if index else {})


def _named(sets: Any) -> Mapping[str, Any]:
    return sets if isinstance(sets, Mapping) else {str(k): rows for k, rows in enumerate(sets)}


def _train_causes(sides: Sides, failing: list[str]) -> Iterator[Cause]:
    a, b, fields = sides.a, sides.b, tuple(failing)
    for name in {"method", "metric"}.intersection(failing):
        yield Cause(f"another {name}", f"It is {a[name]!r} here and {b[name]!r} in R.", fields)
    if "index" in failing:
        yield Cause("other resamples", f"{SAME_DRAWS} Check trainControl too.", fields)
    elif any(f"results.{name}" in failing for name in a["_parameters"]):
        yield Cause("another grid", "The candidates differ. Check tuneGrid, tuneLength and the data.", fields)
    elif a["method"] in METHODS and METHODS[a["method"]].stand_in and "method" not in failing:
        explanation = f"Another library fits {a['method']!r} here, so the scores are close to R's and not the same."
        yield Cause("a model that stands in for R's", explanation, fields)
    elif getattr(sides.ours, "failures", ()):
        explanation = "R scores such a candidate on the other splits, so that it can win. Here it has no score."
        yield Cause("a fit that failed on some splits", explanation, fields, on_purpose=True)


KINDS = [
    Kind(Train | RTrain, _train, ("train",), _r_train, causes=_train_causes),
    Kind(RowSets | TimeSlices, _rows, r_fields=_r_rows, r_keys=(), causes=_row_causes),
    declared(
        ConfusionMatrix,
        "confusionMatrix",
        *("table", "overall", "byClass"),
        classes=(lambda ours: texts(ours.table.index), lambda theirs: row_names(theirs, "table")),
        positive=(lambda ours: None if ours.positive is None else label_text(ours.positive), "positive"),
        causes=_confusion_causes,
    ),
]
