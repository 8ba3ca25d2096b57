"""NamedTuples that compiled code passes by reference."""

from __future__ import annotations

import functools
from typing import Any

from numba import typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)


class Reference(types.Type):
    """The address of a table that holds the address of each field."""

    def __init__(self, content: Any) -> None:
        self.content, self.instance_class = content, content.instance_class
        super().__init__(f"&{content}")

    @property
    def key(self) -> Any:
        return self.content

    @property
    def mangling_args(self) -> Any:
        return self.instance_class.__name__, ()


register_model(Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.content.fields, reference.content, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _read(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    position = reference.content.fields.index(name)
    table = builder.bitcast(address, cgutils.voidptr_t.as_pointer())
    kind = context.get_value_type(reference.content[position])
    place = builder.load(cgutils.gep(builder, table, position))
    field = builder.load(builder.bitcast(place, kind.as_pointer()))
    # No store can change a field, so loops need not read it again.
    for load in (place, field):
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field


@unbox(Reference)
def _unbox(reference: Reference, value: Any, c: Any) -> Any:
    builder, failed = c.builder, cgutils.false_bit
    table = cgutils.alloca_once(builder, cgutils.voidptr_t, len(reference.content))
    for position, kind in enumerate(reference.content):
        field = c.unbox(kind, c.pyapi.tuple_getitem(value, position))
        place = cgutils.alloca_once_value(builder, field.value)
        builder.store(builder.bitcast(place, cgutils.voidptr_t), cgutils.gep(builder, table, position))
        failed = builder.or_(failed, field.is_error)
    return NativeValue(builder.bitcast(table, cgutils.voidptr_t), failed)


@functools.cache
def pass_by_reference(kind: type) -> None:
    typeof_impl.register(kind)(lambda value, _: Reference(types.NamedTuple([typeof(field) for field in value], kind)))


def tuple_classes(kinds: Any) -> list[type]:
    """The NamedTuples among numba's types, at any depth."""
    classes = []
    for given in kinds:
        kind = given.content if isinstance(given, Reference) else given
        if isinstance(kind, types.BaseNamedTuple):
            classes.append(kind.instance_class)
        if isinstance(kind, types.BaseTuple):
            classes += tuple_classes(kind)
    return classes
