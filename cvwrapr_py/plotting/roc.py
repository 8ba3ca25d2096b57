"""ROC curves."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.axes import add_legend, new_axes, plain_label

_CHANCE = "_chance"  # Matplotlib keeps a label that starts with an underscore out of the legend


def plot_roc(x: Floats, y: Floats, label: str, mark: tuple[int, str] | None, colour: str | None, ax: Any) -> Any:
    """The points run from the upper right corner to the lower left. `mark` is a point's position and its text."""
    ax = ax or new_axes()[0]
    ends = [x[-1], x[0]]
    drawn = [line for line in ax.lines if line.get_label() == _CHANCE]
    if not drawn:
        ax.plot(ends, [0, 1], color="darkgrey", linewidth=1, label=_CHANCE)
        margin = 0.03 * (ends[1] - ends[0])
        ax.set(xlim=(ends[0] - margin, ends[1] + margin), ylim=(-0.03, 1.03), aspect="equal")
    elif list(drawn[0].get_xdata()) != ends:
        raise InputError("legacy_axes must be the same as for the curve that ax already holds.")
    (line,) = ax.plot(x, y, color=colour, linewidth=2, label=plain_label(label))
    if mark is not None:
        point = x[mark[0]], y[mark[0]]
        ax.plot(*point, "o", color=line.get_color())
        ax.annotate(mark[1], point, (6, -12), textcoords="offset points")
    if label:
        add_legend(ax, loc="lower right", frameon=False)
    return ax
