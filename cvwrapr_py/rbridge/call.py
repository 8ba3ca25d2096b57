"""How one of our functions is called in R, and the short way to declare that."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from cvwrapr_py.rbridge.arguments import Translation, plain, r_name
from cvwrapr_py.rds.records import RObject

# R's arguments by name. One whose name is a number, such as "1", goes by position.
Arguments = dict[str, Any]
Maker = Callable[[Translation, Arguments, Any], Arguments]
Converter = Callable[[Translation, Any, str], Any]

_OF_THE_RUN = ("rng", "parallel", "progress", "checkpoint")


class Call(NamedTuple):
    """`source` is R's function, or code for one. `arguments(translation, given, our result)` makes its arguments.

    `finish` is R code for a function of its result, and `read` turns that into what is compared.
    With `keeps`, both sides keep their predictions and folds, which tell one cause from another.
    """

    source: str
    arguments: Maker
    finish: str | None = None
    read: Callable[[RObject], Any] | None = None
    keeps: bool = False

    @property
    def name(self) -> str:
        """That of the first function that `source` takes from a package."""
        return re.findall(r":::?([\w.]+)", self.source)[0]

    @property
    def packages(self) -> list[str]:
        return [name for name in re.findall(r"([\w.]+):::?", self.source) if name not in ("base", "stats")]


def as_is(t: Translation, value: Any, name: str) -> Any:
    return plain(value, name)


def passing(*first: str, **converters: Converter) -> Maker:
    """Pass each argument that was given, under R's spelling of its name, or by position if it is among the `first`.

    It goes as plain data unless it has a converter.
    """

    def make(t: Translation, given: Arguments, ours: Any) -> Arguments:
        out = {}
        for name in sorted(given, key=lambda name: first.index(name) if name in first else len(first)):
            if given[name] is not None and name not in _OF_THE_RUN:
                tag = str(first.index(name)) if name in first else r_name(name)
                out[tag] = converters.get(name, as_is)(t, given[name], name)
        return out

    return make
