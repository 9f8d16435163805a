"""What a run folder holds so far."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.briefing import briefing
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.recordings.loading import load_bag
from sim2real_inverse.recordings.writing.segments import finished_segments
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.journal import PERIOD, Glimpse, JournalReader
from sim2real_inverse.run_folder.store import ModelStore

_QUIET = 3.0  # s without a glimpse, after which the run is taken to have ended
_SEGMENTS = 48  # The last two minutes, of a run that kept no journal.


@dataclass(frozen=True)
class Learned:
    verdicts: list[Verdict] = field(default_factory=list)
    version: int = 0
    """Of the model in use, or else the newest."""
    is_accepted: bool = False
    findings: list[str] = field(default_factory=list)


class RunView:
    def __init__(self, folder: RunFolder, robot: Robot) -> None:
        self._folder, self._robot = folder, robot
        self._journal = JournalReader(folder.journal)
        self.glimpses, self.learned = self._journal.glimpses, Learned()
        self._models_changed = 0
        self._journal.catch_up()
        if not self.glimpses:
            self.glimpses.extend(self._from_bags())

    @property
    def is_live(self) -> bool:
        """Whether the run is still going on."""
        journal = self._folder.journal
        return journal.exists() and time.time() - journal.stat().st_mtime < _QUIET

    def catch_up(self) -> None:
        """Reads what is new."""
        self._journal.catch_up()
        models = self._folder.models
        if models.is_dir() and (changed := models.stat().st_mtime_ns) != self._models_changed:
            self._models_changed = changed
            try:
                self.learned = self._read_models()
            except InputError as error:
                self.learned = Learned(self.learned.verdicts, findings=[str(error)])

    def _read_models(self) -> Learned:
        store = ModelStore(self._folder.models, self._robot)
        version = [store.newest, *store.accepted][-1]
        found = briefing(self._robot, store.load(version)) if version else []
        return Learned(store.verdicts, version, bool(store.accepted), found)

    def _from_bags(self) -> Iterator[Glimpse]:
        stride = max(1, round(PERIOD / self._robot.dt))
        for path in list(finished_segments(self._folder.bags).values())[-_SEGMENTS:]:
            try:
                for recording in load_bag(path, self._robot).recordings:
                    for qpos in recording.qpos[::stride]:
                        yield Glimpse(state="recorded", qpos=qpos.tolist())
            except InputError:
                continue
