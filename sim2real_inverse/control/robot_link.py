"""The way to the robot, as the controller and the guard need it."""

from abc import ABC, abstractmethod

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.drives import Gains


class RobotLink(ABC):
    """ROS topics, or the arguments and results of `Session.step`."""

    source: str
    """Where joint states come from, for messages to the user."""
    sends_gains: bool
    """Whether the drives take the gains that go with each command."""

    @abstractmethod
    def send(self, stamp: float, command: Array, gains: Gains) -> None:
        """`stamp` is that of the state which the command answers."""

    def show(self, state: str, reason: str) -> None:
        """Tells the user and the other parts of a new state."""
        return

    def record_fault(self, reason: str, rows: Array) -> None:
        """Keeps the last ticks before a fault, without holding up the next."""
        return

    def pass_on_sensors(self) -> None:
        """Before each batch of ticks: sends the planner any sensors that it cannot hear itself."""
        return

    def explain_silence(self, missing: list[str], has_ticked: bool) -> str:
        """Why there are no states, where `missing` joints have no recent position."""
        if missing and has_ticked:
            return f"{self.source} gives no position for {missing[0]}"
        return f"no {'new ' * has_ticked}joint states from {self.source}"

    def refusal(self) -> str:
        """Why the robot cannot be started over this link, if it cannot."""
        return ""

    def rivals(self, quickly: bool = False) -> str:
        """Who else commands the robot, if anyone. `quickly` is cheap enough while commanding."""
        return ""

    def is_paused(self, stamp: float, within: float) -> bool:
        """Whether the robot is a simulator whose clock stands `within` seconds of this stamp."""
        return False

    def watch_others(self) -> None:
        """Shadow begins, and `others_command` will be asked."""
        return

    def others_command(self) -> Array | None:
        """What another controller has sent between the last two states, if anything."""
        return None
