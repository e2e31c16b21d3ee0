"""Flies the published policies in flybots' own environments: `python benchmarks/in_flybots.py [EPISODES] [TASK ...]`.

Success is judged by Skidpad's rules. An episode counts as solvable unless it starts out of bounds.
"""

import sys
from typing import NamedTuple

import numpy as np

import skidpad

FLYBOTS = {
    "hover": "hover",
    "waypoint": "waypoint",
    "pad_landing": "landing",
    "trajectory": "trajectory",
    "fw_cruise": "fw-cruise",
    "fw_waypoint": "fw-waypoint",
}


class Episode(NamedTuple):
    earned: float
    succeeded: bool
    solvable: bool


def fly(task: str, policy, seed: int) -> Episode:
    from flybots.gym import make

    env = make(FLYBOTS[task])
    observation, _ = env.reset(seed=seed)
    solvable = task != "waypoint" or np.abs(env.vehicle.state[:2]).max() <= env.config.world_radius
    if task == "fw_waypoint":  # nine routes in ten outlast flybots' 40 s, so give them Skidpad's 80
        env.config.max_episode_seconds = 80.0
    earned, errors, over = 0.0, [], False
    while not over:
        sink_rate = -observation[3:6] @ observation[12:15]
        observation, reward, terminated, truncated, info = env.step(policy.predict(observation, deterministic=True)[0])
        earned, over = earned + reward, terminated or truncated
        errors.append(observation[:3])
    reason, distances = info.get("termination_reason"), np.linalg.norm(errors, axis=1)
    if task == "fw_cruise":
        inside = (np.abs(errors) * (60, 18, 180) < (10, 2, 10)).all(axis=1)
        switch = env._command_switch_step - 1
        return Episode(earned, truncated and inside[switch - 100 : switch].all() and inside[-100:].all(), solvable)
    succeeded = {
        "hover": truncated and distances[-100:].max() < 0.25,
        "trajectory": truncated and distances[100:].mean() < 0.25,
        # flybots can zero the sink rate before it judges a landing, so check the step before as well.
        "pad_landing": reason == "landed" and sink_rate <= 1,
    }.get(task, reason in ("goal_reached", "route_complete"))
    return Episode(earned, succeeded, solvable)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    for task in sys.argv[2:] or FLYBOTS:
        policy = skidpad.load_policy(task)
        episodes = [each for seed in range(count) if (each := fly(task, policy, seed)).solvable]
        earned, succeeded, _ = np.mean(episodes, axis=0)
        print(
            f"{task:12} {len(episodes)} solvable of {count}: success {succeeded:.0%}, return {earned:.1f}", flush=True
        )
