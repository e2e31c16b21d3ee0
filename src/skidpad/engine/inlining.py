"""A numba pipeline for functions that are only ever inlined.

numba makes machine code of every function that it meets, together with all that it calls. For kernels that work
is thrown away. Their optimisation has to stay: left to the entry point alone, rovers step a third slower.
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

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """What numba asks of `codegen` once a function is built."""
