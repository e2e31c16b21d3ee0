"""Imitation by DAgger (Ross, Gordon and Bagnell, 2011): the student drives, and a teacher labels where it goes."""

from typing import cast

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.utils import update_learning_rate

from skidpad.agents.learner import Exported, Learner
from skidpad.agents.network import actor_and_critic, actor_modules, export_actor
from skidpad.agents.settings import DaggerSettings
from skidpad.envs.pool import State, TaskPool
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task


class DaggerLearner(Learner):
    settings: DaggerSettings
    pool: TaskPool

    def __init__(
        self,
        task: Task,
        settings: DaggerSettings,
        seed: int,
        total_steps: int,
        threads: int,
        teacher: Policy | None = None,
    ) -> None:
        """With no `teacher`, the task's reference controller teaches."""
        super().__init__(task, settings, seed, total_steps, threads)
        feed, space = self.feed, cast(Box, self.feed.action_space)
        self.network = actor_and_critic(settings, feed, self.eye)
        self.optimisers = {"optimiser": self.network.optimizer}
        self.actor, self.teacher = actor_modules(self.network), teacher
        self.teacher_memory = np.tile(teacher.first_memory, (feed.size, 1)) if teacher else np.empty((feed.size, 0))
        self.low, self.high = (torch.tensor(bound, device=feed.device) for bound in (space.low, space.high))
        kind = torch.float16 if self.eye else torch.float32  # half precision holds shrunken images exactly
        self.observations = feed.seen.new_zeros((settings.memory, feed.seen.shape[1]), dtype=kind)
        self.labels = feed.seen.new_zeros((settings.memory, len(space.low)))

    def learn(self) -> dict[str, float]:
        settings = self.settings
        update_learning_rate(self.network.optimizer, self.learning_rate)
        held = min(self._collect(), settings.memory)
        updates = max(1, settings.n_epochs * settings.rollout // settings.batch_size)
        return {"train/loss": float(np.mean([self._update(held) for _ in range(updates)]))}

    def export(self) -> Exported:
        return export_actor(self.network, self.settings)

    def state(self) -> State:
        held = self.steps * self.task.agents
        own = {f"dagger.{name}": getattr(self, name)[:held].cpu().numpy() for name in ("observations", "labels")}
        return super().state() | own | {"dagger.teacher": self.teacher_memory}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.teacher_memory = state["dagger.teacher"]
        for name in ("observations", "labels"):
            getattr(self, name)[: len(state[f"dagger.{name}"])] = torch.tensor(state[f"dagger.{name}"])

    @torch.no_grad()
    def _collect(self) -> int:
        """Returns how many samples the run has labelled."""
        settings, feed, samples = self.settings, self.feed, self.steps * self.task.agents
        taught, pushed = torch.rand(2, feed.size, 1, device=feed.device)
        taught = taught * settings.handover * self.total_steps > self.steps
        push = settings.noise * torch.randn(feed.size, len(self.low), device=feed.device) * (pushed < 0.5)
        for _ in range(settings.n_steps):
            labels = torch.as_tensor(self._ask_teacher(), device=feed.device).reshape(feed.size, -1)
            rows, samples = torch.arange(samples, samples + feed.size) % settings.memory, samples + feed.size
            self.observations[rows], self.labels[rows] = feed.seen.to(self.observations.dtype), labels
            feed.step(torch.where(taught, labels, self.actor(feed.seen).clamp(self.low, self.high)) + push)
        return samples

    def _ask_teacher(self) -> np.ndarray:
        batch, teacher, feed = self.pool.batch, self.teacher, self.feed
        if teacher is None:
            return batch.reference_actions()
        out = batch.outputs()
        batch.restart(out)  # no slot is due, so this only observes
        rows = teacher.eye.encode(batch.observation(out)) if teacher.eye else batch.device.on_host(out.observations)
        memory = np.where(feed.starts.cpu().numpy()[:, None], teacher.first_memory, self.teacher_memory)
        memory[:, : feed.memory.shape[1]] = feed.memory  # the shovel goes where the student sent it
        actions, self.teacher_memory = teacher.step(rows.reshape(feed.size, -1), memory, deterministic=True)
        return actions

    def _update(self, held: int) -> float:
        rows = torch.randint(held, (self.settings.batch_size,), device=self.feed.device)
        labels = self.labels[rows]
        error = self.actor(self.observations[rows].float()) - labels
        # Actions are clipped, so going past a bound that the teacher sits on is no error. Penalising
        # it would leave the student with a little brake on where the teacher has none.
        harmless = ((labels >= self.high) & (error > 0)) | ((labels <= self.low) & (error < 0))
        loss = torch.nn.functional.smooth_l1_loss(error * ~harmless, torch.zeros_like(error), beta=0.02)
        self.network.optimizer.zero_grad()
        loss.backward()
        self.network.optimizer.step()
        return loss.item()
