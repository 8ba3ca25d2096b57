"""`preProcess` and `nearZeroVar`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, flag, number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.printing import figure
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret.columns import read_columns, read_table
from cvwrapr_py.caret.text import folded
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import as_table, column_names, is_pandas
from cvwrapr_py.errors import InputError
from cvwrapr_py.learners.preprocessed import learn, numeric_names
from cvwrapr_py.learners.transforms import Preprocessing, Spread, Step, Transform
from cvwrapr_py.tasks.features import Features

_WORDS = {
    "center": "centered",
    "scale": "scaled",
    "pca": "principal component signal extraction",
    "medianImpute": "median imputation",
}


def as_steps(method: Step | Sequence[Step]) -> tuple[Step, ...]:
    return tuple(method) if isinstance(method, list | tuple | np.ndarray) else (method,)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class PreProcess(Result):
    """The result of `preProcess`, which `predict` applies to any rows.

    `mean`, `std`, `ranges`, `median`, `rotation` and `numComp` are None unless their step was taken.

    Attributes
    ----------
    columns, ignored : tuple of str
        The numeric columns, and the others, which pass through as they are.
    samples : int
        The number of complete rows that it was learnt from.
    options : Preprocessing
        The steps and their settings.
    transform : Transform
        What was learnt, as arrays.
    """

    columns: tuple[str, ...]
    ignored: tuple[str, ...]
    samples: int
    options: Preprocessing
    transform: Transform

    @classmethod
    def of(cls, data: Features, rows: Ints, options: Preprocessing, transform: Transform) -> PreProcess:
        """From what was learnt on these rows."""
        numeric = numeric_names(data)
        removed = set(np.delete(np.array(numeric, object), transform.kept))
        complete = np.ones(data.n, bool)
        for name in set(data.incomplete) - removed:
            complete &= ~data.values[name].missing()
        others = data.values.keys() - numeric
        ignored = tuple(name for name in data.values if name in others)
        return cls(tuple(numeric), ignored, int(complete[rows].sum()), options, transform)

    @property
    def _kept(self) -> list[str]:
        return [self.columns[j] for j in self.transform.kept]

    @property
    def method(self) -> dict[str, list[str]]:
        """The columns that each step applies to, with those to `"ignore"` and to `"remove"`."""
        applied = dict.fromkeys(self.options.applied(len(self.columns)), self._kept)
        asked: dict[str, list[str]] = {step: applied[step] for step in self.options.steps if step in applied}
        method = asked | {"ignore": list(self.ignored)} | applied
        if "range" in method:
            method["range"] = [self.columns[j] for j in self.transform.kept[~self.transform.constant]]
        if removed := np.delete(np.array(self.columns, object), self.transform.kept).tolist():
            method["remove"] = removed
        return method

    def _learnt(self, step: str, values: Any) -> pd.Series | None:
        return pd.Series(values, self._kept, copy=True) if step in self.method else None

    @property
    def mean(self) -> pd.Series | None:
        """What each column is centred by."""
        return self._learnt("center", self.transform.shift)

    @property
    def std(self) -> pd.Series | None:
        """What each column is divided by."""
        return self._learnt("scale", self.transform.divisor)

    @property
    def median(self) -> pd.Series | None:
        """What fills each column's gaps, after any centring and scaling."""
        return self._learnt("medianImpute", self.transform.medians)

    @property
    def ranges(self) -> pd.DataFrame | None:
        """Each column's lowest and highest value."""
        if "range" not in self.method:
            return None
        low, (bottom, top) = self.transform.shift, self.options.rangeBounds
        ends = pd.DataFrame([low, low + self.transform.divisor * (top - bottom)], ["min", "max"], self._kept)
        return ends[self.method["range"]]

    @property
    def rotation(self) -> pd.DataFrame | None:
        """The loadings of the principal components."""
        if self.transform.rotation is None:
            return None
        return pd.DataFrame(self.transform.rotation, self._kept, self.transform.names(self._kept), copy=True)

    @property
    def numComp(self) -> int | None:
        """The number of principal components."""
        return None if self.transform.rotation is None else self.transform.rotation.shape[1]

    def to_frame(self) -> pd.DataFrame:
        """What was learnt, with a row for each numeric column that is kept."""
        learnt = {"mean": self.mean, "std": self.std, "median": self.median}
        frame = pd.DataFrame({name: values for name, values in learnt.items() if values is not None}, self._kept)
        ranges = None if self.ranges is None else self.ranges.T
        return frame.join([part for part in (ranges, self.rotation) if part is not None])

    @checks_names
    def predict(self, newdata: TableLike) -> pd.DataFrame:
        """Transform some rows by what was learnt from the training rows.

        Parameters
        ----------
        newdata : table or matrix
            The rows. Columns that were not transformed, such as the outcome, stay as they are.

        Returns
        -------
        pandas.DataFrame
            The columns in their order, without the removed ones. Principal components replace theirs, and come last.
        """
        named = column_names(newdata := as_table(newdata, "newdata")) is not None
        table = read_table(newdata, "newdata")
        frame = table.data if is_pandas(table.data) else read_columns(table, table.names).frame
        if not named and len(table.names) == len(self.columns):
            frame = frame.set_axis(self.columns, axis=1)
        labels = {str(label): label for label in frame.columns}
        if lacking := [name for name in self._kept if name not in labels]:
            raise InputError(f"newdata lacks the columns {lacking[:10]}, which preProcess was given.")
        x = np.full((len(frame), len(self.columns)), np.nan)
        x[:, self.transform.kept] = as_floats(frame[[labels[name] for name in self._kept]], "newdata")
        names = [labels.get(name, name) for name in self.transform.names(list(self.columns))]
        others = frame.drop(columns=[labels[name] for name in self.columns if name in labels])
        out = pd.concat([others, pd.DataFrame(self.transform.apply(x), frame.index, names)], axis=1)
        return out if self.numComp else out[[label for label in frame.columns if label in out]]

    def _words(self, step: str) -> str:
        bottom, top = map(figure, self.options.rangeBounds)
        return f"re-scaling to [{bottom}, {top}]" if step == "range" else _WORDS.get(step, step)

    def in_one_line(self) -> str:
        """As a train result shows it."""
        counts = [f"{self._words(step)} ({len(names)})" for step, names in self.method.items() if names]
        return folded(f"Pre-processing: {', '.join(counts) or ' (None)'}")

    def _printout(self, digits: int) -> list[str]:
        method, past = self.method, {"ignore": "ignored", "remove": "removed"}
        lines = [f"Created from {self.samples} samples and {len(set().union(*method.values()))} variables", ""]
        lines += ["Pre-processing:"]
        lines += [f"  - {past.get(step, self._words(step))} ({len(method[step])})" for step in sorted(method)]
        if self.numComp is None:
            return lines
        count = f"{self.numComp} component{'s' * (self.numComp > 1)}"
        if self.options.pcaComp:
            return [*lines, "", f"PCA used {count} as specified"]
        percent = figure(round(100 * self.options.thresh, 2))
        return [*lines, "", f"PCA needed {count} to capture {percent} percent of the variance"]


@checks_names
def preProcess(
    x: TableLike,
    method: Step | Sequence[Step] = ("center", "scale"),
    thresh: float = 0.95,
    pcaComp: int | None = None,
    *,
    freqCut: float = 19,
    uniqueCut: float = 10,
    cutoff: float = 0.9,
    rangeBounds: tuple[float, float] = (0, 1),
) -> PreProcess:
    """Learn how to transform the numeric columns. To learn it inside each fold, use `train(preProcess=)`.

    Parameters
    ----------
    x : table or matrix
        The training rows. Text, categories and booleans are left as they are.
    method : str or sequence of str
        Any of "zv", "nzv", "corr", "center", "scale", "range", "medianImpute" and "pca". They run in this order.
    thresh : float
        The share of the variance that the principal components must hold.
    pcaComp : int, optional
        The number of components, in place of `thresh`.
    freqCut, uniqueCut : float
        The limits of "nzv", as in `nearZeroVar`.
    cutoff : float
        The largest absolute correlation that "corr" lets stay, as in `findCorrelation`.
    rangeBounds : pair of float
        What "range" maps each column's lowest and highest value to.

    Returns
    -------
    PreProcess
        Its `predict` transforms any rows.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.predict(cw.caret.preProcess({"dose": [1, 2, 3]}), {"dose": [4]})
       dose
    0   2.0
    """
    bounds = tuple(np.ravel(rangeBounds).tolist())
    options = Preprocessing(as_steps(method), thresh, pcaComp, freqCut, uniqueCut, bounds, cutoff)
    table = read_table(x, "x")
    dtypes = table.data.dtypes if is_pandas(table.data) else {}
    dated = {str(name) for name, dtype in dtypes.items() if dtype.kind in "mM"}
    features = read_columns(table, tuple(name for name in table.names if name not in dated))
    rows = np.arange(table.n)
    learnt = PreProcess.of(features, rows, options, learn(options, features, rows))
    return replace(learnt, ignored=(*learnt.ignored, *sorted(dated)))


def _comparable(values: Any, name: str) -> Floats:
    """Any kind of column as numbers that are equal where its values are."""
    column = read_column(values, name)
    return np.where(column.missing(), np.nan, np.unique(column.array, return_inverse=True)[1])


@checks_names
def nearZeroVar(
    x: TableLike, freqCut: float = 19, uniqueCut: float = 10, saveMetrics: bool = False, names: bool = False
) -> Ints | list[str] | pd.DataFrame:
    """Find the columns that are constant, or that have few distinct values of which one dominates.

    Parameters
    ----------
    x : table or matrix
        The predictors, of any type. Missing values are not counted as a value.
    freqCut : float
        A value dominates if it is more than this many times as common as the next.
    uniqueCut : float
        Distinct values are few if they number at most this percentage of the rows.
    saveMetrics : bool
        Whether to return the figures for every column.
    names : bool
        Whether to return names in place of positions.

    Returns
    -------
    numpy.ndarray, list of str or pandas.DataFrame
        The 0-based positions of the flagged columns, their names, or freqRatio, percentUnique, zeroVar and nzv.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.nearZeroVar({"dose": range(50), "rare": [1] + [0] * 49}, names=True)
    ['rare']
    """
    table = read_table(x, "x")
    spread = Spread.of(np.array([_comparable(table.column(name), name) for name in table.names]).T)
    flagged = spread.nearly_constant(number(freqCut, "freqCut", 0), number(uniqueCut, "uniqueCut", 0))
    if flag(saveMetrics, "saveMetrics"):
        columns = ("freqRatio", "percentUnique", "zeroVar", "nzv")
        return pd.DataFrame(dict(zip(columns, (*spread, flagged), strict=True)), table.names)
    positions = np.flatnonzero(flagged)
    return [table.names[j] for j in positions] if flag(names, "names") else positions
