"""How one kind of result is compared with R's, and the short way to declare that."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.base.arguments import python_name
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.comparison.differences import Fields
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.tables import is_pandas
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.rds.records import RObject

SAME_DRAWS = "Use the same seed, and the same draws before the call."


@dataclass
class Sides:
    """Both results, and their fields `a` (ours) and `b` (R's). A field named with a leading _ is only evidence."""

    ours: Any
    theirs: Any
    a: Fields
    b: Fields
    record: RObject | None = None
    notes: list[str] = field(default_factory=list)


def _no_causes(sides: Sides, failing: list[str]) -> Iterable[Cause]:
    return ()


class Kind(NamedTuple):
    """`fields` reads a result of ours. `r_fields(theirs, ours)` reads R's object, if `is_r` knows it.

    `align` may adjust the fields before they are compared, and `causes` accounts for those that then differ.
    `advice` is added when no cause fits. `members` pairs the results within the two, each pair with a label.
    """

    type: Any
    fields: Callable[[Any], Fields]
    r_classes: tuple[str, ...] = ()
    r_fields: Callable[[Any, Any], Fields] | None = None
    r_keys: tuple[str, ...] | None = None  # R's object is a list with no class, which has these items
    align: Callable[[Sides], None] = lambda sides: None
    causes: Callable[[Sides, list[str]], Iterable[Cause]] = _no_causes
    advice: Callable[[Sides], str] = lambda sides: ""
    members: Callable[[Sides], Iterable[tuple[str, Any, Any]]] = lambda sides: ()

    def is_r(self, theirs: Any) -> bool:
        if isinstance(theirs, RRecord):
            return not set(self.r_classes).isdisjoint(theirs.classes)
        return self.r_keys is not None and isinstance(theirs, Mapping) and set(self.r_keys) <= set(theirs)


def part(theirs: Any, path: str) -> Any:
    """A part of R's object by a path such as "control$maxit", or None. An attribute counts as a part."""
    for name in path.split("$"):
        if theirs is None or name not in theirs:
            return None
        theirs = theirs[name]
    return theirs.value if isinstance(theirs, RRecord) else theirs


def texts(labels: Any) -> list[str]:
    return [label_text(label) for label in np.ravel(labels)]


def row_names(theirs: Any, path: str) -> list[str] | None:
    table = part(theirs, path)
    return None if table is None else texts(table.index)


def present(fields: Fields) -> Fields:
    """Without those that a side lacks, or that were trimmed from its file."""
    return {name: value for name, value in fields.items() if value is not None and not isinstance(value, LeftOut)}


Getter = str | Callable[[Any], Any]


def declared(
    type: Any, r_class: str, *same: str, causes: Any = _no_causes, **others: Getter | tuple[Getter, Getter]
) -> Kind:
    """A kind whose fields are attributes here, and parts of an R object of class `r_class`.

    Those in `same` have R's name, with a dot for each underscore. Each of the `others` says where R keeps it,
    or where we do and where R does, as a path or a function.
    """
    pairs = {name: (name, name.replace("_", ".")) for name in same}
    getters = pairs | {name: where if isinstance(where, tuple) else (name, where) for name, where in others.items()}

    def fields(ours: Any) -> Fields:
        found = {name: (attrgetter(get) if isinstance(get, str) else get)(ours) for name, (get, _) in getters.items()}
        return present(found)

    def r_fields(theirs: Any, ours: Any) -> Fields:
        found = {name: part(theirs, get) if isinstance(get, str) else get(theirs) for name, (_, get) in getters.items()}
        return present(found)

    return Kind(type, fields, (r_class,), r_fields, causes=causes)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The numbers, text and arrays within a value, by their paths."""
    if dataclasses.is_dataclass(value):
        items: Any = ((part.name, getattr(value, part.name)) for part in dataclasses.fields(value))
    elif hasattr(value, "_asdict"):
        items = value._asdict().items()
    elif isinstance(value, Mapping) or (is_pandas(value) and value.ndim == 2):
        items = value.items()
    elif isinstance(value, list | tuple) and not all(np.isscalar(item) for item in value):
        items = enumerate(value)
    else:
        if np.isscalar(value) or isinstance(value, list | tuple) or hasattr(value, "__array__"):
            yield name, value
        return
    for key, item in items:
        if key != "call":
            yield from _leaves(f"{name}.{key}" if name else str(key), item)


def own_fields(result: Any) -> Fields:
    """All that a result declares, for a kind that has no declaration."""
    return dict(_leaves("", result))


def fields_by_name(theirs: Mapping[Any, Any], ours: Any) -> Fields:
    """The parts of R's object that are called as fields of ours are."""
    names = {python_name(name): name for name in own_fields(ours)}
    return {names[key]: value for path, value in _leaves("", theirs) if (key := python_name(path)) in names}
