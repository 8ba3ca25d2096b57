"""The scores of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import Titles, add_legend_beside, finite, new_axes, plain_label, set_titles

_MOST_LINES = 40


def _colours(count: int) -> Any:
    import matplotlib as mpl

    return mpl.colormaps["viridis"](np.linspace(0, 0.75, count))


def _ring(ax: Any, x: float, y: float) -> None:
    ax.plot(x, y, "o", markersize=13, markerfacecolor="none", color="firebrick")


def _positions(values: Sequence[Any], ax: Any) -> Floats:
    """Numbers keep their place, on a log axis if they are spread that way. Other values get a tick each."""
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        texts = [str(value) for value in values]
        ticks = list(dict.fromkeys(texts))
        ax.set_xticks(range(len(ticks)), ticks, parse_math=False)
        return np.array([ticks.index(text) for text in texts], float)
    distinct = np.unique(values)
    if distinct[0] > 0 and distinct[-1] > 10 * distinct[0] and np.median(distinct) < 0.25 * distinct[-1]:
        ax.set_xscale("log")
    elif (distinct % 1 == 0).all():
        ax.xaxis.get_major_locator().set_params(integer=True)
    return np.array(values, float)


def plot_search(
    values: Sequence[Any],
    scores: Floats,
    groups: Sequence[str],
    best: int,
    names: tuple[str, str],
    ax: Any,
    titles: Titles,
    legend_title: str | None = None,
) -> Any:
    """A line for each of `groups`, and a ring around the `best`. A random search gets plain points."""
    labels = list(dict.fromkeys(groups))
    has_lines = len(labels) < len(groups) and len(labels) <= _MOST_LINES
    has_legend = has_lines and len(labels) > 1
    ax = ax or new_axes(least=(8.5 if has_legend else 0, 0))[0]
    x, scores = _positions(values, ax), finite(scores)
    if has_lines:
        for label, colour in zip(labels, _colours(len(labels)), strict=True):
            points = np.flatnonzero(np.array(groups) == label)
            points = points[np.argsort(x[points])]
            ax.plot(x[points], scores[points], "o-", markersize=4, color=colour, label=plain_label(label))
    else:
        ax.plot(x, scores, "o", markersize=4)
    if has_legend:
        add_legend_beside(ax, len(labels), legend_title)
    _ring(ax, x[best], scores[best])
    ax.grid(alpha=0.3)
    set_titles(ax, *names, titles)
    return ax


def plot_alpha_curves(curves: Mapping[float, tuple[Floats, Floats]], best: tuple[float, float], ax: Any) -> Any:
    ax = ax or new_axes()[0]
    for (alpha, (x, scores)), colour in zip(curves.items(), _colours(len(curves)), strict=True):
        ax.plot(x, finite(scores), color=colour, label=f"{alpha:.3g}")
    _ring(ax, *best)
    ax.legend(title="alpha", fontsize="small")
    return ax
