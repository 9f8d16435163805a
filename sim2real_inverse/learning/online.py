"""Learning from a run folder while more is recorded into it."""

from collections.abc import Callable
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.learner import Learner
from sim2real_inverse.recordings.loading import load_bag
from sim2real_inverse.recordings.writing.segments import finished_segments
from sim2real_inverse.robot.model import Robot


class OnlineLearning:
    def __init__(self, robot: Robot, bags: Path, warn: Callable[[str], None]) -> None:
        self._robot, self._bags, self._warn = robot, bags, warn
        self.learner = Learner(robot)
        self.fits = 0
        # On a restart, older segments would only be read to be forgotten.
        learning = robot.config.learning
        remembered = round(learning.memory_time / learning.segment_time)
        self.last_read = max([0, *list(finished_segments(bags))[: -remembered - 1]])

    def read_new_segments(self) -> None:
        for number, path in finished_segments(self._bags, self.last_read).items():
            self.last_read = number
            try:
                for recording in load_bag(path, self._robot).recordings:
                    self.learner.add(recording)
            except InputError as error:
                self._warn(f"skipped a segment: {error}")

    def propose(self, incumbent: InverseModel | None, on_probation: bool) -> InverseModel | None:
        if not self.learner.due(on_probation):
            return None
        self.fits += 1
        return self.learner.propose(incumbent)
