"""caret's `preProcess` objects."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.caret.preprocessing import PreProcess
from cvwrapr_py.learners.transforms import STEPS, Preprocessing, Transform
from cvwrapr_py.rds.records import RObject, Unsupported, axis_names, floats, scalar


def _by_name(record: RObject) -> pd.Series:
    return pd.Series(floats(record), record.attribute("names"))


def read_preprocess(record: RObject) -> PreProcess:
    """Whatever filter removed a column, it is only listed as removed."""
    fields = record.fields
    if fields["method"].kind != "list":
        raise Unsupported("Its preProcess is from a caret before 2015, which laid it out otherwise.")
    method = {step: list(item.value) for step, item in fields["method"].fields.items() if item and len(item.value)}
    ignored, removed = method.pop("ignore", []), method.pop("remove", [])
    if unknown := [step for step in method if step not in STEPS]:
        raise Unsupported(f"Its preProcess has the step {unknown[0]!r}, and only {', '.join(STEPS)} are known here.")
    kept = list(dict.fromkeys(name for names in method.values() for name in names))
    shift, divisor, base = pd.Series(0.0, kept), pd.Series(1.0, kept), pd.Series(0.0, kept)
    bottom, top = floats(fields["rangeBounds"]).tolist() if fields.get("rangeBounds") else (0.0, 1.0)
    if names := method.get("center"):
        shift[names] = _by_name(fields["mean"])[names]
    if names := method.get("scale"):
        divisor[names] = _by_name(fields["std"])[names]
    if names := method.get("range"):
        low, high = pd.DataFrame(floats(fields["ranges"]), columns=axis_names(fields["ranges"], 1))[names].to_numpy()
        shift[names], divisor[names], base[names] = low, (high - low) / (top - bottom), bottom
    medians = _by_name(fields["median"]).reindex(kept).to_numpy() if "medianImpute" in method else None
    rotation = None
    if "pca" in method:
        if set(method["pca"]) != set(kept):
            raise Unsupported("Its preProcess takes principal components of only some of its columns.")
        rotation = pd.DataFrame(floats(fields["rotation"]), axis_names(fields["rotation"], 0)).loc[kept].to_numpy()
    constant = ~np.isin(kept, method.get("range", kept))
    transform = Transform(np.arange(len(kept)), constant, shift.values, divisor.values, base.values, medians, rotation)
    steps: Any = tuple(method)
    count = int(scalar(fields["pcaComp"])) if fields.get("pcaComp") else None
    options = Preprocessing(steps, scalar(fields["thresh"]), count, rangeBounds=(bottom, top))
    return PreProcess((*kept, *removed), tuple(ignored), int(floats(fields["dim"])[0]), options, transform)
