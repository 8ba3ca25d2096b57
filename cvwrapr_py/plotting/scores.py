"""Scores over splits, and confusion matrices."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.axes import Titles, new_axes, set_titles

_FILL = "#c6dbef"


def _wrapped(labels: Iterable[str], width: int) -> tuple[list[str], float, float]:
    """The labels in short lines, and about the inches that the widest and the tallest take."""
    lines = [textwrap.wrap(label, width) or [""] for label in labels]
    widest = max(len(line) for label in lines for line in label)
    return ["\n".join(label) for label in lines], 0.09 * widest, 0.05 + 0.17 * max(map(len, lines))


def _shortfall(scores: Floats) -> str:
    """A box of fewer splits must not pass for one of all."""
    count = np.isfinite(scores).sum()
    return "" if count == len(scores) else f"{count} of {len(scores)} splits"


def _boxes(ax: Any, scores: Sequence[Floats]) -> None:
    """Across the page, the first on top, so that long names stay readable."""
    import matplotlib as mpl

    across = {"orientation": "horizontal"} if mpl.__version_info__ >= (3, 10) else {"vert": False}
    style = {"boxprops": {"facecolor": _FILL}, "medianprops": {"color": "black", "linewidth": 2}}
    ax.boxplot([values[np.isfinite(values)] for values in scores], widths=0.6, patch_artist=True, **across, **style)
    ax.set_ylim(len(scores) + 0.5, 0.5)


def plot_boxes(scores: Mapping[str, Floats], measure: str, ax: Any, titles: Titles) -> Any:
    labels, width, height = _wrapped(scores, 40)
    ax = ax or new_axes(least=(width + 5.5, 1 + height * len(labels)))[0]
    _boxes(ax, list(scores.values()))
    ax.set_yticks(range(1, len(scores) + 1), labels, parse_math=False)
    for place, values in enumerate(scores.values(), 1):
        if note := _shortfall(values):
            ax.text(1.01, place, note, transform=ax.get_yaxis_transform(), va="center", color="firebrick")
    set_titles(ax, measure, "", titles)
    return ax


def _edges(scores: Floats) -> Any:
    """Rates on small test sets lie on a lattice, and bins that ignore it show false gaps and peaks."""
    edges, distinct = np.histogram_bin_edges(scores, "sturges"), np.unique(scores.round(12))
    if len(distinct) < 2:
        return distinct[0] + np.array([-0.05, 0.05]) * (abs(distinct[0]) or 1)
    steps = (distinct - distinct[0]) / (step := np.diff(distinct).min())
    if not np.allclose(steps, steps.round(), rtol=0, atol=1e-4):
        return edges
    width = step * np.ceil((steps[-1] + 1) / 30)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)


def plot_histogram(scores: Floats, measure: str, ax: Any, titles: Titles) -> Any:
    """With a box plot along its top."""
    note = _shortfall(scores)
    if not len(scores := scores[np.isfinite(scores)]):
        raise InputError(f"{measure} is undefined on every split, so there is nothing to plot.")
    ax = ax or new_axes()[0]
    counts = ax.hist(scores, _edges(scores), color=_FILL, edgecolor="black", linewidth=0.6)[0]
    ax.set_ylim(0, 1.25 * counts.max())
    ax.yaxis.get_major_locator().set_params(integer=True)
    strip = ax.inset_axes([0, 0.85, 1, 0.12])
    _boxes(strip, [scores])
    strip.sharex(ax)
    strip.set_axis_off()
    set_titles(ax, measure, f"Splits (only {note} have a score)" if note else "Splits", titles)
    return ax


def plot_confusion(counts: Ints, classes: Sequence[str], ax: Any, titles: Titles) -> Any:
    """Shaded by the share of the true class, so that a small class is as visible as a large one."""
    (labels, width, height), count = _wrapped(classes, 24), len(classes)
    numbered = count <= 25
    cell = max(height, 0.1 + 0.09 * len(str(counts.max())) if numbered else 0, 3.5 / count)
    turned = width > cell
    ax = ax or new_axes(least=(1.2 + width + cell * count, 1.2 + (width if turned else height) + cell * count))[0]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (i, j), rows in np.ndenumerate(counts) if numbered else ():
        ax.text(j, i, str(rows), ha="center", va="center", color="white" if shares[i, j] > 0.55 else "black")
    ax.set_xticks(range(count), labels, parse_math=False, rotation=90 * turned)
    ax.set_yticks(range(count), labels, parse_math=False)
    set_titles(ax, "Predicted", "True", titles)
    return ax
