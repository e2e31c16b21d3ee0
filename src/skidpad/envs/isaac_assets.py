"""`python -m skidpad.envs.isaac_assets` lays out local stand-ins for the two assets that Isaac Lab's cartpole needs."""

from importlib.metadata import distribution
from pathlib import Path

from skidpad.common.files import write
from skidpad.envs.isaac import ASSETS

_GROUND = """#usda 1.0
(
    defaultPrim = "Ground"
    metersPerUnit = 1
    upAxis = "Z"
)

def Xform "Ground"
{
    def Plane "Plane" (prepend apiSchemas = ["PhysicsCollisionAPI"])
    {
        uniform token axis = "Z"
    }
}
"""

if __name__ == "__main__":
    root = ASSETS / "Isaac" / "IsaacLab"
    newtons = Path(str(distribution("newton").locate_file("newton/examples/assets/cartpole_single_pendulum.usda")))
    cartpole = newtons.read_text().replace('defaultPrim = "cartPole"', 'defaultPrim = "cartpole"')  # its root's name
    write(root / "Robots/Classic/Cartpole/cartpole.usd", cartpole)
    write(root / "Environments/Grid/default_ground_plane_checker_v1/default_ground_plane.usda", _GROUND)
