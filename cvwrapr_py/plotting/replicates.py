"""The replicates of a bootstrap."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError


def plot_replicates(replicates: Floats, original: float, axes: Any) -> tuple[Any, Any]:
    """A histogram with a break at the original value, and a normal quantile plot."""
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots(1, 2, figsize=(9, 4.5), layout="constrained")[1]
    if np.size(axes) != 2:
        raise InputError(f"ax must be a pair of Axes, one for each panel, but it has {np.size(axes)}.")
    left, right = np.ravel(axes)
    count, low, high = len(replicates), replicates.min(), replicates.max()
    width = (high - low) / min(max(math.ceil(count / 25), 10), 100)
    anchor = original if low <= original <= high else low
    steps = np.arange(math.floor((low - anchor) / width), math.floor((high - anchor) / width) + 2)
    left.hist(replicates, anchor + width * steps, density=True, color="lightgrey", edgecolor="black", linewidth=0.5)
    left.axvline(original, color="black", linestyle="--", linewidth=1)
    left.set(title="Histogram of t", xlabel="t*", ylabel="Density")
    quantiles = [NormalDist().inv_cdf(k / (count + 1)) for k in range(1, count + 1)]
    right.plot(quantiles, np.sort(replicates), "o", color="black", markerfacecolor="none", markersize=4)
    right.axline((0, replicates.mean()), slope=replicates.std(ddof=1), color="black", linestyle="--", linewidth=1)
    right.set(xlabel="Quantiles of Standard Normal", ylabel="t*")
    return left, right
