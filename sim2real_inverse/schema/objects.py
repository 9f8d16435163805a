"""The `objects` section of the robot file."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from sim2real_inverse.schema.fields import NonNegative, Positive, RosName
from sim2real_inverse.schema.yaml_file import Section


class ObjectConfig(Section):
    """A free body or a passive joint of the model, whose state a tracker gives."""

    tracked: bool = True
    """False for one that the policy knows only from a [camera](cameras.md)."""
    topic: RosName | None = None
    """Where the nodes read it: a `PoseStamped` for a body, or a `JointState` that names the joint.
    A `Session` takes it through `observe`."""
    tf: str | None = None
    """The body's frame in TF, in place of a topic."""
    type: Literal["geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped"] = (
        "geometry_msgs/PoseStamped"
    )
    """Of a body's topic."""
    frame: str = "world"
    """The fixed body of the model that poses are relative to. A message in any other frame is
    brought there through TF, which has to know it by this name."""
    timeout: Positive = 1.0
    """Seconds without a sighting, after which `start` refuses and a running robot faults. They do
    not count while a gripper holds the object."""
    scatter: Annotated[list[NonNegative], Field(min_length=4, max_length=4)] = [0.0] * 4
    """How far the built-in task places a body from where the model has it: along x, y and z, m, and
    about z, rad."""

    @model_validator(mode="after")
    def _check_source(self) -> "ObjectConfig":
        if self.topic and self.tf:
            raise ValueError("give a topic or tf, not both")
        if (self.topic or self.tf) and not self.tracked:
            raise ValueError("one that is not tracked has no topic or tf")
        return self
