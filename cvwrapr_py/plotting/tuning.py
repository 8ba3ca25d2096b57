"""Scores over a grid of parameters, and the importance of predictors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import Titles, new_axes, set_titles

_MARKERS = "osD^v<>"


def _legend(ax: Any, handles: Sequence[Any], labels: Sequence[str], title: str | None) -> None:
    """Beside the plot, where it hides no line."""
    columns = 1 + (len(labels) - 1) // 20
    legend = ax.legend(handles, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)
    legend.set_frame_on(False)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)


def plot_tuning(
    lines: Mapping[str, tuple[NDArray[Any], Floats]],
    chosen: tuple[Any, float],
    names: tuple[str, str, str],
    ax: Any,
    titles: Titles,
) -> Any:
    """`lines` holds each line's x and y, and `names` the titles of x, y and the legend. The chosen point is ringed."""
    import matplotlib as mpl

    ax = ax or new_axes(least=(7 + 1.5 * ((len(lines) + 19) // 20) * (len(lines) > 1), 0))[0]
    colours = mpl.colormaps["viridis"](np.linspace(0, 0.75, len(lines)))
    handles = [
        ax.plot(x, y, marker="o", markersize=4, color=colour)[0]
        for (x, y), colour in zip(lines.values(), colours, strict=True)
    ]
    ax.plot([chosen[0]], [chosen[1]], "o", markersize=13, markerfacecolor="none", color="firebrick")
    places = np.concatenate([x for x, _ in lines.values()])
    if places.dtype.kind not in "iuf":
        ax.set_xticks(distinct := list(dict.fromkeys(places)), distinct, parse_math=False)
    elif places.min() > 0 and places.max() > 20 * places.min() and np.median(places) < places.max() / 4:
        ax.set_xscale("log")
    elif (places % 1 == 0).all():
        ax.xaxis.get_major_locator().set_params(integer=True)
    if len(lines) > 1:
        _legend(ax, handles, list(lines), names[2])
    ax.grid(alpha=0.3)
    set_titles(ax, names[0], names[1], titles)
    return ax


def plot_importance(rows: Sequence[str], columns: Mapping[str, Floats], ax: Any, titles: Titles) -> Any:
    """A needle for each row, the first on top, with one for each class if there are several."""
    ax = ax or new_axes(least=(5.5 + 0.09 * max(map(len, rows)), 1 + (0.15 + 0.07 * len(columns)) * len(rows)))[0]
    handles = []
    for k, values in enumerate(columns.values()):
        places = np.arange(len(rows)) + 0.7 * ((k + 0.5) / len(columns) - 0.5)
        ax.hlines(places, 0, values, color=f"C{k}", linewidth=1)
        handles += ax.plot(values, places, _MARKERS[k % len(_MARKERS)], color=f"C{k}", markersize=5)
    ax.set_yticks(range(len(rows)), rows, parse_math=False)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    if len(columns) > 1:
        _legend(ax, handles, list(columns), None)
    set_titles(ax, "Importance", "", titles)
    return ax
