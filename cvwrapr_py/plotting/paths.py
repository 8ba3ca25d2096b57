"""Coefficient paths."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.axes import Titles, counts_on_top, new_axes, set_titles


def _spread_out(heights: Floats, gap: float) -> Floats:
    """The nearest heights that keep their order and are `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, steps, out = np.argsort(heights), gap * np.arange(len(heights)), np.empty(len(heights))
    out[order] = isotonic_regression(heights[order] - steps).x + steps
    return out


def _label_ends(ax: Any, x: Floats, coefs: Floats, lines: Sequence[Any], names: Sequence[str]) -> None:
    last = np.flatnonzero(np.isfinite(x))[-1]
    side = 1 if x[last] >= x[0] else -1
    low, high = ax.get_ylim()
    heights = _spread_out(coefs[:, last], (high - low) / max(40, len(names)))
    place = x[last] + side * 0.04 * (np.nanmax(x) - np.nanmin(x))
    for name, line, end, height in zip(names, lines, coefs[:, last], heights, strict=True):
        style = {"color": line.get_color(), "fontsize": 7, "va": "center", "ha": "left" if side > 0 else "right"}
        ax.plot([x[last], place], [end, height], color=line.get_color(), linewidth=0.4, linestyle=":")
        ax.text(place, height, name, parse_math=False, **style)
    room = min(0.4, 0.02 + 0.015 * max(map(len, names))) * (np.nanmax(x) - np.nanmin(x))
    ax.update_datalim([(place + side * room, 0)])
    ax.autoscale_view()


def plot_paths(
    x: Floats, xlab: str, panels: Mapping[str, Floats], names: Sequence[str] | None, ax: Any, titles: Titles
) -> Any:
    """A panel for each (columns, lambdas) array. Returns the Axes, or an array of them."""
    axes = new_axes(len(panels)) if ax is None else list(np.ravel(ax))
    if len(axes) != len(panels):
        raise InputError(f"ax must hold {len(panels)} Axes, one for each panel. type_coef='2norm' needs just one.")
    for panel, (ylab, coefs) in zip(axes, panels.items(), strict=True):
        shown = np.flatnonzero(coefs.any(axis=1))
        lines = panel.plot(x, coefs[shown].T, linewidth=1) if len(shown) else []
        if names and lines:
            _label_ends(panel, x, coefs[shown], lines, [names[j] for j in shown.tolist()])
        counts_on_top(panel, x, np.count_nonzero(coefs, axis=0))
        set_titles(panel, xlab, ylab, titles)
    return axes[0] if len(axes) == 1 else np.array(axes)
