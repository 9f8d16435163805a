"""Where a policy's simulated motion goes past the robot's limits."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.limiter import Limiter, limited_ticks
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_BEYOND_RANGE = 0.05  # rad, by which a target may be clipped and make no odds
_OFTEN = 0.03  # Of the time: more than a gait's impacts take.


def limit_violations(robot: Robot, motion: Recording) -> list[tuple[str, str]]:
    """Where the motion goes past the robot's limits, each with what to do about it."""
    q, dq = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
    command = robot.limits.clip(np.nan_to_num(motion.command))
    found = []

    def check(peaks: Array, limits: Array, what: str, unit: str, key: str, mend: str) -> None:
        if (peaks > 1.02 * limits).any():
            over, worst = int((peaks > 1.02 * limits).sum()), int((peaks / limits).argmax())
            others = f" ({over} joints exceed theirs)" if over > 1 else ""
            problem = (
                f"{robot.joints[worst]} {what} {peaks[worst]:.3g} {unit}, and its"
                f" limit in {key} is {limits[worst]:.3g}{others}"
            )
            found.append((problem, mend))

    mend = (
        "commands are held to that limit, so the policy will not move as it did in training;"
        " retrain it within the limit, or for a simulated robot only, set limits.velocity: .inf"
    )
    check(
        np.abs(dq).max(axis=0),
        robot.limits.velocity,
        "reaches a speed of",
        "rad/s",
        "limits.velocity",
        mend,
    )
    torque = np.quantile(np.abs(robot.drives.torque_of(motion.command, q, dq)), 1 - _OFTEN, axis=0)
    mend = "the drive saturates, and no correction can add torque there"
    check(torque, robot.drives.effort, "often asks for", "Nm", "the model", mend)
    clipped = robot.drives.servos * (np.abs(motion.command - command) > _BEYOND_RANGE).mean(axis=0)
    if clipped.max() > _OFTEN:
        problem = (
            f"the target of {robot.joints[clipped.argmax()]} is past its position limits"
            f" {clipped.max():.0%} of the time"
        )
        mend = "targets are clipped; if that hurts, widen limits.lower and limits.upper"
        found.append((problem, mend))
    return found


def limited_shares(robot: Robot, motion: Recording) -> Array:
    """Each joint's share of ticks on which the limiter would change the policy's command."""
    q, dq = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
    sent = np.array([*map(Limiter(robot), motion.command, q, dq)])
    return limited_ticks(robot, sent, q, dq, robot.dt).mean(axis=0)
