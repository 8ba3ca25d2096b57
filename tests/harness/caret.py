"""What the comparisons with caret share."""

import numpy as np
import pandas as pd

_START = """
library(caret)
printed <- function(x) {
  width <- options(width = 80); on.exit(options(width))
  lines <- sub(" +$", "", capture.output(print(x)))
  lines[seq_len(max(which(nzchar(lines))))]
}
columns <- function(x, prefix) setNames(lapply(x, as.vector), paste0(prefix, names(x)))
set.seed(3)
"""


def in_caret(r, code, after=True, **values):
    """Runs `code` from seed 3. With `after`, the next uniform joins the list that it returns."""
    return r(_START + (f"c({{{code}}}, list(after = runif(1)))" if after else code), **values)


def printed(result):
    return [line.rstrip() for line in str(result).rstrip().split("\n")]


def columns_of(frame, prefix=""):
    return {f"{prefix}{name}": np.asarray(column.tolist()) for name, column in frame.items()}


def study(table):
    """Six numbers and a factor, with outcomes of each kind. The levels of `sick` are not in sorted order."""
    return table.filter(regex=r"^x\d+$").assign(
        arm=pd.Categorical.from_codes(table["foldid"] % 3, ["low", "mid", "high"]),
        real=table["real"],
        count=table["count"],
        sick=pd.Categorical.from_codes(1 - table["binary"], ["yes", "no"]),
        label=pd.Categorical(table["label"], ["a", "A", "b"]),
        weights=table["weights"],
    )


def real_data(r, expression):
    """A data frame from one of R's packages, with its factors."""
    parts = r(f"d <- {expression}; list(values = lapply(d, as.numeric), levels = lapply(Filter(is.factor, d), levels))")
    frame = pd.DataFrame(parts["values"])
    for name, levels in dict(parts["levels"]).items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(0).astype(int) - 1, levels.tolist())
    return frame
