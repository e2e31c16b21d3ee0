"""Runs a batch's kernels on an NVIDIA GPU, with one thread a lane. Needs the `cuda` extra.

What a batch keeps is in managed memory, so code on the host reads and writes it as ever. Its pages move to
whichever side last touched them, and in a run of steps they stay on the GPU. Outputs are torch's tensors.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numpy as np
import torch
from numba import cuda
from numba.extending import overload

from skidpad.engine.devices import Cpu, Entry
from skidpad.engine.kernel import kernel
from skidpad.engine.lanes import LANES, lanes
from skidpad.engine.prefetch import prefetch
from skidpad.engine.trees import map_leaves

T = TypeVar("T")


@overload(lanes, target="cuda", jit_options={"forceinline": True})
def _own_lane(live: Any = LANES) -> Any:
    return lambda live=LANES: range(np.uint64(cuda.threadIdx.x), np.uint64(min(cuda.threadIdx.x + 1, live)))


overload(prefetch, target="cuda")(lambda array, row: lambda array, row: None)


class Cuda(Cpu):
    tensors, name = True, "cuda"

    def __init__(self) -> None:
        self._managed: dict[int, tuple[np.ndarray, Any]] = {}  # by the id of the host's view: that, and the GPU's

    def shared(self, tree: T) -> T:
        return map_leaves(lambda leaf: self._share(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)

    def fresh(self, shape: Any, kind: Any) -> Any:
        return torch.empty(shape, dtype=getattr(torch, np.dtype(kind).name), device=self.name)

    def actions(self, actions: Any) -> Any:
        values = actions if isinstance(actions, torch.Tensor) else np.asarray(actions)
        return torch.as_tensor(values, dtype=torch.float32, device=self.name).detach().contiguous()

    def on_host(self, values: Any) -> np.ndarray:
        return values.cpu().numpy() if isinstance(values, torch.Tensor) else values

    def runner(self, entry: Entry, work: Any, blocks: int, threads: int) -> Callable[[Any], int]:
        total = self.fresh(1, np.int64)
        counter = self._argument(total)
        launch = cuda.jit(launcher(entry)).specialize(map_leaves(self._argument, work), counter)[blocks, LANES]

        def run(work: Any) -> int:
            total.zero_()
            launch(map_leaves(self._argument, work), counter)
            return int(total.item())  # which waits for the kernel, as the host must before it touches managed memory

        return run

    def _share(self, array: np.ndarray) -> np.ndarray:
        memory = cuda.managed_array(max(array.nbytes, 1), np.uint8)
        host = np.asarray(memory)[: array.nbytes].view(array.dtype).reshape(array.shape)
        host[...] = array
        device = cuda.from_cuda_array_interface(host.__array_interface__ | {"version": 3}, memory, sync=False)
        self._managed[id(host)] = host, device
        return host

    def _argument(self, leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return cuda.as_cuda_array(leaf, sync=False)  # torch and numba both use the default stream
        if isinstance(leaf, np.ndarray):
            return self._managed[id(leaf)][1]
        return np.float32(leaf) if isinstance(leaf, float) else leaf


def launcher(entry: Entry) -> Callable[[Any, np.ndarray], None]:
    """The GPU's kernel for an entry: each block of threads takes one block of lanes."""
    function = entry.function
    on_blocks = kernel(FunctionType(function.__code__, function.__globals__ | entry.names()))

    def launch(work: Any, total: np.ndarray) -> None:
        count = on_blocks(work, cuda.blockIdx.x, cuda.blockIdx.x + 1)
        if count:  # numba-cuda cannot type an assignment in a condition
            cuda.atomic.add(total, 0, count)

    return launch
