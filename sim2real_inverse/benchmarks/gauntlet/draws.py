"""Random gaps and worlds, each scaled to its robot. Many are beyond the twin's terms."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.gap import Gap

Part = dict[str, Any]
_NO_GAP = 0.12  # Of the draws.
_CHANCE = 0.5  # Of each family, in any other draw.


class _Dice:
    def __init__(self, robot: Robot, random: Generator) -> None:
        self.robot, self.random = robot, random
        self.effort = np.nan_to_num(robot.drives.effort, posinf=100.0)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def a_joint(self, values: Array | float) -> list[float]:
        """Joints of one robot are alike, within a fifth."""
        return list(map(float, values * self.random.uniform(0.8, 1.2, self.robot.size)))


def _load(dice: _Dice) -> Part:
    model = dice.robot.model
    share = dice.between(0.03, 0.3 if dice.robot.base.moves else 0.15)
    return {"payload": {"mass": share * float(model.body_mass[model.body_weldid > 0].sum())}}


def _late_commands(dice: _Dice) -> Part:
    return {"delay": dice.between(0.002, 0.016), "lag": dice.between(0, 0.006)}


def _poor_states(dice: _Dice) -> Part:
    sensors = {"delay": dice.between(0, 0.01), "velocity_filter": dice.between(0, 0.008)}
    bus = {"bus_period": float(dice.random.choice([0.0, 0.0, 0.004]))}
    return {"sensors": sensors | {"dropped": dice.between(0, 0.1)}, "drives": bus}


def _weak_drives(dice: _Dice) -> Part:
    speed = dice.between(22, 40) if dice.robot.base.moves else dice.between(6, 12)
    drives = {"torque_scale": [dice.between(0.7, 1.1)], "voltage": dice.between(0.85, 1)}
    return {"drives": drives | {"no_load_speed": [speed]}}


def _friction(dice: _Dice) -> Part:
    stribeck = {"rise": dice.between(0, 0.5), "speed": dice.between(0.03, 0.3)}
    return {
        "friction": dice.a_joint(dice.between(0, 0.03) * dice.effort),
        "drives": {"load_friction": dice.a_joint(dice.between(0, 0.12)), "stribeck": stribeck},
    }


def _stray_forces(dice: _Dice) -> Part:
    amplitude = dice.a_joint(dice.between(0, 0.015) * dice.effort)
    drag = dice.between(0, 0.0005 if dice.robot.base.moves else 0.02) * dice.effort
    return {
        "ripple": {"amplitude": amplitude, "frequency": dice.between(5, 25)},
        "drag": dice.a_joint(drag),
    }


def _gearboxes(dice: _Dice) -> Part:
    stiffness = dice.a_joint(math.exp(dice.between(math.log(20), math.log(100))) * dice.effort)
    flex = [{"stiffness": stiffness}, {"backlash": [dice.between(0.001, 0.005)]}]
    rotor = dice.a_joint(dice.between(0.003, 0.012) * dice.effort)
    return {"armature": rotor, "drives": flex[dice.random.integers(2)]}


def _calibration(dice: _Dice) -> Part:
    offsets = dice.between(0.01, 0.08) * dice.random.uniform(-1, 1, dice.robot.size)
    tilt = dice.random.uniform(-2.5, 2.5, 2)
    return {"sensors": {"zero_offset": offsets.tolist(), "imu_tilt": tilt.tolist()}}


def _ground(dice: _Dice) -> Part:
    floors: list[Part] = [
        {"slope": dice.between(-9, 9)},
        {"softness": dice.between(0.025, 0.05), "friction": dice.between(0.6, 1.2)},
        {"roughness": dice.between(0.005, 0.02)},
        {"step": dice.between(0.005, 0.02), "stairs": True},
    ]
    return {"floor": floors[dice.random.integers(len(floors))]}


_ANY_ROBOT: dict[str, Callable[[_Dice], Part]] = {
    "load": _load,
    "delay": _late_commands,
    "states": _poor_states,
    "drives": _weak_drives,
    "friction": _friction,
    "forces": _stray_forces,
}
_MOUNTED = _ANY_ROBOT | {"gears": _gearboxes}
_LEGGED = _ANY_ROBOT | {"calibration": _calibration, "ground": _ground}


def draw_gap(robot: Robot, random: Generator) -> tuple[Gap, list[str]]:
    """Also returns the names of its families."""
    families = _LEGGED if robot.base.floats else _MOUNTED
    chance = 0.0 if random.random() < _NO_GAP else _CHANCE
    names = [name for name in families if random.random() < chance]
    gap: Part = {}
    for name in names:
        for key, part in families[name](_Dice(robot, random)).items():
            gap[key] = gap[key] | part if key in gap else part
    return Gap(**gap), names
