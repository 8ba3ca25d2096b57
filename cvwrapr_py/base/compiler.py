"""Marked functions, handed to numba."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import cgutils, compiler
from numba.core.caching import NullCache
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from cvwrapr_py.base import instructions, kernel_cache
from cvwrapr_py.base.jit import BY_REFERENCE, MARKED, Marked
from cvwrapr_py.base.linking import Piece, Whole
from cvwrapr_py.base.references import pass_by_reference
from cvwrapr_py.base.threads import process_wide

Function = Callable[..., Any]
Types = tuple[Any, ...]

# Kernels have no closures, comprehensions or array expressions, and no variable that changes its type.
_UNUSED_PASSES = {
    "WithLifting",
    "InlineClosureLikes",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "ReconstructSSA",
    "PreLowerStripPhis",
    "NopythonRewrites",
    "AnnotateTypes",
}
_dispatchers: dict[Function, Any] = {}


class _Routine(NamedTuple):
    """Machine code that other compiled code calls by `symbol`, which is the same in every process."""

    signature: Any
    symbol: str
    library: Any


class _Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        """numba compiles a function for each use of its `min` and `max`, where one instruction will do."""
        names = func.__globals__ | {"min": instructions.smallest, "max": instructions.largest}
        return super().compile_extra(FunctionType(func.__code__, names, None, func.__defaults__, func.__closure__))

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = state.library or Whole(state.targetctx.codegen(), state.func_id.func_qualname)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


def _options(marked: Marked) -> dict[str, Any]:
    fastmath = {"reassoc", "contract"} if marked.reordered else False
    return {"_nrt": False, "error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True, "nopython": True}


def _lowered(marked: Marked, types: Types, kind: type[Piece]) -> Any:
    function: Any = marked.function
    if hasattr(function, "dispatch"):
        function = function.dispatch(types[0].instance_class)
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, _options(marked) | {"forceinline": marked.inline})
    flags.no_compile = flags.no_cpython_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = kind(target.codegen(), function.__qualname__)
    return compiler.compile_extra(typing, target, function, types, None, flags, {}, library, _Compiler)


@functools.cache
def _piece(marked: Marked, types: Types) -> Any:
    return _lowered(marked, types, Piece)


def _cached(name: str) -> Any:
    """What was stored, with the routines that it calls loaded. If nothing was, get ready to compile."""
    if stored := kernel_cache.read(name):
        callees, parts = stored
        for callee in callees:
            _routine(*callee)
        return parts
    _give_notice()
    importlib.import_module("cvwrapr_py.base.machine_code")
    for function in MARKED.copy():
        _declare(function)
    return None


def _store(name: str, library: Whole, parts: Any) -> None:
    if not library.has_dynamic_globals:  # addresses mean nothing to another process
        kernel_cache.write(name, (library.routines, parts))


@functools.cache
def _routine(function: Function, types: Types) -> _Routine:
    name = kernel_cache.name(MARKED[function], types, "routine")
    if parts := _cached(name):
        signature, own_name, code = parts
        library = cpu_target.target_context.codegen().unserialize_library(code)
    else:
        result = _lowered(MARKED[function], types, Whole)
        signature, own_name, library = result.signature, result.fndesc.mangled_name, result.library
        _store(name, library, (signature, own_name, library.serialize_using_object_code()))
    llvm.add_symbol(f"cvwrapr_py_{name}", library.get_pointer_to_function(own_name))
    return _Routine(signature, f"cvwrapr_py_{name}", library)


@functools.cache
def _declare(function: Function) -> None:
    """Teach numba to type and to lower a call to a marked function."""
    marked = MARKED[function]

    def signature(*given: Any) -> Any:
        types = tuple(numba.types.unliteral(kind) for kind in given)
        return (_piece(marked, types) if marked.inline else _routine(function, types)).signature

    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        types, library = tuple(called.args), context.active_code_library
        if marked.inline:
            piece = _piece(marked, types)
            library.add_linking_library(piece.library)
            status, result = context.call_internal_no_propagate(builder, piece.fndesc, called, values)
        else:
            library.routines.append((function, types))
            kind = context.call_conv.get_function_type(called.return_type, types)
            callee = cgutils.get_or_insert_function(builder.module, kind, _routine(function, types).symbol)
            status, result = context.call_conv.call_function(builder, callee, called.return_type, types, values)
        if builder.function.linkage != "internal":  # a packed task has no caller to raise to
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
        return result

    signature.pysig = inspect.signature(marked.function)  # type: ignore[attr-defined]
    type_callable(function)(lambda context: signature)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(lower)


@functools.cache
def _give_notice() -> None:
    """Only where someone is watching: on a terminal, or in a notebook."""
    with contextlib.suppress(AttributeError, OSError, ValueError):  # stderr is missing or closed
        if "ipykernel" in sys.modules or sys.stderr.isatty():
            notice = "cvwrapr_py is compiling. That takes a few seconds, and happens once for each kind of fit."
            print(notice, file=sys.stderr, flush=True)


class _Cache(NullCache):
    """What a numba dispatcher asks before and after it compiles."""

    def __init__(self, marked: Marked) -> None:
        self._marked = marked

    def load_overload(self, sig: Types, target_context: Any) -> Any:
        parts = _cached(kernel_cache.name(self._marked, sig, "kernel"))
        return parts and compiler.CompileResult._rebuild(target_context, *parts)

    def save_overload(self, sig: Types, cres: Any) -> None:
        _store(kernel_cache.name(self._marked, sig, "kernel"), cres.library, cres._reduce())


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, and looking for garbage among them takes a tenth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


_compiling = process_wide(_without_collecting)


def compile_on_call(kernel: Function) -> Any:
    """A function that compiles, or reads from the cache, for each new set of argument types."""
    marked = MARKED[kernel]
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(marked.function)  # compiled code is silent too
    for kind in BY_REFERENCE:
        pass_by_reference(kind)
    dispatcher: Any = numba.jit(nogil=True, pipeline_class=_Compiler, **_options(marked))(marked.function)
    dispatcher._cache = _Cache(marked)
    dispatcher.compile = _compiling()(dispatcher.compile)
    return _dispatchers.setdefault(kernel, dispatcher)  # of several threads, the first wins
