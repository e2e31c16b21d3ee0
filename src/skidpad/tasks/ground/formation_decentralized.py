"""The same formation, with one policy that each rover runs on its own view. The whole team is judged."""

from dataclasses import replace
from typing import Any, ClassVar

from skidpad.engine.geometry import Vec2, dot, level, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.trees import Tree
from skidpad.tasks.ground import driving, formation
from skidpad.tasks.ground.formation import Action, Formation, Params, State, Terms, View
from skidpad.vehicles.body import heading
from skidpad.vehicles.rover import Rover


class OwnView(Tree):
    """All is forward and left from the rover."""

    own: View
    centre_velocity: Vec2
    neighbour: Vec2  # the nearer of the other two


class Observation(Tree):
    rovers: tuple[OwnView, OwnView, OwnView]


@kernel
def own_view(p: Params, s: State, rover: Rover, one: Rover, other: Rover, view: View) -> OwnView:
    a, b = driving.relative(rover, driving.place_of(one)), driving.relative(rover, driving.place_of(other))
    centre_velocity = unturn(heading(driving.body_of(rover)), level(s.centre.velocity))
    return OwnView(view, centre_velocity, a if dot(a, a) < dot(b, b) else b)


@kernel
def observe(p: Params, s: State) -> Observation:
    (a, b, c), (u, v, w) = s.team, formation.observe(p, s).rovers
    return Observation((own_view(p, s, a, b, c, u), own_view(p, s, b, c, a, v), own_view(p, s, c, a, b, w)))


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    """Success does not end the episode, so no steps are lost for `finish` to pay."""
    return formation.shaped(p, s, 0.0)


class DecentralizedFormation(Formation):
    id = "formation_following_decentralized"
    agents = 3
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 3_000_000, "evaluations": 6, "algo": {"n_envs": 256, "episode_steps": 500}},
        "ppo": {
            "steps": 6_000_000,
            "algo": driving.LEARNER
            | {"n_envs": 256, "gamma": 0.99, "learning_rate": 0.001, "reward_scale": 0.01, "episode_steps": 400},
        },
    }
    rules = replace(Formation.rules, observation=Observation, observe=observe, reward=reward, ending=driving.never)
