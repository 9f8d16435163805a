"""The true heights of the ground, for the height scans that a robot's sensor would give."""

import math

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.terms.ground import scan_offsets
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.plant import Plant


class RangeScans:
    def __init__(self, robot: Robot, policy: object) -> None:
        self._scans = {
            own.source: scan_offsets(robot, own)
            for own in getattr(policy, "observations", ())
            if own.name == "height_scan" and own.source
        }

    def __call__(self, plant: Plant) -> dict[str, Array]:
        """By the name of each input."""
        values = {}
        for source, locate in self._scans.items():
            position, offsets = locate(plant.data.qpos)
            ground = plant.terrain.heights(position[:2] + offsets, plant.data)
            values[source] = position[2] - ground - math.tan(plant.terrain.slope) * offsets[:, 0]
        return values
