"""`resamples`: the scores of several train results on each split."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level
from cvwrapr_py.base.printing import table
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.text import figures
from cvwrapr_py.data.labels import sort_levels
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.measures.differences import compare_all
from cvwrapr_py.plotting.scores import plot_boxes
from cvwrapr_py.splits.caret import numbered
from cvwrapr_py.splits.split import Split

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvwrapr_py.rds.models.train import RTrain

_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.", "NA's"]
_UNPAIRED = (
    "the models were not scored on the same splits of the same outcome. Set the same seed before each train, "
    "or give them one index"
)


def _heading(models: Sequence[str], count: int) -> list[str]:
    return [f"Models: {', '.join(models)}", f"Number of resamples: {count}"]


@dataclass(frozen=True, eq=False, repr=False)
class ResamplesSummary(Result):
    """The `summary` of `resamples`.

    Attributes
    ----------
    statistics : dict of pandas.DataFrame
        For each metric, a row for each model: its quartiles and mean, and the number of splits without a score.
    count : int
        The number of splits.
    """

    statistics: dict[str, pd.DataFrame]
    count: int

    digits = 7

    def to_frame(self) -> pd.DataFrame:
        """The statistics, indexed by metric and model."""
        return pd.concat(self.statistics, names=["metric", "model"])

    def _printout(self, digits: int) -> list[str]:
        models = list(next(iter(self.statistics.values())).index)
        lines = _heading(models, self.count)
        for metric, frame in self.statistics.items():
            lines += ["", metric, table(models, [(name, figures(column, digits)) for name, column in frame.items()])]
        return lines


@dataclass(frozen=True, eq=False, repr=False)
class Resamples(Result):
    """The result of `resamples`.

    Attributes
    ----------
    values : pandas.DataFrame
        A row for each split, with `Resample` and a column "model~metric" for each pair of those.
    models, metrics : tuple of str
        The models' names, and the metrics that all of them have.
    metric : str
        The one that is plotted by default.
    overlap : float
        The number of test rows for each training row.
    no_test : str or None
        Why `pairwise` does not hold for these splits, if it does not.
    """

    values: pd.DataFrame
    models: tuple[str, ...]
    metrics: tuple[str, ...]
    metric: str
    overlap: float
    no_test: str | None

    def to_frame(self) -> pd.DataFrame:
        """A copy of `values`."""
        return self.values.copy()

    def _scores(self, metric: str) -> dict[str, np.ndarray]:
        choice(metric, "metric", self.metrics)
        return {model: self.values[f"{model}~{metric}"].to_numpy(float) for model in self.models}

    @checks_names
    def summary(self, metric: str | Sequence[str] | None = None) -> ResamplesSummary:
        """The spread of each model's scores.

        Parameters
        ----------
        metric : str or sequence of str, optional
            The metrics to describe. The default is all.

        Returns
        -------
        ResamplesSummary
        """
        statistics = {}
        for name in [metric] if isinstance(metric, str) else metric or self.metrics:
            scores = pd.DataFrame(self._scores(name))
            low, lower, median, upper, high = scores.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy()
            columns = (low, lower, median, scores.mean(), upper, high, scores.isna().sum())
            statistics[name] = pd.DataFrame(dict(zip(_STATISTICS, columns, strict=True)), self.models)
        return ResamplesSummary(statistics, len(self.values))

    @checks_names
    def pairwise(self, conf_level: float = 0.95) -> pd.DataFrame:
        """For each metric and pair of models, the first's mean score less the second's, with an interval and a test.

        It takes the place of caret's `diff`, whose t-test ignores that the training sets overlap.

        Parameters
        ----------
        conf_level : float
            The level of the intervals.

        Returns
        -------
        pandas.DataFrame
            `difference`, `lower`, `upper`, `p_value` and `p_unadjusted`, corrected as by Nadeau and Bengio (2003).
            `p_value` is Holm-adjusted over the pairs of one metric.
        """
        level = confidence_level(conf_level, "conf_level")
        if self.no_test:
            raise InputError(f"pairwise does not hold here: {self.no_test}.")
        tables = {metric: compare_all(self._scores(metric), self.overlap, level) for metric in self.metrics}
        return pd.concat(tables, names=["metric"])

    def plot(self, metric: str | None = None, *, ax: Axes | None = None, **titles: str) -> Axes:
        """A box of each model's scores. See `bwplot`."""
        return plot_boxes(self._scores(metric or self.metric), metric or self.metric, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        return [*_heading(self.models, len(self.values)), f"Performance metrics: {', '.join(self.metrics)}"]


def _same_splits(first: Train, other: Train) -> bool:
    def same(a: Split, b: Split) -> bool:
        return np.array_equal(np.sort(a.train), np.sort(b.train)) and np.array_equal(np.sort(a.test), np.sort(b.test))

    return np.array_equal(first.study.y, other.study.y) and all(map(same, first.splits, other.splits))


def _why_no_test(splits: Sequence[Split]) -> str | None:
    """The correction is for splits that each divide all rows in two, at random."""
    if len(splits) < 2 or np.mean([len(split.test) for split in splits]) < 2:
        reason = "it needs several splits, with several rows in each test set"
    elif any((np.bincount(np.append(split.train, split.test), minlength=split.n) != 1).any() for split in splits):
        reason = "these splits repeat rows or leave some out, as the bootstrap and time slices do"
    else:
        return None
    return f"{reason}. Use method='cv', 'repeatedcv' or 'LGOCV' in trainControl"


def _named(x: Mapping[str, Train] | Sequence[Train], names: Sequence[str] | None) -> dict[str, Train]:
    if not isinstance(x, Mapping | list | tuple) or len(x) < 2:
        raise InputTypeError("x must be a dict or a list of at least two train results.")
    fits = list(x.values() if isinstance(x, Mapping) else x)
    if names is None:
        names = list(x) if isinstance(x, Mapping) else numbered("Model", len(x))
    if isinstance(names, str) or not len(set(map(str, names))) == len(names) == len(fits):
        raise InputError(f"modelNames must be {len(fits)} distinct names, not {names!r}.")
    named = dict(zip(map(str, names), fits, strict=True))
    for name, fit in named.items():
        if not isinstance(fit, Train):
            if hasattr(fit, "bestTune"):
                raise InputTypeError(f"x's {name!r} was saved by R, and its splits are not read. Use its resample.")
            raise InputTypeError(f"x's {name!r} must come from caret.train, but is a {type(fit).__name__}.")
        if fit.settings.method in ("none", "LOOCV"):
            raise InputError(f"x's {name!r} has no score for each split, since its method is {fit.settings.method!r}.")
        if fit.failed:
            raise InputError(f"x's {name!r} failed on some splits, so it has no score to compare. {fit.failures[0]}")
    if len(counts := {len(fit.splits) for fit in fits}) > 1:
        raise InputError(f"The models have different numbers of splits: {sorted(counts)}.")
    return named


@checks_names
def resamples(x: Mapping[str, Train] | Sequence[Train], modelNames: Sequence[str] | None = None) -> Resamples:
    """Collect several models' scores on each split, at their chosen parameters.

    Parameters
    ----------
    x : dict or list of Train
        The models. Train each after the same seed, or with the same `index`, so that their splits are the same.
    modelNames : sequence of str, optional
        Their names. The default is the dict's keys, or Model1, Model2 and so on.

    Returns
    -------
    Resamples
        It has `values`, `summary`, `pairwise` and a box plot.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cars = {"speed": range(20), "dist": [k + k**2 for k in range(20)]}
    >>> options = {"method": "lm", "trControl": cw.caret.trainControl("cv", 4)}
    >>> fits = [cw.caret.train(f, cars, rng=cw.RNG(1), **options) for f in ("dist ~ speed", "dist ~ I(speed^2)")]
    >>> cw.caret.resamples(fits, ["line", "curve"])
    Models: line, curve
    Number of resamples: 4
    Performance metrics: MAE, RMSE, Rsquared
    """
    fits = _named(x, modelNames)
    first = next(iter(fits.values()))
    metrics = sort_levels(set.intersection(*(set(fit.perfNames) for fit in fits.values())))
    if not metrics:
        raise InputError("The models have no metric in common. Train them with the same summaryFunction.")
    no_test = _why_no_test(first.splits)
    if not all(_same_splits(first, fit) for fit in fits.values()):
        no_test = _UNPAIRED
        warn(CVWarning(f"The scores are not paired: {_UNPAIRED}."))
    columns: dict[str, Any] = {"Resample": [split.label for split in first.splits]}
    for name, fit in fits.items():
        columns |= {f"{name}~{metric}": fit.scores[:, fit.chosen, fit.perfNames.index(metric)] for metric in metrics}
    values = pd.DataFrame(columns).sort_values("Resample", ignore_index=True)
    overlap = sum(len(split.test) for split in first.splits) / sum(len(split.train) for split in first.splits)
    metric = first.metric if first.metric in metrics else metrics[0]
    return Resamples(values, tuple(fits), tuple(metrics), metric, overlap, no_test)


def bwplot(x: Resamples, metric: str | None = None, *, ax: Axes | None = None, **titles: str) -> Axes:
    """A box of each model's scores over the splits.

    Parameters
    ----------
    x : Resamples
        The result of `resamples`.
    metric : str, optional
        The metric to show. The default is the one that chose the first model's parameters.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.
    **titles : str
        Any of `xlab`, `ylab` and `main`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cars = {"speed": range(20), "dist": [k + k**2 for k in range(20)]}
    >>> fits = [cw.caret.train("dist ~ speed", cars, method=name, rng=cw.RNG(1)) for name in ("lm", "glm")]
    >>> cw.caret.bwplot(cw.caret.resamples(fits)).get_xlabel()
    'RMSE'
    """
    if not isinstance(x, Resamples):
        raise InputTypeError(f"x must come from resamples, but is a {type(x).__name__}.")
    return x.plot(metric, ax=ax, **titles)


def getTrainPerf(x: Train | RTrain) -> pd.DataFrame:
    """A model's mean scores at its chosen parameters.

    Parameters
    ----------
    x : Train
        A result of `train`, or one of R's from `read_rds`.

    Returns
    -------
    pandas.DataFrame
        One row, with "Train" before each score's name, and the `method`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cars = {"speed": range(20), "dist": [k + k % 3 for k in range(20)]}
    >>> list(cw.caret.getTrainPerf(cw.caret.train("dist ~ speed", cars, method="lm")))
    ['TrainRMSE', 'TrainRsquared', 'TrainMAE', 'method']
    """
    if not hasattr(x, "bestTune") or x.results.empty:
        raise InputTypeError("x must come from caret.train, with some resampling.")
    scores = x.results.iloc[[x.chosen]][list(x.perfNames)]
    return scores.add_prefix("Train").assign(method=x.method).reset_index(drop=True)
