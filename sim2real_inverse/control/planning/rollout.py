"""The policy alone in its simulator, with nothing measured, delayed or corrected."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import Goal
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.vision.pictures import as_floats
from sim2real_inverse.vision.stage import Stage


class Rollout:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._scene = scene_of(robot) if robot.config.objects else None
        self._whole = robot if self._scene is None else self._scene.robot
        self._data = mujoco.MjData(self._whole.model)
        self._stages = {
            name: Stage(robot, name) for name, own in robot.config.cameras.items() if own.camera
        }
        self.reset()

    def reset(self, start: tuple[Array, Array] | None = None) -> None:
        """With no goal, in this `qpos` and `qvel`, or at rest at home."""
        robot = self._whole
        mujoco.mj_resetData(robot.model, self._data)
        self._data.qpos[:], self._data.qvel[:] = start or (
            robot.base.ground.place(robot.home_qpos),
            0,
        )
        self._policy.reset(self._own_state()[0])
        self._metronome = Metronome(robot.config.required_policy.rate, robot.dt)
        self._ticks = self._acted = 0
        cameras, self._pictures = robot.config.cameras, dict[str, Array]()
        self._shutters = {name: Metronome(own.rate, robot.dt) for name, own in cameras.items()}

    def arrange(self, objects: ObjectStates) -> None:
        """Call after `reset`."""
        if self._scene is not None:
            self._data.qpos[:] = self._scene.whole_qpos(self._own_state()[0], objects)

    def run(self, goals: Sequence[tuple[float, Goal]], seconds: float) -> Recording:
        """Carries on from the last call. A row has the state after its command, base and all,
        and its `qpos` goes on with the values of any objects."""
        robot, data, policy, pending, rows = self._robot, self._data, self._policy, list(goals), []
        (qpos, qvel), objects = self._own_state(), np.empty(0)
        for tick in range(round(seconds / robot.dt)):
            time, since = (self._ticks + tick) * robot.dt, self._ticks + tick - self._acted
            while pending and pending[0][0] <= (tick + 0.5) * robot.dt:
                policy.follow(pending.pop(0)[1], time)
            if self._metronome.due(time) or policy.acts_each_tick:
                policy.see(self._objects if self._scene else None)
                self._look(time, qpos)
                self._command, self._acted = policy.act(time, qpos, qvel), self._ticks + tick
            elif policy.adjusts_every and not since % policy.adjusts_every:
                self._command = policy.adjust(qpos, qvel)
            data.ctrl[:] = robot.limits.clip(np.nan_to_num(self._command))
            mujoco.mj_step(self._whole.model, data, robot.substeps)
            qpos, qvel = self._own_state()
            if self._scene is not None:
                objects = self._scene.flat(self._objects(time, qpos))
            rows.append((time, np.append(qpos, objects), qvel, self._command))
        self._ticks += len(rows)
        return Recording.of(rows)

    def _look(self, time: float, qpos: Array) -> None:
        for name, stage in self._stages.items():
            if self._shutters[name].due(time):
                stage.pose(qpos, self._objects(time, qpos))
                self._pictures = self._pictures | {name: as_floats(stage.picture())}
                self._policy.observe(self._pictures)

    def _own_state(self) -> tuple[Array, Array]:
        state = self._data.qpos.copy(), self._data.qvel.copy()
        return state if self._scene is None else self._scene.own_state(*state)

    def _objects(self, time: float, qpos: Array) -> dict[str, Array]:
        return scene_of(self._robot).objects_in(self._data.qpos, self._data.qvel)
