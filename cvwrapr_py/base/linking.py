"""How the functions of one kernel become machine code.

numba optimises each function and makes its machine code, and then does both again inside every
caller. Here a callee stays as it was lowered, and the kernel is optimised once, as a whole.
"""

from __future__ import annotations

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class Piece(JITCodeLibrary):
    """A function that only other compiled code calls. `routines` lists those that it calls by address."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.routines: list[Any] = []

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


def _reached(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    for callee in library._linking_libraries:
        if callee not in found:
            found[callee] = None
            if isinstance(callee, Piece):
                _reached(callee, found)
    return found


@functools.cache
def _target_machine(triple: str, cpu: str, features: str) -> Any:
    if "+avx512f" in features:
        features += ",-prefer-256-bit"  # on Intel's processors, LLVM would use half of each register
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3)


class Whole(Piece):
    """A kernel, with all that it calls."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()

    def finalize(self) -> None:
        module, callees = self._final_module, _reached(self, {})
        own = {function.name for function in module.functions if not function.is_declaration}
        # numba's own functions come last, since the linker drops those that nothing calls yet.
        for callee in sorted(callees, key=lambda callee: not isinstance(callee, Piece)):
            if isinstance(callee, Piece):
                module.link_in(callee._final_module, preserve=True)
                self.routines += callee.routines
            else:
                module.link_in(callee._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if function.name in own:
                # Its arguments are written by its wrapper, and taken to be constant within it.
                function.add_function_attribute("noinline")
            elif not function.is_declaration:
                function.linkage = llvm.Linkage.internal
        self._optimize_final_module()
        self._finalize_final_module()

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(2)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = llvm.create_pass_builder(_target_machine(*self._codegen.magic_tuple()), tuning)
        builder.getModulePassManager().run(self._final_module, builder)
