"""The stand-in robot, with Gazebo in place of MuJoCo's step."""

import json
import math
import os
import subprocess
import tempfile
import weakref
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.gazebo.install import WORKER, gazebo_python, worker_environment
from sim2real_inverse.simulation.gazebo.sdf import link_name, write_world
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in.sensors import Measurement

_MUJOCO_ONLY = {"floor", "push", "tether", "drives", "obstacles"}
_LONGEST_STEP = 0.002  # s, of Gazebo's physics


class _Server:
    """A process that ends when this object goes, or when its pipe closes."""

    def __init__(self, world: Path, settings: object) -> None:
        (requests, sending), (receiving, answers) = os.pipe(), os.pipe()
        self._log = tempfile.TemporaryFile()
        self._sending, self._receiving = os.fdopen(sending, "wb", 0), os.fdopen(receiving, "rb")
        process = subprocess.Popen(
            [gazebo_python(), WORKER, world, str(requests), str(answers), json.dumps(settings)],
            # Gazebo writes a log folder under HOME for each start.
            env=worker_environment() | {"HOME": str(world.parent)},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=(requests, answers),
            start_new_session=True,
        )
        os.close(requests)
        os.close(answers)
        weakref.finalize(self, _end, process)
        self._read(1)

    def exchange(self, request: Array, count: int) -> Array:
        try:
            self._sending.write(request.tobytes())
        except BrokenPipeError:
            pass
        return np.frombuffer(self._read(8 * count))

    def _read(self, size: int) -> bytes:
        raw = self._receiving.read(size)
        if len(raw) < size:
            self._log.seek(0)
            said = self._log.read()[:400].decode(errors="replace")
            raise InputError(f"Gazebo has stopped: {one_line(said) or 'it gave no reason'}")
        return raw


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class GazeboPlant(Plant):
    """`model` only describes the robot, and `data` only holds Gazebo's state."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        if gap.payload.dropped_at:
            raise InputError("Gazebo cannot drop a payload; leave out payload.dropped_at")
        if own := gap.model_dump(include=_MUJOCO_ONLY, exclude_defaults=True):
            raise InputError(f"only MuJoCo has {', '.join(own)}; leave that out of the gap")
        super().__init__(robot, gap)

    def reset(self, random: np.random.Generator, state: Measurement | None = None) -> None:
        """Starts a new server, which is the only reset that every release has."""
        super().reset(random, state)
        robot, model = self._robot, self.model
        substeps = math.ceil(robot.dt / _LONGEST_STEP - 1e-6)
        self._origin, self._halts = self.data.qpos[robot.qpos_index], False
        gain, (kp, kd) = model.actuator_gainprm[:, 0], -model.actuator_biasprm[:, 1:3].T
        drives = np.column_stack([gain, kp, kd, *robot.drives.torque_range, self._origin])
        base = link_name(robot.base.body) if robot.base.floats else ""
        with tempfile.TemporaryDirectory(prefix="sim2real_gazebo_") as folder:
            world = write_world(Path(folder), robot, model, self.data, robot.dt / substeps)
            settings = {"drives": drives.tolist(), "base": base, "substeps": substeps}
            self._server = _Server(world, settings)
            # Meshes are loaded in the first step, so the files must outlast one.
            weight = Dynamics(robot, model).gravity(self._origin) * (not base)
            self.data.ctrl[:] = robot.drives.choose(self._origin, weight / gain)
            self._advance()
        self.halt()

    def halt(self) -> None:
        super().halt()
        self._halts = True

    def _advance(self) -> None:
        robot, data, base = self._robot, self.data, 13 * self._robot.base.floats
        request = np.r_[float(self._halts), data.ctrl, data.qfrc_applied[robot.dof_index]]
        answer, self._halts = self._server.exchange(request, base + 2 * robot.size), False
        if base:
            data.qpos[:7], data.qvel[:6] = answer[:7], answer[7:base]
        data.qpos[robot.qpos_index] = answer[base::2] + self._origin
        data.qvel[robot.dof_index] = answer[base + 1 :: 2]
