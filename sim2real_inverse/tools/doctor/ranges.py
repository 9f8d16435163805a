"""Whether the policy would observe on the robot anything that it never does in simulation."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.state import StateReader
from sim2real_inverse.policy.terms import BASE_TERMS
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS
from sim2real_inverse.simulation.trial import task_goals
from sim2real_inverse.tools.doctor.finding import Finding, fine, warning

_EPISODES = 2  # Of the built-in task, to see the simulator's ranges in.
_MARGIN = 0.2  # Of that range and one unit, since so few episodes do not fill it.


def check_ranges(robot: Robot, qpos: Array, qvel: Array) -> list[Finding]:
    """For the robot's present state."""
    policy = robot.config.required_policy
    if policy.type != "network":
        return []
    rollout, read = Rollout(robot, load_policy(robot)), StateReader(robot, policy.base_site, 1.0)
    nothing, simulated = np.zeros(0), []
    for episode in range(_EPISODES):
        rollout.reset()
        motion = rollout.run(task_goals(robot, episode), EPISODE_SECONDS)[::10]
        rows = zip(motion.qpos[:, : robot.model.nq], motion.qvel, strict=True)
        simulated += [read(0, *row, nothing, nothing) for row in rows]
    live, found = read(0, qpos, qvel, nothing, nothing), []
    for term in ("joint_position", "joint_velocity", *BASE_TERMS):
        if not any(own.name == term for own in policy.observations):
            continue
        seen, value = np.array([getattr(state, term) for state in simulated]), getattr(live, term)
        low, high = seen.min(axis=0), seen.max(axis=0)
        excess = np.maximum(low - value, value - high) - _MARGIN * (1 + high - low)
        if excess.max() > 0:
            at = int(excess.argmax())
            label = "xyz"[at] if term in BASE_TERMS else robot.joints[at]
            message = (
                f"{term} of {label} is {value[at]:.2f}, and in simulation it stays within"
                f" {low[at]:.2f} to {high[at]:.2f}"
            )
            mend = "check its unit, frame and offset"
            if term == "joint_position":
                moves = (
                    "start stands a lying robot up" if robot.base.floats else "move it near home"
                )
                mend += f"; if they are right, {moves} first"
            found.append(warning("observations", message, mend))
    return found or [fine("observations", "they are within the range seen in simulation")]
