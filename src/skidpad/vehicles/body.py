"""A rigid body with a diagonal inertia. SI units; the world's z is up, and the body's x is forward, y left, z up."""

from skidpad.engine.geometry import Quat, Vec, attitude_rate, cross, unit
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import clip_all
from skidpad.engine.trees import Tree


class Body(Tree):
    position: Vec
    velocity: Vec  # in the world's frame
    attitude: Quat
    spin: Vec  # in the body's frame


@kernel
def motion(body: Body, mass: float, inertia: Vec, gravity: float, force: Vec, torque: Vec) -> Body:
    """The body's derivative, under a `force` in the world's frame and a `torque` in its own."""
    return Body(
        body.velocity,
        force * (1.0 / mass) - Vec(0.0, 0.0, gravity),
        attitude_rate(body.attitude, body.spin),
        (torque - cross(body.spin, inertia * body.spin)) * Vec(1.0 / inertia.x, 1.0 / inertia.y, 1.0 / inertia.z),
    )


@kernel
def tidied(body: Body, max_spin: float) -> Body:
    """After a step: the attitude back at unit length, and the spin within what the integrator can follow."""
    return Body(body.position, body.velocity, unit(body.attitude), clip_all(body.spin, -max_spin, max_spin))
