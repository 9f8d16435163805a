"""A trainer that never runs out of work."""

import os

from sim2real_inverse.benchmarks.loop.material import full_model, recording
from sim2real_inverse.core.trainer import NICENESS
from sim2real_inverse.ros.node import SuiteNode


class BusyTrainer(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(NICENESS)
        self._motion = recording(self.robot)

    def work(self) -> None:
        full_model(self.robot, self._motion, steps=300)
