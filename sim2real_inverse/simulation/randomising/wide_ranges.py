"""Ranges that are scaled to a robot, and cover most of the ways in which it can be wrong."""

import numpy as np

from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.randomising.ranges import Ranges


def wide_ranges(robot: Robot) -> Ranges:
    """Scaled to the robot, and about as wide as what the twin's fit expects."""
    parameters = TwinParameters(robot)
    source, spread = parameters.source, parameters.unpack(parameters.prior_spread)

    def by_joint(key: str, reach: float) -> dict[str, list[float]]:
        usual = getattr(source, key)
        ends = np.column_stack([0.5 * usual, usual + reach * getattr(spread, key)]).round(5)
        return dict(zip(robot.joints, ends.tolist(), strict=True))

    bodies = [robot.body_name(body) for body in robot.payload_bodies]
    load = float(spread.added_mass.max(initial=0.0)) * (1.6 if robot.base.moves else 0.7)
    shift = 0.6 * float(spread.added_moment.max(initial=0.0) / spread.added_mass.max(initial=1e-9))
    keys = {
        "link_mass": [0.95, 1.05],
        "added_mass": dict.fromkeys(
            bodies, [round(-0.1 * load * robot.base.moves, 3), round(load, 3)]
        ),
        "center_shift": dict.fromkeys(bodies, [-round(shift, 3), round(shift, 3)]),
        "strength": [0.4, 1.3],
        "friction": by_joint("friction", 1.0),
        "damping": by_joint("damping", 0.7),
        "armature": by_joint("armature", 2.0),
        "delay": [0.0, 0.04],
        "jitter": [0.0, 0.002],
        "lag": [0.0, 0.015],
        "position_step": [0.0, 2 * robot.base.defaults.encoder_step],
        "floor_friction": [0.5, 1.2],
        "step": [0.0, 0.005],
        "slope": [-3.0, 3.0],
        "push": False,
    }
    return Ranges.model_validate(keys)


def sweep_ranges(robot: Robot) -> Ranges:
    """A prior's ranges for the robot itself, and training's for its surroundings."""
    usual = Ranges()
    kept = ("link_mass", "position_step", "floor_friction", "step", "push")
    changes = {name: getattr(usual, name) for name in kept} | {"slope": [-10.0, 10.0]}
    return wide_ranges(robot).model_copy(
        update=changes | {"jitter": [0.0, 0.01], "gyro_noise": [0.0, 0.2]}
    )
