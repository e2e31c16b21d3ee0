"""A numba pipeline for functions that are only ever inlined.

numba optimises every function that it meets and makes machine code of it, together with all that it calls. For
kernels that work is thrown away, and it is half of the time that compiling a task takes.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class InlinedOnly(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _Unbuilt(JITCodeLibrary):
    """Holds LLVM's code for callers to link in, and cannot be run."""

    def _optimize_final_module(self) -> None:
        """The entry point's own optimisation covers it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """What numba asks of `codegen` once a function is built."""
