"""DreamerV3 (Hafner et al., 2025): sheeprl's networks and update, on our batched environments."""

from typing import Any, ClassVar

import hydra
import numpy as np
import torch
from gymnasium.spaces import Box, Dict
from lightning import Fabric
from omegaconf import OmegaConf
from sheeprl.algos.dreamer_v3_5.agent import BlockLinear, RMSNorm, build_agent
from sheeprl.algos.dreamer_v3_5.dreamer_v3_5 import train, update_target_critic
from sheeprl.algos.dreamer_v3_5.utils import Moments
from sheeprl.utils.utils import dotdict
from torch import nn

from skidpad.agents.learner import Exported, Learner
from skidpad.agents.sequences import Sequences
from skidpad.agents.settings import DREAMER_STATES, DreamerSettings
from skidpad.envs.pool import State

_SHRUNKEN = {  # from the paper's smallest
    "world_model.recurrent_model.recurrent_state_size": DREAMER_STATES["cpu"],
    "world_model.recurrent_model.blocks": 2,
    "world_model.stochastic_size": 16,
    "world_model.encoder.mlp_layers": 2,
    "world_model.observation_model.mlp_layers": 2,
    "world_model.transition_model.layers": 1,
    "actor.mlp_layers": 2,
    "critic.mlp_layers": 2,
}
_PLAYED = ("actions", "recurrent_state", "stochastic_state")  # the player's memory


class DreamerLearner(Learner):
    normalises: ClassVar[bool] = False  # it takes the logarithm of its inputs instead
    settings: DreamerSettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        settings, feed, space = self.settings, self.feed, self.feed.action_space
        self.config = config = _config(settings, feed.size)
        self.fabric = Fabric(accelerator=settings.device, devices=1)
        self.sizes = list(space.shape) if isinstance(space, Box) else space.nvec.tolist()
        *self.parts, self.player = build_agent(
            self.fabric, self.sizes, isinstance(space, Box), config, Dict(seen=feed.observation_space)
        )
        scale = config.algo.actor.moments
        self.moments = Moments(scale.decay, scale.max, scale.percentile.low, scale.percentile.high).to(feed.device)
        world, rssm = self.parts[0], self.parts[0].rssm
        self.network = nn.ModuleList([world, *self.parts[1:], self.moments])
        learned = nn.ModuleList(self.parts[:3]).parameters()
        self.optimisers = {"optimiser": hydra.utils.instantiate(config.algo.optimizer, params=learned, _convert_="all")}
        self._optimiser: Any = self.fabric.setup_optimizers(self.optimisers["optimiser"])
        self.replay = Sequences(feed.size, max(settings.buffer_size // feed.size, 2 * settings.sequence_length))
        self.rewards, self._classes = np.zeros((feed.size, 1), np.float32), rssm.discrete
        self.player.init_states()

    def learn(self) -> dict[str, float]:
        settings, figures = self.settings, _Figures()
        for _ in range(settings.n_steps):
            self._act()
        if self.steps >= settings.learning_starts and self.replay.added.min() > settings.sequence_length:
            for _ in range(settings.gradient_steps):
                self._update(figures)
        return {name: float(value) for name, value in figures.latest.items()}

    def export(self) -> Exported:
        algo, (world, actor, *_) = self.config.algo, self.parts
        core, posterior = world.rssm.recurrent_model, world.rssm.representation_model
        *inner, latent = posterior.model
        stacks = {
            "encoder": world.encoder.mlp_encoder.model,
            "from_state": core.recurrent_projection,
            "from_latent": core.stochastic_projection,
            "from_action": core.action_projection,
            "core": core.hidden,
            "posterior": [posterior.input_layer, *inner],
            "actor": actor.model,
        }
        tensors = _linear("gates", core.gates) | _linear("latent", latent) | _linear("action", *actor.mlp_heads)
        for name, stack in stacks.items():
            for i, layer in enumerate(each for each in stack if isinstance(each, nn.Linear | BlockLinear)):
                tensors |= _linear(f"{name}.{i}", layer)
            for i, norm in enumerate(each for each in stack if isinstance(each, RMSNorm)):
                tensors[f"{name}.{i}.gain"] = norm.weight
        figures = {
            "state": DREAMER_STATES[self.settings.size],
            "latents": algo.world_model.stochastic_size,
            "classes": self._classes,
            "actions": sum(self.sizes),
            "epsilon": algo.norm_eps,
            "deviation": [algo.actor.min_std, algo.actor.max_std],
        }
        return {"world_model": figures, "squashed": isinstance(self.feed.action_space, Box)}, tensors

    def state(self) -> State:
        played = {f"dreamer.{name}": getattr(self.player, name).cpu().numpy() for name in _PLAYED}
        own = {"dreamer.rewards": self.rewards, "dreamer.updates": np.array(self._optimiser.param_groups[0]["step"])}
        return super().state() | self.replay.state() | played | own

    def inherit(self, state: State) -> None:
        super().inherit(state)
        self._optimiser.param_groups[0]["step"] = int(state["dreamer.updates"])

    def restore(self, state: State) -> None:
        super().restore(state)
        self.replay.restore(state)
        self.rewards = state["dreamer.rewards"]
        for name in _PLAYED:
            setattr(self.player, name, torch.tensor(state[f"dreamer.{name}"], device=self.feed.device))

    @torch.no_grad()
    def _act(self) -> None:
        """A row has an observation, the reward that came with it and the action that followed, as sheeprl's has."""
        feed, player, space = self.feed, self.player, self.feed.action_space
        if starting := feed.starts.nonzero()[:, 0].tolist():
            player.init_states(starting)
        chosen = player.get_actions({"seen": feed.seen[None]})
        row = {
            "seen": feed.seen,
            "is_first": feed.starts[:, None],
            "terminated": torch.zeros_like(feed.starts[:, None]),
            "truncated": torch.zeros_like(feed.starts[:, None]),
            "rewards": torch.as_tensor(self.rewards, device=feed.device) * ~feed.starts[:, None],
            "actions": player.actions[0],
            "deter": player.recurrent_state[0].half(),
            "stoch": player.stochastic_state[0].unflatten(1, (-1, self._classes)).argmax(2).byte(),
        }
        self.replay.add(np.arange(feed.size), {name: each.cpu().numpy() for name, each in row.items()})
        if isinstance(space, Box):
            low, high = (torch.tensor(bound, device=feed.device) for bound in (space.low, space.high))
            stepped = feed.step(low + 0.5 * (player.actions[0] + 1) * (high - low))
        else:
            stepped = feed.step(torch.stack([each[0].argmax(1) for each in chosen], 1))
        self.rewards, ended = stepped.rewards[:, None].cpu().numpy(), stepped.ended
        last = {name: getattr(stepped, name)[ended, None] for name in ("rewards", "terminated", "truncated")}
        self.replay.add(ended, {name: each.cpu().numpy() for name, each in (last | {"seen": stepped.last}).items()})

    def _update(self, figures: "_Figures") -> None:
        """A sequence starts from the latent state stored with its first row, and leaves fresher ones in the rest."""
        settings, columns, device = self.settings, self.replay.columns, self.feed.device
        places, slots = self.replay.draw(settings.batch_size, settings.sequence_length + 1)
        batch = {name: torch.as_tensor(column[places, slots], device=device) for name, column in columns.items()}
        latents = train(
            self.fabric, self.config, *self.parts, self._optimiser, self.moments, batch, figures, self.sizes
        )
        update_target_critic(*self.parts[2:], self.config.algo.critic.tau)
        for name, fresh in zip(("deter", "stoch"), latents, strict=True):
            columns[name][places[1:], slots] = fresh.cpu().numpy()


class _Figures:
    """Takes the place of sheeprl's aggregator of metrics."""

    disabled = False

    def __init__(self) -> None:
        self.latest: dict[str, torch.Tensor] = {}

    def update(self, name: str, value: torch.Tensor) -> None:
        self.latest[f"train/{name.lower().removeprefix('loss/').replace('/', '_')}"] = value


def _config(settings: DreamerSettings, slots: int) -> Any:
    algo = (_SHRUNKEN if settings.size == "cpu" else {}) | {
        "gamma": settings.gamma,
        "horizon": settings.horizon,
        "optimizer.lr": settings.learning_rate,
        "optimizer.warmup": settings.warm_up,
        "cnn_keys.encoder": "[]",
        "mlp_keys.encoder": "[seen]",
    }
    chosen = ["exp=dreamer_v3_5", f"algo=dreamer_v3_5_{settings.size.replace('cpu', '1M')}", f"env.num_envs={slots}"]
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        config = hydra.compose("config", [*chosen, *(f"algo.{key}={value}" for key, value in algo.items())])
    return dotdict({key: OmegaConf.to_container(config[key], resolve=True) for key in ("algo", "env", "fabric")})


def _linear(name: str, *heads: Any) -> dict[str, torch.Tensor]:
    """Several heads on one input are one wider layer."""
    weights = [each.weight if isinstance(each, BlockLinear) else each.weight.T for each in heads]
    return {f"{name}.weight": torch.cat(weights, -1), f"{name}.bias": torch.cat([each.bias for each in heads])}
