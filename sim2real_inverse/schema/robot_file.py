"""The robot file."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import Field, ValidationInfo, field_validator, model_validator

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.schema.cameras import CameraConfig, CameraName
from sim2real_inverse.schema.fields import (
    LimitPerJoint,
    ModelSource,
    NonNegative,
    NonNegativePerJoint,
    Number,
    Positive,
    PositivePerJoint,
    Vector,
    as_list,
)
from sim2real_inverse.schema.gamepad import REMOTE, GamepadConfig
from sim2real_inverse.schema.inputs import InputConfig
from sim2real_inverse.schema.log import LogConfig
from sim2real_inverse.schema.objects import ObjectConfig
from sim2real_inverse.schema.other_policy import DEFAULT, OtherPolicy, PolicyName
from sim2real_inverse.schema.policy import POLICY_TYPES, PolicyConfig, entry_points
from sim2real_inverse.schema.profiles import shipped_profiles, with_profile
from sim2real_inverse.schema.ros import (
    GRIPPER_COMMAND,
    INTERBOTIX_GROUP,
    LOW_CMD_SLOTS,
    STANDARD_COMMANDS,
    CommandConfig,
    PartConfig,
    RosConfig,
    with_namespace,
)
from sim2real_inverse.schema.safety import (
    USUAL_COMMANDS,
    LimitsConfig,
    RealtimeConfig,
    SafetyConfig,
)
from sim2real_inverse.schema.scans import ScanConfig
from sim2real_inverse.schema.yaml_file import Section, load_yaml, read_yaml, validate

ModeName = Literal["effort", "position", "velocity"]


class ActuationConfig(Section):
    """What a command means."""

    mode: ModeName | list[ModeName]
    """Commands are joint torques, targets for position servos, or velocities. A list has a mode
    for each joint, as for legs with wheels."""
    kp: NonNegativePerJoint | None = None
    """Servo stiffness, Nm/rad, which is zero in other modes. With `kd` it replaces the model's own
    actuators."""
    kd: NonNegativePerJoint | None = None
    """Servo damping, or the gain of a velocity drive, Nm s/rad."""
    max_effort: LimitPerJoint | None = None
    """Where the servos saturate by themselves, Nm. Unlike `limits.effort`, it holds no target
    back. Default: the model's."""
    max_velocity: LimitPerJoint | None = None
    """The drives' rated speed, rad/s. It counts as the model's own limit, so unlike
    `limits.velocity` it does not slow a gait's targets. Default: the model's."""
    armature: NonNegativePerJoint | None = None
    """The rotors' inertia at the joints, kg m^2. Default: the model's."""
    friction: NonNegativePerJoint | None = None
    """The joints' dry friction in the simulator, Nm. Default: the model's."""
    damping: NonNegativePerJoint | None = None
    """Their viscous friction, Nm s/rad, beside a servo's `kd`. Default: the model's."""
    gravity_compensated: bool = False
    """True where the robot adds the gravity torque itself. Effort mode only."""

    @field_validator("mode", mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        for name in (names := as_list(given)):
            if name not in get_args(ModeName):
                raise ValueError(str(unknown("mode", str(name), get_args(ModeName))))
        return names[0] if len(set(names)) == 1 else given

    @model_validator(mode="after")
    def _check_mode(self) -> "ActuationConfig":
        if self.kd is None if self.kp is not None else self.kd and self.uses("position"):
            raise ValueError("give both kp and kd, or neither")
        if self.mode == "effort" and self.kd is not None:
            raise ValueError("kp and kd belong to position mode, and kd to velocity mode")
        if self.mode != "effort" and self.gravity_compensated:
            raise ValueError("gravity_compensated belongs to effort mode")
        return self

    def uses(self, mode: str) -> bool:
        """Whether any joint is in this mode."""
        return mode in as_list(self.mode)


class KnownValues(Section):
    """What you know of the robot. The twin has these values, and only the others are fitted."""

    delay: Annotated[Number, Field(ge=0, le=0.1)] | None = None
    """Of the commands, s."""
    lag: Annotated[Number, Field(ge=0, le=0.04)] | None = None
    """The drives' time constant, s."""
    strength: PositivePerJoint | None = None
    """Of the drives, where 1 is the simulator's."""
    friction: NonNegativePerJoint | None = None
    """Dry friction, Nm."""
    damping: NonNegativePerJoint | None = None
    """Viscous friction, Nm s/rad."""
    armature: NonNegativePerJoint | None = None
    """The rotors' inertia, kg m^2."""
    added_mass: NonNegativePerJoint | None = None
    """The load on each of the `payload_bodies`, kg."""
    added_moment: Literal[0] | None = None
    """0 says that their centres of mass are the model's."""


class InverseModelConfig(Section):
    """The parts of the inverse model."""

    twin: bool = True
    """Fit the simulator's physics to the robot, and invert it."""
    prediction: bool = True
    """Plan from the state that the commands in flight will produce."""
    network: bool = True
    """Learn the forces that the twin cannot express."""
    observer: bool | None = None
    """Estimate and cancel what is left, as the robot runs. Default: on, except with a floating
    base, where it measured worse than none."""
    observer_time: Positive | None = None
    """The observer's response time, s. Shorter is tighter and noisier. Default: 0.02, or 4 with
    a moving base."""
    payload_bodies: list[str] | None = None
    """Bodies whose mass may differ from the model's. Default: a moving base, or else the last
    link of each chain, short of joints that are named as a gripper's."""
    known: KnownValues | None = None
    """Values that are not to be fitted."""
    terms: list[str] = []
    """Further terms for the twin, which other packages supply."""
    gravity_uncertainty: NonNegative = 0.0
    """How far gravity may differ from the model's, m/s^2, as with a tilted mount."""


class LearningConfig(Section):
    """Recording and training while the robot runs."""

    segment_time: Positive = 2.5
    """Seconds in each bag. The trainer sees a bag when it is finished."""
    memory_time: Positive = 180.0
    """The trainer learns from this many of the latest seconds."""
    picture_time: Annotated[Number, Field(ge=5, le=600)] = 60.0
    """Seconds of a camera's pictures that a translator is learned from."""
    stray_limit: Positive = 0.25
    """Distance from the simulator's motion, RMS rad after 0.1 s, that ends an exploring episode."""
    memory_budget: Positive = 500.0
    """Megabytes of training data in memory. Beyond that the trainer remembers fewer seconds."""
    disk_budget: Positive = 10_000.0
    """Megabytes of bags in a run folder."""
    when_full: Literal["stop", "delete_oldest"] = "stop"
    """At the disk budget, stop recording or delete the run's oldest bags."""
    approval: bool | None = None
    """Whether each model waits for the operator's [approval](operating.md#approving-models) before
    it is tried. Default: only on a physical biped."""


class RobotConfig(Section):
    """A robot, its policy and its topics. Paths are relative to the file."""

    format: Literal[1] = 1
    """The version of this file format."""
    name: str = Field(min_length=1)
    """Names the robot in run folders and models."""
    driver: str | None = None
    """A driver's profile, which gives the defaults of other keys; or another package's driver."""
    model: ModelSource | None = None
    """The simulator that the policy works in: an MJCF or URDF file, or the topic
    `/robot_description`. Offline training can do without, and then learns the actuators alone."""
    floating_base: bool = False
    """Frees the root of a model that has it fixed, as a legged robot's URDF does."""
    gravity: Vector | None = None
    """In the model's world frame, m/s^2. Default: the model's."""
    joints: list[str] = Field(min_length=1)
    """The commanded joints. The model's other joints are held fixed."""
    grippers: list[str] | None = None
    """Those of them that [grasp](manipulation.md#grippers). Default: each that ends a chain, is no
    hand's, and has `grip`, `finger`, `jaw` or `knuckle` in its name or in its actuator's."""
    home: list[Number] | None = None
    """The resting pose, rad. Default: the model's `home` keyframe, or else its zero pose."""
    rate: Annotated[Number, Field(ge=1, le=10_000)] = 500.0
    """Commands a second, from 1 to 10,000."""
    contacts: bool | None = None
    """Whether the simulator computes contacts. Default: only where the base moves."""
    actuation: ActuationConfig
    """What a command means."""
    limits: LimitsConfig = LimitsConfig()
    """Bounds on what is sent."""
    safety: SafetyConfig = SafetyConfig()
    """Starting, stopping and faults."""
    realtime: RealtimeConfig = RealtimeConfig()
    """Scheduling of the control processes."""
    policy: PolicyConfig | None = None
    """What drives the robot. Offline training needs none."""
    policies: dict[PolicyName, OtherPolicy] = {}
    """By name: further policies, or the robot files that hold them."""
    inputs: dict[str, InputConfig] = {}
    """By name: what the policy observes beside the robot's own state."""
    objects: dict[str, ObjectConfig] = {}
    """By the name of its free body or passive joint: each [object](manipulation.md#objects) that is
    tracked."""
    cameras: dict[CameraName, CameraConfig] = {}
    """By a name of letters, digits and `_`: each [camera](cameras.md) that a policy observes."""
    scans: list[ScanConfig] = []
    """What surrounds the robot, beside the model's own geoms."""
    inverse_model: InverseModelConfig = InverseModelConfig()
    """The parts of the inverse model."""
    learning: LearningConfig = LearningConfig()
    """Recording and training while the robot runs."""
    ros: RosConfig = RosConfig()
    """The robot's own topics."""
    gamepad: GamepadConfig | None = None
    """The operator's buttons and sticks."""
    log: LogConfig = LogConfig()
    """Reading CSV files, and bags with other topics or types."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        return with_namespace(with_profile(given)) if isinstance(given, dict) else given

    @field_validator("ros")
    @classmethod
    def _order_by_motors(cls, ros: RosConfig, info: ValidationInfo) -> RosConfig:
        if not ros.command.motors or ros.command.joints is not None or "joints" not in info.data:
            return ros
        return ros.model_copy(update={"command": ros.command.for_joints(info.data["joints"])})

    @field_validator("policies", mode="before")
    @classmethod
    def _read_files(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or not {"home", "actuation"} <= info.data.keys():
            return given
        folder = (info.context or {}).get("folder", Path.cwd())
        return {
            name: _policy_in(folder / Path(own).expanduser(), info.data)
            if isinstance(own, str)
            else own
            for name, own in given.items()
        }

    @model_validator(mode="after")
    def _check_ros(self) -> "RobotConfig":
        ros, effort = self.ros, self.actuation.mode == "effort"
        if ros.command.kp_topic and effort:
            raise ValueError("ros.command.kp_topic and kd_topic belong to position mode")
        known = (*STANDARD_COMMANDS, INTERBOTIX_GROUP, *LOW_CMD_SLOTS)
        if ros.command.type not in known and self.driver in (None, *shipped_profiles()):
            raise ValueError(f"ros.command.type: {unknown('type', ros.command.type, known)}")
        slots = LOW_CMD_SLOTS.get(ros.command.type)
        if slots and max(ros.command.slots_of(self.command_joints or self.joints)) >= slots:
            raise ValueError(f"ros.command.type: a LowCmd has room for {slots} joints")
        if self._has_remote and not slots:
            raise ValueError("gamepad.layout: Unitree's remote needs a Unitree driver's LowState")
        in_parts = [joint for part in ros.parts for joint in part.joints]
        for key, names in (
            ("command.joints", self.main_joints),
            ("parts", in_parts),
            ("joints", ros.joints),
        ):
            for joint in names:
                if joint not in self.joints:
                    raise ValueError(f"ros.{key}: {unknown('joint', joint, self.joints)}")
        if sorted(self.command_joints) != sorted(self.joints):
            owner = "ros.command.joints" + " and ros.parts" * bool(ros.parts)
            raise ValueError(f"{owner} must name each of {', '.join(self.joints)} once")
        for joints in self.state_topics.values():
            renamed = [joint in ros.joints and ros.joints[joint].name or joint for joint in joints]
            if len(set(renamed)) < len(set(joints)):
                raise ValueError("ros.joints gives two joints the same name")
        return self

    def _check_parts(self) -> None:
        ros, modes = self.ros, dict(zip(self.joints, self.modes, strict=True))
        if ros.parts and (ros.command.kp_topic or ros.command.type in LOW_CMD_SLOTS):
            raise ValueError("ros.parts cannot be used with a driver that is sent gains")
        if self.joints[0] not in self.main_joints:
            raise ValueError(
                f"ros.parts: {self.joints[0]} is the first joint, and stays with ros.command"
            )
        outputs = [("command", ros.command.type, self.main_joints)]
        for key, kind, joints in outputs + [("parts", p.type, p.joints) for p in ros.parts]:
            takes_targets = kind.endswith("JointTrajectory") or kind == GRIPPER_COMMAND
            if takes_targets and {modes[joint] for joint in joints} != {"position"}:
                raise ValueError(
                    f"ros.{key}.type: a {kind.partition('/')[2]} belongs to position mode"
                )

    @model_validator(mode="after")
    def _check_joints(self) -> "RobotConfig":
        listed = ", ".join(self.joints)
        for joint in self.joints:
            if self.joints.count(joint) > 1:
                raise ValueError(f"joints: {joint!r} appears twice")
        lists = {"home": self.home, "safety.rest_pose": self.safety.rest_pose}
        for key, pose in (lists | {"actuation.mode": self.modes}).items():
            if pose is not None and len(pose) != len(self.joints):
                raise ValueError(
                    f"{key} has {len(pose)} values; give {len(self.joints)}, for {listed}"
                )
        self._check_parts()
        for name in self.objects.keys() & self.inputs.keys():
            raise ValueError(f"{name} is under both objects and inputs")
        for name in self.cameras.keys() & {*self.objects, *self.inputs}:
            raise ValueError(f"{name} is under cameras, and under objects or inputs too")
        if self.policies and self.policy is None:
            raise ValueError("policies are beside the one under policy, which is missing")
        for policy in self.all_policies.values():
            if policy.rate > self.rate:
                raise ValueError(f"policy.rate {policy.rate:g} is above rate {self.rate:g}")
        return self

    @property
    def all_policies(self) -> dict[str, PolicyConfig]:
        """By name, with the one under `policy` first."""
        others = {name: other.policy for name, other in self.policies.items()}
        return {} if self.policy is None else {DEFAULT: self.policy} | others

    @property
    def tracked_objects(self) -> dict[str, ObjectConfig]:
        """Those of `objects` that have a tracker."""
        return {name: own for name, own in self.objects.items() if own.tracked}

    @property
    def modes(self) -> list[ModeName]:
        """Each joint's."""
        mode = self.actuation.mode
        return mode if isinstance(mode, list) else [mode] * len(self.joints)

    @property
    def _has_remote(self) -> bool:
        return self.gamepad is not None and self.gamepad.layout == REMOTE

    @property
    def runs_away(self) -> bool:
        """Whether its last command would drive it on if the suite died. Wheels under a floating
        base do not count: no such robot's driver can be stopped without dropping it."""
        is_mounted = self.ros.imu is None and self.ros.is_standard
        return self.actuation.uses("effort") or (self.actuation.uses("velocity") and is_mounted)

    @property
    def main_joints(self) -> list[str]:
        """Those whose commands go on `ros.command`, in its order."""
        in_parts = {joint for part in self.ros.parts for joint in part.joints}
        own = [joint for joint in self.joints if joint not in in_parts]
        return own if self.ros.command.joints is None else self.ros.command.joints

    @property
    def command_joints(self) -> list[str]:
        """In the driver's order, and then in those of its other parts."""
        return self.main_joints + [joint for part in self.ros.parts for joint in part.joints]

    @property
    def state_topics(self) -> dict[str, list[str]]:
        """The joints whose states come on each."""
        topics = {self.ros.joint_states: [*self.main_joints]}
        for part in self.ros.parts:
            topics.setdefault(part.joint_states or self.ros.joint_states, []).extend(part.joints)
        return topics

    def only(self, joints: list[str], part: PartConfig | None = None) -> "RobotConfig":
        """As much as a driver needs of these joints, under `ros.command` or one of the parts."""
        own = part or self.ros.command
        command = CommandConfig(topic=own.topic, type=own.type)
        modes = [self.modes[self.joints.index(joint)] for joint in joints]
        return self.changed(
            driver=None if part else self.driver,
            joints=joints,
            actuation=self.actuation.model_copy(update={"mode": modes}),
            ros=self.ros.model_copy(update={"command": command, "parts": []}),
        )

    @property
    def files(self) -> list[Path]:
        """The model, the scans, the networks and the Python files that the robot file names."""
        named = [self.model, *(scan.file for scan in self.scans)]
        for policy in self.all_policies.values():
            entries = (entry.rpartition(":")[0] for entry in entry_points(policy))
            motion = getattr(policy, "motion", None)
            named += [getattr(policy, "file", None), motion and motion.file]
            named += [Path(file) for file in entries if file.endswith(".py")]
        return [*filter(None, named)]

    def changed(self, **keys: Any) -> "RobotConfig":
        """With other values for top-level keys, which are not checked."""
        return self.model_copy(update=keys)

    def without_approval(self) -> "RobotConfig":
        """For a run that has no operator."""
        return self.changed(learning=self.learning.model_copy(update={"approval": False}))

    def with_standard_types(self) -> "RobotConfig":
        """For a stand-in, which should not need a maker's messages or code."""
        gamepad = None if self._has_remote else self.gamepad
        return self.changed(driver=None, ros=self.ros.with_standard_types(), gamepad=gamepad)

    def for_stand_in(
        self, prefix: str, stop_service: str = "none", with_goals: bool = True
    ) -> "RobotConfig":
        """The same robot, with none of its driver's topics or services, and on this machine.
        One `with_goals` of its own has no operator either."""
        stopping: dict[str, Any] = {
            "stop_service": stop_service,
            "stop_deactivates": None,
            "stop_activates": [],
        }
        ros = self.ros.under(prefix, with_goals).model_copy(update={"network": False})
        objects = self.objects | {
            name: ObjectConfig(
                **own.model_dump(include={"frame", "timeout", "scatter"})
            ).model_copy(update={"topic": f"{prefix}/objects/object_{number}"})
            for number, (name, own) in enumerate(self.tracked_objects.items(), 1)
        }
        cameras = {
            name: own.model_copy(
                update={"topic": f"{prefix}/cameras/{name}/image", "type": None, "info": None}
            )
            for name, own in self.cameras.items()
        }
        safety = self.safety.model_copy(update=stopping)
        gamepad = None if with_goals else self.gamepad
        return self.changed(
            ros=ros, safety=safety, objects=objects, cameras=cameras, gamepad=gamepad
        )

    @property
    def required_policy(self) -> PolicyConfig:
        """Raises if there is none."""
        if self.policy is None:
            raise InputError(f"the key 'policy' is missing; valid types: {POLICY_TYPES}")
        return self.policy

    def require_stop_service(self) -> None:
        """Raises if a real robot could be left under a constant torque or velocity."""
        if self.runs_away and self.safety.stop_service is None:
            mode = "effort" if self.actuation.uses("effort") else "velocity"
            raise InputError(
                f"{mode} mode on a real robot needs safety.stop_service: a std_srvs/Trigger service"
                " that stops the driver, /controller_manager/switch_controller, or `none` to"
                " waive it"
            )
        safety = self.safety
        is_held = safety.stop_activates or safety.holds_itself or not safety.switches_controllers
        if self.actuation.uses("effort") and not is_held:
            raise InputError(
                "nothing would hold the arm once its effort controller is off: name a controller"
                " that does in safety.stop_activates, or set safety.holds_itself if the robot does"
            )

    def to_yaml(self) -> str:
        """The file with its paths made absolute and its defaults written out."""
        return _as_text(self.model_dump(mode="json", exclude_none=True))


def _policy_in(path: Path, robot: dict[str, Any]) -> OtherPolicy:
    """That of another robot file. `robot` holds this one's keys."""
    try:
        content = read_yaml(path, "robot file")
    except InputError as error:
        raise ValueError(str(error)) from None
    try:
        if not isinstance(content, dict):
            raise InputError("a robot file is a mapping of keys")
        alone = {key: own for key, own in content.items() if str(key).lower() != "policies"}
        other = validate(alone, RobotConfig, path.absolute().parent)
        own, theirs = robot["actuation"], other.actuation
        if set(as_list(own.mode)) != set(as_list(theirs.mode)):
            raise InputError(f"its actuation.mode is {theirs.mode}, and this file's is {own.mode}")
        # Its default would be the model's, and here it would be this file's.
        for key, is_lacking in (
            ("home", robot["home"] and not other.home),
            ("actuation.kp and kd", own.kd and not theirs.kd),
        ):
            if is_lacking:
                raise InputError(f"give it its own {key}, since this file's would count instead")
        return OtherPolicy(
            policy=other.required_policy,
            joints=other.joints,
            home=other.home,
            kp=theirs.kp,
            kd=theirs.kd,
            velocity_command=other.limits.velocity_command or USUAL_COMMANDS,
        )
    except InputError as error:
        raise ValueError(f"{path}: {error}") from None


def is_resolved(path: Path) -> bool:
    """Whether a file is as `to_yaml` lays it out, which nobody's own is."""
    try:
        content = read_yaml(path, "robot file")
    except InputError:
        return False
    is_whole = isinstance(content, dict) and {"format", "realtime", "log"} <= content.keys()
    return is_whole and _as_text(content).encode() == path.read_bytes()


def _as_text(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100)


def load_config(path: Path) -> RobotConfig:
    """A robot file, without its model."""
    return load_yaml(path, RobotConfig, "robot file")
