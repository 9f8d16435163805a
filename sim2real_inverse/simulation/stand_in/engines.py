"""The physics engines that a stand-in robot can run in."""

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import changes_gains
from sim2real_inverse.simulation.gazebo.install import gazebo_python
from sim2real_inverse.simulation.gazebo.plant import GazeboPlant
from sim2real_inverse.simulation.gazebo.sdf import check_convertible
from sim2real_inverse.simulation.stand_in.camera import StandInCamera
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in.scene_plant import ScenePlant
from sim2real_inverse.vision.canvas import require_opengl

SIMULATORS = ("mujoco", "gazebo")


def check_simulator(name: str, robot: Robot) -> None:
    """Raises unless that engine is installed, and can run this robot."""
    if name not in SIMULATORS:
        raise unknown("simulator", name, SIMULATORS)
    if name == "gazebo":
        if robot.config.objects:
            raise InputError("objects are simulated in MuJoCo alone; give --sim mujoco")
        if any(scan.kind == "ground" for scan in robot.config.scans):
            raise InputError("a scanned ground is simulated in MuJoCo alone; give --sim mujoco")
        if key := changes_gains(robot):
            raise InputError(f"{key} changes the gains, as only MuJoCo's can; give --sim mujoco")
        check_convertible(robot.model)
        gazebo_python()


def make_plant(name: str, robot: Robot, gap: Gap) -> Plant:
    """A stand-in in the engine of this name."""
    check_simulator(name, robot)
    in_mujoco = ScenePlant if robot.config.objects else Plant
    plant = (GazeboPlant if name == "gazebo" else in_mujoco)(robot, gap)
    cameras = robot.config.cameras
    for other in gap.cameras.keys() - cameras.keys():
        raise InputError(
            f"the gap does not fit {robot.config.name}: {unknown('camera', other, cameras)}"
        )
    for key, own in cameras.items():
        if own.camera is None:
            raise InputError(f"a stand-in needs cameras.{key}.camera, to name one of the model's")
        require_opengl()
        plant.cameras.append(StandInCamera(robot, key, gap.cameras.get(key, CameraGap())))
    return plant
