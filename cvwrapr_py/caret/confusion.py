"""`confusionMatrix`: a table of predicted against true classes, with its statistics."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, choice, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.printing import figure, table
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret.pairs import class_pairs
from cvwrapr_py.caret.text import count_table, figures, labelled_lines
from cvwrapr_py.data.labels import label_text, match_labels
from cvwrapr_py.data.numeric import as_floats, refuse
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.caret import agreement, class_statistics, cross_counts
from cvwrapr_py.plotting.scores import plot_confusion
from cvwrapr_py.regression.layout import p_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvwrapr_py.caret.fit import Train

Mode = Literal["sens_spec", "prec_recall", "everything"]
Norm = Literal["overall", "average", "none"]
_HIDDEN = {
    "sens_spec": ["Precision", "Recall", "F1"],
    "prec_recall": ["Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"],
    "everything": [],
}
_ENTRIES = {
    "overall": "percentual average cell counts across resamples",
    "average": "average cell counts across resamples",
    "none": "un-normalized aggregated counts",
}


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix(Result):
    """The result of `confusionMatrix`.

    Attributes
    ----------
    table : pandas.DataFrame
        Counts, with a row for each predicted class and a column for each true class.
    overall : pandas.Series
        Accuracy, Kappa, AccuracyLower, AccuracyUpper, AccuracyNull, AccuracyPValue and McnemarPValue.
    byClass : pandas.Series or pandas.DataFrame
        Sensitivity and ten more statistics: of the positive class, or with a row for each of three or more classes.
    positive : label or None
        The positive one of two classes.
    mode : str
        Which statistics are printed.
    """

    table: pd.DataFrame
    overall: pd.Series
    byClass: pd.Series | pd.DataFrame
    positive: Hashable | None
    mode: Mode

    def to_frame(self) -> pd.DataFrame:
        """The statistics of `byClass`, with a row for each class that has them."""
        if self.positive is None:
            return self.byClass.copy()
        return self.byClass.to_frame(f"Class: {label_text(self.positive)}").T

    def plot(self, *, ax: Axes | None = None, **titles: str) -> Axes:
        """The counts, shaded by their share of the true class. `xlab`, `ylab` and `main` set the titles."""
        return plot_confusion(self.table.to_numpy().T, list(map(label_text, self.table.index)), ax, titles)

    def _overall_lines(self, digits: int) -> list[tuple[str, str]]:
        shown = {name: figure(round(value, digits), 15) for name, value in self.overall.items()}
        above_null, symmetry = p_values([self.overall["AccuracyPValue"], self.overall["McnemarPValue"]], digits)
        return [
            ("Accuracy", shown["Accuracy"]),
            ("95% CI", f"({shown['AccuracyLower']}, {shown['AccuracyUpper']})"),
            ("No Information Rate", shown["AccuracyNull"]),
            ("P-Value [Acc > NIR]", above_null),
            ("", ""),
            ("Kappa", shown["Kappa"]),
            ("", ""),
            ("Mcnemar's Test P-Value", symmetry),
        ]

    def _cells(self, row: pd.Series, digits: int) -> list[str]:
        """caret shows NA for a class that never occurs, and NaN for a predictive value that no prediction informs."""
        shown = row.drop(_HIDDEN[self.mode])
        cells = pd.Series(figures(shown, digits), shown.index)
        if row[["Sensitivity", "Specificity"]].notna().all():
            cells[shown.isna() & shown.index.str.endswith("Pred Value")] = "NaN"
        return cells.tolist()

    def _printout(self, digits: int) -> list[str]:
        parts = ["Confusion Matrix and Statistics", "", count_table(self.table)]
        statistics, lines = self.to_frame(), self._overall_lines(digits)
        titles = list(statistics.columns.drop(_HIDDEN[self.mode]))
        if self.positive is None:
            columns = [(name, self._cells(row, digits)) for name, row in statistics.iterrows()]
            by_class = table(titles, columns)
            return [*parts, "", "Overall Statistics", labelled_lines(lines), "", "Statistics by Class:", "", by_class]
        cells = self._cells(statistics.iloc[0], digits)
        aligned = [cell.rjust(max(map(len, cells))) for cell in cells]
        lines += [("", ""), *zip(titles, aligned, strict=True)]
        return [*parts, labelled_lines([*lines, ("", ""), ("'Positive' Class", label_text(self.positive)), ("", "")])]


@dataclass(frozen=True, eq=False, repr=False)
class ResampledConfusion(Result):
    """The result of `confusionMatrix` for a train result: its held-out predictions at the chosen parameters.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each predicted class and a column for each true class.
    norm : str
        Whether the entries are percentages, mean counts or total counts.
    text : str
        The resampling scheme.
    """

    table: pd.DataFrame
    norm: Norm
    text: str

    def to_frame(self) -> pd.DataFrame:
        """A copy of `table`."""
        return self.table.copy()

    def _printout(self, digits: int) -> list[str]:
        accuracy = np.trace(self.table) / self.table.to_numpy().sum()
        heading = [f"{self.text} Confusion Matrix", "", f"(entries are {_ENTRIES[self.norm]})", ""]
        last = labelled_lines([("Accuracy (average)", figure(accuracy, digits))])
        return [*heading, count_table(self.table.round(1)), last]


def labelled(counts: Any, levels: Sequence[Hashable], dnn: Sequence[str]) -> pd.DataFrame:
    if isinstance(dnn, str) or len(dnn) != 2:
        raise InputError(f"dnn must be two names, for the rows and the columns, not {dnn!r}.")
    return pd.DataFrame(counts, pd.Index(levels, name=dnn[0]), pd.Index(levels, name=dnn[1]))


def _given_counts(data: Any, dnn: Sequence[str]) -> pd.DataFrame:
    """A frame's rows are matched to its columns by label, and a class that was never predicted may lack its row."""
    counts = as_floats(data, "data") if np.ndim(data) == 2 else None
    if counts is None or (len(counts) != counts.shape[1] and not isinstance(data, pd.DataFrame)):
        raise InputError("data must be a square table of counts, or predicted classes with the true ones in reference.")
    refuse(~np.isfinite(counts) | (counts < 0) | (counts != counts.round()), "data", "values that are not counts")
    if not isinstance(data, pd.DataFrame):
        return labelled(counts.astype(np.int64), range(len(counts)), dnn)
    places = match_labels(list(data.index), list(data.columns))
    if None in places or len(set(places)) < len(places):
        raise InputError(f"data's rows {list(data.index)[:10]} must be among its columns {list(data.columns)[:10]}.")
    square = np.zeros((counts.shape[1],) * 2, np.int64)
    square[np.array(places)] = counts
    return labelled(square, list(data.columns), [data.index.name or dnn[0], data.columns.name or dnn[1]])


def _overall(counts: Floats) -> pd.Series:
    """The interval is Clopper and Pearson's. McNemar's test is corrected for continuity when there are two classes."""
    from scipy.special import bdtrc, betaincinv, chdtrc

    total, hits = int(counts.sum()), int(np.trace(counts))
    null = counts.sum(axis=0).max() / total
    upper = np.triu_indices(len(counts), 1)
    gaps, pairs = np.abs(counts - counts.T)[upper], (counts + counts.T)[upper]
    if len(counts) == 2 and gaps.any():
        gaps = gaps - 1
    scores = {name: value[0] for name, value in agreement(counts[None]).items()}
    return pd.Series(
        scores
        | {
            "AccuracyLower": betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0,
            "AccuracyUpper": betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0,
            "AccuracyNull": null,
            "AccuracyPValue": bdtrc(hits - 1, total, null),
            "McnemarPValue": chdtrc(len(gaps), (gaps**2 / pairs).sum()) if pairs.all() else np.nan,
        }
    )


def _prevalence(given: Any, levels: list[Hashable], positive: int | None) -> Floats | None:
    if given is None:
        return None
    if positive is not None:
        return np.full(2, number(given, "prevalence", 0, 1))  # only the positive class is reported
    places = match_labels(levels, list(given.keys())) if hasattr(given, "keys") else [None]
    if None in places:
        raise InputError(f"prevalence must be a dict with a share for each of the classes {levels[:10]}.")
    shares = [number(share, "prevalence", 0, 1) for _, share in given.items()]
    return np.array(shares)[np.array(places)]


def _positive(label: Any, levels: list[Hashable]) -> int | None:
    label = levels[0] if label is None else label
    place = match_labels([label], levels)[0] if np.isscalar(label) else None
    if place is None:
        raise InputError(f"positive must be one of the classes {levels[:10]}, not {label!r}.")
    return place if len(levels) == 2 else None


@checks_names
def confusionMatrix(
    data: TableLike | Train,
    reference: ArrayLike | None = None,
    positive: Hashable | None = None,
    dnn: Sequence[str] = ("Prediction", "Reference"),
    prevalence: float | Mapping[Any, float] | None = None,
    mode: Mode = "sens_spec",
    *,
    norm: Norm = "overall",
) -> ConfusionMatrix | ResampledConfusion:
    """Predicted against true classes, with caret's statistics.

    Parameters
    ----------
    data : vector, table or Train
        The predicted classes. It may also be a table of counts with the predictions in its rows, or a train result.
    reference : vector, optional
        The true classes, whose order the table takes.
    positive : label, optional
        The positive one of two classes. The default is the first, as in caret.
    dnn : pair of str
        The titles of the table's rows and columns.
    prevalence : float or dict, optional
        The share of the positive class, or of each of three or more, for the predictive values.
        The default is the share in `reference`.
    mode : {"sens_spec", "prec_recall", "everything"}
        Which statistics to print. `byClass` always holds them all.
    norm : {"overall", "average", "none"}
        For a train result, whether the entries are percentages, mean counts for a split, or total counts.

    Returns
    -------
    ConfusionMatrix or ResampledConfusion
        The first has `table`, `overall` and `byClass`. A train result gives the second.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> result = cw.caret.confusionMatrix(["ill", "ill", "ill", "well"], ["ill", "ill", "well", "well"])
    >>> result.byClass[["Sensitivity", "Specificity"]].to_dict()
    {'Sensitivity': 1.0, 'Specificity': 0.5}
    """
    choice(mode, "mode", get_args(Mode))
    if hasattr(data, "confusion"):
        return data.confusion(norm if reference is None else cast(Norm, reference), dnn)  # norm is second in R here
    if reference is None:
        counts = _given_counts(data, dnn)
    else:
        pred, obs, classes = class_pairs(data, reference, "data", "reference")
        counts = labelled(cross_counts(obs, pred[:, None], len(classes))[0], classes, dnn)
    levels, cells = counts.columns.tolist(), counts.to_numpy(float)
    if len(levels) < 2 or not cells.any():
        raise InputError(f"A confusion matrix needs two classes and some rows, but there are only {levels}.")
    place = _positive(positive, levels)
    statistics = class_statistics(cells[None], _prevalence(prevalence, levels, place))
    by_class = pd.DataFrame({name: value[0] for name, value in statistics.items()})
    if place is not None:
        return ConfusionMatrix(counts, _overall(cells), by_class.iloc[place].rename(None), levels[place], mode)
    names = [f"Class: {label_text(level)}" for level in levels]
    return ConfusionMatrix(counts, _overall(cells), by_class.set_axis(names), None, mode)
