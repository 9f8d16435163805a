"""The messages that the suite's nodes exchange."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, UInt8MultiArray

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.bags.cdr import Cursor
from sim2real_inverse.bags.messages import JointPath
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import DIRECT, Plan
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

COMMAND_TYPES = {messages.FLOAT_ARRAY: Float64MultiArray, messages.JOINT_STATE: JointState}
MODEL_DEPTH = 4
SILENT, HOLDING, FOLLOWING = 0, 1, 2
_MODEL_FRAME = "model_"


@dataclass(frozen=True)
class Ticks:
    """What the controller saw and sent, a row a tick. It publishes a batch each policy period,
    which spares the planner and the recorder two subscriptions at the control rate."""

    time: Array
    activity: Array
    """`SILENT`, `HOLDING` or `FOLLOWING`."""
    q: Array
    dq: Array
    command: Array
    force: Array

    @staticmethod
    def decode(raw: bytes, joints: int) -> "Ticks":
        values, width = messages.decode_float_array(raw), 2 + 4 * joints
        if not len(values) or len(values) % width or not np.isfinite(values).all():
            raise InputError(f"ticks are rows of {width} finite values")
        rows = values.reshape(-1, width)
        return Ticks(rows[:, 0], rows[:, 1], *np.hsplit(rows[:, 2:], 4))


def encode_plan(plan: Plan, robot: Robot) -> tuple[bytes, bytes | None]:
    """The messages for `desired_states` and, under a model, `twin_efforts`."""
    times = plan.lead + robot.dt * np.arange(len(plan.command))
    frame = "" if plan.version == DIRECT else f"{_MODEL_FRAME}{plan.version}"
    head = (plan.stamp, frame, robot.joints, times)
    desired = JointPath(*head, plan.position, plan.velocity, plan.acceleration, plan.command)
    if plan.twin_effort is None:
        return messages.encode_path(desired), None
    efforts = JointPath(*head, effort=plan.twin_effort)
    return messages.encode_path(desired), messages.encode_path(efforts)


def decode_plan(desired: JointPath, efforts: JointPath | None, robot: Robot) -> Plan | None:
    """None while the twin's efforts for these desired states have yet to arrive."""
    parts = (desired.positions, desired.velocities, desired.accelerations, desired.effort)
    position, velocity, acceleration, command = (_by_name(desired, p, robot) for p in parts)
    motion = (desired.stamp, float(desired.times[0]), position, velocity, acceleration, command)
    version = desired.frame.removeprefix(_MODEL_FRAME)
    if not version.isdecimal():
        return Plan(*motion)
    if efforts is None or (efforts.stamp, len(efforts.times)) != (desired.stamp, len(command)):
        return None
    return Plan(*motion, int(version), _by_name(efforts, efforts.effort, robot))


def encode_schedule(schedule: Schedule | None, robot: Robot) -> bytes:
    if schedule is None:
        return messages.encode_path(JointPath(0.0, "", robot.joints, np.empty(0)))
    start = float(schedule.times[0])
    path = JointPath(start, "", robot.joints, schedule.times - start, effort=schedule.offsets)
    return messages.encode_path(path)


def decode_schedule(raw: bytes, robot: Robot) -> Schedule | None:
    """A message with no points ends exploration."""
    path = messages.decode_path(raw)
    if len(path.times) == 0:
        return None
    offsets = _by_name(path, path.effort, robot)
    if not np.isfinite(offsets).all():
        raise InputError("the offsets are not finite")
    return Schedule(path.stamp + path.times, offsets)


def _by_name(path: JointPath, values: Array | None, robot: Robot) -> Array:
    if values is None:
        raise InputError("a field is missing from some points")
    if path.joints == robot.joints:
        return values
    if not set(robot.joints) <= set(path.joints):
        raise InputError(f"it must name the joints {', '.join(robot.joints)}")
    return values[:, [path.joints.index(joint) for joint in robot.joints]]


def model_message(content: bytes) -> UInt8MultiArray:
    message = UInt8MultiArray()
    message.data.frombytes(content)
    return message


@dataclass(frozen=True)
class GateStatus:
    accepted: list[int]
    candidate: int | None
    verdicts: list[dict[str, Any]]
    """The latest ones."""

    @property
    def incumbent(self) -> int:
        return self.accepted[-1] if self.accepted else DIRECT

    def encode(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def decode(raw: bytes) -> "GateStatus":
        try:
            given = json.loads(Cursor(raw).text())
            candidate = None if given["candidate"] is None else int(given["candidate"])
            verdicts = [dict(verdict) for verdict in given["verdicts"]]
            return GateStatus([int(version) for version in given["accepted"]], candidate, verdicts)
        except (ValueError, LookupError, TypeError):
            raise InputError("it is not the gate's status") from None


NO_MODELS = GateStatus([], None, [])
