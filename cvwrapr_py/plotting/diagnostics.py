"""The six panels of R's `plot` of an `lm` or a `glm`."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.smoothing import lowess
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.axes import Titles, set_titles

_GUIDE = {"color": "grey", "linestyle": ":", "linewidth": 1}
_LETTER, _LINE = 0.017, 0.05  # about the share of a panel that these take in a label
_CONTOUR = {"color": "grey", "linestyle": "--", "linewidth": 1}


class Cells(NamedTuple):
    """Each row's combination of levels. The first factor has `name` and `levels`, each `width` combinations wide."""

    codes: Ints
    name: str
    levels: Sequence[str]
    width: int


class Cases(NamedTuple):
    """An entry for each row. `standardised` and `deviance` are the standardised Pearson and deviance residuals.

    `cells` take the place of the leverages if those are all equal.
    """

    is_glm: bool
    rank: int
    labels: Any
    predicted: Floats
    residuals: Floats
    standardised: Floats
    deviance: Floats
    hat: Floats
    cook: Floats
    cells: Cells | None


class _Texts(NamedTuple):
    caption: str
    xlab: str
    ylab: str


@dataclass(frozen=True)
class _Panels:
    """A method draws one panel. `count` rows are labelled in each."""

    cases: Cases
    count: int
    smooth: bool

    @property
    def _predicted(self) -> str:
        return "Predicted values" if self.cases.is_glm else "Fitted values"

    @property
    def _standardised(self) -> str:
        return "Std. Pearson resid." if self.cases.is_glm else "Standardized residuals"

    def _points(self, ax: Any, x: Floats, y: Floats, smooth: bool = True) -> None:
        style = {"markersize": 4, "markerfacecolor": "none", "markeredgewidth": 0.6, "rasterized": len(x) > 10_000}
        ax.plot(x, y, "o", color="black", **style)
        ax.margins(y=0.08)
        if smooth and self.smooth:
            known = np.isfinite(x) & np.isfinite(y)
            ax.plot(*lowess(x[known], y[known], 0 if self.cases.is_glm else 3), color="red", linewidth=1)

    def _label(self, ax: Any, x: Floats, y: Floats, sizes: Floats) -> None:
        """Name the rows of the largest sizes, on the side that faces the middle, and below any name in the way."""
        rows = np.argsort(-sizes, kind="stable")[: min(self.count, np.count_nonzero(~np.isnan(sizes)))]
        (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
        taken: list[tuple[float, float, float]] = []  # each name's ends and height, as shares of the panel
        for i in sorted(rows, key=lambda i: -y[i]):
            name = str(self.cases.labels[i])
            across, up = (x[i] - left) / (right - left), (y[i] - bottom) / (top - bottom)
            side = -1 if across > 0.5 else 1
            start, end = sorted([across, across + side * _LETTER * (len(name) + 1)])
            height = min([up, *(other - _LINE for first, last, other in taken if first < end and start < last)])
            taken.append((start, end, height))
            style = {"ha": "left" if side > 0 else "right", "va": "center", "fontsize": 8, "parse_math": False}
            leader = {"arrowstyle": "-", "linewidth": 0.4, "relpos": (side < 0, 0.5)} if height < up else None
            place = across + side * _LETTER, height
            ax.annotate(name, (x[i], y[i]), place, textcoords="axes fraction", arrowprops=leader, **style)

    def residuals(self, ax: Any) -> _Texts:
        cases = self.cases
        self._points(ax, cases.predicted, cases.residuals)
        ax.axhline(0, **_GUIDE)
        self._label(ax, cases.predicted, cases.residuals, np.abs(cases.residuals))
        return _Texts("Residuals vs Fitted", self._predicted, "Pearson Residuals" if cases.is_glm else "Residuals")

    def quantiles(self, ax: Any) -> _Texts:
        """A glm's residuals need not be symmetric, so their sizes are set against the half-normal distribution."""
        from scipy.special import ndtri

        is_glm = self.cases.is_glm
        values = np.abs(self.cases.deviance) if is_glm else self.cases.standardised
        n = np.count_nonzero(~np.isnan(values))
        edge = 3 / 8 if n <= 10 else 1 / 2
        shares = np.append((np.arange(1, n + 1) - edge) / (n + 1 - 2 * edge), [0.25, 0.75])
        quantiles = ndtri((1 + shares) / 2 if is_glm else shares)
        expected = np.full(len(values), np.nan)
        expected[np.argsort(values, kind="stable")[:n]] = quantiles[:n]
        self._points(ax, expected, values, smooth=False)
        (x1, x3), (y1, y3) = quantiles[n:], np.nanquantile(values, [0.25, 0.75])
        ax.axline((x1, y1), (x3, y3), **_GUIDE)
        self._label(ax, expected, values, np.abs(values))
        ylab = "|Std. Deviance resid.|" if is_glm else self._standardised
        return _Texts("Q-Q Residuals", "Theoretical Quantiles", ylab)

    def scale_location(self, ax: Any) -> _Texts:
        roots = np.sqrt(np.abs(self.cases.standardised))
        self._points(ax, self.cases.predicted, roots)
        ax.set_ylim(bottom=0)
        self._label(ax, self.cases.predicted, roots, roots)
        return _Texts("Scale-Location", self._predicted, f"\N{SQUARE ROOT}|{self._standardised}|")

    def distances(self, ax: Any) -> _Texts:
        cook = self.cases.cook
        numbers = np.arange(1.0, len(cook) + 1)
        ax.vlines(numbers, 0, cook, color="black", linewidth=1)
        ax.set_ylim(bottom=0)
        self._label(ax, numbers, cook, cook)
        return _Texts("Cook's distance", "Obs. number", "Cook's distance")

    def leverage(self, ax: Any) -> _Texts:
        cases = self.cases
        if cases.cells is not None:
            return self._by_cell(ax, cases.cells)
        hat = np.where(cases.hat < 1, cases.hat, np.nan)
        self._points(ax, hat, cases.standardised)
        ax.axhline(0, **_GUIDE)
        ax.axvline(0, **_GUIDE)
        # The contours must not widen the view.
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        grid = np.linspace(0, min(ax.get_xlim()[1], 1), 201)[1:]
        for distance in 0.5, 1:
            reach = np.sqrt(distance * cases.rank * (1 - grid) / grid)
            for contour in reach, -reach:
                (line,) = ax.plot(grid, contour, **_CONTOUR)
                self._name_contour(ax, f"{distance:g}", grid[-1], contour[-1])
        ax.legend([line], ["Cook's distance"], loc="lower left", frameon=False, labelcolor="grey", fontsize=8)
        self._label(ax, hat, cases.standardised, cases.cook)
        return _Texts("Residuals vs Leverage", "Leverage", self._standardised)

    @staticmethod
    def _name_contour(ax: Any, text: str, x: float, y: float) -> None:
        """Matplotlib leaves it out if the point is out of view."""
        ax.annotate(text, (x, y), (-2, 2), textcoords="offset points", ha="right", color="grey", fontsize=8)

    def _by_cell(self, ax: Any, cells: Cells) -> _Texts:
        places, edges = cells.codes.astype(float), cells.width * np.arange(len(cells.levels) + 1) - 0.5
        self._points(ax, places, self.cases.standardised)
        ax.axhline(0, **_GUIDE)
        for edge in edges[1:-1]:
            ax.axvline(edge, **_CONTOUR)
        ax.set_xlim(edges[0], edges[-1])
        ax.set_xticks(edges[1:] - cells.width / 2, cells.levels, parse_math=False)
        self._label(ax, places, self.cases.standardised, self.cases.cook)
        caption = "Constant Leverage: Residuals vs Factor Levels"
        return _Texts(caption, f"Factor Level Combinations, by {cells.name}", self._standardised)

    def distance_by_leverage(self, ax: Any) -> _Texts:
        """Against h / (1 - h), rows with the same size of standardised residual lie on a line through 0."""
        from matplotlib.ticker import MaxNLocator

        cases, round_numbers = self.cases, MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values
        hat = np.where(cases.hat < 1, cases.hat, np.nan)
        odds = hat / (1 - hat)
        self._points(ax, odds, cases.cook)
        ticks = np.array([tick for tick in round_numbers(0, np.nanmax(hat)) if 0 <= tick < 1])
        right, top = ax.get_xlim()[1], ax.get_ylim()[1]
        ax.set_xticks(ticks / (1 - ticks), [f"{tick:g}" for tick in ticks])
        ax.set(xlim=(0, right), ylim=(0, top))
        for size in round_numbers(0, np.nanmax(np.abs(cases.standardised)))[1:]:
            slope = size**2 / max(cases.rank, 1)
            end = min(right, top / slope)
            ax.plot([0, end], [0, slope * end], **_CONTOUR)
            self._name_contour(ax, f"{size:g}", 0.95 * end, 0.95 * slope * end)
        self._label(ax, odds, cases.cook, cases.cook)
        return _Texts("Cook's dist vs Leverage h/(1 - h)", "Leverage h", "Cook's distance")


def _grid(count: int, caption: str) -> list[Any]:
    import matplotlib.pyplot as plt

    rows = 1 if count < 4 else 2
    columns = math.ceil(count / rows)
    figure = plt.figure(figsize=(7, 5) if count == 1 else (4.6 * columns, 0.4 + 3.6 * rows), layout="constrained")
    figure.supxlabel(textwrap.shorten(caption, 79, placeholder=" ..."), fontsize=10, parse_math=False)
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def plot_diagnostics(
    cases: Cases, which: Sequence[int], count: int, smooth: bool, caption: str, ax: Any, titles: Titles
) -> Any:
    """`which` counts the panels from 1. Returns the Axes, or an array of them."""
    axes = _grid(len(which), caption) if ax is None else list(np.ravel(ax))
    if len(axes) != len(which):
        raise InputError(f"ax must hold {len(which)} Axes, one for each panel in which, but holds {len(axes)}.")
    drawn = _Panels(cases, count, smooth)
    panels = (
        drawn.residuals,
        drawn.quantiles,
        drawn.scale_location,
        drawn.distances,
        drawn.leverage,
        drawn.distance_by_leverage,
    )
    for number, panel in zip(which, axes, strict=True):
        texts = panels[number - 1](panel)
        main = f"{titles['main']}\n{texts.caption}" if titles.get("main") else texts.caption
        set_titles(panel, texts.xlab, texts.ylab, {**titles, "main": main})
    return axes[0] if len(axes) == 1 else np.array(axes)
