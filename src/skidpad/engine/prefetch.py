"""Asks for memory ahead of its use. In a large batch, a slot's data has left the cache by its next step."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def prefetch(array: np.ndarray, row: int) -> None:
    """A hint alone, so a row that is out of bounds does no harm."""


@intrinsic
def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        whole, word = context.make_array(array)(context, builder, values[0]), ir.IntType(32)
        offset = builder.mul(values[1], builder.extract_value(whole.strides, 0))
        address = builder.gep(builder.bitcast(whole.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(2), word(1)])  # to read, kept in the second level, data

    return types.void(array, types.intp), emit


overload(prefetch, target="cpu", jit_options={"forceinline": True})(
    lambda array, row: lambda array, row: _prefetch(array, row)
)
