"""How far each servo's joint follows behind its targets, on the robot and in the simulator.

It needs no fit, so it holds where the twin explains little.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.explaining.explanation import Estimate
from sim2real_inverse.learning.scores import replay
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_LONGEST = 0.6  # s
_SECONDS = 60.0  # Of data, which is plenty for one value a joint.
_LEAST_SPREAD = 0.01  # rad that a joint must move by
_EXPLAINED = 0.65  # Of its variance, which the delayed target has to explain.
_LAG_BIAS = 0.06  # Of a lag.
_NOTABLE = 0.02  # s, of a lag that gains could mend


@dataclass(frozen=True)
class Following:
    """Seconds for each joint, or NaN where it does not follow its target by any one lag."""

    robot: Array
    simulator: Array

    @staticmethod
    def of(robot: Robot, recordings: list[Recording]) -> "Following":
        """Only a mounted robot's simulator can replay targets for long."""
        parts = [part for part in spread_out(recordings, _SECONDS, robot.dt) if len(part) > 1]
        if not parts:
            return Following(*np.full((2, robot.size), np.nan))
        own = following_lags([(p.qpos[:, robot.qpos_index], p.command) for p in parts], robot.dt)
        own[~robot.drives.servos] = np.nan
        if not (robot.has_model and robot.drives.servos.all()) or robot.base.moves:
            return Following(own, np.full(robot.size, np.nan))
        source = Twin.of_source(robot)
        replayed = [
            (replay(robot, Predictor(robot.with_gains(part.gains), source), part), part.command[1:])
            for part in parts
        ]
        return Following(own, following_lags(replayed, robot.dt))

    def estimates(self, joints: list[str], period: float) -> dict[str, Estimate]:
        """Of each joint that follows its target, and their median."""
        lags = {
            f"following_lag/{j}": lag
            for j, lag in zip(joints, self.robot, strict=True)
            if np.isfinite(lag)
        }
        if lags:
            lags["following_lag"] = np.median([*lags.values()])
        # A target is held between samples, and a servo's lag depends a little on the motion.
        return {
            name: Estimate(float(lag), math.hypot(period / 2.5, _LAG_BIAS * lag), "s")
            for name, lag in lags.items()
        }

    def sentences(self, robot: Robot) -> Iterator[str]:
        """None where no joint follows a target."""
        if not (known := np.isfinite(self.robot)).any():
            return
        text = f"Joints follow {1e3 * np.median(self.robot[known]):.0f} ms behind their commands"
        if (simulated := known & np.isfinite(self.simulator)).any():
            text += f", and in the simulator {1e3 * np.median(self.simulator[simulated]):.0f} ms"
        yield text
        damped = robot.drives.kd / np.maximum(robot.drives.kp, 1e-9)
        both = np.minimum(self.robot, self.simulator) > _NOTABLE
        if (slow := both & (damped > 0.5 * self.simulator)).any():
            names = "all joints" if slow.all() else ", ".join(np.array(robot.joints)[slow])
            yield (
                f"The gains make {names} lag in both, by about kd / kp. A higher kp, or a"
                " lower kd, would mend that"
            )


def following_lags(stretches: list[tuple[Array, Array]], dt: float) -> Array:
    """For positions and targets, the delay of each target that best matches its position. An offset
    and a scale are allowed for, since a load and friction are no lag."""
    reach = min(round(_LONGEST / dt), max(len(q) for q, _ in stretches) // 4)
    usable = [(q, sent) for q, sent in stretches if len(q) > 2 * reach]
    lags = np.full(stretches[0][0].shape[1], np.nan)
    if reach < 2:
        return lags
    moved = _centred([q[reach:-1] for q, _ in usable])

    def likeness(lag: int) -> Array:
        sent = _centred([own[reach - lag : len(own) - 1 - lag] for _, own in usable])
        sizes = np.linalg.norm(moved, axis=0) * np.linalg.norm(sent, axis=0)
        return (moved * sent).sum(axis=0) / (sizes + 1e-12)

    scores = np.array([likeness(lag) for lag in range(-1, reach + 1)])
    for joint, column in enumerate(scores.T):
        best = int(column.argmax())
        is_clear = column[best] > _EXPLAINED**0.5 and moved[:, joint].std() > _LEAST_SPREAD
        if is_clear and 0 < best < len(column) - 1:
            before, peak, after = column[best - 1 : best + 2]
            lags[joint] = dt * (best - 1 + (before - after) / (2 * (before - 2 * peak + after)))
    return lags


def _centred(parts: list[Array]) -> Array:
    return np.vstack([part - part.mean(axis=0) for part in parts])
