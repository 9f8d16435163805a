"""A `Session` between a LeRobot policy and its robot."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.targets import Targets
from sim2real_inverse.robot.calibration import POSITION, Calibration
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.session.session import Session

Action = Mapping[str, Any]
# LeRobot's `MotorNormMode`s that span a joint's range.
_RANGES = {"range_0_100": (0.0, 100.0), "range_m100_100": (-100.0, 100.0)}
_STARTING_TIME = 3.0  # s of actions that may go unsent, before the reason is raised


class CorrectedRobot:
    """Stands in for a LeRobot `Robot`. Actions are followed as the robot file's simulator would."""

    def __init__(self, robot: Any, robot_file: str | os.PathLike[str], **session: Any) -> None:
        """The robot file has a `remote` policy, at the loop's rate. `session` goes to `Session`."""
        self.robot, self._model = robot, load_robot(Path(robot_file))
        if self._model.config.required_policy.type != "remote":
            raise InputError("a LeRobot policy is `policy: {type: remote}` in the robot file")
        calibration = Calibration(self._model.config)
        self._keys = [f"{name}.pos" for name in calibration.names]
        if set(self._keys) != set(robot.action_features):
            raise InputError(
                f"the robot takes {', '.join(robot.action_features)}, and the robot file has"
                f" {', '.join(self._keys)}; rename joints under ros.joints"
            )
        self._scale, self._offset = _units(self._model, calibration, robot)
        self._seen: tuple[float, Array] | None = None
        self._unsent = 0.0
        self.session = Session(robot_file, **session)
        self.session.start()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("robot"), name)

    def get_observation(self) -> dict[str, Any]:
        """The robot's own. Its joints are the state that the next action answers."""
        now, observation = time.monotonic(), self.robot.get_observation()
        self._seen = now, self._to_model(observation)
        return observation

    def send_action(self, action: Action | None = None) -> dict[str, Any]:
        """One tick, towards this action or along the last chunk. Returns the action as it was
        meant, so that a dataset holds the policy's and not the corrected one."""
        now, position = self._state()
        if action is not None:
            self.session.set_goal(Targets(self._to_model(action), stamp=now))
        self._seen, command = None, self.session.step(now, position)
        if command is not None:
            self.robot.send_action(self._to_robot(command))
        self._unsent = 0.0 if command is not None else self._unsent + self._model.dt
        if (why := self.session.fault_reason) and not 0 < self._unsent < _STARTING_TIME:
            raise InputError(f"the robot is not following its policy: {why}")
        return dict(action or {})

    def send_chunk(self, actions: Sequence[Action], stamp: float | None = None) -> None:
        """Actions for one tick each, from `stamp` by `time.monotonic`, or from the last
        observation. `send_action()` then follows them."""
        rows = [self._to_model(action) for action in actions]
        self.session.set_goal(
            Targets(rows, self._model.config.rate, stamp=stamp or self._state()[0])
        )

    def disconnect(self) -> None:
        """Closes the session too."""
        try:
            self.session.close()
        finally:
            self.robot.disconnect()

    def _state(self) -> tuple[float, Array]:
        if self._seen is None:
            self.get_observation()
        assert self._seen is not None
        return self._seen

    def _to_model(self, values: Action) -> Array:
        given = [values.get(key) for key in self._keys]
        return self._scale * finite_numbers(given, None, ", ".join(self._keys)) + self._offset

    def _to_robot(self, command: Array) -> dict[str, float]:
        return dict(zip(self._keys, ((command - self._offset) / self._scale).tolist(), strict=True))


def _units(model: Robot, calibration: Calibration, robot: Any) -> tuple[Array, Array]:
    """The scale and offset to the model's positions. A bus says how it counts each motor, and one
    that counts in percent was calibrated from one end stop to the other."""
    scale, offset = calibration.scale[POSITION].copy(), calibration.offset[POSITION].copy()
    motors = getattr(getattr(robot, "bus", None), "motors", {})
    for joint, name in enumerate(calibration.names):
        mode = getattr(getattr(motors.get(name), "norm_mode", None), "value", None)
        if mode == "degrees":
            scale[joint] = math.copysign(math.pi / 180, scale[joint])
        elif mode in _RANGES:
            ends = np.array([model.limits.lower[joint], model.limits.upper[joint]])
            if not np.isfinite(ends).all():
                raise InputError(f"{name} counts in percent of its range: give limits for it")
            (low, high), (first, last) = _RANGES[mode], ends[:: int(np.sign(scale[joint]))]
            scale[joint] = (last - first) / (high - low)
            offset[joint] += first - scale[joint] * low
    return scale, offset
