"""How the physics of one episode differs from the usual."""

from skidpad.engine.kernel import kernel
from skidpad.engine.random import Stream, episode_key, scatter
from skidpad.engine.trees import Tree


class Conditions(Tree):
    """Factors on the usual figures or, as a spread, how far from 1 each may be."""

    terrain: float
    friction: float
    mass: float


@kernel
def draw_conditions(spread: Conditions, stream: Stream) -> Conditions:
    """The same however often an episode asks, and with no effect on its other draws."""
    terrain, friction, mass = scatter(episode_key(stream), 0.0) * 2.0 - 1.0
    return Conditions(terrain, friction, mass) * spread + 1.0
