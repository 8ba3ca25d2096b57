"""The side of the harness that lives in R's process. Values cross as objects, never as code."""

import traceback
import warnings
from dataclasses import replace

import numpy as np
from joblib.externals.loky import process_executor

from cvwrapr_py.rbridge.session import interface, receive, send
from cvwrapr_py.rds.convert import to_record
from cvwrapr_py.rds.notes import without_notes
from cvwrapr_py.rds.records import RObject, floats, shaped

PRELUDE = """
suppressMessages({library(glmnet); library(survival)})
has_cvwrapr <- requireNamespace("cvwrapr", quietly = TRUE)
if (has_cvwrapr) suppressMessages(library(cvwrapr))
icuSetCollate(locale = "en_US")
options(width = 200)
.dense <- function(v) if (isS4(v)) as.matrix(v) else if (is.list(v)) lapply(unclass(v), .dense) else v
.run <- function(code, values) {
  RNGkind("default", "default", "default")
  # Packages mask one another's names, as mlr and caret do with train. So each call attaches its own.
  attached <- search()
  on.exit(for (name in setdiff(search(), attached)) detach(name, character.only = TRUE))
  .dense(suppressWarnings(suppressMessages(eval(parse(text = code), values, globalenv()))))
}
"""


def start():
    # loky would replace this process once it has grown, and its warning about that, an error in tests, hangs the pool.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2**60
    interface().evalr(PRELUDE)


def _as_typed_in_r(record):
    """Numbers are doubles, as in a script, and only frames have names."""
    if record is None or record.kind not in ("list", "integer", "double", "logical", "character"):
        return record
    if record.kind == "list":
        rows = len(record.value[0].value) if "data.frame" in record.classes and record.value else None
        automatic = {} if rows is None else {"row.names": RObject("integer", np.arange(1, rows + 1, dtype=np.int32))}
        return replace(record, value=[_as_typed_in_r(item) for item in record.value]).having(automatic)
    if record.kind == "integer" and not record.classes:
        record = replace(record, kind="double", value=floats(record).ravel("F"))
    return record.having({"names": None})


def _plain(record):
    """Lists become dicts or lists, and everything else an array of R's shape."""
    if record is None:
        return None
    if record.kind == "list":
        items, names = [_plain(item) for item in record.value], record.attribute("names")
        return items if names is None else dict(zip(names, items, strict=True))
    if record.kind == "character":
        return shaped(record, np.array(["NA_character_" if item is None else item for item in record.value], str))
    return floats(record)


def evaluate(code, values):
    try:
        values = send(_as_typed_in_r(without_notes(to_record(values))))
        return _plain(receive(interface().globalenv[".run"](code, values)))
    except Exception as error:
        # rpy2's own exception cannot be unpickled where R is not running.
        raise RuntimeError(f"{type(error).__name__}: {error}") from None


def run_test(body, arguments):
    """The traceback if the test fails, under the warning filters of the other tests."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            body(**arguments)
        except BaseException:
            return traceback.format_exc()
