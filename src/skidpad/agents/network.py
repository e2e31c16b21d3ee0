"""The networks that learners build with SB3, and their export."""

from functools import partial
from typing import Any

import torch
from gymnasium.spaces import Box
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from skidpad.agents.feed import Feed, Normaliser
from skidpad.agents.learner import Exported
from skidpad.agents.settings import DaggerSettings, PerceptronSettings, PPOSettings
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


class Normalised(BaseFeaturesExtractor):
    """Inside the network, so that buffers keep raw observations as the statistics move on."""

    def __init__(self, space: Box, normaliser: Normaliser) -> None:
        super().__init__(space, space.shape[0])
        self.forward = normaliser.__call__


def network_options(settings: PerceptronSettings, feed: Feed, eye: Eye | None) -> dict[str, Any]:
    """Keywords for SB3's policies."""
    extractor, keywords = (Retina, {"eye": eye}) if eye else (Normalised, {"normaliser": feed.normaliser})
    return {
        "net_arch": [settings.width] * settings.layers,
        "activation_fn": {"relu": partial(nn.ReLU, inplace=True), "tanh": nn.Tanh}[settings.activation],
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        "features_extractor_class": extractor,
        "features_extractor_kwargs": keywords,
        "share_features_extractor": not eye,  # so that a critic can warm up without disturbing the actor
    }


def actor_and_critic(settings: PPOSettings | DaggerSettings, feed: Feed, eye: Eye | None) -> ActorCriticPolicy:
    options: dict[str, Any] = network_options(settings, feed, eye) | {"log_std_init": settings.log_std_init}
    return ActorCriticPolicy(feed.observation_space, feed.action_space, lambda _: 0.0, **options).to(feed.device)


def actor_modules(network: ActorCriticPolicy) -> nn.Sequential:
    """From observations to the mean action, or to the logits."""
    return nn.Sequential(network.pi_features_extractor, network.mlp_extractor.policy_net, network.action_net)


def critic_modules(network: ActorCriticPolicy) -> nn.Sequential:
    return nn.Sequential(network.vf_features_extractor, network.mlp_extractor.value_net, network.value_net)


def export_layers(actor: nn.Module, settings: PerceptronSettings) -> Exported:
    header: dict[str, Any] = {"activation": settings.activation}
    modules, tensors = list(actor.modules()), dict[str, torch.Tensor]()
    for i, layer in enumerate(m for m in modules if isinstance(m, nn.Conv2d)):
        tensors |= {f"kernel.{i}": layer.weight.permute(2, 3, 1, 0), f"kernel_bias.{i}": layer.get_parameter("bias")}
        header["strides"] = STRIDES
    for i, linear in enumerate(m for m in modules if isinstance(m, nn.Linear)):
        tensors |= {f"weight.{i}": linear.weight.T, f"bias.{i}": linear.bias}
    return header, tensors


def export_actor(network: ActorCriticPolicy, settings: PerceptronSettings) -> Exported:
    header, tensors = export_layers(actor_modules(network), settings)
    return header, tensors | ({"action_deviation": network.log_std.exp()} if hasattr(network, "log_std") else {})
