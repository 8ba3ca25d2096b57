"""Which columns the best subsets have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Bools, Floats
from cvwrapr_py.plotting.axes import Titles, new_axes, set_titles


def plot_subsets(
    which: Bools, values: Floats, shades: Floats, names: Sequence[str], scale: str, ax: Any, titles: Titles
) -> Any:
    """A row for each model, from the bottom up. The lower its shade, the darker its cells."""
    from matplotlib.colors import ListedColormap

    models, columns = which.shape
    ax = ax or new_axes(least=(1 + 0.2 * columns, 1 + 0.2 * models + 0.08 * max(map(len, names))))[0]
    finite = shades[np.isfinite(shades)]
    levels = np.clip(shades, finite.min(), finite.max()) if len(finite) else np.zeros(models)  # an exact fit is -inf
    greys = ListedColormap(np.linspace(0, 0.9, 10)[:, None] * np.ones(3))
    ax.imshow(np.where(which, levels[:, None], np.nan), greys, aspect="auto", origin="lower", interpolation="nearest")
    ax.set_xticks(range(columns), names, rotation=90, parse_math=False)
    ax.set_yticks(range(models), [f"{float(f'{value:.2g}'):g}" for value in values])
    set_titles(ax, "", scale, titles)
    return ax
