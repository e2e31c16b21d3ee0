"""Imitation by DAgger (Ross, Gordon and Bagnell, 2011): the student drives, and a teacher labels where it goes."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import update_learning_rate

from skidpad.agents.learner import Learner, State
from skidpad.agents.network import actor_modules, network_options
from skidpad.agents.settings import DaggerSettings
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task


class DaggerLearner(Learner):
    settings: DaggerSettings

    def __init__(
        self, task: Task, settings: DaggerSettings, seed: int, total_steps: int, threads: int, teacher: Policy | None
    ) -> None:
        """With no `teacher`, the task's reference controller teaches."""
        super().__init__(task, settings, seed, total_steps, threads)
        space: Any = self.normaliser.action_space
        options = network_options(settings, self.eye)
        self.network = ActorCriticPolicy(self.normaliser.observation_space, space, lambda _: 0.0, **options)
        self.actor, self.teacher = actor_modules(self.network), teacher
        self.low, self.high = torch.tensor(space.low), torch.tensor(space.high)
        self.normaliser.reset()
        self.seen = np.asarray(self.normaliser.get_original_obs())
        # Half precision holds shrunken images exactly. Observations are kept raw, as the normaliser moves on.
        self.observations = np.zeros((settings.memory, self.seen.shape[1]), np.float16 if self.eye else np.float32)
        self.labels = np.zeros((settings.memory, len(space.low)), np.float32)

    def improve(self) -> dict[str, float]:
        settings = self.settings
        update_learning_rate(self.network.optimizer, self.learning_rate)
        self._collect()
        updates = max(1, settings.n_epochs * settings.rollout // settings.batch_size)
        return {"train/loss": float(np.mean([self._update() for _ in range(updates)]))}

    def state(self) -> State:
        return super().state() | {f"dagger.{name}": getattr(self, name) for name in ("seen", "observations", "labels")}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.seen, self.observations, self.labels = (
            state[f"dagger.{name}"] for name in ("seen", "observations", "labels")
        )

    @property
    def _samples(self) -> int:
        return self.steps * self.task.agents

    def _collect(self) -> None:
        settings, slots = self.settings, self.normaliser.num_envs
        taught = np.random.random((slots, 1)) * settings.handover * self.total_steps > self.steps
        push = np.random.normal(0, settings.noise, (slots, len(self.low))) * (np.random.random((slots, 1)) < 0.5)
        for _ in range(settings.n_steps):
            labels, rows = self._ask_teacher().reshape(slots, -1), (self._samples + np.arange(slots)) % settings.memory
            memory = torch.from_numpy(self.observations)  # torch converts to half precision far quicker than NumPy
            memory[rows] = torch.from_numpy(self.seen).to(memory.dtype)
            self.labels[rows] = labels
            with torch.no_grad():
                own = self._act(torch.from_numpy(self.seen)).clamp(self.low, self.high).numpy()
            self.normaliser.step(np.where(taught, labels, own) + push)
            self.seen, self.steps = np.asarray(self.normaliser.get_original_obs()), self.steps + settings.n_envs

    def _ask_teacher(self) -> np.ndarray:
        if self.teacher is None:
            return self.batch.reference_actions()
        out = self.batch.outputs()
        self.batch.restart(out)  # no slot is due, so this only observes
        seen = self.batch.observation(out) if self.teacher.eye else out.observations
        return self.teacher.predict(seen, self.surveyed.memory if self.surveyed else None, deterministic=True)[0]

    def _act(self, observations: torch.Tensor) -> torch.Tensor:
        if not self.eye:
            observations = torch.as_tensor(self.normaliser.normalize_obs(observations.numpy()))
        return self.actor(observations.float())

    def _update(self) -> float:
        rows = torch.randint(min(self._samples, self.settings.memory), (self.settings.batch_size,))
        labels = torch.from_numpy(self.labels)[rows]
        error = self._act(torch.from_numpy(self.observations)[rows]) - labels
        # Actions are clipped, so going past a bound that the teacher sits on is no error. Penalising
        # it would leave the student with a little brake on where the teacher has none.
        harmless = ((labels >= self.high) & (error > 0)) | ((labels <= self.low) & (error < 0))
        loss = torch.nn.functional.smooth_l1_loss(error * ~harmless, torch.zeros_like(error), beta=0.02)
        self.network.optimizer.zero_grad()
        loss.backward()
        self.network.optimizer.step()
        return loss.item()
