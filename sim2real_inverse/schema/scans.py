"""The `scans` section of the robot file."""

from typing import Annotated, Literal

from pydantic import Field

from sim2real_inverse.schema.fields import NamedFile, Number, Positive, Vector
from sim2real_inverse.schema.yaml_file import Section


class ScanConfig(Section):
    """A mesh or a point cloud of the surroundings, as [part of the scene](scans.md)."""

    file: NamedFile
    """PLY, PCD, XYZ, OBJ, STL, OFF, glTF or DAE, of up to 500 MB."""
    kind: Literal["obstacles", "ground"] = "obstacles"
    """Boxes around a fixed base, or a height field under a floating one."""
    scale: Positive = 1.0
    """Metres in one unit of the file."""
    rpy: Vector = [0.0, 0.0, 0.0]
    """Then it is turned about the world's x, y and z axes, rad."""
    position: Vector = [0.0, 0.0, 0.0]
    """Then its origin is moved here, m."""
    resolution: Annotated[Number, Field(ge=0.005, le=1)] = 0.03
    """The side of a cell, m."""
