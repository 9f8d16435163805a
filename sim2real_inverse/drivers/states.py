"""Joint states and the IMU, between the driver's messages and the model's terms."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers import unitree
from sim2real_inverse.messages import standard
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.schema.robot_file import RobotConfig


class StateFormat:
    def __init__(self, config: RobotConfig) -> None:
        self._is_unitree = config.ros.is_unitree
        self.type = unitree.LOW_STATE if self._is_unitree else standard.JOINT_STATE
        self.imu_type = standard.IMU if config.ros.imu or not self._is_unitree else self.type
        self._calibration = Calibration(config)
        self.joint_names = self._calibration.names
        self._reader = standard.JointStateReader(self.joint_names)
        self._slots = np.array([config.command_joints.index(name) for name in config.joints])
        self._turn = int(config.ros.imu_quaternion == "wxyz")

    @property
    def names_seen(self) -> list[str]:
        return self._reader.names

    def decode(self, raw: bytes) -> tuple[float, Array]:
        """The stamp, or zero; and rows of position, velocity and effort, with NaN for unknown."""
        if self._is_unitree:
            return 0.0, self._calibration.to_model(unitree.decode_motors(raw, self._slots))
        stamp, values = self._reader(raw)
        return stamp, self._calibration.to_model(values)

    def decode_imu(self, raw: bytes) -> tuple[float, Array]:
        """The stamp, or zero; the wxyz orientation, the angular velocity and the acceleration."""
        if self.imu_type != standard.IMU:
            return 0.0, unitree.decode_imu(raw)
        stamp, values = standard.decode_imu(raw)
        return stamp, values[[1, 2, 3, 0, *range(4, 10)]] if self._turn else values

    def encode(self, stamp: float, q: Array, dq: Array) -> bytes:
        position, velocity = self._calibration.to_driver(np.array([q, dq]), slice(2))
        return standard.encode_joint_state(stamp, self.joint_names, position, velocity)

    def encode_imu(self, stamp: float, wxyz: Array, angular: Array) -> bytes:
        return standard.encode_imu(stamp, wxyz[[3, 0, 1, 2]] if self._turn else wxyz, angular)
