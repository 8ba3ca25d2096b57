"""The LLVM form of each function in `instructions.py`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from cvwrapr_py.base import instructions

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_WIDTH = 8 if "+avx512f" in _FEATURES else 4 if "+avx" in _FEATURES else 2
_DOUBLE, _WORD, _LONG = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, _WIDTH)
_TASK = ir.FunctionType(ir.VoidType(), [_LONG, _LONG])


class _LanesType(types.Type):
    pass


_LANES = _LanesType("cvwrapr_py.Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _instruction(function: Any, result: Any, *fixed: Any) -> Callable[[Any], Any]:
    """`fixed` are the types of the arguments. Without them, any are taken as they come."""

    def register(lower: Any) -> Any:
        @infer_global(function)
        class Typing(AbstractTemplate):
            def generic(self, given: Any, named: Any) -> Any:
                if _LANES in fixed and given != fixed:  # + and * of other types are not ours
                    return None
                return result(*(fixed or map(types.unliteral, given)))

        lower_builtin(function, *(fixed if _LANES in fixed else [types.VarArg(types.Any)]))(lower)
        return lower

    return register


def _llvm(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def _place(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """The address of an entry, from an array and then its index."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, *pair, types.intp) for pair in zip(values[1:], kinds[1:], strict=True)]
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index)


_instruction(instructions.is_compiled, types.boolean)(lambda *_: cgutils.true_bit)
_instruction(instructions.lanes, types.int64)(lambda *_: _LONG(_WIDTH))


def _extreme(function: Any, beats: Any) -> None:
    def unified(*kinds: Any) -> Any:
        kind = cpu_target.typing_context.unify_types(*kinds)
        return kind(*[kind] * len(kinds))

    @_instruction(function, unified)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compare, best = context.get_function(beats, types.boolean(*signature.args[:2])), values[0]
        for value in values[1:]:
            best = builder.select(compare(builder, [value, best]), value, best)
        return best


_extreme(instructions.smallest, operator.lt)
_extreme(instructions.largest, operator.gt)


@_instruction(instructions.bits, types.int64, types.float64)
@_instruction(instructions.from_bits, types.float64, types.int64)
def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@_instruction(instructions.multiply_add, types.float64, types.float64, types.float64, types.float64)
def _multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _llvm(builder, "llvm.fmuladd.f64", _DOUBLE, *values)


@_instruction(instructions.prefetch, types.none)
def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = builder.bitcast(_place(context, builder, signature.args, values), cgutils.voidptr_t)
    _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, _WORD(0), _WORD(3), _WORD(1))  # read, keep, data
    return context.get_dummy_value()


@_instruction(instructions.spread, _LANES, types.float64)
def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), values[0], _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, _WIDTH)(None))


@_instruction(instructions.load, _LANES)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    entry = signature.args[0].dtype
    stored = ir.VectorType(context.get_data_type(entry), _WIDTH)
    place = builder.bitcast(_place(context, builder, signature.args, values), stored.as_pointer())
    loaded = builder.load(place, align=entry.bitwidth // 8)
    return loaded if entry == types.float64 else builder.sitofp(loaded, _VECTOR)


@_instruction(instructions.store, types.none)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _place(context, builder, signature.args[1:], values[1:])
    builder.store(values[0], builder.bitcast(place, _VECTOR.as_pointer()), align=8)
    return context.get_dummy_value()


@_instruction(instructions.summed, types.float64, _LANES)
def _summed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{_WIDTH}f64"
    return _llvm(builder, name, _DOUBLE, _DOUBLE(-0.0), values[0], fastmath=["reassoc"])


@_instruction(operator.add, _LANES, _LANES, _LANES)
def _add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.fadd(*values, flags=["contract"])


@_instruction(operator.mul, _LANES, _LANES, _LANES)
def _multiply(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.fmul(*values, flags=["contract"])


@_instruction(instructions.fetch_add, types.int64)
def _fetch_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.atomic_rmw("add", _place(context, builder, signature.args[:2], values[:2]), values[2], "acq_rel")


@_instruction(instructions.atomic_read, types.int64)
def _atomic_read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load_atomic(_place(context, builder, signature.args, values), "acquire", 8)


@_instruction(instructions.atomic_write, types.none)
def _atomic_write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store_atomic(values[2], _place(context, builder, signature.args[:2], values[:2]), "release", 8)
    return context.get_dummy_value()


@_instruction(instructions.packed, types.UniTuple(types.int64, 2))
def _packed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The code is a new function, which unpacks the arguments and calls the task."""
    (task, kinds), arguments = signature.args, cgutils.alloca_once_value(builder, values[1])
    called = context.typing_context.resolve_function_type(task, (types.int64, *kinds), {})
    code = ir.Function(builder.module, ir.FunctionType(_WORD, _TASK.args), builder.module.get_unique_name("task"))
    code.linkage = "internal"
    body = ir.IRBuilder(code.append_basic_block())
    unpacked = cgutils.unpack_tuple(body, body.load(body.inttoptr(code.args[0], arguments.type)))
    context.get_function(task, called)(body, [code.args[1], *unpacked])
    body.ret(_WORD(0))
    addresses = [builder.ptrtoint(pointer, _LONG) for pointer in (code, arguments)]
    return context.make_tuple(builder, signature.return_type, addresses)


@_instruction(instructions.run_packed, types.none, types.int64, types.int64, types.int64)
def _run_packed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.call(builder.inttoptr(values[0], _TASK.as_pointer()), values[1:])
    return context.get_dummy_value()
