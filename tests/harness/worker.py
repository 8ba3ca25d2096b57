"""The side of the harness that lives in R's process. Values cross as objects, never as code."""

import numpy as np
import pandas as pd
from scipy import sparse

PRELUDE = """
suppressMessages({library(glmnet); library(survival)})
has_cvwrapr <- requireNamespace("cvwrapr", quietly = TRUE)
if (has_cvwrapr) suppressMessages(library(cvwrapr))
icuSetCollate(locale = "en_US")
options(width = 200)
.run <- function(code, values) {
  RNGkind("default", "default", "default")
  suppressWarnings(suppressMessages(eval(parse(text = code), values, globalenv())))
}
"""


def _r():
    import rpy2.rinterface as ri

    ri.initr()
    return ri


def start():
    _r().evalr(PRELUDE)


def _vector(array):
    ri, flat = _r(), array.ravel(order="F")
    if flat.dtype.kind == "b":
        return ri.BoolSexpVector(flat.tolist())
    if flat.dtype.kind in "iuf":
        return ri.FloatSexpVector.from_memoryview(memoryview(flat.astype(float)))
    return ri.StrSexpVector([ri.NA_Character if pd.isna(v) else str(v) for v in flat])


def to_r(value):
    ri = _r()
    if value is None:
        return ri.NULL
    if isinstance(value, pd.DataFrame):
        return ri.baseenv["list2DF"](to_r({str(name): value[name] for name in value}))
    if isinstance(value, dict):
        out = ri.ListSexpVector([to_r(item) for item in value.values()])
        out.names = ri.StrSexpVector(list(value))
        return out
    if sparse.issparse(value):
        entries = value.tocoo()
        parts = {"i": entries.row + 1, "j": entries.col + 1, "x": entries.data, "dims": entries.shape}
        return ri.evalr("Matrix::sparseMatrix")(**{name: to_r(part) for name, part in parts.items()})
    if isinstance(dtype := getattr(value, "dtype", None), pd.CategoricalDtype):
        levels = to_r(np.asarray(dtype.categories))
        return ri.baseenv["factor"](to_r(np.asarray(value)), levels=levels, ordered=bool(dtype.ordered))
    array = np.asarray(value)
    out = _vector(array)
    if array.ndim > 1:
        out.do_slot_assign("dim", ri.IntSexpVector(array.shape))
    return out


def from_r(value):
    """Lists become dicts or lists, and everything else an array of R's shape."""
    ri = _r()
    if value.typeof == ri.RTYPES.NILSXP:
        return None
    if value.typeof == ri.RTYPES.VECSXP:
        items = [from_r(item) for item in value]
        return items if value.names is ri.NULL else dict(zip(value.names, items, strict=True))
    if value.typeof == ri.RTYPES.S4SXP:
        value = ri.baseenv["as.matrix"](value)
    if value.typeof == ri.RTYPES.STRSXP:
        array = np.array([str(item) for item in value], dtype=str)
    else:
        array = np.array(ri.baseenv["as.double"](value).memoryview())
    if "dim" in value.list_attrs():
        return array.reshape(tuple(value.do_slot("dim")), order="F")
    return array


def evaluate(code, values):
    try:
        return from_r(_r().globalenv[".run"](code, to_r(values)))
    except Exception as error:
        # rpy2's own exception cannot be unpickled where R is not running.
        raise RuntimeError(f"{type(error).__name__}: {error}") from None
