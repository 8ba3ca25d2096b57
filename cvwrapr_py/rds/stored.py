"""Any result of ours as a list of its declared fields, and back. base/storage.py says what a class may add.

In R each part is the plain object that one would expect. Its attribute `python` is a named character vector that says
what it was here: `type`, and for some types `class`, `dtype` and `order`. A part that occurs again has an `id`, and is
afterwards only named by that. A file can name no function, and no class but this package's own.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Frozen
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.data.tables import is_sparse
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.rds import classes, tables
from cvwrapr_py.rds.encode import encode
from cvwrapr_py.rds.notes import ATTRIBUTE, is_label, noted, notes
from cvwrapr_py.rds.plain import RRecord
from cvwrapr_py.rds.records import RObject, floats, named_list, numbers, shaped, text
from cvwrapr_py.survival.surv import Surv

TAG, TABLE = "python", "to_frame"
_EXTRA = "python.fields"  # those of a class that extends a frame or a dict
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}
_SCALARS = {"logical": bool, "integer": int, "double": float}
_WITH_R_CLASS = {"GlmnetFit", "CVResult", "PredMat"}


def _tags(record: RObject) -> dict[str, str]:
    return record.attributes[TAG].fields if TAG in record.attributes else {}


def _tagged(record: RObject, **tags: str) -> RObject:
    tags = _tags(record) | tags
    return record.having({TAG: text(tags.values()).having({"names": text(tags)})})


def _is_plain(value: Any) -> bool:
    """Whether R has a scalar that gives back this very value."""
    return type(value) in (bool, float, str) or (type(value) is int and abs(value) < 2**31)


def _vector(values: list[Any]) -> RObject:
    return text(values) if type(values[0]) is str else numbers(values)


def _in_r_class(value: Any) -> RObject | None:
    """The results that R's own packages can use. The converters import the solver, so only they load them."""
    if _WITH_R_CLASS.isdisjoint(cls.__name__ for cls in type(value).__mro__):
        return None
    from cvwrapr_py.rds.curves import r_record

    return r_record(value)


class _Writer:
    def __init__(self, place: str, is_dispensable: bool = False) -> None:
        self.is_dispensable, self.advice, self.place = is_dispensable, "", place
        self.seen: dict[int, tuple[Any, RObject, bool]] = {}  # by id: the object, its record, whether that is whole
        self.shared = self.left_out = 0

    def record(self, value: Any) -> RObject | None:
        if value is None:
            return None
        if _is_plain(value):
            return _vector([value])
        if id(value) in self.seen:
            _, first, is_whole = self.seen[id(value)]
            if is_whole or self.is_dispensable:
                return self.reference(first)
        before = self.left_out
        record = self.new_record(value)
        if not isinstance(value, tuple | np.generic) or len(getattr(value, "_fields", ())):
            self.seen[id(value)] = value, record, self.left_out == before
        return record

    def reference(self, first: RObject) -> RObject:
        if "id" not in _tags(first):
            self.shared += 1
            first.attributes.update(_tagged(first, id=str(self.shared)).attributes)
        return _tagged(text(_tags(first)["id"]), type="same")

    def new_record(self, value: Any) -> RObject:
        if isinstance(value, Surv | Family | RRecord | bytes) or is_sparse(value):
            return self.in_r_form(value)
        if classes.is_own(type(value)):
            return self.instance(value) if classes.is_storable(classes.stored_as(type(value))) else self.foreign(value)
        if isinstance(value, np.ndarray | np.generic):
            return self.array(value)
        if isinstance(converted := tables.as_pandas(value), pd.DataFrame | pd.Series | pd.Index | pd.Categorical):
            return self.table(converted)
        if isinstance(value, Mapping):
            return self.mapping(value)
        if type(value) in _CONTAINERS.values():
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)
            return _tagged(self.items(items), type=type(value).__name__)
        if isinstance(value, range | slice):
            return _tagged(self.items([value.start, value.stop, value.step]), type=type(value).__name__)
        if type(value) is int or is_label(value):
            return _tagged(noted(text(str(value)), label=value), type="label")
        return self.foreign(value)

    def in_r_form(self, value: Any) -> RObject:
        from cvwrapr_py.rds.convert import to_record

        try:
            record = to_record(value)
            if isinstance(value, RRecord):
                encode(record)  # which refuses R's functions and environments
        except InputTypeError as error:
            return self.foreign(value, str(error))
        assert record is not None
        return _tagged(record, type="R")

    def foreign(self, value: Any, problem: str | None = None) -> RObject:
        if not self.is_dispensable:
            problem = problem or "A file holds no code and no other library's objects."
            what = f"{self.place} holds {classes.described(value)}, which cannot be stored."
            raise InputTypeError(" ".join(filter(None, [what, problem, self.advice])))
        self.left_out += 1
        name = getattr(value, "__name__", type(value).__name__)
        # The text of a partial function or of any object may quote the user's data. An estimator's has its settings.
        shown = repr(value) if hasattr(value, "get_params") or isinstance(value, Family) else f"<{name}>"
        return self.instance(LeftOut(self.place.rpartition(".")[2], name, shown))

    def items(self, items: list[Any]) -> RObject:
        if len(set(map(type, items))) == 1 and all(map(_is_plain, items)):
            return _vector(items)
        return RObject("list", [self.record(item) for item in items])

    def mapping(self, value: Mapping[Any, Any]) -> RObject:
        if all(type(key) is str for key in value):
            return _tagged(named_list({key: self.record(item) for key, item in value.items()}), type="dict")
        sides = {"keys": self.items(list(value)), "values": self.items(list(value.values()))}
        return _tagged(named_list(sides), type="map")

    def array(self, value: Any) -> RObject:
        array = np.asarray(value)
        flat = array.ravel("F")
        if array.dtype.kind in "OU":
            record = self.items(flat.tolist())
        elif array.dtype.kind in "bf" or (array.dtype.kind in "iu" and (np.abs(flat, dtype=float) < 2**53).all()):
            record = numbers(flat)
        else:
            record = RObject("raw", np.frombuffer(flat.tobytes(), np.uint8))
        # The order in memory decides that of a product's sums, and so a prediction's last digit.
        order = "F" if array.ndim > 1 and array.strides[0] < array.strides[-1] else "C"
        if array.ndim > 1:
            record = record.having({"dim" if record.kind != "raw" else "shape": numbers(array.shape)})
        kind = "array" if array.ndim else "scalar"
        return _tagged(record, type=kind, dtype=array.dtype.str, order=order)

    def table(self, value: Any) -> RObject:
        if isinstance(value, pd.DataFrame):
            return _tagged(tables.frame_record(value, self.record), type="frame")
        if isinstance(value, pd.Index):
            return _tagged(tables.frame_record(pd.DataFrame(index=value)), type="index")
        if isinstance(value, pd.Categorical):
            return _tagged(tables.series_record(pd.Series(value)), type="categorical")
        if value.dtype == object:
            frame = value.to_frame() if value.name is not None else pd.DataFrame({"": value})
            return _tagged(tables.frame_record(frame, self.record), type="column")
        return _tagged(tables.series_record(value), type="series")

    @contextlib.contextmanager
    def inside(self, owner: Any, field: str) -> Iterator[None]:
        outer = self.is_dispensable, self.advice, self.place
        self.is_dispensable |= field in getattr(type(owner), "_dispensable", ())
        self.advice = self.advice or getattr(type(owner), "_storing_advice", "")
        self.place = f"{self.place}.{field}"
        yield
        self.is_dispensable, self.advice, self.place = outer

    def fields(self, owner: Any, values: Mapping[str, Any]) -> RObject:
        records = {}
        for name, value in values.items():
            with self.inside(owner, name):
                records[name] = self.record(value)
        return named_list(records)

    def instance(self, value: Any) -> RObject:
        cls = classes.stored_as(type(value))
        if (record := _in_r_class(value)) is not None:
            return _tagged(record, type="R")
        if (base := classes.built_in_base(cls)) is not None and not hasattr(cls, "_restored"):
            names = cls._metadata if hasattr(cls, "_metadata") else getattr(value, "__dict__", ())
            extra = {name: getattr(value, name) for name in names if not name.startswith("_")}
            record = _tagged(numbers(float(value)), type="number") if base is float else self.new_record(base(value))
            return _tagged(record.having({_EXTRA: self.fields(value, extra)}), **{"class": cls.__name__})
        record = self.fields(value, stored_fields(value)).having({"class": text(f"cvwrapr_py.{cls.__name__}")})
        return _tagged(record, type="object", **{"class": cls.__name__})


def stored_fields(value: Any) -> dict[str, Any]:
    if hasattr(type(value), "_stored"):
        return value._stored()
    return {name: getattr(value, name) for name in classes.declared(type(value)) or ()}


def rebuilt(cls: Any, fields: Mapping[str, Any]) -> Any:
    """An instance with these fields, and the defaults of those that were added since it was stored."""
    fields = {classes.current_name(cls, name): value for name, value in fields.items()}
    if hasattr(cls, "_restored"):
        return cls._restored(fields)
    known = classes.declared(cls) or {}
    fields = {name: fields[name] if name in fields else default() for name, default in known.items()}
    if issubclass(cls, tuple):
        return tuple.__new__(cls, fields.values())
    instance = object.__new__(cls)
    if isinstance(instance, Frozen):
        instance.__setstate__(fields)
    else:
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
    return instance


def _extension(cls: Any, base: Any, contents: Any) -> Any:
    """An instance of a class that extends `base`, whatever its own `__init__` takes."""
    if base in (tuple, float):
        return base.__new__(cls, contents)
    base.__init__(instance := base.__new__(cls), contents)
    return instance


class _Reader:
    def __init__(self) -> None:
        self.shared: dict[str, Any] = {}

    def value(self, record: RObject | None) -> Any:
        if record is None:
            return None
        tags = _tags(record)
        if not tags:
            (scalar,) = self.items(record)
            return scalar
        if tags.get("type") == "object":
            fields = {name: item for name, item in record.fields.items() if name != TABLE}
            value = rebuilt(classes.find_class(tags["class"], tuple(fields)), self.fields(fields))
        elif "class" in tags:
            value = self.extended(record, tags)
        else:
            value = self.built_in(record, tags)
        if "id" in tags:
            self.shared[tags["id"]] = value
        return value

    def fields(self, records: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(item) for name, item in records.items()}

    def items(self, record: RObject) -> list[Any]:
        if record.kind == "list":
            return [self.value(item) for item in record.value]
        if record.kind == "character":
            return list(record.value)
        return list(map(_SCALARS[record.kind], floats(record).ravel("F").tolist()))

    def extended(self, record: RObject, tags: dict[str, str]) -> Any:
        cls = classes.find_class(tags["class"], ())
        base = classes.built_in_base(cls)
        if base is None:
            raise InputError(f"It is damaged: a {cls.__name__} is not a {tags.get('type')}.")
        value = _extension(cls, base, self.built_in(record, tags))
        for name, item in self.fields(record.attributes[_EXTRA].fields).items():
            if not name.startswith("_"):
                object.__setattr__(value, name, item)
        return value

    def built_in(self, record: RObject, tags: dict[str, str]) -> Any:
        match kind := tags["type"]:
            case "same":
                return self.shared[record.value[0]]
            case "R":
                from cvwrapr_py.rds.convert import from_record

                return from_record(record.having({TAG: None}))
            case "array" | "scalar":
                return self.array(record, tags)
            case "frame":
                return tables.data_frame(record, self.value)
            case "index":
                return tables.data_frame(record).index
            case "column":
                column = tables.data_frame(record, self.value).iloc[:, 0]
                return column.rename(None) if column.name == "" else column
            case "series":
                return tables.vector_or_array(record)
            case "categorical":
                return tables.vector_or_array(record).array
            case "dict":
                return self.fields(record.fields)
            case "map":
                return dict(zip(*map(self.items, record.value), strict=True))
            case "range" | "slice":
                return (range if kind == "range" else slice)(*self.items(record))
            case "number":
                return self.items(record)[0]
            case "label":
                return notes(record)["label"]
        return _CONTAINERS[kind](self.items(record))

    def array(self, record: RObject, tags: dict[str, str]) -> Any:
        dtype = np.dtype(tags["dtype"])
        if record.kind == "raw":
            flat, record = np.frombuffer(record.value, dtype), record.having({"dim": record.attributes.get("shape")})
        elif dtype.kind == "O":
            flat = np.fromiter(self.items(record), object)
        elif dtype.kind == "U":
            flat = np.array(self.items(record), str)
        elif dtype.kind in "biuf":
            flat = floats(record).ravel("F").astype(dtype, copy=False)
        else:
            raise InputError(f"It is damaged: an array of {dtype} is not stored as numbers.")
        if tags["type"] == "scalar":
            return flat[0]
        return shaped(record, flat) if tags["order"] == "F" else np.ascontiguousarray(shaped(record, flat))


def part_record(value: Any, owner: Any, field: str) -> RObject | None:
    """A field of a result that is otherwise stored in one of R's classes."""
    writer = _Writer(type(owner).__name__)
    with writer.inside(owner, field):
        record = writer.record(value)
    return None if record is None else _as_root(record)


def _as_root(record: RObject) -> RObject:
    """Only what `write_rds` made has notes, which give the format."""
    if _tags(record).get("type", "R") == "R":
        return record.having({TAG: None})
    return record if ATTRIBUTE in record.attributes else noted(record)


def fields_record(owner: Any, skipped: frozenset[str]) -> RObject:
    """The fields that R's class for a result has no place for, so that a new field needs no converter."""
    values = {name: value for name, value in stored_fields(owner).items() if name not in skipped}
    return _Writer(type(owner).__name__).fields(owner, values)


def read_fields(record: RObject | None) -> dict[str, Any]:
    return {} if record is None else _Reader().fields(record.fields)


def result_record(value: Any) -> RObject:
    """R's users find a result's own table under `to_frame`."""
    try:
        record = _Writer(type(value).__name__).new_record(value)
    except RecursionError:
        raise InputTypeError(f"This {type(value).__name__} holds itself, or is nested too deeply.") from None
    if isinstance(value, Result) and _tags(record).get("type") == "object":
        with contextlib.suppress(InputError):  # a model that was trimmed in R may have no table
            table = _Writer(TABLE, is_dispensable=True).record(value.to_frame())  # type: ignore[attr-defined]
            record = named_list(record.fields | {TABLE: table}).having(record.having({"names": None}).attributes)
    return _as_root(record)


def is_stored(record: RObject) -> bool:
    return TAG in record.attributes and ATTRIBUTE in record.attributes


def restored(record: RObject) -> Any:
    return _Reader().value(record)
