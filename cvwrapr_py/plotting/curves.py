"""Cross-validation curves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.plotting.axes import finite, new_axes


def _mark(ax: Any, marks: Iterable[float]) -> Any:
    for position in marks:
        ax.axvline(position, color="black", linestyle=":", linewidth=1)
    return ax


def plot_cv_curve(x: Floats, cvm: Floats, cvsd: Floats, marks: Iterable[float], ax: Any) -> Any:
    ax = ax or new_axes()[0]
    bars = {"ecolor": "darkgrey", "elinewidth": 1, "capsize": 3}
    ax.errorbar(x, finite(cvm), finite(cvsd), fmt="o", color="red", markersize=4, **bars)
    return _mark(ax, marks)


def plot_gamma_curves(
    x: Floats, curves: Mapping[float, tuple[Floats, Floats]], marks: Iterable[float], bands: bool, ax: Any
) -> Any:
    ax = ax or new_axes()[0]
    for gamma, (cvm, cvsd) in curves.items():
        (line,) = ax.plot(x, finite(cvm), label=f"{gamma:g}")
        if bands:
            ax.fill_between(x, finite(cvm - cvsd), finite(cvm + cvsd), color=line.get_color(), alpha=0.08, lw=0)
    ax.legend(title="gamma")
    return _mark(ax, marks)
