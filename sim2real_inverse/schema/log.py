"""The part of the robot file that says how to read recordings made by something else."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from sim2real_inverse.schema.fields import ExistingPath, PerJoint, Positive, RosName, as_list
from sim2real_inverse.schema.yaml_file import Section

Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


def _as_heading(value: Any) -> Any:
    return str(value) if type(value) is int else value


Heading = Annotated[str, BeforeValidator(_as_heading)]


class SignalConfig(Section):
    """Where one signal is. A plain list stands for `columns`."""

    columns: Annotated[list[Heading], BeforeValidator(as_list), Field(min_length=1)] | None = None
    """The columns of a CSV file, by their headings, or with none by their numbers from 1. Or a
    dataset's arrays, side by side."""
    topic: Annotated[list[RosName], BeforeValidator(as_list), Field(min_length=1)] | None = None
    """The topic of a bag, or a list with one for each joint. Default: the one under `ros`."""
    field: Names | None = None
    """The message's field or fields, as in `cmd`, `data[0:6]` or `motor_state[0:12].q`. Standard
    types need none."""
    names: str | None = None
    """The message's field that names the joints of these values. Default: `joint_names`, `name` or
    `names`, if that lists the robot's joints."""
    joints: list[str] | None = None
    """Or the joints of these values, in order. Names that are not the robot's are skipped.
    Default: the robot's `joints`, or for a command in a bag `ros.command.joints`."""
    scale: PerJoint = [1.0]
    """Each value is multiplied by this to give SI units. For degrees, 0.01745329."""
    offset: PerJoint = [0.0]
    """Then this is added."""

    @model_validator(mode="after")
    def _check_naming(self) -> "SignalConfig":
        if self.names is not None and self.joints is not None:
            raise ValueError("give names or joints, not both")
        return self


def _columns_alone(value: Any) -> Any:
    return {"columns": value} if isinstance(value, (list, str)) else value


Signal = Annotated[SignalConfig, BeforeValidator(_columns_alone)]


class LogConfig(Section):
    """Reading CSV files, and bags with other topics or types. A run's own bags need none of it."""

    position: Signal | None = None
    """Joint positions."""
    velocity: Signal | None = None
    """Joint velocities. Where there are none, they are estimated."""
    command: Signal | None = None
    """The commands."""
    effort: Signal | None = None
    """Measured torques, which the twin is then fitted to in place of the commands. For currents,
    `scale` is the Nm an ampere. `{}` means the efforts of the joint states."""
    orientation: Signal | None = None
    """A floating base's quaternion, as w, x, y, z."""
    angular_velocity: Signal | None = None
    """Its angular velocity, in its own frame."""
    linear_velocity: Signal | None = None
    """Its linear velocity, in its own frame."""
    linear_acceleration: Signal | None = None
    """Its accelerometer, m/s^2, to check the orientation against. Default: that of the same IMU."""
    messages: Annotated[list[ExistingPath], BeforeValidator(as_list)] = []
    """`.msg` files, or folders of them, for types that a bag does not define."""
    clock: Literal["auto", "log"] = "auto"
    """`auto` goes by the joint states' stamps where they are sound; `log`, by the log times."""
    command_hold: Positive | None = None
    """Seconds for which a command stands with no new one. Default: five of its usual periods."""
    time: Heading = "time"
    """The column or array of times: numbers, or ISO dates and times."""
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    """The unit of those numbers."""
    rate: Positive | None = None
    """A dataset's rows a second, in place of its times."""
    decimal: Literal["auto", "point", "comma"] = "auto"
    """A CSV file's decimal mark."""

    @property
    def reads_efforts(self) -> bool:
        """Whether the measured torques have been put in the commands' place."""
        return self.effort is not None and self.command is self.effort
