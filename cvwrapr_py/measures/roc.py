"""ROC curves and the area under them, as in pROC."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import check_names, choice, flag
from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.printing import figure
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.measures.roc_inputs import Scored, from_columns, from_formula, from_held_out
from cvwrapr_py.plotting.axes import set_titles
from cvwrapr_py.plotting.roc import plot_roc

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from cvwrapr_py.measures.roc_delong import AucInterval

Direction = Literal["<", ">", "auto"]
Focus = Literal["specificity", "sensitivity"]
_PLOT_OPTIONS = ("ax", "legacy_axes", "print_auc", "print_thres", "col", "label", "main", "xlab", "ylab")


class _Tally(NamedTuple):
    """The distinct scores, from the least to the most case-like, and how many of each class have them."""

    values: Floats
    controls: Ints
    cases: Ints


class Auc(float):
    """A number that prints as pROC prints an area."""

    title = "Area under the curve"

    def __repr__(self) -> str:
        return f"{self.title}: {figure(self, 4)}"


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Result):
    """What `roc` returns. It has pROC's `thresholds`, `sensitivities`, `specificities`, `auc`, `cases` and `controls`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.roc([0, 0, 1, 1], [1, 3, 2, 4]).sensitivities
    array([1. , 1. , 0.5, 0.5, 0. ])
    """

    scored: Scored
    direction: Literal["<", ">"]
    prints_ci: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes higher scores mean cases."""
        return 1 if self.direction == "<" else -1

    @functools.cached_property
    def tally(self) -> _Tally:
        values, counts = np.unique(self.sign * self.scored.scores, return_counts=True)
        cases = np.bincount(np.searchsorted(values, np.sort(self.sign * self.cases)), minlength=len(values))
        return _Tally(values, counts - cases, cases)

    @property
    def levels(self) -> tuple[str, str]:
        return self.scored.levels

    @property
    def controls(self) -> Floats:
        return self.scored.scores[~self.scored.is_case]

    @property
    def cases(self) -> Floats:
        return self.scored.scores[self.scored.is_case]

    @property
    def thresholds(self) -> Floats:
        """Halfway between neighbouring scores. A score at a threshold counts as a case."""
        below, above = self.tally.values[:-1], self.tally.values[1:]
        halfway = below / 2 + above / 2
        between = np.where(halfway > below, halfway, above)  # no number lies between two neighbouring doubles
        return self.sign * np.concatenate([[-np.inf], between, [np.inf]])

    @functools.cached_property
    def specificities(self) -> Floats:
        negatives = np.cumsum(np.append(0, self.tally.controls))
        return read_only(negatives / negatives[-1])

    @functools.cached_property
    def sensitivities(self) -> Floats:
        missed = np.cumsum(np.append(0, self.tally.cases))
        return read_only((missed[-1] - missed) / missed[-1])

    @property
    def auc(self) -> Auc:
        controls, cases = self.tally.controls, self.tally.cases
        twice_beaten = 2 * np.cumsum(controls) - controls  # a tie counts half
        return Auc(int(cases @ twice_beaten) / (2 * int(controls.sum()) * int(cases.sum())))

    @property
    def ci(self) -> AucInterval:
        """DeLong's 95% interval for the area. `ci_auc` takes other levels."""
        from cvwrapr_py.measures.roc_delong import ci_auc

        return ci_auc(self)

    def _printout(self, digits: int) -> list[str]:
        (response, predictor), (control, case) = self.scored.names, self.levels
        controls = f"{self.tally.controls.sum()} controls ({response} {control})"
        cases = f"{self.tally.cases.sum()} cases ({response} {case})"
        lines = [
            f"\nCall:\nroc(response = {response}, predictor = {predictor})\n",
            f"Data: {predictor} in {controls} {self.direction} {cases}.",
            f"Area under the curve: {figure(self.auc, digits)}",
        ]
        if self.prints_ci:
            lines.append(self.ci.format(digits))
        if (rows := np.count_nonzero(np.bincount(self.scored.rows))) < len(self.scored.rows):
            lines.append(f"These are repeated predictions of {rows} rows, which intervals and tests count once.")
        if self.scored.dropped:
            lines.append(f"Rows dropped for missing values: {self.scored.dropped}")
        return lines

    def to_frame(self) -> pd.DataFrame:
        """A row for each threshold, with its specificity and sensitivity."""
        return pd.DataFrame(
            {"threshold": self.thresholds, "specificity": self.specificities, "sensitivity": self.sensitivities}
        )

    def plot(
        self,
        ax: Axes | None = None,
        *,
        legacy_axes: bool = False,
        print_auc: bool = False,
        print_thres: bool = False,
        col: str | None = None,
        label: str | None = None,
        **titles: str,
    ) -> Axes:
        """Sensitivity against specificity. To add a curve to another, pass the Axes of the first.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw.
        legacy_axes : bool
            Whether the horizontal axis shows 1 - specificity.
        print_auc, print_thres : bool
            Whether to write the area, and to mark the threshold with the best Youden's index.
        col, label : str, optional
            The curve's colour, and its entry in the legend.
        **titles : str
            `main`, `xlab` and `ylab`.

        Returns
        -------
        Axes
        """
        specificities, sensitivities = self.specificities, self.sensitivities
        x = 1 - specificities if flag(legacy_axes, "legacy_axes") else specificities
        notes = [label] if label else []
        if flag(print_auc, "print_auc"):
            notes.append(f"AUC: {self.auc:.3f}")
        mark = None
        if flag(print_thres, "print_thres"):
            best = int(np.argmax(specificities + sensitivities))
            mark = best, f"{self.thresholds[best]:.3f} ({specificities[best]:.3f}, {sensitivities[best]:.3f})"
        ax = plot_roc(x, sensitivities, ", ".join(notes), mark, col, ax)
        set_titles(ax, "1 - Specificity" if legacy_axes else "Specificity", "Sensitivity", titles)
        return ax


def roc(
    response: Any,
    predictor: Any = None,
    levels: Sequence[Any] | None = None,
    direction: Direction | None = None,
    *,
    data: Any = None,
    ci: bool = False,
    plot: bool = False,
    auc: bool = True,
    quiet: bool = True,
    **which: Any,
) -> Roc:
    """The ROC curve of a score, as pROC's `roc` gives it. Rows with a missing value are dropped, and counted.

    Parameters
    ----------
    response : array-like, str or result
        Each row's class, or a formula such as "y ~ x", or a result that holds held-out predictions with their
        classes, such as that of `resample`, `benchmark` or `caret.train`.
    predictor : array-like or result, optional
        Each row's score: numbers, or ordered categories. It may be a result of `cv_glmnet` or `kfoldcv` that was made
        with `keep=True`. After a formula, it is the data.
    levels : pair of labels, optional
        The controls' label and the cases'. By default they are the first and the second level.
    direction : {"<", ">", "auto"}, optional
        "<" if cases score higher, and ">" if they score lower. "auto" lets the two medians decide, as pROC does.
        By default cases score higher, and it is an error if their median is the lower one.
    data : table, optional
        The columns of a formula.
    ci : bool
        Whether the printout has the area's 95% interval, which is always in the result's `ci`.
    plot : bool
        Whether to draw the curve too. The options of its `plot`, such as `ax` and `print_auc`, may then be given.
    auc, quiet : bool
        Accepted for scripts that pass them to pROC. The area is always there, and no message is printed.
    **which
        For a result with several sets of predictions, which to take: `s`, `gamma` and `alpha` as in `predict`, or a
        benchmark's `learner` and `task`.

    Returns
    -------
    Roc

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.roc(["no", "no", "yes", "yes"], [0.1, 0.6, 0.4, 0.9]).auc
    Area under the curve: 0.75
    """
    if direction is not None:
        choice(direction, "direction", ("<", ">", "auto"))
    drawing = {name: which.pop(name) for name in _PLOT_OPTIONS if name in which} if flag(plot, "plot") else {}
    result, truth = (response, predictor) if hasattr(response, "held_out_scores") else (predictor, response)
    if hasattr(result, "held_out_scores"):
        scored = from_held_out(result.held_out_scores(**which), truth, levels)
        direction = direction or "<"  # a model has said which way its predictions point
    elif isinstance(response, Result) or isinstance(predictor, Result):
        raise InputTypeError(
            "This result holds no held-out predictions. resample gives them for any model. For a model's curve on "
            "its own rows, pass roc(y, fitted(model))."
        )
    elif which:
        for name in which.keys() & _PLOT_OPTIONS:
            raise InputTypeError(f"{name} is an option of the plot, so it needs plot=True.")
        check_names(which, ("response", "predictor", "levels", "direction", "data", "ci", "plot"), "roc")
    elif isinstance(response, str):
        if (data is None) == (predictor is None):
            raise InputTypeError("A formula needs its data, once: roc('y ~ x', data).")
        scored = from_formula(response, predictor if data is None else data, levels)
    elif data is not None:
        raise InputTypeError("data goes with a formula. Pass roc('y ~ x', data), or the two columns themselves.")
    else:
        scored = from_columns(response, predictor, levels)
    if scored.is_case.all() or not scored.is_case.any():
        lacking = scored.levels[not scored.is_case.any()]
        raise InputError(f"No row whose response is {lacking!r} has a value of predictor.")
    curve = Roc(scored, direction if direction in ("<", ">") else _direction(scored, direction), flag(ci, "ci"))
    if plot:
        curve.plot(**drawing)
    return curve


def _direction(scored: Scored, asked: str | None) -> Literal["<", ">"]:
    if np.median(scored.scores[~scored.is_case]) <= np.median(scored.scores[scored.is_case]):
        return "<"
    if asked == "auto":
        return ">"
    raise InputError(
        f"The cases ({scored.levels[1]!r}) have a lower median score than the controls ({scored.levels[0]!r}), so "
        "direction is needed. Pass direction='<' if high scores are meant to predict cases, as a model's "
        "probabilities are, or direction='>' if low scores are. pROC would take '>', which flatters a useless score."
    )


def as_roc(curve: Any, predictor: Any = None, **options: Any) -> Roc:
    """A curve as it is, or one made from the arguments of `roc`."""
    if not isinstance(curve, Roc):
        return roc(curve, predictor, **options)
    if predictor is not None or options:
        given = "predictor" if predictor is not None else next(iter(options))
        raise InputTypeError(f"{given} cannot be used with a finished curve. Pass the other arguments by name.")
    return curve


def auc(
    curve: Any,
    predictor: Any = None,
    *,
    partial_auc: ArrayLike | None = None,
    partial_auc_focus: Focus = "specificity",
    partial_auc_correct: bool = False,
    **options: Any,
) -> Auc:
    """The area under an ROC curve: the chance that a case outscores a control, with ties counting half.

    Parameters
    ----------
    curve : Roc
        Or the first argument of `roc`.
    predictor : array-like, optional
        The second argument of `roc`.
    partial_auc : pair of floats, optional
        The ends of a range, to take only the area over it.
    partial_auc_focus : {"specificity", "sensitivity"}
        What that range is of.
    partial_auc_correct : bool
        Whether to rescale a partial area so that 0.5 is chance and 1 is perfect (McClish, 1989).
    **options
        Further arguments of `roc`.

    Returns
    -------
    float
        It prints as in pROC.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> float(cw.auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]))
    0.75
    """
    found = as_roc(curve, predictor, **options)
    if partial_auc is None:
        return found.auc
    focus = choice(partial_auc_focus, "partial_auc_focus", ("specificity", "sensitivity"))
    ends = np.sort(as_vector(partial_auc, "partial_auc"))
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= 1:
        raise InputError(f"partial_auc must be two different numbers between 0 and 1, not {partial_auc!r}.")
    low, high = ends
    if focus == "specificity":
        area = _area_between(found.specificities, found.sensitivities, low, high)
    else:
        area = _area_between(found.sensitivities[::-1], found.specificities[::-1], low, high)
    title = "Partial area under the curve"
    if flag(partial_auc_correct, "partial_auc_correct"):
        perfect = high - low
        chance = perfect * (1 - (low + high) / 2)
        area, title = (1 + (area - chance) / (perfect - chance)) / 2, "Corrected partial area under the curve"
    result = Auc(area)
    result.title = f"{title} ({focus} {high:g}-{low:g})"
    return result


def _area_between(x: Floats, y: Floats, low: float, high: float) -> float:
    """The area under straight lines through points whose x never falls."""
    moves = np.diff(x) > 0
    left, height = x[:-1][moves], y[:-1][moves]
    slopes = np.diff(y)[moves] / np.diff(x)[moves]
    start, stop = np.clip(left, low, high), np.clip(x[1:][moves], low, high)
    return float((stop - start) @ (height + slopes * ((start + stop) / 2 - left)))
