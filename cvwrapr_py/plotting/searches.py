"""The scores of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import Titles, new_axes, set_titles

_MOST_LINES = 12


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
    return np.array(values, float)


def plot_search(
    values: Sequence[Any],
    scores: Floats,
    groups: Sequence[str],
    best: int,
    names: tuple[str, str],
    ax: Any,
    titles: Titles,
) -> Any:
    """A line for each of `groups`. A random search has too many of them, and gets plain points."""
    ax = ax or new_axes()[0]
    x, labels = _positions(values, ax), list(dict.fromkeys(groups))
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if len(labels) > _MOST_LINES or len(labels) == len(groups) > 1:
        ax.plot(x, scores, "o", markersize=4)
    else:
        for label in labels:
            points = np.flatnonzero(np.array(groups) == label)
            points = points[np.argsort(x[points])]
            ax.plot(x[points], scores[points], "o-", markersize=4, label=label)
        for text in ax.legend().get_texts() if len(labels) > 1 else ():
            text.set_parse_math(False)
    ax.plot(x[best], scores[best], "o", markersize=12, markerfacecolor="none", color="black")
    set_titles(ax, *names, titles)
    return ax


def plot_alpha_curves(curves: Mapping[float, tuple[Floats, Floats]], best: tuple[float, float], ax: Any) -> Any:
    import matplotlib as mpl

    ax = ax or new_axes()[0]
    colours = mpl.colormaps["viridis"](np.linspace(0, 0.75, len(curves)))
    for (alpha, (x, scores)), colour in zip(curves.items(), colours, strict=True):
        ax.plot(x, np.where(np.isfinite(scores), scores, np.nan), color=colour, label=f"{alpha:.3g}")
    ax.plot(*best, "o", markersize=12, markerfacecolor="none", color="black")
    ax.legend(title="alpha", fontsize="small")
    return ax
