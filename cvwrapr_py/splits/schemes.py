"""The registry of resampling schemes, which `makeResampleDesc` knows by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.discovery import import_all
from cvwrapr_py.splits.split import Split

Draw = TypeVar("Draw", bound=Callable[..., list[Split]])


class Scheme(NamedTuple):
    """`draw(n, rng, **sizes)` gives the splits of n rows, and `sizes` has the defaults of its arguments.

    `title` is formatted with them. `no_interval` says why the spread of its scores gives no corrected interval.
    """

    draw: Callable[..., list[Split]]
    title: str
    sizes: Mapping[str, Any]
    no_interval: str | None


_SCHEMES: dict[str, Scheme] = {}


def scheme(name: str, title: str, no_interval: str | None = None, **sizes: Any) -> Callable[[Draw], Draw]:
    """Register a function in this folder as a scheme. Its sizes are any of `iters`, `folds`, `reps` and `split`."""

    def register(draw: Draw) -> Draw:
        _SCHEMES[name] = Scheme(draw, title, sizes, no_interval)
        return draw

    return register


def find_scheme(name: Any) -> Scheme:
    import_all("splits")
    return _SCHEMES[choice(name, "method", _SCHEMES)]
