"""The network that every learner trains, and its export as plain arrays."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from skidpad.agents.settings import LearnerSettings
from skidpad.policy.eye import Eye

_CONVOLUTIONS = ((16, 6, 3), (32, 3, 2))  # channels, kernel, stride
STRIDES = [stride for *_, stride in _CONVOLUTIONS]


class Retina(BaseFeaturesExtractor):
    """The torch twin of what `Policy` does with an `Eye`'s rows."""

    def __init__(self, space: Box, eye: Eye) -> None:
        super().__init__(space, 1)
        self.eye, inputs = eye, [eye.frames, *(channels for channels, *_ in _CONVOLUTIONS)]
        self.convolutions = nn.ModuleList(nn.Conv2d(n, *spec) for n, spec in zip(inputs, _CONVOLUTIONS, strict=False))
        self._features_dim = self(torch.zeros(1, eye.size)).shape[1]

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        view, panel, gauges = self.eye.split(rows)
        view = view.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
        for convolution in self.convolutions:
            view = convolution(view).relu_()
        return torch.cat([view.permute(0, 2, 3, 1).flatten(1), panel, gauges], dim=1)


def network_options(settings: LearnerSettings, eye: Eye | None) -> dict[str, Any]:
    """Keywords for SB3's `ActorCriticPolicy`."""
    options = {
        "net_arch": [settings.width] * settings.layers,
        "activation_fn": {"relu": nn.ReLU, "tanh": nn.Tanh}[settings.activation],
        "log_std_init": settings.log_std_init,
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }
    if eye:
        # Not shared, so that a critic can warm up without disturbing the actor.
        options |= {
            "features_extractor_class": Retina,
            "features_extractor_kwargs": {"eye": eye},
            "share_features_extractor": False,
        }
    return options


def actor_modules(network: ActorCriticPolicy) -> nn.Sequential:
    """From observations to the mean action."""
    return nn.Sequential(network.pi_features_extractor, network.mlp_extractor.policy_net, network.action_net)


def actor_arrays(network: ActorCriticPolicy) -> dict[str, np.ndarray]:
    modules = list(actor_modules(network).modules())
    tensors = {"action_deviation": network.log_std.exp()}
    for i, layer in enumerate(m for m in modules if isinstance(m, nn.Conv2d)):
        tensors |= {f"kernel.{i}": layer.weight.permute(2, 3, 1, 0), f"kernel_bias.{i}": layer.get_parameter("bias")}
    for i, linear in enumerate(m for m in modules if isinstance(m, nn.Linear)):
        tensors |= {f"weight.{i}": linear.weight.T, f"bias.{i}": linear.bias}
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}
