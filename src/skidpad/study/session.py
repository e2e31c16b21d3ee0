"""One environment, played a step at a time for someone to look at."""

from dataclasses import replace

import numpy as np

from skidpad.engine.random import Purpose
from skidpad.study.rollouts import Controller, actor
from skidpad.tasks.task import Task
from skidpad.worlds.scene import Scene


class Session:
    """Its episodes are those of `skidpad eval` with the same seed."""

    def __init__(self, task: Task, controller: Controller, seed: int) -> None:
        self.task, self.controller, self.seed = task, controller, seed
        self.batch = task.model_copy(update={"device": "cpu"}).batch(1)
        self.out = self.batch.outputs()
        self.begin(0)

    def begin(self, episode: int) -> None:
        self.episode, self.steps, self.ending = episode, 0, ""
        self._act = actor(self.controller, self.batch, self.seed, episode)
        self.batch.seed(self.seed, Purpose.EVALUATION, episode)
        self.batch.restart(self.out)

    def advance(self, action: np.ndarray | None = None) -> None:
        """Step with `action`, or with the controller's."""
        self.steps += 1
        self.action = self._act(self.batch.observation(self.out))[0] if action is None else action
        if self.batch.step([self.action], self.out):
            self.ending = f"{self.batch.reasons(self.out)[0]}: {'success' if self.out.succeeded[0] else 'failure'}"

    def scene(self) -> Scene:
        earned = self.batch.earned(0)
        readings = {"elapsed": f"{self.steps * self.task.period:.1f} s", "return": f"{sum(earned.values()):.1f}"}
        readings |= {f"  {term}": f"{value:z.1f}" for term, value in earned.items() if self.task.reward[term]}
        scene = self.task.scene(self.batch.job.params, self.batch.state())
        return replace(scene, readings=readings, caption=f"{scene.caption}   {self.ending}")
