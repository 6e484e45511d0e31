"""Compiling helpers no further than to LLVM's intermediate code.

Numba optimises each function and makes machine code of it, with everything that it calls. For
helpers nested six deep that does the same work six times, and only the kernel's code ever runs.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Codeless:
    """A code generator that skips giving a function its environment, as there is no code yet."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: object) -> None:
        pass


class _IntermediateLibrary(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _Codeless(self._codegen)

    def _optimize_functions(self, module: Any) -> None:
        # This much is worth doing once, before the function is copied to each of its callers.
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class HelperCompiler(Compiler):
    """Numba's pipeline, for a function that only compiled code calls."""

    def compile_extra(self, func: Any) -> Any:
        library: Any = _IntermediateLibrary
        self.state.library = library(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)  # type: ignore[no-untyped-call]
