"""Survival curves, on the scales that R's `fun` names."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.axes import Titles, add_legend, finite, new_axes, plain_label, set_titles


class Steps(NamedTuple):
    """One curve. `band` has its two limits, or is empty."""

    name: str
    time: Floats
    surv: Floats
    band: Sequence[Floats]


class _View(NamedTuple):
    """`top` is the most that a linear axis can show, and `log` names the axis that is logarithmic."""

    of_survival: Callable[[Floats], Floats]
    title: str
    top: float | None = None
    log: str = ""


_VIEWS = {
    "surv": _View(lambda surv: surv, "Survival", top=1),
    "pct": _View(lambda surv: 100 * surv, "Survival (%)", top=100),
    "event": _View(lambda surv: 1 - surv, "Probability of the event"),
    "cumhaz": _View(lambda surv: -np.log(surv), "Cumulative hazard"),
    "cloglog": _View(lambda surv: np.log(-np.log(surv)), "Log cumulative hazard", log="x"),
    "log": _View(lambda surv: surv, "Survival", log="y"),
    "logpct": _View(lambda surv: 100 * surv, "Survival (%)", log="y"),
}
_VIEWS |= {"S": _VIEWS["surv"], "identity": _VIEWS["surv"], "F": _VIEWS["event"]}


def _colours(col: Any) -> list[Any]:
    from matplotlib.colors import is_color_like

    colours = [col] if col is None or np.isscalar(col) else list(col)
    if col is not None and not (colours and all(map(is_color_like, colours))):
        raise InputError(f"col must be Matplotlib's colours, such as ['black', 'red'], not {col!r}.")
    return colours


def plot_survival(
    curves: Sequence[Steps], fun: str | Callable[[Floats], Floats], col: Any, ax: Any, titles: Titles
) -> Any:
    view = _View(fun, "") if callable(fun) else _VIEWS[choice(fun, "fun", _VIEWS)]
    colours = _colours(col)

    @np.errstate(divide="ignore")
    def heights(surv: Floats) -> Floats:
        return finite(view.of_survival(surv))

    ax = ax or new_axes()[0]
    for curve, colour in zip(curves, itertools.cycle(colours)):
        time, surv = np.append(min(0, curve.time[0]), curve.time), np.append(1, curve.surv)
        (line,) = ax.step(time, heights(surv), where="post", color=colour, label=plain_label(curve.name))
        if curve.band:
            limits = map(heights, curve.band)
            ax.fill_between(curve.time, *limits, step="post", color=line.get_color(), alpha=0.2, linewidth=0)
    if 1 < len(curves) <= 10:
        add_legend(ax)
    if view.top:
        ax.set_ylim(-0.02 * view.top, 1.02 * view.top)
    if view.log:
        ax.set(**{f"{view.log}scale": "log"})
    set_titles(ax, "Time", view.title, titles)
    return ax
