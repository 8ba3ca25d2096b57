"""Calibration curves, and how often terms were selected."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import new_axes


def plot_calibration(
    x: Floats, apparent: Floats, corrected: Floats, band: Floats, predicted: Floats, as_points: bool, ax: Any
) -> Any:
    """`band` is (2, points). Spikes along the top show where the predictions lie."""
    ax = ax or new_axes()[0]
    ax.axline((x[0], x[0]), slope=1, color="grey", linestyle="--", linewidth=1, label="Ideal")
    if as_points:
        ax.vlines(x, *band, color="darkgrey", label="95% limits")
        ax.plot(x, apparent, "o:", color="black", label="Apparent")
        ax.plot(x, corrected, "x-", color="tab:blue", label="Bias-corrected")
    else:
        ax.fill_between(x, *band, color="tab:blue", alpha=0.15, linewidth=0, label="95% limits")
        ax.plot(x, apparent, ":", color="black", label="Apparent")
        ax.plot(x, corrected, color="tab:blue", label="Bias-corrected")
    counts, edges = np.histogram(predicted, 200)
    depths = 0.06 * counts / counts.max()
    ax.vlines((edges[:-1] + edges[1:]) / 2, 1 - depths, 1, color="black", lw=0.7, transform=ax.get_xaxis_transform())
    ax.legend(loc="lower right", frameon=False)
    return ax


def plot_selection(terms: Sequence[str], shares: Floats, in_model: Sequence[bool], ax: Any) -> Any:
    """A bar for each term, from the top down."""
    ax = ax or new_axes(least=(0, 1.5 + 0.22 * len(terms)))[0]
    places, chosen = np.arange(len(terms)), np.array(in_model, bool)
    for wanted, colour, label in (chosen, "tab:blue", "In the model"), (~chosen, "darkgrey", "Not in the model"):
        if wanted.any():
            ax.barh(places[wanted], shares[wanted], color=colour, label=label)
    ax.set_yticks(places, terms, parse_math=False)
    ax.set(xlim=(0, 1), ylim=(len(terms) - 0.4, -0.6))
    ax.legend(loc="lower right")
    return ax
