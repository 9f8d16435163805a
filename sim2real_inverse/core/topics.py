"""The messages that the parts of the core exchange."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import TypeAdapter

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import DIRECT, Contact, Plan
from sim2real_inverse.control.tick_log import log_shape
from sim2real_inverse.core.bus import T, Topic
from sim2real_inverse.core.inputs import Observed
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes
from sim2real_inverse.learning.camera.gate import CameraStatus
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.messages import images, standard
from sim2real_inverse.messages.cdr import Builder, Cursor
from sim2real_inverse.messages.standard import JointPath
from sim2real_inverse.policy.goals import Goal, GoalKind
from sim2real_inverse.recordings.streams import PICTURES, TOUCHING
from sim2real_inverse.robot.drives import as_fields, from_fields
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.run_folder.journal import Glimpse
from sim2real_inverse.schema.other_policy import DEFAULT

_MODEL_FRAME = "model_"
_BATCHES = 250  # 5 s of them, for a recorder that is short of CPU.
_BASE_COLUMNS = 14  # The time, wxyz, the angular and linear velocity, and the accelerometer.
_read_path = standard.PathReader()


@dataclass(frozen=True)
class GateStatus:
    """Which models the gate has accepted, and which is on probation."""

    accepted: list[int] = field(default_factory=list)
    candidate: int | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    """The latest ones."""
    instance: str = ""
    """Changes when the gate restarts."""
    briefing: list[str] = field(default_factory=list)
    """What the candidate holds, for as long as it waits for the operator's approval."""
    cameras: dict[str, CameraStatus] = field(default_factory=dict)
    """The same of each camera's translators."""

    @property
    def incumbent(self) -> int:
        """The version that is in use."""
        return self.accepted[-1] if self.accepted else DIRECT


def rows_topic(name: str, columns: Callable[[Robot], int], depth: int = _BATCHES) -> Topic[Array]:
    """One whose messages are tables of floats."""

    def decode(raw: bytes, robot: Robot) -> Array:
        values, width = standard.decode_float_array(raw), columns(robot)
        if not len(values) or len(values) % width:
            raise InputError(f"it should hold rows of {width} values")
        return values.reshape(-1, width)

    return Topic(
        name, standard.FLOAT_ARRAY, lambda a, _: standard.encode_float_array(a), decode, depth
    )


def json_topic(name: str, kind: type[T]) -> Topic[T]:
    """A latched one whose messages are dataclasses."""
    adapter = TypeAdapter(kind)

    def decode(raw: bytes, robot: Robot) -> T:
        try:
            return adapter.validate_json(Cursor(raw).text())
        except ValueError:
            raise InputError(f"it is not the JSON of {name}") from None

    def encode(value: T, robot: Robot) -> bytes:
        return Builder().text(adapter.dump_json(value).decode()).done()

    return Topic(name, standard.STRING, encode, decode, latched=True)


def _text_topic(name: str) -> Topic[str]:
    def encode(text: str, robot: Robot) -> bytes:
        return Builder().text(text).done()

    return Topic(name, standard.STRING, encode, lambda raw, _: Cursor(raw).text(), latched=True)


def goal_topic(kind: GoalKind) -> Topic[Goal]:
    """The goals that the planner has been given, in the policy's own type."""
    return Topic(
        "goal", kind.type, lambda g, _: kind.encode(0.0, g), lambda r, _: kind.decode(r), 10
    )


def pictures(camera: str, prefix: str = PICTURES) -> Topic[Observed]:
    """A camera's, at the policy's size."""

    def decode(raw: bytes, robot: Robot) -> Observed:
        stamp, picture = images.decode_picture(images.IMAGE, raw)
        return Observed(camera, picture, stamp)

    return Topic(
        prefix + camera,
        images.IMAGE,
        lambda own, _: images.encode_picture(own.stamp, own.values),
        decode,
    )


def translators(camera: str) -> Topic[bytes]:
    """The file of a camera's newest, or nothing once that has been dropped."""
    return replace(MODEL, name=f"translator/{camera}", depth=1)


def _path_of(plan: Plan, robot: Robot) -> JointPath:
    times = plan.lead + robot.dt * np.arange(len(plan.command))
    frame = "" if plan.version == DIRECT else f"{_MODEL_FRAME}{plan.version}"
    frame += "" if plan.policy == DEFAULT else f"/{plan.policy}"
    motion = (plan.position, plan.velocity, plan.acceleration, plan.command)
    return JointPath(plan.stamp, frame, robot.joints, times, *motion)


def _decode_plan(raw: bytes, robot: Robot) -> Plan:
    path = _read_path(raw)
    parts = (path.positions, path.velocities, path.accelerations, path.effort)
    position, velocity, acceleration, command = (_by_name(path, part, robot) for part in parts)
    digits, _, policy = path.frame.removeprefix(_MODEL_FRAME).partition("/")
    version = int(digits) if digits.isdecimal() else DIRECT
    if policy and policy not in robot.config.policies:
        raise unknown("policy", policy, robot.config.all_policies)
    motion = position, velocity, acceleration, command
    return Plan(path.stamp, float(path.times[0]), *motion, version, policy=policy or DEFAULT)


def _encode_efforts(efforts: tuple[float, Array], robot: Robot) -> bytes:
    stamp, rows = efforts
    times = robot.dt * np.arange(len(rows))
    return standard.encode_path(JointPath(stamp, "", robot.joints, times, effort=rows))


def _decode_efforts(raw: bytes, robot: Robot) -> tuple[float, Array]:
    path = _read_path(raw)
    return path.stamp, _by_name(path, path.effort, robot)


def _encode_schedule(schedule: Schedule | None, robot: Robot) -> bytes:
    if schedule is None:
        return standard.encode_path(JointPath(0.0, "", robot.joints, np.empty(0)))
    start = float(schedule.times[0])
    path = JointPath(start, "", robot.joints, schedule.times - start, effort=schedule.offsets)
    return standard.encode_path(path)


def _decode_schedule(raw: bytes, robot: Robot) -> Schedule | None:
    path = standard.decode_path(raw)
    if len(path.times) == 0:
        return None
    offsets = _by_name(path, path.effort, robot)
    if not np.isfinite(offsets).all():
        raise InputError("the offsets are not finite")
    return Schedule(path.stamp + path.times, offsets)


def _encode_shadow(shown: tuple[float, Array], robot: Robot) -> bytes:
    fields = as_fields(shown[1], robot.drives.rows)
    return standard.encode_joint_state(shown[0], robot.joints, *fields)


def _decode_shadow(raw: bytes, robot: Robot) -> tuple[float, Array]:
    stamp, values = standard.JointStateReader(robot.joints)(raw)
    return stamp, from_fields(values, robot.drives.rows)


def _encode_contact(contact: Contact | None, robot: Robot) -> bytes:
    if contact is None:
        return standard.encode_float_array(np.empty(0))
    rows = np.broadcast_arrays(contact.load, contact.pressing, contact.weight)
    return standard.encode_float_array(np.append(contact.share, rows))


def _decode_contact(raw: bytes, robot: Robot) -> Contact | None:
    if not len(values := standard.decode_float_array(raw)):
        return None
    values = finite_numbers(values, 1 + 3 * robot.size, "it")
    return Contact(min(max(values[0], 0.0), 1.0), *values[1:].reshape(3, -1))


def _object_labels(robot: Robot) -> list[str]:
    parts = {True: ("x", "y", "z", "qw", "qx", "qy", "qz"), False: ("position", "velocity")}
    objects = scene_of(robot).objects.items()
    return [*(f"{name}/{part}" for name, own in objects for part in parts[own.is_free]), TOUCHING]


def _encode_objects(news: tuple[float, ObjectStates, bool], robot: Robot) -> bytes:
    values = np.append(scene_of(robot).flat(news[1]), news[2])
    return standard.encode_joint_state(news[0], _object_labels(robot), values)


def _decode_objects(raw: bytes, robot: Robot) -> tuple[float, ObjectStates, bool]:
    stamp, (values, _, _) = standard.JointStateReader(_object_labels(robot))(raw)
    return stamp, scene_of(robot).named(values[:-1]), bool(values[-1])


def _by_name(path: JointPath, values: Array | None, robot: Robot) -> Array:
    if values is None or not len(values):
        raise InputError("a field is missing from some points")
    if path.joints == robot.joints:
        return values
    if not set(robot.joints) <= set(path.joints):
        raise InputError(f"it must name the joints {', '.join(robot.joints)}")
    return values[:, [path.joints.index(joint) for joint in robot.joints]]


def received_model(content: bytes, robot: Robot) -> InverseModel:
    """The model in a message on `MODEL`."""
    model = from_bytes(content, robot)
    # What a stand-in has accepted still has to prove itself on a real robot.
    is_foreign = model.gap is not None and not robot.config.ros.stand_in
    return replace(model, trusted=False) if is_foreign else model


TICKS = rows_topic("ticks", lambda robot: log_shape(robot)[1])
"""A batch each policy period, which spares two subscriptions at the control rate."""
GUARD_TICKS = replace(TICKS, name="guard_ticks")
BASE_STATES = rows_topic("base_states", lambda robot: _BASE_COLUMNS)
"""A floating base's state at each tick, as the planner matched it."""
DESIRED_STATES: Topic[Plan] = Topic(
    "desired_states",
    standard.TRAJECTORY,
    lambda plan, robot: standard.encode_path(_path_of(plan, robot)),
    _decode_plan,
)
TWIN_EFFORTS = Topic("twin_efforts", standard.TRAJECTORY, _encode_efforts, _decode_efforts)
"""A plan's stamp and its `twin_effort`, for which the desired states have no field."""
CONTACT = Topic("contact", standard.FLOAT_ARRAY, _encode_contact, _decode_contact)
"""With each plan while there is one to tell of, and then once with no values."""
EXPLORATION = Topic("exploration", standard.TRAJECTORY, _encode_schedule, _decode_schedule, 2)
"""A message with no points ends exploration."""
SHADOW_COMMANDS = Topic("shadow_commands", standard.JOINT_STATE, _encode_shadow, _decode_shadow, 10)
OBJECTS = Topic("objects", standard.JOINT_STATE, _encode_objects, _decode_objects, 50)
"""With each plan: its stamp, the objects as last sighted, and whether the robot is at any."""
DEVIATION: Topic[float] = Topic(
    "deviation",
    "std_msgs/msg/Float64",
    lambda value, _: Builder().fixed(np.array([value])).done(),
    lambda raw, _: Cursor(raw).floats(1).item(),
    depth=10,
)
MODEL: Topic[bytes] = Topic(
    "model",
    "std_msgs/msg/UInt8MultiArray",
    lambda content, _: standard.encode_byte_array(content),
    lambda raw, _: standard.decode_byte_array(raw),
    depth=4,
    latched=True,
)
"""Model files: the last three that were accepted, for `rollback`, and a candidate."""
GATE = json_topic("gate", GateStatus)
GLIMPSES = replace(json_topic("glimpses", Glimpse), latched=False, depth=20)
STATE, FAULT_REASON = _text_topic("state"), _text_topic("fault_reason")
POLICY = _text_topic("policy")
"""The name of the one that is planned with."""
OBJECTION = _text_topic("objection")
"""The controller refuses to start, or faults, for as long as this is not empty."""
