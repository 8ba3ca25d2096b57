"""The plot of a train result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.caret.methods import METHODS
from cvwrapr_py.caret.text import figures
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.tuning import plot_tuning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvwrapr_py.caret.fit import Train
    from cvwrapr_py.rds.models.train import RTrain


def plot_profile(fit: Train | RTrain, metric: str | None, ax: Axes | None, titles: dict[str, str]) -> Axes:
    texts = {name: [figures([value], 4)[0] for value in fit.results[name]] for name in fit.tuned}
    varying = sorted((name for name in texts if len(set(texts[name])) > 1), key=lambda name: -len(set(texts[name])))
    if not varying:
        raise InputError(f"{fit.method} was not tuned: no parameter has more than one value to plot.")
    metric, (first, *others) = choice(metric or fit.metric, "metric", fit.perfNames), varying
    x = fit.results[first].to_numpy() if fit.results[first].dtype.kind in "iuf" else np.array(texts[first])
    y, rows = fit.results[metric].to_numpy(float), np.argsort(x) if x.dtype.kind in "iuf" else range(len(x))
    keys = [", ".join(texts[name][k] for name in others) for k in range(len(x))]
    places = {key: [k for k in rows if keys[k] == key] for key in dict.fromkeys(keys)}
    lines: dict[str, Any] = {key: (x[ks], y[ks]) for key, ks in places.items()}
    words = METHODS[fit.method].parameters if fit.method in METHODS else {}
    legend = ",\n".join(words.get(name, name) for name in others)
    names = words.get(first, first), f"{metric} ({fit.settings.short_name})", legend
    return plot_tuning(lines, (x[fit.chosen], y[fit.chosen]), names, ax, titles)
