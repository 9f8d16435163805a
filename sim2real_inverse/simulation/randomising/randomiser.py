"""Drawing gaps from ranges."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.randomising.ranges import PARAMETERS, Ranges
from sim2real_inverse.simulation.stand_in.floor import usual_friction
from sim2real_inverse.simulation.stand_in.gap import Floor, Gap, Push
from sim2real_inverse.simulation.stand_in.sensors import encoder_step

_ADDED = ("friction", "damping", "armature")
_OF_JOINTS = ("strength", *_ADDED)
_OF_A_BASE = ("gyro_noise", "gyro_drift", "push")
_OF_A_FLOOR = ("floor_friction", "step", "roughness", "slope")
# These grow from nothing under a curriculum, even where their range leaves nothing out.
_HARDSHIPS = ("push", "step", "roughness", "slope")
# Correlations. Drawn each by itself, a dozen drives would always average out as the usual one.
_ALIKE = {"link_mass": 0.5, "strength": 0.9, "friction": 0.8, "damping": 0.8, "armature": 0.8}
_LIGHTEST = 0.1  # Of a link's own mass, so that it keeps some.

Values = dict[str, Array]


class Randomiser:
    """`usual` holds each parameter's own value; `spans` holds the least and greatest of those that
    vary. `base` gives the strength, delay and lag that a twin's model cannot."""

    def __init__(self, robot: Robot, ranges: Ranges, base: Gap | None = None) -> None:
        self._robot, self._base = robot, base or Gap()
        model = robot.model
        self._ids = np.flatnonzero(model.body_weldid * model.body_mass)
        self.bodies = [robot.body_name(int(body)) for body in self._ids]
        source = Twin.of_source(robot)
        has_floor = robot.base.has_floor
        usual: dict[str, Any] = dict.fromkeys(PARAMETERS, 0.0) | {
            "link_mass": np.ones(len(self._ids)),
            "added_mass": np.zeros(len(self._ids)),
            "center_shift": np.zeros((len(self._ids), 3)),
            "strength": np.ones(robot.size),
            "friction": source.friction,
            "damping": source.damping,
            "armature": source.armature,
            "delay": self._base.delay,
            "lag": self._base.lag,
            "position_step": encoder_step(robot, self._base.sensors),
            "gyro_noise": self._base.sensors.gyro_noise,
            "floor_friction": usual_friction(robot) if has_floor else 0.0,
        }
        self.usual: Values = {name: np.asarray(value) for name, value in usual.items()}
        absent = _OF_A_BASE * (not robot.base.floats) + _OF_A_FLOOR * (not has_floor)
        absent += ("step", "roughness") * any(scan.kind == "ground" for scan in robot.config.scans)
        self.parameters = [name for name in PARAMETERS if name not in absent]
        self.spans = {
            name: self._span(name, given)
            for name in self.parameters
            if (given := getattr(ranges, name)) is not False
        }

    def draw(self, random: np.random.Generator, level: float = 1.0) -> Values:
        """At level 0 each value is as near to its usual one as its range allows."""
        values = dict(self.usual)
        for name, (least, most) in self.spans.items():
            start = 0.0 if name in _HARDSHIPS else np.clip(values[name], least, most)
            alike = _ALIKE.get(name, 0.0)
            own, common = random.standard_normal(least.shape), random.standard_normal()
            share = ndtr(math.sqrt(alike) * common + math.sqrt(1 - alike) * own)
            values[name] = np.asarray(start + level * (least + share * (most - least) - start))
        return values

    def shares(self, values: Values) -> Array:
        """Where the values lie in their ranges, from -1 to 1."""
        parts = [
            ((2 * values[name] - least - most) / np.maximum(most - least, 1e-12))[most > least]
            for name, (least, most) in self.spans.items()
        ]
        return np.concatenate([np.zeros(0), *parts])

    def gap(self, values: Values, random: np.random.Generator) -> Gap:
        """The one with these values."""
        base, plain = self._base, {k: v.tolist() for k, v in values.items()}
        scales = values["link_mass"] + values["added_mass"] / self._robot.model.body_mass[self._ids]
        floor = Floor(
            friction=plain["floor_friction"]
            if values["floor_friction"] != self.usual["floor_friction"]
            else None,
            step=0.0 if plain["roughness"] else plain["step"],
            roughness=plain["roughness"],
            step_length=random.uniform(0.4, 1.0) if plain["step"] else 1.0,
            slope=plain["slope"],
        )
        push = Push(force=plain["push"], interval=random.uniform(3, 8)) if plain["push"] else None
        sensors = {name: plain[name] for name in ("position_step", "gyro_noise", "gyro_drift")}
        changes = {
            "mass_scale": dict(zip(self.bodies, np.maximum(scales, _LIGHTEST), strict=True)),
            "center_shift": dict(zip(self.bodies, plain["center_shift"], strict=True)),
            "strength": (values["strength"] * base.strength).tolist(),
            **{name: plain[name] for name in ("delay", "jitter", "lag", *_ADDED)},
            **{f"{name}_scale": [0.0] for name in _ADDED},
            "floor": floor,
            "push": push,
            "sensors": base.sensors.model_copy(update=sensors),
        }
        return base.model_copy(update=changes)

    def _span(self, name: str, given: Any) -> tuple[Array, Array]:
        robot = self._robot
        ends = np.stack([self.usual[name]] * 2, axis=-1)
        if name == "added_mass" and not isinstance(given, dict):
            given = {robot.body_name(body): given for body in robot.payload_bodies[-1:]}
        if isinstance(given, dict):
            kind, names = ("joint", robot.joints) if name in _OF_JOINTS else ("body", self.bodies)
            for part, span in given.items():
                if part not in names:
                    raise InputError(f"the range of {name}: {unknown(kind, part, names)}")
                ends[names.index(part)] = span
        else:
            ends[...] = given
        return ends[..., 0], ends[..., 1]
