"""The `trainer` node: learns from finished segments and delivers candidate models."""

import os
from functools import partial
from pathlib import Path

from sim2real_inverse.core.trainer import NICENESS, PERIOD, Trainer
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.run_folder.translators import open_learned


class TrainerNode(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(NICENESS)
        folder = self.run_folder("Holds bags/ and models/.")
        method = self.setting("method", "inverse", "`direct` tries no model.")
        self._core = core = Trainer(self.robot, self.bus, folder, method)
        core.learning = self.setting("learn", True, "Learn from the start.")
        if first := self.setting("model", "", "A model to try first."):
            core.begin_with(open_learned(Path(first), self.robot))
        self.serve_switch("learn", partial(setattr, core, "learning"))
        self.create_timer(PERIOD, core.deliver)
        self.create_timer(1.0, self._report)
        core.fit_in_background()

    def _report(self) -> None:
        core = self._core
        self.report(
            core.problem or ("learning" if core.learning else "off"),
            "WARN" if core.problem else "OK",
            data_seconds=core.seconds,
            segments_learned=core.segments_learned,
            fits=core.fits,
            fitting_cameras=sum(camera.is_busy for camera in core.cameras.values()),
            model_in_use=0 if core.incumbent is None else core.incumbent.version,
        )
