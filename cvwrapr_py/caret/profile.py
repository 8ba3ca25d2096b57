"""The plot of a train result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.caret.methods import METHODS
from cvwrapr_py.caret.text import figures
from cvwrapr_py.errors import InputError
from cvwrapr_py.plotting.searches import plot_search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvwrapr_py.caret.fit import Train
    from cvwrapr_py.rds.models.train import RTrain


def plot_profile(fit: Train | RTrain, metric: str | None, ax: Axes | None, titles: dict[str, str]) -> Axes:
    """The parameter with the most values runs along x, and the others that vary choose the line."""
    results = fit.results
    texts = {name: [figures([value], 4)[0] for value in results[name]] for name in fit.tuned}
    counts = {name: len(set(column)) for name, column in texts.items()}
    varying = sorted((name for name in counts if counts[name] > 1), key=lambda name: -counts[name])
    if not varying:
        raise InputError(f"{fit.method} was not tuned: no parameter has more than one value to plot.")
    metric = choice(metric or fit.metric, "metric", fit.perfNames)
    along, *others = varying
    x = results[along].tolist() if results[along].dtype.kind in "iuf" else texts[along]
    groups = [", ".join(texts[name][k] for name in others) for k in range(len(x))]
    words = METHODS[fit.method].parameters if fit.method in METHODS else {}
    names = words.get(along, along), f"{metric} ({fit.settings.short_name})"
    legend = ",\n".join(words.get(name, name) for name in others)
    return plot_search(x, results[metric].to_numpy(float), groups, fit.chosen, names, ax, titles, legend)
