"""The robot file."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field, model_validator

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.fields import (
    ExistingFile,
    NonNegative,
    NonNegativePerJoint,
    Number,
    PerJoint,
    Positive,
    PositivePerJoint,
    RosName,
    ServiceName,
)
from sim2real_inverse.robot.policy_config import PolicyConfig
from sim2real_inverse.robot.yaml_file import Section, load_yaml


class ActuationConfig(Section):
    """What a command means."""

    mode: Literal["effort", "position"]
    """Commands are joint torques, or targets for the robot's position servos."""
    kp: PositivePerJoint | None = None
    """Servo stiffness, Nm/rad. With `kd` it replaces the model's own position actuators."""
    kd: NonNegativePerJoint | None = None
    """Servo damping, Nm s/rad."""
    gravity_compensated: bool = False
    """True where the robot adds the gravity torque itself. Effort mode only."""

    @model_validator(mode="after")
    def _check_mode(self) -> "ActuationConfig":
        if (self.kp is None) != (self.kd is None):
            raise ValueError("give both kp and kd, or neither")
        if self.mode == "effort" and self.kp is not None:
            raise ValueError("kp and kd belong to position mode")
        if self.mode == "position" and self.gravity_compensated:
            raise ValueError("gravity_compensated belongs to effort mode")
        return self


class LimitsConfig(Section):
    """Bounds on what is sent. Each is one number, or one a joint."""

    effort: PositivePerJoint | None = None
    """Largest torque, Nm. Default: the model's."""
    velocity: PositivePerJoint | None = None
    """Largest speed, rad/s. Default: none."""
    lower: PerJoint | None = None
    """Lowest position, rad. Default: the model's."""
    upper: PerJoint | None = None
    """Highest position, rad. Default: the model's."""
    correction: NonNegativePerJoint | None = None
    """Largest learned correction, in command units. Default: half of `effort`, or in position
    mode `effort / kp` up to 0.8 rad."""
    exploration: NonNegativePerJoint | None = None
    """Largest exploration offset, in command units. Default: the torque for 4 rad/s^2 up to 5%
    of `effort`, or in position mode 10% of `effort / kp` up to 0.06 rad."""


class SafetyConfig(Section):
    """Starting and stopping."""

    stop_service: ServiceName | None = None
    """A `std_srvs/Trigger` service that stops the driver, or `none` to waive it. Effort mode on
    a real robot needs one of the two."""
    ramp_time: Positive = 1.0
    """Seconds over which `start` hands the robot to the policy."""
    timeout: Positive = 0.5
    """Seconds without joint states or plans before a fault."""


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
    link of each chain."""
    gravity_uncertainty: NonNegative = 0.0
    """How far gravity may differ from the model's, m/s^2, as with a tilted mount."""


class LearningConfig(Section):
    """Recording and training while the robot runs."""

    segment_time: Positive = 2.5
    """Seconds in each bag. The trainer sees a bag when it is finished."""
    memory_time: Positive = 180.0
    """The trainer learns from this many of the latest seconds."""
    stray_limit: Positive = 0.25
    """Distance from the simulator's motion, RMS rad after 0.1 s, that ends an exploring episode."""


class CommandConfig(Section):
    """Where commands go."""

    topic: RosName = "/joint_commands"
    """The driver's command topic."""
    type: Literal["std_msgs/Float64MultiArray", "sensor_msgs/JointState"] = (
        "std_msgs/Float64MultiArray"
    )
    """Its message type."""
    joints: list[str] | None = None
    """The order that the driver expects. Default: that of `joints`."""


class RosConfig(Section):
    """The robot's own topics."""

    joint_states: RosName = "/joint_states"
    """`sensor_msgs/JointState`, matched by name."""
    imu: RosName | None = None
    """`sensor_msgs/Imu`, aligned with the base frame. A floating base needs it."""
    odometry: RosName | None = None
    """`nav_msgs/Odometry`: the twist of the base's origin, in the base frame. A floating base
    needs it."""
    trajectory: RosName = "/joint_trajectory"
    """`trajectory_msgs/JointTrajectory` goals, for `computed_torque`."""
    velocity_command: RosName = "/cmd_vel"
    """`geometry_msgs/Twist`, for policies that observe a velocity command."""
    command: CommandConfig = CommandConfig()
    """Where commands go."""

    def base_topics(self) -> tuple[str, str]:
        """The IMU and odometry topics."""
        if self.imu is None or self.odometry is None:
            raise InputError("a floating base needs the keys ros.imu and ros.odometry")
        return self.imu, self.odometry


class RobotConfig(Section):
    """A robot, its policy and its topics. Paths are relative to the file."""

    format: Literal[1] = 1
    """The version of this file format."""
    name: str = Field(min_length=1)
    """Names the robot in run folders and models."""
    model: ExistingFile | None = None
    """The simulator that the policy works in: an MJCF or URDF file."""
    joints: list[str] = Field(min_length=1)
    """The commanded joints, in the policy's order. The model's other joints are held fixed."""
    home: list[Number] | None = None
    """The resting pose, rad. Default: the model's `home` keyframe, or else its zero pose."""
    rate: Positive = 500.0
    """Commands a second."""
    contacts: bool | None = None
    """Whether the simulator computes contacts. Default: only where the base moves."""
    actuation: ActuationConfig
    """What a command means."""
    limits: LimitsConfig = LimitsConfig()
    """Bounds on what is sent."""
    safety: SafetyConfig = SafetyConfig()
    """Starting and stopping."""
    policy: PolicyConfig | None = None
    """What drives the robot. Offline training needs none."""
    inverse_model: InverseModelConfig = InverseModelConfig()
    """The parts of the inverse model."""
    learning: LearningConfig = LearningConfig()
    """Recording and training while the robot runs."""
    ros: RosConfig = RosConfig()
    """The robot's own topics."""

    @model_validator(mode="after")
    def _check_joints(self) -> "RobotConfig":
        listed = ", ".join(self.joints)
        for joint in self.joints:
            if self.joints.count(joint) > 1:
                raise ValueError(f"joints: {joint!r} appears twice")
        if self.home is not None and len(self.home) != len(self.joints):
            raise ValueError(
                f"home has {len(self.home)} values; give {len(self.joints)}, for {listed}"
            )
        order = self.command_joints
        for joint in order:
            if joint not in self.joints:
                raise ValueError(f"ros.command.joints: {unknown('joint', joint, self.joints)}")
        if sorted(order) != sorted(self.joints):
            raise ValueError(f"ros.command.joints must name each of {listed} once")
        if self.policy is not None and self.policy.rate > self.rate:
            raise ValueError(f"policy.rate {self.policy.rate:g} is above rate {self.rate:g}")
        return self

    @property
    def command_joints(self) -> list[str]:
        return self.joints if self.ros.command.joints is None else self.ros.command.joints

    @property
    def required_policy(self) -> PolicyConfig:
        if self.policy is None:
            raise InputError("the key 'policy' is missing; valid types: computed_torque, network")
        return self.policy

    def require_stop_service(self) -> None:
        if self.actuation.mode == "effort" and self.safety.stop_service is None:
            raise InputError(
                "effort mode on a real robot needs safety.stop_service: a std_srvs/Trigger service"
                " that stops the driver, or `none` to waive it"
            )

    def to_yaml(self) -> str:
        """The file with its paths made absolute and its defaults written out."""
        content = self.model_dump(mode="json", exclude_none=True)
        return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100)


def load_config(path: Path) -> RobotConfig:
    return load_yaml(path, RobotConfig, "robot file")
