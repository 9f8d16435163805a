"""The `inputs` section of the robot file."""

from typing import Annotated

from pydantic import Field

from sim2real_inverse.schema.fields import Positive, RosName
from sim2real_inverse.schema.yaml_file import Section


class InputConfig(Section):
    """Numbers that a policy observes beside the robot's state, such as a height scan."""

    size: int = Field(ge=1, le=10_000)
    """How many, up to 10,000."""
    topic: RosName | None = None
    """Where the nodes read them. A `Session` takes them through `observe`."""
    type: Annotated[str, Field(pattern=r"^\w+/(msg/)?\w+$")] = "std_msgs/Float64MultiArray"
    """Any message type."""
    field: str = ""
    """The part of the message, as in `wrench.force`. Default: every number but those of its
    `header` and `layout`, in the message's order."""
    timeout: Positive = 0.5
    """Seconds without a new value, after which `start` refuses and a running robot faults."""
