"""A robot's driver: its messages, and the request that stops it."""

from typing import Any, ClassVar

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.robot.drives import MODES, Gains
from sim2real_inverse.schema.robot_file import RobotConfig


class Driver:
    """One that publishes `JointState` and `Imu`, and is stopped by a `Trigger`.

    A subclass overrides `read_*` and `write_command`. Those work in the driver's own terms: its
    units and signs, and the order of `ros.command.joints`. The other methods convert.
    """

    profile: ClassVar[dict[str, Any]] = {}
    """Defaults for the keys of a robot file that names this driver."""
    state_type = standard.JOINT_STATE
    imu_type = standard.IMU
    stop_type = "std_srvs/srv/Trigger"
    """Of the service `safety.stop_service`."""
    sends_gains = False
    """Whether each command carries its gains."""

    def __init__(self, config: RobotConfig) -> None:
        self.config = config
        self.command_type = config.ros.command.type.replace("/", "/msg/")
        self._calibration = Calibration(config)
        self._order = np.array([config.joints.index(name) for name in config.command_joints])
        self._from_driver = np.argsort(self._order)
        self._is_reordered = config.command_joints != config.joints
        self.names = [self._calibration.names[joint] for joint in self._order]
        """The driver's own names for the joints, in its order."""
        self._rows = np.array([MODES[mode].row for mode in config.modes])
        self.rows = self._rows[self._order]
        """For each of them, whether it takes positions (0), velocities (1) or efforts (2)."""
        self._fields = self._rows, np.arange(len(self._rows))
        self.states = standard.JointStateReader(self.names)

    def read_state(self, raw: bytes) -> tuple[float, Array]:
        """The stamp, or zero; and rows of position, velocity and effort, with NaN for unknown."""
        return self.states(raw)

    def read_imu(self, raw: bytes) -> tuple[float, Array]:
        """The stamp, or zero; the wxyz orientation, the angular velocity and the acceleration."""
        stamp, values = standard.decode_imu(raw)
        is_turned = self.config.ros.imu_quaternion == "wxyz"
        return stamp, values[[1, 2, 3, 0, *range(4, 10)]] if is_turned else values

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        """A serialised message of the type `ros.command.type`."""
        raise NotImplementedError

    def read_command(self, raw: bytes) -> Array:
        """Another controller's command, for shadow. NaN stands for a joint that it lacks."""
        raise InputError("this driver does not read commands")

    def read_remote(self, raw: bytes) -> standard.PadState:
        """The maker's own gamepad, from a state."""
        raise InputError("this driver's states hold no remote")

    def stop_request(self) -> dict[str, Any]:
        """The fields of the request that stops it."""
        return {}

    def stop_refusal(self, response: Any) -> str:
        """Why it has not stopped, or nothing if it has."""
        return "" if response.success else response.message or "no reason given"

    def decode_state(self, raw: bytes) -> tuple[float, Array]:
        """`read_state`, in the model's order and units."""
        stamp, values = self.read_state(raw)
        values = values[:, self._from_driver] if self._is_reordered else values
        return stamp, self._calibration.to_model(values)

    def encode_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        """`write_command`, from the model's order and units."""
        command = self.in_own_terms(command)
        if self._is_reordered:
            command, gains = command[self._order], self.in_order(gains)
        return self.write_command(stamp, command, gains)

    def in_own_terms(self, command: Array) -> Array:
        """From the model's units and signs to the driver's."""
        return self._calibration.to_driver(command, self._fields)

    def decode_command(self, raw: bytes) -> Array:
        """`read_command`, in the model's order and units."""
        return self._calibration.to_model(self.from_order(self.read_command(raw)), self._fields)

    def from_order(self, values: Array) -> Array:
        """From the driver's order of joints to the model's."""
        return values[self._from_driver]

    def in_order(self, gains: Gains) -> Gains:
        """From the model's order of joints to the driver's."""
        return Gains(gains.kp[self._order], gains.kd[self._order])
