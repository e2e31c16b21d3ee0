"""Whether this machine has the device that a user asks for."""

from skidpad.common.errors import InputError, need


def check_device(device: str, kernels: bool) -> None:
    """With `kernels`, the simulator is to run there too."""
    if device == "cpu" and not kernels:
        return
    import torch

    if not torch.cuda.is_available():
        cause = "finds no NVIDIA GPU" if torch.version.cuda else "is a build for CPUs"
        raise InputError(f"device=cuda needs an NVIDIA GPU, and this machine's torch {cause}; use device=cpu")
    if kernels:
        need("numba_cuda", "cuda", "env.device=cuda")
