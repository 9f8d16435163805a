"""From a policy's output to a command."""

from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.terms import joint_indices
from sim2real_inverse.policy.tool_control import ToolControl
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.policy import ActionConfig


class Aim(NamedTuple):
    """What one action asks for, until the next."""

    target: Array
    """For the joints or the tool."""
    others: Array
    """A whole command, of which the grippers' and the idle joints' count."""


class _JointControl:
    """As `ToolControl`, for an action that has a value for each joint."""

    def __init__(self, robot: Robot, joints: Array) -> None:
        self._joints, self.size = joints, len(joints)
        self._range = [end[joints] for end in robot.limits.command_range]

    def present(self, q: Array) -> Array:
        return q[self._joints]

    def target(self, values: Array, q: Array) -> Array:
        return values

    def moved(self, target: Array, values: Array) -> Array:
        """Within the limits, past which a sum of actions would wind up."""
        return _within(target + values, *self._range)

    def command(self, target: Array, q: Array, dq: Array) -> Array:
        return target


class ActionMap:
    """An action has values for the joints or the tool, and then one for each binary gripper."""

    def __init__(self, robot: Robot, action: ActionConfig, order: list[str] | None = None) -> None:
        """`order` is the policy's own order of joints."""
        joint_indices(robot, order, "policy.joints")
        binary = action.binary or []
        grippers = [joint for own in binary for joint in own.joints]
        self._grippers = joint_indices(robot, grippers, "policy.action.binary")[: len(grippers)]
        self._switches = np.array([n for n, own in enumerate(binary) for _ in own.joints], int)
        self._open, self._closed = (
            np.concatenate(
                [
                    [],
                    *(
                        per_joint(getattr(b, key), b.joints, f"policy.action.binary.{key}")
                        for b in binary
                    ),
                ]
            )
            for key in ("open", "closed")
        )
        driven = action.joints or [name for name in order or robot.joints if name not in grippers]
        self._driven = joint_indices(robot, driven, "policy.action.joints")
        for name in set(driven) & set(grippers):
            raise InputError(f"policy.action: {name} is under both joints and binary")
        self._base = base = action.relative_to
        self._control: _JointControl | ToolControl = _JointControl(robot, self._driven)
        self._idle = robot.drives.choose(robot.home, 0.0)
        usual: Array | float = 0.0 if base else self._idle[self._driven]
        if action.tool is not None:
            self._control = ToolControl(robot, action.tool, self._driven, bool(base))
            driven, usual = [f"the tool's value {n + 1}" for n in range(self._control.size)], 0.0
        elif base and not robot.drives.servos[self._driven].all():
            raise InputError("policy.action.relative_to needs position mode, or a tool")
        self.size = len(driven) + len(binary)

        def values(key: str, default: Array | float) -> Array:
            return per_joint(getattr(action, key), driven, f"policy.action.{key}", default)

        self.scale, self._offset = values("scale", 1.0), values("offset", usual)
        clip = action.clip or np.inf
        own = values("lower", -clip), values("upper", clip)
        self._range = values("command_lower", -np.inf), values("command_upper", np.inf)
        for low, high in (own, self._range):
            for joint in np.array(driven)[low > high]:
                raise InputError(
                    f"policy.action: a lower bound is above its upper bound for {joint}"
                )
        self.bounds = np.r_[own[0], [-clip] * len(binary)], np.r_[own[1], [clip] * len(binary)]
        self._follows_joints = action.rate is not None and base == "position" and not action.tool

    def bounded(self, output: Array) -> Array:
        """The action: a policy's output, within its bounds."""
        return _within(output, *self.bounds)

    def aim(self, action: Array, q: Array, last: Aim | None = None) -> Aim:
        """`q` is the joints' position now."""
        control, others = self._control, self._idle.copy()
        others[self._grippers] = np.where(
            action[control.size + self._switches] < 0, self._closed, self._open
        )
        values = _within(self._offset + self.scale * action[: control.size], *self._range)
        if self._base is None or self._follows_joints:
            return Aim(control.target(values, q), others)
        base = last.target if last is not None and self._base == "target" else control.present(q)
        return Aim(control.moved(base, values), others)

    def command(self, aim: Aim, q: Array, dq: Array) -> Array:
        """For this state, in the order of the robot's joints."""
        control, command = self._control, aim.others.copy()
        target = control.present(q) + aim.target if self._follows_joints else aim.target
        command[self._driven] = control.command(target, q, dq)
        return command


def _within(values: Array, least: Array, most: Array) -> Array:
    return np.minimum(np.maximum(values, least), most)
