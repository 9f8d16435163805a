"""The robot's joint states, and whether they are still coming."""

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.control.sensing.silence import LONGEST_TURN, Silence
from sim2real_inverse.robot.model import Robot


class JointFeed:
    def __init__(
        self, robot: Robot, link: RobotLink, false_velocities: Array | None = None
    ) -> None:
        self._link = link
        self.joints = JointInput(robot, false_velocities)
        self._silence = Silence(max(LONGEST_TURN, robot.dt))
        self._stamp, self._values = 0.0, b""
        self._ticked = self.has_ticked = False
        self.is_blind = False
        """No state is fresh enough for feedback, and the robot is not merely paused."""

    def take(self, stamp: float, values: Array, arrival: float) -> bool:
        """Rows of position, velocity and effort, with NaN for unknown. True if a tick is due."""
        content = values.tobytes()
        # A driver that has lost its robot may repeat its last message, stamp and all.
        if stamp and stamp == self._stamp and content == self._values:
            return False
        self._stamp, self._values = stamp, content
        if not self.joints.update(stamp, arrival, values):
            return False
        self._ticked = self.has_ticked = True
        self._silence.seconds = 0.0
        return True

    def update(self, now: float) -> None:
        """Call on every turn of the loop."""
        self.joints.check_velocities()
        silence = self._silence.update(now, self._ticked)
        self._ticked = False
        self.is_blind = silence > 0 and silence > self.joints.stale_time and not self._is_paused()

    def problem(self, patience: float, excuse_pause: bool = False) -> str:
        """What is wrong, if no tick has come for `patience` seconds."""
        if self.has_ticked and self._silence.seconds <= max(patience, self.joints.stale_time):
            return ""
        if self._is_paused():
            return "" if excuse_pause else "/clock is paused"
        return self._link.explain_silence(self.joints.missing, self.has_ticked)

    def _is_paused(self) -> bool:
        return self._link.is_paused(self.joints.clock.stamp, self.joints.stale_time)
