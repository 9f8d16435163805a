"""The `explorer` node: adds exploration to some commands, and records what happens."""

import os
from functools import partial

from sim2real_inverse.core.explorer import NICENESS, PERIOD, Explorer
from sim2real_inverse.core.recorder import Recorder
from sim2real_inverse.ros.io.pairing import await_origin
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.run_folder.origin import origin_of

_STOPPING_PATIENCE = 3.5  # s, for the controller to bring the robot to rest


class ExplorerNode(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(NICENESS)
        self._folder = self.run_folder("Bags go in its bags/ folder.")
        self._recorder = Recorder(self.robot, self.bus, self._folder, self.get_namespace())
        self._core = core = Explorer(self.robot, self.bus, self._recorder)
        core.exploring = self.setting("explore", False, "Explore from the start.")
        core.recording = self.setting("record", True, "Record from the start.")
        self._is_paired = False
        if self.setting("remote", False, "The controller has another run folder."):
            await_origin(self, self._folder, self._pair)
        else:
            self._pair()
        self.serve_switch("explore", partial(setattr, core, "exploring"))
        self.serve_switch("record", partial(setattr, core, "recording"))
        self.create_timer(PERIOD, lambda: core.update() if self._is_paired else None)
        self.create_timer(1.0, self._report)

    def _pair(self) -> None:
        self._recorder.describe_source(self._folder.origin | origin_of(self.robot))
        self._is_paired = True

    def _report(self) -> None:
        problem, activity = self._recorder.problem, "recording" if self._core.recording else "off"
        self.report(
            f"cannot record: {problem}" if problem else activity,
            "WARN" if problem else "OK",
            exploring=self._core.exploration.current is not None,
            **self._recorder.figures,
        )

    def wind_down(self) -> None:
        self._core.exploring = False
        if self.crashed or not self._is_paired:
            # What is waiting may be another robot's.
            return
        # The controller brakes on its way out, and those commands belong in the bag too.
        self.work_until(lambda: not self._recorder.hears_commands, _STOPPING_PATIENCE)
        self._core.update(end_segment=True)
