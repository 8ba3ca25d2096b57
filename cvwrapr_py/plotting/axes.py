"""What the plots share. Text is drawn as it is, never as Matplotlib's math."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import check_names
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError

Titles = Mapping[str, str | None]


def new_axes(count: int = 1, least: tuple[float, float] = (0, 0)) -> list[Any]:
    """`least` is the width and height, in inches, that the contents need."""
    import matplotlib.pyplot as plt

    size = np.clip(least, (7, 5 if count == 1 else 3.2 * count), max(40, 3.2 * count)).tolist()
    return list(plt.subplots(count, figsize=size, layout="constrained", squeeze=False)[1][:, 0])


def lambda_axis(lambdas: Floats, sign: int, log: bool) -> tuple[Floats, str]:
    """Positions and a title. A lambda of 0 has no place on a log axis, and gets NaN."""
    if sign not in (1, -1):
        raise InputError(f"sign_lambda must be 1 or -1, not {sign!r}.")
    if log and ((lambdas < 0).any() or not lambdas.any()):
        raise InputError(
            "lambda_ has values with no logarithm. Plot a curve with log_lambda=False, or a path with xvar='norm'."
        )
    positions = np.log(np.where(lambdas > 0, lambdas, np.nan)) if log else lambdas
    return sign * positions, ("-" if sign < 0 else "") + ("log(Lambda)" if log else "Lambda")


def set_titles(ax: Any, xlab: str, ylab: str, titles: Titles) -> None:
    """`titles` are the user's, under R's names."""
    check_names(titles, ("xlab", "ylab", "main"), "plot")
    texts = {"xlab": xlab, "ylab": ylab, "main": ""} | {k: v for k, v in titles.items() if v is not None}
    for setter, text in zip((ax.set_xlabel, ax.set_ylabel, ax.set_title), texts.values(), strict=True):
        setter(text, parse_math=False)


def finite(values: Floats) -> Floats:
    """Matplotlib leaves a gap at NaN."""
    return np.where(np.isfinite(values), values, np.nan)


def plain_label(text: str) -> str:
    """Matplotlib keeps a label that begins with an underscore out of the legend."""
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def add_legend(ax: Any, **style: Any) -> None:
    """Of the lines that have a label."""
    legend = ax.legend(**style)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)


def add_legend_beside(ax: Any, count: int, title: str | None = None) -> None:
    """Where it hides no line."""
    add_legend(ax, title=title, loc="upper left", bbox_to_anchor=(1, 1), ncols=(count + 19) // 20, frameon=False)


def counts_on_top(ax: Any, x: Floats, counts: Sequence[int] | Any) -> None:
    """Label up to 15 evenly spaced points with their numbers of non-zero coefficients."""
    targets = np.linspace(np.nanmin(x), np.nanmax(x), 15)
    gap = np.abs(x[:, None] - targets)
    near = np.nanmin(gap, axis=0) <= (targets[1] - targets[0]) / (2 if len(x) < 15 else 4)
    chosen = np.unique(np.nanargmin(gap, axis=0)[near])
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[chosen], [str(counts[m]) for m in chosen])
    top.tick_params(length=0)
