"""Recognising, within a fraction of a second, that an arm has taken up or lost a load."""

from collections import deque

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact.unexplained import Sample
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.tips import Tips

_SECONDS = 0.3  # s over which the same weight has to explain the torques
_TRAVEL = 0.02  # m, up or down in that time. A table or a hand gives way less, or pushes back more.
_MISFIT = 0.2  # Of the torques, that the weight may leave unexplained.


class LoadEstimate:
    """A weight on the payload bodies, beside one model's own. It lasts until a fit replaces it."""

    def __init__(self, robot: Robot) -> None:
        # With a mass to fit on every link, a load is still taken to be in the hand.
        self.bodies = [b for b in robot.payload_bodies if b in robot.last_links] or robot.last_links
        self._tips, self._gravity = Tips(robot, self.bodies), robot.model.opt.gravity
        self._rows = max(3, round(_SECONDS * robot.config.required_policy.rate))
        self._seen: deque[tuple[Array, Array, Array]] = deque(maxlen=self._rows)
        self.mass = np.zeros(len(self.bodies))
        """kg, for each body."""

    def torque(self, sample: Sample) -> Array:
        """What the weight puts on the joints, Nm."""
        return self.mass @ self._of_a_kilogram(sample) if self.mass.any() else 0 * sample.torque

    def forget_motion(self) -> None:
        """The torques so far say nothing of those to come."""
        self._seen.clear()

    def consider(self, sample: Sample, scale: Array) -> bool:
        """Call while a torque is unexplained. True if it has just proved to be a weight.
        `scale` is the least torque that counts, for each joint."""
        slopes = self._of_a_kilogram(sample)
        down = self._gravity / max(float(np.linalg.norm(self._gravity)), 1e-9)
        rest = sample.torque - self.mass @ slopes
        # A joint at rest tells nothing, since its friction may hold any part of the weight.
        scale = np.where(sample.stiction == 0, scale, np.inf)
        self._seen.append((slopes.T / scale[:, None], rest / scale, self._tips.positions @ down))
        if len(self._seen) < self._rows:
            return False
        slopes, torques, heights = map(np.array, zip(*self._seen, strict=True))
        if np.ptp(heights, axis=0).max() < _TRAVEL:
            return False
        change = np.linalg.lstsq(slopes.reshape(torques.size, -1), torques.ravel(), rcond=0.05)[0]
        missed = np.linalg.norm(torques - slopes @ change, axis=1)
        sizes = np.linalg.norm(torques, axis=1)
        if np.median(sizes) < 1 or missed.max() > _MISFIT * np.median(sizes):
            return False
        self.mass = self.mass + change
        self._seen.clear()
        return True

    def _of_a_kilogram(self, sample: Sample) -> Array:
        """A row a body. The centripetal part is small at the speeds that arms work at."""
        self._tips.place(sample.q)
        jacobians = self._tips.jacobians
        felt = self._gravity - jacobians @ sample.ddq
        slopes: Array = np.einsum("bij,bi->bj", jacobians, felt)
        return slopes
