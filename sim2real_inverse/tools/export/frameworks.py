"""The twin's actuators, and randomisation about it, as Python for Isaac Lab and for mjlab.

Masses and centres are changes from the user's own model, so their asset can stay as it is.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import Robot

_HEADING = '''"""A twin, from sim2real_inverse: actuators and events for {framework}.

Give `actuators(physics_dt)` to the robot's articulation, and add `events()` to the environment's.
Multiply each joint's torque action by its `STRENGTH`; a servo's stiffness holds that already.
"""

{imports}

STRENGTH = {strength!r}


def actuators(physics_dt):
    return {opens}
{actuators}
    {closes}


def events():
    return {{
{events}
    }}
'''
_ISAAC_IMPORTS = """from isaaclab.actuators import DelayedPDActuatorCfg
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, SceneEntityCfg"""
_MJLAB_ACTUATORS = {
    "effort": ("BuiltinMotorActuatorCfg", ()),
    "position": ("BuiltinPositionActuatorCfg", ("stiffness", "damping")),
    "velocity": ("BuiltinVelocityActuatorCfg", ("damping",)),
}
_MJLAB_IMPORTS = """from mjlab.actuator import {actuators}
from mjlab.envs.mdp import dr
from mjlab.managers.event_manager import EventTermCfg
from mjlab.managers.scene_entity_config import SceneEntityCfg"""


class _Code(str):
    """Written as it is, where all else is written as a literal."""

    def __repr__(self) -> str:
        return str(self)


class Settings:
    """`ranges` is the content of the ranges file."""

    def __init__(self, robot: Robot, twin: Twin, ranges: dict[str, Any]) -> None:
        self._robot, self._twin, self._ranges = robot, twin, ranges
        built = twin.build(robot)
        self._gains = {
            "stiffness": -built.actuator_biasprm[:, 1],
            "damping": -built.actuator_biasprm[:, 2],
        }
        # Neither has a first-order lag, so it counts as delay.
        late = np.add(ranges["delay"], twin.lag)
        self._steps = [_Code(f"round({_short(end)!r} / physics_dt)") for end in late]

    def isaac_lab(self) -> str:
        """The source of a module."""
        actuators, events = [], {}
        for index, joint in enumerate(self._robot.joints):
            own, spans = self._of_joint(index), self._spans(joint)
            config = _call(
                "DelayedPDActuatorCfg",
                joint_names_expr=[re.escape(joint)],
                **{key: own[key] for key in ("stiffness", "damping", "effort_limit", "armature")},
                friction=own["friction"],
                dynamic_friction=own["friction"],
                viscous_friction=own["viscous"],
                min_delay=self._steps[0],
                max_delay=self._steps[1],
            )
            actuators.append(f"{joint!r}: {config}")
            events[f"{joint}_losses"] = _event(
                "mdp.randomize_joint_parameters",
                {"joint_names": joint},
                friction_distribution_params=spans["friction"],
                armature_distribution_params=spans["armature"],
                operation="abs",
            )
            if own["stiffness"]:
                events[f"{joint}_strength"] = _event(
                    "mdp.randomize_actuator_gains",
                    {"joint_names": joint},
                    stiffness_distribution_params=spans["strength"],
                    operation="scale",
                )
        for body, mass, shifts in self._bodies():
            events[f"{body}_mass"] = _event(
                "mdp.randomize_rigid_body_mass",
                {"body_names": body},
                mass_distribution_params=mass,
                operation="add",
                recompute_inertia=False,
            )
            centre = dict(zip("xyz", shifts, strict=True))
            events[f"{body}_centre"] = _event(
                "mdp.randomize_rigid_body_com", {"body_names": body}, com_range=centre
            )
        return self._module("Isaac Lab", _ISAAC_IMPORTS, "{}", actuators, events)

    def mjlab(self) -> str:
        """The source of a module."""
        actuators, events = [], {}
        for index, joint in enumerate(self._robot.joints):
            own, spans = self._of_joint(index), self._spans(joint)
            kind, keys = _MJLAB_ACTUATORS[self._robot.config.modes[index]]
            config = _call(
                kind,
                target_names_expr=(re.escape(joint),),
                **{key: own[key] for key in keys},
                effort_limit=own["effort_limit"],
                armature=own["armature"],
                frictionloss=own["friction"],
                viscous_damping=own["viscous"],
                delay_min_lag=self._steps[0],
                delay_max_lag=self._steps[1],
            )
            actuators.append(config)
            for key in ("friction", "damping", "armature"):
                events[f"{joint}_{key}"] = _event(
                    f"dr.joint_{key}", {"joint_names": joint}, ranges=spans[key], operation="abs"
                )
        if self._robot.drives.servos.all():
            ends = np.array([*self._ranges["strength"].values()])
            scales = (_short(ends.min()), _short(ends.max()))
            events["strength"] = _event(
                "dr.pd_gains", {}, kp_range=scales, kd_range=(1.0, 1.0), operation="scale"
            )
        for body, mass, shifts in self._bodies():
            for name, span in (("mass", mass), ("com_offset", dict(enumerate(shifts)))):
                events[f"{body}_{name}"] = _event(
                    f"dr.body_{name}", {"body_names": body}, ranges=span, operation="add"
                )
        kinds = sorted({_MJLAB_ACTUATORS[mode][0] for mode in self._robot.config.modes})
        imports = _MJLAB_IMPORTS.format(actuators=", ".join(kinds))
        return self._module("mjlab", imports, "()", actuators, events)

    def _of_joint(self, index: int) -> dict[str, float | None]:
        twin, effort = self._twin, self._robot.drives.effort
        rows = {"armature": twin.armature, "friction": twin.friction, "viscous": twin.damping}
        own = {key: _short(row[index]) for key, row in (rows | self._gains).items()}
        return {
            **own,
            "effort_limit": _short(effort[index]) if np.isfinite(effort[index]) else None,
        }

    def _spans(self, joint: str) -> dict[str, Any]:
        keys = ("strength", "friction", "damping", "armature")
        return {key: tuple(self._ranges[key][joint]) for key in keys}

    def _bodies(self) -> Iterator[tuple[str, Any, list[Any]]]:
        """Each one's name, and the ranges of its added mass and of its centre's shift."""
        twin, robot = self._twin, self._robot
        for row, body in enumerate(twin.bodies.tolist()):
            name, added = robot.body_name(body), twin.added_mass[row]
            shift = twin.added_moment[row] / (robot.model.body_mass[body] + added)
            shifts = np.add(self._ranges["center_shift"][name], shift[:, None])
            mass = tuple(_short(end + added) for end in self._ranges["added_mass"][name])
            yield name, mass, [tuple(map(_short, ends)) for ends in shifts]

    def _module(
        self,
        framework: str,
        imports: str,
        brackets: str,
        actuators: list[str],
        events: dict[str, str],
    ) -> str:
        strength = zip(self._robot.joints, map(_short, self._twin.strength), strict=True)
        return _HEADING.format(
            framework=framework,
            imports=imports,
            strength=dict(strength),
            opens=brackets[0],
            closes=brackets[1],
            actuators="\n".join(f"        {line}," for line in actuators),
            events="\n".join(f"        {name!r}: {event}," for name, event in events.items()),
        )


def _event(function: str, chosen: dict[str, str], **params: Any) -> str:
    names = "".join(f", {key}={(re.escape(name),)!r}" for key, name in chosen.items())
    asset = _Code(f"SceneEntityCfg('robot'{names})")
    return _call(
        "EventTermCfg", func=_Code(function), mode="startup", params={"asset_cfg": asset, **params}
    )


def _call(function: str, **keys: Any) -> str:
    return f"{function}({', '.join(f'{key}={value!r}' for key, value in keys.items())})"


def _short(value: float) -> float:
    return float(f"{value:.4g}") + 0.0
