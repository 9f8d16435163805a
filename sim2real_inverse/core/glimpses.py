"""The planner's account of the moment, for the journal."""

import math

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.control.tick_log import Activity, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.repertoire import Skill
from sim2real_inverse.run_folder.journal import PERIOD, Glimpse


class Glimpses:
    """One goes with each reading, which has the simulator's pose; and without any, by the clock."""

    def __init__(self, bus: Bus) -> None:
        self._send, self._sent = bus.publisher(topics.GLIMPSES), -math.inf
        self._plan: Plan | None = None
        self.reading: Reading | None = None
        """Set when there is a new one."""

    def update(
        self, skill: Skill, ticks: Ticks, qpos: Array, plan: Plan, withheld: str, news: list[str]
    ) -> None:
        """Call after each plan."""
        followed, self._plan, now = self._plan, plan, float(ticks.time[-1])
        reading, self.reading = self.reading, None
        is_used = ticks.activity[-1] not in (Activity.SILENT, Activity.HOLDING)
        if reading is None and 0 <= now - self._sent < (2 if is_used else 0.9) * PERIOD:
            return
        self._sent, correction, ghost = now, 0.0, None
        is_driving = ticks.activity[-1] == Activity.FOLLOWING
        if is_driving and followed is not None and followed.twin_effort is not None:
            # The last tick may be yet to get its command.
            row, robot = -min(2, len(ticks)), skill.robot
            age = round((ticks.time[row] - followed.stamp) / robot.dt)
            own = followed.command[min(max(age, 0), len(followed.command) - 1)]
            correction = rms((ticks.command[row] - own) * robot.drives.shares)
        if reading is not None and reading.poses is not None:
            qpos, ghost = reading.poses
        self._send(
            Glimpse(
                policy=skill.name,
                qpos=_rounded(qpos),
                ghost=None if ghost is None else _rounded(ghost),
                deviation=reading.deviation if reading else None,
                task_error=reading.task_error if reading else None,
                correction=correction,
                model=plan.version * bool(is_driving),
                withheld=withheld,
                contact=skill.contact.force if skill.contact.is_touching else None,
                news=news,
            )
        )


def _rounded(values: Array) -> list[float]:
    return list(np.round(values, 4).tolist())
