"""The sections of the robot file that bound what is sent, and say how to stop."""

from typing import Annotated

from pydantic import Field, model_validator

from sim2real_inverse.schema.fields import (
    EndPerJoint,
    LimitPerJoint,
    NonNegative,
    NonNegativePerJoint,
    Number,
    Positive,
    PositivePerJoint,
    ServiceName,
    Vector,
)
from sim2real_inverse.schema.yaml_file import Section


class WorkspaceConfig(Section):
    """A box in the model's world frame. Exploration stops before a link leaves it."""

    lower: Vector
    """The least x, y and z, m."""
    upper: Vector
    """The greatest x, y and z, m."""

    @model_validator(mode="after")
    def _check_corners(self) -> "WorkspaceConfig":
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError("lower must be below upper in x, y and z")
        return self


class CommandRange(Section):
    """Forward and sideways, m/s, and turning, rad/s."""

    lower: Vector
    """The least of each, zero or below."""
    upper: Vector
    """The greatest of each, zero or above."""

    @model_validator(mode="after")
    def _check_zero(self) -> "CommandRange":
        if max(self.lower) > 0 or min(self.upper) < 0:
            raise ValueError("each range must hold zero, which is the command to stop")
        return self


USUAL_COMMANDS = CommandRange(lower=[-1.0, -0.5, -1.0], upper=[1.0, 0.5, 1.0])
"""What most legged policies are trained on at least."""


class LimitsConfig(Section):
    """Bounds on what is sent. Those on joints are one number, or one a joint."""

    effort: PositivePerJoint | None = None
    """Largest torque, Nm. Default: the model's."""
    velocity: LimitPerJoint | None = None
    """Largest speed, rad/s, or `.inf` for none. Default: the model's."""
    lower: EndPerJoint | None = None
    """Lowest position, rad, or `-.inf` for none. Default: the model's."""
    upper: EndPerJoint | None = None
    """Highest position, rad, or `.inf` for none. Default: the model's."""
    clip_targets: bool | None = None
    """Whether a servo's target is kept within those two. Default: yes, except for a network on a
    floating base where neither is given. The model's `ctrlrange` holds in any case."""
    rate_of_change: PositivePerJoint | None = None
    """Fastest change of a command: in its unit a second. Default: none."""
    correction: NonNegativePerJoint | None = None
    """Largest learned correction, in command units. Default: half of `effort`; in position
    mode `effort / kp` up to 0.8 rad; in velocity mode up to 0.5 rad/s, or 10 with a moving base."""
    exploration: NonNegativePerJoint | None = None
    """Largest exploration offset, in command units. Default: the torque for 4 rad/s^2 up to 5%
    of `effort`, in position mode 10% of `effort / kp` up to 0.06 rad, and in velocity mode up to
    0.1 rad/s. A biped gets none."""
    joint_margin: NonNegative = 0.1
    """Exploration leaves a joint alone this close to a position limit, rad."""
    clearance: NonNegative | None = None
    """Exploration stops when a link comes this close to another, to the model's fixed geoms or to
    the edge of the workspace, m. Default: 0.03, or 0.01 with a moving base."""
    velocity_command: CommandRange | None = None
    """What a velocity command is clipped to. Default: 1 m/s forward and back, 0.5 m/s sideways,
    and 1 rad/s."""
    workspace: WorkspaceConfig | None = None
    """Where a fixed-base robot may explore. Default: anywhere."""


class SafetyConfig(Section):
    """Starting, stopping and faults."""

    stop_service: ServiceName | None = None
    """The service that stops the driver: a `std_srvs/Trigger`, or a controller manager's
    `switch_controller`. `none` waives it. Effort mode on a real robot needs this key."""
    stop_deactivates: list[str] | None = None
    """The controllers that `switch_controller` turns off to stop, and on at `start`. Default:
    the one that owns `ros.command.topic`."""
    stop_activates: list[str] = []
    """The controllers that it turns on to stop, and off at `start`: one that holds position."""
    holds_itself: bool = False
    """The robot holds still with no controller on, so effort mode needs no `stop_activates`."""
    ramp_time: Positive | None = None
    """Seconds over which `start` hands the robot to the policy. Default: 1, or 0.2 with a moving
    base, which only its policy can balance."""
    timeout: Positive = 0.5
    """Seconds without joint states, base sensors or plans before a fault."""
    guard_cover_time: Positive = 0.01
    """Seconds of silence from the controller after which the guard commands in its place."""
    guard_latch_time: Positive | None = None
    """Seconds of silence from the controller, or from the guard, before a fault. Default:
    `timeout`."""
    velocity_timeout: Positive = 0.5
    """Seconds without a velocity command before it counts as zero."""
    max_tilt: Positive = 1.0
    """The tilt of a floating base that trips a fault, rad."""
    max_stray: Positive | None = None
    """The distance of any joint from the simulator's motion after 0.1 s that trips a fault if it
    lasts, rad. Default: 0.3, or 1 with a moving base."""
    max_oscillation: Positive | None = None
    """The speed at which a joint that shakes at 6 Hz or more (10 Hz with a moving base) trips a
    fault, rad/s. Default: 0.5, or 4 with a moving base."""
    contact_force: Positive = 5.0
    """The unexplained force at an arm's tip up to which it is cancelled as the robot's own, N.
    Beyond it the arm is in contact, and yields."""
    max_force: Positive | None = None
    """The force of a contact that trips a fault, N. It needs a fixed base. Default: none."""
    check_gravity: bool = True
    """Compare gravity with the IMU's acceleration, and before `start` with the joints' efforts."""
    rest_pose: list[Number] | None = None
    """The pose in which a legged robot lies, rad. Default: `home`, lowered to 45% of its height."""
    stand_time: Positive = 1.5
    """Seconds to stand up or lie down."""
    stand_kp: NonNegativePerJoint | None = None
    """The servos' stiffness in `standing`, and on the way up and down, Nm/rad. The driver must be
    able to take gains. Default: `actuation.kp`."""
    stand_kd: NonNegativePerJoint | None = None
    """Their damping then, Nm s/rad. Default: `actuation.kd`."""
    damping: PositivePerJoint | None = None
    """The damping that legs get in a fault where gains can be sent, Nm s/rad. Default: `kd`, and
    at least `kp / 10`."""

    @model_validator(mode="after")
    def _check_together(self) -> "SafetyConfig":
        if self.guard_cover_time > self.latch_time:
            raise ValueError(f"guard_cover_time is above the latch time of {self.latch_time:g} s")
        if (self.stop_deactivates or self.stop_activates) and not self.switches_controllers:
            raise ValueError(
                "stop_deactivates and stop_activates need a stop_service that ends in"
                " /switch_controller"
            )
        return self

    @model_validator(mode="after")
    def _check_forces(self) -> "SafetyConfig":
        if self.max_force is not None and self.max_force < self.contact_force:
            raise ValueError(f"max_force is below contact_force, {self.contact_force:g} N")
        return self

    @property
    def latch_time(self) -> float:
        """`guard_latch_time`, or its default."""
        return self.guard_latch_time or self.timeout

    @property
    def switches_controllers(self) -> bool:
        """Whether `stop_service` is a controller manager's."""
        return (self.stop_service or "").endswith("/switch_controller")


class RealtimeConfig(Section):
    """Scheduling of `inverse_dynamics` and `guard`, on Linux."""

    priority: int | None = Field(default=None, ge=1, le=98)
    """The controller's `SCHED_FIFO` priority; the guard gets one more. Default: none."""
    cpus: list[Annotated[int, Field(ge=0)]] | None = Field(default=None, min_length=1)
    """The cores that the controller keeps to. Default: all."""
