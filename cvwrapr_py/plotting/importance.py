"""The importance of predictors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import Titles, add_legend_beside, new_axes, plain_label, set_titles

_MARKERS = "osD^v<>"


def plot_importance(rows: Sequence[str], columns: Mapping[str, Floats], ax: Any, titles: Titles) -> Any:
    """A needle for each row, the first on top, with one for each class if there are several."""
    ax = ax or new_axes(least=(5.5 + 0.09 * max(map(len, rows)), 1 + (0.15 + 0.07 * len(columns)) * len(rows)))[0]
    for k, (label, values) in enumerate(columns.items()):
        places = np.arange(len(rows)) + 0.7 * ((k + 0.5) / len(columns) - 0.5)
        ax.hlines(places, 0, values, color=f"C{k}", linewidth=1)
        ax.plot(values, places, _MARKERS[k % len(_MARKERS)], color=f"C{k}", markersize=5, label=plain_label(label))
    ax.set_yticks(range(len(rows)), rows, parse_math=False)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    if len(columns) > 1:
        add_legend_beside(ax, len(columns))
    set_titles(ax, "Importance", "", titles)
    return ax
