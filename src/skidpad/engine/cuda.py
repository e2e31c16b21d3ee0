"""Compiles a task's step for NVIDIA GPUs: one thread a lane. Needs the `cuda` extra."""

from typing import Any

import numpy as np
from numba import cuda
from numba.extending import overload

from skidpad.engine.batch import Batch
from skidpad.engine.lanes import LANES, lanes
from skidpad.engine.step import Job, Outputs, block_step
from skidpad.engine.trees import numba_type


@overload(lanes, target="cuda", jit_options={"forceinline": True})
def _own_lane(live: Any = LANES) -> Any:
    return lambda live=LANES: range(np.uint64(cuda.threadIdx.x), np.uint64(min(cuda.threadIdx.x + 1, live)))


def step_ptx(batch: Batch, capability: tuple[int, int]) -> str:
    """The PTX of the batch's step, for a GPU of this compute capability."""
    step = block_step(batch.rules)

    def launch(job: Job, actions: np.ndarray, out: Outputs) -> None:
        step(job, actions, out, cuda.blockIdx.x)

    signature = numba_type((batch.job, np.empty((0, 0), np.float32), batch.outputs()))
    return cuda.compile_ptx(launch, tuple(signature), cc=capability, abi="numba", device=False)[0]
