"""The messages that the suite's nodes exchange."""

import importlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import DIRECT, Plan
from sim2real_inverse.control.tick_log import Ticks, log_shape
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import Cursor
from sim2real_inverse.messages.standard import JointPath
from sim2real_inverse.robot.model import Robot

MODEL_DEPTH = 4
TICKS_DEPTH = 250
REPLAY_DEPTH = 400
TRIP = "tripped: "
"""Begins the reason for a fault that the robot's own motion caused."""
_MODEL_FRAME = "model_"


def message_class(kind: str) -> Any:
    """From a name such as `sensor_msgs/msg/JointState`."""
    package, _, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except ImportError:
        raise InputError(f"{kind} needs the ROS package {package}: build and source it") from None


def decode_ticks(raw: bytes, robot: Robot) -> Ticks:
    """The controller publishes its ticks in a batch each policy period, which spares the planner
    and the recorder two subscriptions at the control rate."""
    ticks = Ticks.of(_decode_rows(raw, log_shape(robot)[1]))
    if not all(np.isfinite(part).all() for name, part in vars(ticks).items() if name != "effort"):
        raise InputError("it holds values that are not finite")
    return ticks


def encode_base(times: Array, base: Array) -> bytes:
    """A floating base's state at each tick, as the planner matched it."""
    return standard.encode_float_array(np.column_stack([times, base]))


def decode_base(raw: bytes) -> tuple[Array, Array]:
    rows = _decode_rows(raw, 11)
    if not np.isfinite(rows).all():
        raise InputError("it holds values that are not finite")
    return rows[:, 0], rows[:, 1:]


def _decode_rows(raw: bytes, width: int) -> Array:
    values = standard.decode_float_array(raw)
    if not len(values) or len(values) % width:
        raise InputError(f"it should hold rows of {width} values")
    return values.reshape(-1, width)


def encode_plan(plan: Plan, robot: Robot) -> tuple[bytes, bytes | None]:
    """The messages for `desired_states` and, under a model, `twin_efforts`."""
    times = plan.lead + robot.dt * np.arange(len(plan.command))
    frame = "" if plan.version == DIRECT else f"{_MODEL_FRAME}{plan.version}"
    head = (plan.stamp, frame, robot.joints, times)
    desired = JointPath(*head, plan.position, plan.velocity, plan.acceleration, plan.command)
    if plan.twin_effort is None:
        return standard.encode_path(desired), None
    efforts = JointPath(*head, effort=plan.twin_effort)
    return standard.encode_path(desired), standard.encode_path(efforts)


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
        return standard.encode_path(JointPath(0.0, "", robot.joints, np.empty(0)))
    start = float(schedule.times[0])
    path = JointPath(start, "", robot.joints, schedule.times - start, effort=schedule.offsets)
    return standard.encode_path(path)


def decode_schedule(raw: bytes, robot: Robot) -> Schedule | None:
    """A message with no points ends exploration."""
    path = standard.decode_path(raw)
    if len(path.times) == 0:
        return None
    offsets = _by_name(path, path.effort, robot)
    if not np.isfinite(offsets).all():
        raise InputError("the offsets are not finite")
    return Schedule(path.stamp + path.times, offsets)


def _by_name(path: JointPath, values: Array | None, robot: Robot) -> Array:
    if values is None or not len(values):
        raise InputError("a field is missing from some points")
    if path.joints == robot.joints:
        return values
    if not set(robot.joints) <= set(path.joints):
        raise InputError(f"it must name the joints {', '.join(robot.joints)}")
    return values[:, [path.joints.index(joint) for joint in robot.joints]]


def encode_model(model: InverseModel, robot: Robot) -> bytes:
    return standard.encode_byte_array(to_bytes(model, robot))


def decode_model(raw: bytes, robot: Robot) -> InverseModel:
    model = from_bytes(standard.decode_byte_array(raw), robot)
    # What a stand-in has accepted still has to prove itself on a real robot.
    is_foreign = model.gap is not None and not robot.config.ros.stand_in
    return replace(model, trusted=False) if is_foreign else model


@dataclass(frozen=True)
class GateStatus:
    accepted: list[int]
    candidate: int | None
    verdicts: list[dict[str, Any]]
    """The latest ones."""
    instance: str = ""
    """Changes when the gate restarts."""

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
            accepted = [int(version) for version in given["accepted"]]
            return GateStatus(accepted, candidate, verdicts, str(given["instance"]))
        except (ValueError, LookupError, TypeError):
            raise InputError("it is not the gate's status") from None


NO_MODELS = GateStatus([], None, [])
