"""The `ros` section of the robot file."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.schema.fields import NonNegative, Number, Positive, RosName
from sim2real_inverse.schema.gamepad import GamepadConfig
from sim2real_inverse.schema.yaml_file import Section

Unit = Literal["rad", "deg", "rev", "m", "mm"]
STANDARD_COMMANDS = (
    "std_msgs/Float64MultiArray",
    "sensor_msgs/JointState",
    "trajectory_msgs/JointTrajectory",
)
LOW_CMD_GO, LOW_CMD_HG = "unitree_go/LowCmd", "unitree_hg/LowCmd"
LOW_CMD_SLOTS = {LOW_CMD_GO: 20, LOW_CMD_HG: 35}  # Motors in each message, used or not.
INTERBOTIX_GROUP = "interbotix_xs_msgs/JointGroupCommand"
INTERBOTIX_SINGLE = "interbotix_xs_msgs/JointSingleCommand"
GRIPPER_COMMAND = "control_msgs/GripperCommand"
_PART_TYPES = (*STANDARD_COMMANDS, GRIPPER_COMMAND, INTERBOTIX_GROUP, INTERBOTIX_SINGLE)
NETWORK_HINT = "if its driver is on another machine or behind a router, set ros.network: true"
_SENSORS, _GOALS = (
    ("joint_states", "imu", "odometry"),
    ("trajectory", "targets", "velocity_command", "pose_goal", "motion_time"),
)
_TOPICS = _SENSORS + _GOALS
_STAND_IN = re.compile(r"/sim2real_(sim|demo|replay|bench)(_\w*)?(?=/)")
_PART_TOPICS = ("topic", "joint_states")
_COMMAND_TOPICS = ("topic", "kp_topic", "kd_topic")


def stand_in_of(topic: str) -> str:
    """The prefix that marks a stand-in's topic, which no driver uses. Empty for any other."""
    return found[0] if (found := _STAND_IN.match(topic)) else ""


def placed_under(prefix: str, topic: str) -> str:
    """Under this stand-in's prefix in place of any other's, or with "" under none."""
    return prefix + topic.removeprefix(stand_in_of(topic))


class Motor(Section):
    """One place in a `LowCmd`: a joint's name, or these keys. A motor whose joint is not in
    `joints` is brought slowly to `position` and held there. In a fault it gets `kd` alone."""

    joint: str | None = None
    """The model's name for it. Default: there is no motor in this place."""
    mode: Annotated[int, Field(ge=0, le=255)] = 1
    """The firmware's number for its servo mode."""
    position: Number = 0.0
    """Where it is held, as the driver counts, rad. The model has to have it there too."""
    kp: NonNegative = 0.0
    """The stiffness that holds it, Nm/rad."""
    kd: NonNegative = 0.0
    """The damping, Nm s/rad."""

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: Any) -> Any:
        return {"joint": given} if isinstance(given, str) else given


class CommandConfig(Section):
    """Where commands go."""

    topic: RosName = "/joint_commands"
    """The driver's command topic."""
    type: str = STANDARD_COMMANDS[0]
    """Its message type: `std_msgs/Float64MultiArray`, `sensor_msgs/JointState`,
    `trajectory_msgs/JointTrajectory`, `unitree_go/LowCmd`, `unitree_hg/LowCmd`,
    `interbotix_xs_msgs/JointGroupCommand`, or that of another package's `driver`.
    With `LowCmd`, `joint_states` is a `LowState`, which holds the IMU too."""
    joints: list[str] | None = None
    """The order that the driver expects, in the model's names. Default: that of `joints`, less
    those of `ros.parts`; or that of `motors`."""
    motors: list[Motor] = []
    """For a `LowCmd`: its places, in order. Under other names or in another order, `joints` stands
    for the first of these motors."""
    kp_topic: RosName | None = None
    """Where the driver takes its servos' stiffness, as a `Float64MultiArray` in that order."""
    kd_topic: RosName | None = None
    """Where it takes their damping. With both, a legged robot in a fault gets damping alone."""
    idle_publishers: list[str] = []
    """Nodes that may advertise the topic. They are rivals only while they send on it."""

    @model_validator(mode="after")
    def _check_gains(self) -> "CommandConfig":
        if (self.kp_topic is None) != (self.kd_topic is None):
            raise ValueError("give both kp_topic and kd_topic, or neither")
        if self.kp_topic and self.type in LOW_CMD_SLOTS:
            raise ValueError("a LowCmd holds its own gains; leave out kp_topic and kd_topic")
        if (room := LOW_CMD_SLOTS.get(self.type)) and len(self.motors) > room:
            raise ValueError(f"motors: a {self.type} has room for {room}")
        return self

    @property
    def motor_joints(self) -> list[str]:
        """In order, without the places that are empty."""
        return [motor.joint for motor in self.motors if motor.joint]

    def for_joints(self, joints: list[str]) -> "CommandConfig":
        """With these as its `joints`, in the motors' order. Every other motor has to be held."""
        for joint in joints:
            if joint not in self.motor_joints:
                raise ValueError(
                    f"the driver has no motor for {joint}; list the model's joints under"
                    f" ros.command.joints, in the order of {', '.join(self.motor_joints)}"
                )
        for motor in self.motors:
            if motor.joint and motor.joint not in joints and not (motor.kp or motor.kd):
                raise ValueError(
                    f"nothing would hold {motor.joint}; add it to joints, or give it kp and kd"
                    " under ros.command.motors"
                )
        return self.model_copy(update={"joints": [j for j in self.motor_joints if j in joints]})

    def slots_of(self, joints: list[str]) -> list[int]:
        """The place in a `LowCmd` of each of these, which are in the driver's order."""
        names = [motor.joint for motor in self.motors]
        if [name for name in names if name in joints] == joints:
            return [names.index(joint) for joint in joints]
        fitted = [slot for slot, name in enumerate(names) if name]
        return [*fitted, *range(len(names), len(names) + len(joints))][: len(joints)]


class PartConfig(Section):
    """Joints that take their commands elsewhere, such as a gripper's or a second arm's."""

    joints: list[str] = Field(min_length=1)
    """In the order that their driver expects."""
    topic: RosName
    """Where their commands go, or the name of an action."""
    type: str = STANDARD_COMMANDS[0]
    """A standard type as for `ros.command`; Interbotix's `JointGroupCommand` or
    `JointSingleCommand`; or the action `control_msgs/GripperCommand`."""
    joint_states: RosName | None = None
    """Where their states come. Default: `ros.joint_states`."""

    @model_validator(mode="after")
    def _check_type(self) -> "PartConfig":
        if self.type not in _PART_TYPES:
            raise ValueError(str(unknown("type", self.type, _PART_TYPES)))
        if self.type in (GRIPPER_COMMAND, INTERBOTIX_SINGLE) and len(self.joints) > 1:
            raise ValueError(f"a {self.type} is for one joint")
        return self


class DriverJoint(Section):
    """How the driver counts one joint: `model = sign * driver * unit + offset`."""

    name: str | None = None
    """The driver's name for it. Default: the model's."""
    sign: Literal[1, -1] = 1
    """It applies to efforts too."""
    offset: Number = 0.0
    """The model's position where the driver reads zero, rad."""
    unit: Unit | None = None
    """Default: `ros.unit`."""
    scale: Positive | None = None
    """In place of a unit: the model's units for one of the driver's, as for a gripper's motor."""


class RosConfig(Section):
    """The robot's own topics."""

    network: bool = False
    """Opens the suite to other machines, as far as your ROS settings do. Without it, only this
    machine can reach it, and it reaches no other. A `role` opens it too."""
    namespace: RosName | None = None
    """Goes before each default topic, and each name here, in `safety`, `inputs`, `objects` or
    `gamepad` that has no leading `/`."""
    joint_states: RosName = "/joint_states"
    """`sensor_msgs/JointState`, matched by name."""
    unit: Unit = "rad"
    """The driver's unit for positions, and a second for velocities. `rad` and `m` are the same."""
    joints: dict[str, DriverJoint] = {}
    """By the model's name: each joint that the driver counts differently."""
    imu: RosName | None = None
    """`sensor_msgs/Imu`, aligned with the base frame or `imu_site`. A floating base needs it."""
    imu_site: str | None = None
    """The model's site or body that the IMU is on, and is aligned with, such as a humanoid's torso.
    Default: the base."""
    imu_quaternion: Literal["xyzw", "wxyz"] = "xyzw"
    """What the driver really puts in the IMU's fields x, y, z and w."""
    odometry: RosName | None = None
    """`nav_msgs/Odometry`: the twist of the base's origin, in the base frame. Default: the
    velocity is estimated from the legs."""
    trajectory: RosName = "/joint_trajectory"
    """`trajectory_msgs/JointTrajectory` goals, for `computed_torque`."""
    targets: RosName = "/joint_targets"
    """`trajectory_msgs/JointTrajectory`: a target or a chunk of them, for a `remote` policy."""
    velocity_command: RosName = "/cmd_vel"
    """For policies that observe a velocity command."""
    velocity_type: Literal["geometry_msgs/Twist", "geometry_msgs/TwistStamped"] = (
        "geometry_msgs/Twist"
    )
    """Its message type."""
    pose_goal: RosName = "/goal_pose"
    """`geometry_msgs/PoseStamped`, in the model's world frame, for policies that observe one."""
    motion_time: RosName = "/motion_time"
    """`std_msgs/Float64`: the second from which a tracking policy's motion is to go on."""
    command: CommandConfig = CommandConfig()
    """Where commands go."""
    parts: list[PartConfig] = []
    """Joints whose commands, and perhaps states, are on [other topics](drivers.md#parts)."""

    @property
    def is_standard(self) -> bool:
        """False for a maker's own messages, whose joints go by their place and not by name."""
        return self.command.type in STANDARD_COMMANDS

    @property
    def imu_topic(self) -> str:
        """A maker's own states may hold the IMU too."""
        if self.imu is None and self.is_standard:
            raise InputError("a floating base needs the key ros.imu")
        return self.imu or self.joint_states

    @property
    def topics(self) -> list[str]:
        """All that it names."""
        own = (getattr(self.command, key) for key in _COMMAND_TOPICS)
        return [topic for topic in (*(getattr(self, key) for key in _TOPICS), *own) if topic]

    @property
    def stand_in(self) -> str:
        """The prefix of a stand-in's topics, or nothing for a real robot."""
        return stand_in_of(self.joint_states)

    @property
    def clock_topic(self) -> str:
        """Where a simulator's time would come."""
        return f"{self.stand_in}/clock"

    def under(self, prefix: str, with_goals: bool) -> "RosConfig":
        """On the topics of the stand-in with that prefix."""
        return self._renamed(partial(placed_under, prefix), _TOPICS if with_goals else _SENSORS)

    def _renamed(self, rename: Callable[[str], str], keys: tuple[str, ...]) -> "RosConfig":
        def moved(section: Section, keys: tuple[str, ...]) -> dict[str, Any]:
            return {key: rename(topic) for key in keys if (topic := getattr(section, key))}

        command = self.command.model_copy(update=moved(self.command, _COMMAND_TOPICS))
        parts = [part.model_copy(update=moved(part, _PART_TOPICS)) for part in self.parts]
        return self.model_copy(update={**moved(self, keys), "command": command, "parts": parts})

    def with_standard_types(self) -> "RosConfig":
        """For a stand-in, which should not need a maker's messages."""
        if self.parts:
            # On one topic, the model's names tell two arms apart, and modes may differ by joint.
            whole = {"parts": [], "joints": {}, "command": CommandConfig(type=STANDARD_COMMANDS[1])}
            return self.model_copy(update=whole)
        if self.is_standard:
            return self
        command = CommandConfig(joints=self.command.joints)
        if self.command.type in LOW_CMD_SLOTS:
            command = CommandConfig(joints=command.joints, kp_topic="/kp", kd_topic="/kd")
        names = {"joint_states": "/joint_states", "imu": "/imu", "command": command}
        within = self.namespace or ""
        return self.model_copy(update=names)._renamed(lambda topic: within + topic, _TOPICS)

    def as_recorded(self) -> "RosConfig":
        """A run's bags hold standard types, in the model's names and units."""
        ros = self.with_standard_types()
        if not ros.stand_in.startswith("/sim2real_demo"):
            # They are then read like the robot's own, with the user's robot file.
            ros = ros.under("", with_goals=True)
        command = ros.command
        if command.type == "trajectory_msgs/JointTrajectory":
            command = command.model_copy(update={"type": "sensor_msgs/JointState"})
        plain = {"unit": "rad", "joints": {}, "imu_quaternion": "xyzw", "command": command}
        plain |= {"imu": ros.imu or "/imu", "imu_site": None}
        return ros.model_copy(update=plain)


def with_namespace(robot: dict[str, Any]) -> dict[str, Any]:
    """A robot file's content, with `ros.namespace` put before the names that it governs."""
    ros = robot.get("ros")
    if not (isinstance(ros, dict) and isinstance(namespace := ros.get("namespace"), str)):
        return robot

    def placed(given: Any, keys: tuple[str, ...], defaults: Section | None) -> Any:
        if not isinstance(given := given or {}, dict):
            return given
        names = {key: given.get(key) or (getattr(defaults, key, "") or "")[1:] for key in keys}
        return given | {
            key: f"/{namespace.strip('/')}/{name}"
            for key, name in names.items()
            if isinstance(name, str) and name not in ("", "none") and not name.startswith("/")
        }

    command = placed(ros.get("command"), _COMMAND_TOPICS, CommandConfig())
    for key in ("inputs", "objects"):
        if isinstance(named := robot.get(key), dict):
            robot = robot | {key: {k: placed(own, ("topic",), None) for k, own in named.items()}}
    if pad := robot.get("gamepad"):
        robot = robot | {"gamepad": placed(pad, ("topic",), GamepadConfig.model_construct())}
    if isinstance(parts := ros.get("parts"), list):
        ros = ros | {"parts": [placed(part, _PART_TOPICS, None) for part in parts]}
    return robot | {
        "ros": placed(ros, _TOPICS, RosConfig()) | {"command": command},
        "safety": placed(robot.get("safety"), ("stop_service",), None),
    }
