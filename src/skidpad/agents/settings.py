"""Learners' settings. Reading them does not import torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.settings import Fraction, NonNegative, Positive, Settings

MAX_ROLLOUT = 2**23


class LearnerSettings(Settings):
    """Names that SB3's PPO also has mean the same here."""

    name: str
    n_envs: Annotated[int, Field(ge=1, le=2**16)] = 512
    n_steps: Annotated[int, Field(ge=2)] = 32
    batch_size: Annotated[int, Field(ge=2)] = 1024
    n_epochs: Annotated[int, Field(ge=1, le=1000)] = 2
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3  # falls linearly to zero
    width: Annotated[int, Field(ge=1, le=4096)] = 64
    layers: Annotated[int, Field(ge=0, le=16)] = 2
    activation: Literal["relu", "tanh"] = "relu"
    log_std_init: Annotated[float, Field(ge=-10, le=3)] = -0.7
    # Truncates training episodes early, so that more of the experience is of their eventful starts.
    # Selection and evaluation always play whole episodes.
    episode_steps: Annotated[int, Field(ge=1)] | None = None

    @property
    def rollout(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def samples_held(self) -> int:
        return self.rollout

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if self.rollout > MAX_ROLLOUT:
            raise InputError(f"n_envs * n_steps is {self.rollout:,}, and the limit is {MAX_ROLLOUT:,}")
        return self


class PPOSettings(LearnerSettings):
    name: Literal["ppo"] = "ppo"
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip_range: Positive = 0.2
    ent_coef: NonNegative = 0.005
    # Caps the action noise, from `log_std_init` down to this three quarters of the way through. A policy
    # that ends with much noise comes to rely on it: a car that noise no longer nudges may stay parked.
    log_std_final: Annotated[float, Field(ge=-10, le=3)] | None = None
    vf_coef: NonNegative = 0.5
    max_grad_norm: Positive = 0.5
    reward_scale: Positive = 0.05  # for the learner alone; reported returns are unscaled
    reward_clip: Positive | None = None  # likewise, after scaling: a huge bonus drowns the rest in noise
    # Gives the learner each reward's change from the step before. Where a task pays for the state that the work is in,
    # the best policy is the same, and the critic need not learn what the state was already worth.
    reward_changes: bool = False
    # The share of a run in which only the critic learns, if its parent has left it none.
    critic_warm_up: Fraction = 0.15


class DaggerSettings(LearnerSettings):
    name: Literal["dagger"] = "dagger"
    teacher: str = "reference"  # or a trained policy, as `--policy` takes one
    n_epochs: Annotated[int, Field(ge=1, le=1000)] = 1
    log_std_init: Annotated[float, Field(ge=-10, le=3)] = -2.5  # never learned; where a PPO that follows starts
    memory: Annotated[int, Field(ge=2, le=MAX_ROLLOUT)] = 2**18  # the latest labelled samples, which updates draw from
    handover: Fraction = 0.1  # the share of the run over which the student takes the controls from the teacher
    noise: NonNegative = 0.05  # pushes half of the slots' actions off for a rollout, to teach recoveries

    @property
    def samples_held(self) -> int:
        return self.memory


LEARNERS: dict[str, type[LearnerSettings]] = {"ppo": PPOSettings, "dagger": DaggerSettings}
