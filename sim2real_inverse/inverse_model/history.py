"""The last moments of the control loop."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.inverse_model.timing import memory_ticks
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_LONGEST_GAP = 0.05  # s. A robot that seems to have stood still for longer seems to be in contact.


class History:
    """Recent ticks, with the unmodelled joint forces that each command was made to cancel."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._dt = robot, robot.dt
        self.sensors = SensorErrors.none(robot)
        """The errors that its rows have been mended for."""
        self._kept = 3 * memory_ticks(robot.dt)
        feet, self._has_footing = robot.base.ground.soles, False
        edges = np.cumsum(
            [1, robot.model.nq, robot.model.nv, robot.size, robot.size, 3 + len(feet)]
        )
        self._rows = np.zeros((4 * self._kept, edges[-1]))
        time, self._qpos, self._qvel, *rest = np.hsplit(self._rows, edges[:-1])
        self._command, self._force, self._footing = rest
        self._time = time[:, 0]
        self._most_skipped = max(3, round(_LONGEST_GAP / robot.dt))
        self._end = 0

    def clear(self) -> None:
        """Forgets all ticks."""
        self._end = 0

    def mend_for(self, sensors: SensorErrors) -> None:
        """Changes the rows so far, so that those to come join them with no step."""
        if sensors is not self.sensors:
            mended, rows = (
                sensors.beyond(self.sensors).mend(self._robot, self.recent),
                self._window(),
            )
            self._qpos[rows], self._qvel[rows] = mended.qpos, mended.qvel
            self._command[rows], self.sensors = mended.command, sensors

    def add_state(
        self, time: float, qpos: Array, qvel: Array, footing: Array | None = None
    ) -> None:
        """Ticks that a slow or lossy robot skipped are filled in, under the last command.

        A state at the newest one's time replaces it, and one after a stall begins afresh.
        """
        if self._end and time == self._time[self._end - 1]:
            self._end -= 1
        elif self._end:
            last = self._rows[self._end - 1].copy()
            skipped = round((time - last[0]) / self._dt) - 1
            if not -1 <= skipped <= self._most_skipped:
                self.clear()
            for _ in range(skipped if self._end else 0):
                last[0] += self._dt
                row = self._new_row()
                self._rows[row] = last
        row = self._new_row()
        self._time[row], self._qpos[row], self._qvel[row] = time, qpos, qvel
        self._has_footing = footing is not None
        if footing is not None:
            self._footing[row] = footing

    def _new_row(self) -> int:
        if self._end == len(self._rows):
            self._rows[: self._kept] = self._rows[-self._kept :]
            self._end = self._kept
        self._end += 1
        return self._end - 1

    def add_command(self, command: Array, force: Array) -> None:
        """The answer to the newest state."""
        self._command[self._end - 1], self._force[self._end - 1] = command, force

    @property
    def recent(self) -> Recording:
        """A view that is valid until the next state. The last row's command may not exist yet."""
        rows = self._window()
        parts = self._time[rows], self._qpos[rows], self._qvel[rows], self._command[rows]
        return Recording(*parts, footing=self._footing[rows] if self._has_footing else None)

    @property
    def as_measured(self) -> Recording:
        """The newest row, with the sensors' errors left in."""
        return self.sensors.with_angles(-self.sensors.angles).mend(self._robot, self.recent[-1:])

    @property
    def forces(self) -> Array:
        """A row for each of `recent`'s."""
        return self._force[self._window()]

    def _window(self) -> slice:
        return slice(max(0, self._end - self._kept), self._end)


def last_rows(rows: Array, count: int) -> Array:
    """The last `count` rows, with the first repeated where there are too few."""
    missing = count - len(rows)
    if missing <= 0:
        return rows[-missing:]
    return np.concatenate([np.repeat(rows[:1], missing, axis=0), rows])
