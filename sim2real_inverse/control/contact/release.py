"""Noticing a blocked joint, and keeping it slow once it is free, until it has caught up."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact.unexplained import Sample
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

STALLED = 0.1  # rad/s, below which a joint is not answering its drive
_SPEED = 0.72  # rad/s at which it catches up. A delay of 40 ms adds a quarter.
# A plan's age and the drives' delay pass before anything can slow it, so no more is stored than
# brings it to that speed in this time.
_REACTION_TIME = 0.04  # s
_BLOCKED = 0.7  # Of that acceleration, for the push that a joint has to withstand.
# With no model, a joint may be held by friction, and has to be allowed the torque to overcome it:
_UNKNOWN_FRICTION = 0.15  # this share of its drive's limit,
_SEEN_FRICTION = 1.2  # and so many times the range of the torques that it has moved under.
_UNKNOWN_DELAY = 0.12  # s for which it may also stand because its commands come late
_CAUGHT_UP = 0.3  # s for which the policy has asked for no more than it may have


class Release:
    """Acts on the policy's commands in the planner's simulator, so that all else follows."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._dynamics = robot, Dynamics(robot)
        self._friction = _UNKNOWN_FRICTION * np.nan_to_num(robot.drives.effort, posinf=0.0)
        self._inertia, self._seen = robot.dof_inertia[robot.dof_index], np.zeros((2, robot.size))
        self.reset()

    def reset(self) -> None:
        """No joint is blocked."""
        self.joints = np.zeros(self._robot.size, dtype=bool)
        """Those that are blocked, or are still catching up."""
        self._bound_at = np.zeros(self._robot.size)
        self._moved_at = np.full(self._robot.size, -np.inf)
        self._time = 0.0

    def update(
        self, time: float, sample: Sample, world: Array, own: Array, has_model: bool
    ) -> None:
        """`world` is the torque of any contact, and `own` the robot's that nothing cancels."""
        self._time, self._own = time, own
        self._seen = np.array([np.minimum(self._seen[0], own), np.maximum(self._seen[1], own)])
        friction = self._friction + _SEEN_FRICTION * (self._seen[1] - self._seen[0])
        friction *= (not has_model) / self._inertia
        self._most = np.maximum(_SPEED / _REACTION_TIME, friction)
        push = np.zeros(len(world))
        if world.any():
            push = np.abs(np.linalg.solve(self._dynamics.inertia(sample.q), world))
        stalls = push > np.maximum(_BLOCKED * _SPEED / _REACTION_TIME, friction)
        stalls &= np.abs(sample.dq) < STALLED
        self._moved_at[~stalls] = time
        blocked = stalls & (time - self._moved_at > _UNKNOWN_DELAY * (not has_model))
        self._bound_at[blocked] = time + _CAUGHT_UP
        self.joints |= blocked
        self.joints &= time < self._bound_at

    def restrain(self, command: Array, qpos: Array, qvel: Array) -> Array:
        """The policy's command, with less acceleration for those joints as they gain speed."""
        if not self.joints.any():
            return command
        robot, dynamics = self._robot, self._dynamics
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        spare = robot.drives.torque_of(command, q, dq) - dynamics.joint_inverse(q, dq, 0 * dq)
        inertia = dynamics.inertia(q)
        wanted = np.linalg.solve(inertia, spare + self._own)
        allowed = np.clip(wanted, self._most * (-1 - dq / _SPEED), self._most * (1 - dq / _SPEED))
        change = (allowed - wanted) * self.joints
        self._bound_at[change != 0] = self._time + _CAUGHT_UP
        restrained = command + inertia @ change / robot.drives.gain
        # A servo brakes by its own damping. To pull it back would set a late one swinging.
        still = robot.drives.command_for(dynamics.weight(q) - self._own, q, 0 * dq)
        shortened = np.clip(restrained, np.minimum(command, still), np.maximum(command, still))
        return robot.drives.choose(shortened, restrained, restrained)
