"""The `cameras` section of the robot file."""

from typing import Annotated, Literal

from pydantic import Field

from sim2real_inverse.schema.fields import Integer, Positive, RosName
from sim2real_inverse.schema.yaml_file import Section

CameraName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$")]
_Side = Annotated[Integer, Field(ge=16, le=256)]


class CameraConfig(Section):
    """A stream of colour or depth pictures that a policy observes."""

    camera: str | None = None
    """The model's camera, if the policy works on MuJoCo's pictures from it. Only then are pictures
    [translated](cameras.md#the-translator), and only then has a stand-in this camera."""
    depth: bool = False
    """Whether the pictures hold distances along the optical axis, and not colours."""
    size: Annotated[list[_Side], Field(min_length=2, max_length=2)] = [64, 64]
    """The width and height that the policy takes, from 16 to 256 pixels."""
    rate: Annotated[Positive, Field(le=240)] = 30.0
    """Pictures a second, in a stand-in and in training."""
    far: Annotated[Positive, Field(le=65)] = 5.0
    """Any greater depth reads as this, m."""
    topic: RosName | None = None
    """Where the nodes read them. A `Session` takes them through `observe`."""
    type: Literal["sensor_msgs/Image", "sensor_msgs/CompressedImage"] | None = None
    """Default: compressed, if the topic ends in `compressed` or `compressedDepth`."""
    info: RosName | None = None
    """A `CameraInfo` topic. Pictures are then undistorted, and cut to the model's field of view."""
    timeout: Positive = 0.5
    """Seconds without a new picture, after which `start` refuses and a running robot faults."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of a picture as the policy takes it: rows, columns and channels."""
        return self.size[1], self.size[0], 1 if self.depth else 3

    @property
    def message_type(self) -> str:
        """Of its topic, in full."""
        is_compressed = (self.topic or "").endswith(("/compressed", "/compressedDepth"))
        usual = "sensor_msgs/CompressedImage" if is_compressed else "sensor_msgs/Image"
        return (self.type or usual).replace("/", "/msg/")
