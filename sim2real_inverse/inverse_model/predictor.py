"""Rolling the twin through commands that were sent."""

from collections.abc import Iterator

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.history import History, last_rows
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import command_response, lead_ticks
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_inverse import slip_direction
from sim2real_inverse.robot.dynamics import Dynamics, converged
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot

_LOOK_BACK = 0.004  # s: two ticks, since any more adds the twin's own error


class Predictor:
    def __init__(self, robot: Robot, twin: Twin, overdriven: bool = True) -> None:
        self._robot, self._twin = robot, twin
        self.model = twin.build(robot)
        self.data = mujoco.MjData(self.model)
        self.lead = lead_ticks(robot, twin, overdriven)
        self._look_back = int(_LOOK_BACK / robot.dt + 1e-6)
        self.ground = robot.base.ground_in(self.model)
        self._source = Dynamics(robot)
        self._applied = [term for term in twin.added_terms if term not in twin.dry_terms]
        self._gain = robot.drives.gain * twin.strength
        self._response = command_response(twin.delay, twin.lag, robot.dt)

    def predict(self, history: History, disturbance: Array) -> PlacedState:
        """The state in which a command sent now will find the robot."""
        recent = history.recent
        if self.lead == 0 or len(recent) < 2:
            return recent.placed(self.ground, -1)
        sent = recent.command[:-1]
        # Under a lag, commands not yet chosen begin to act too; take them to be the last one.
        commands = np.concatenate([sent, np.repeat(sent[-1:], self.lead, axis=0)])
        # Starting a little in the past lets samples on both sides average out velocity noise.
        back = min(self._look_back, (len(recent) - 1) // 2)
        qvel = recent.qvel[-1 - 2 * back :].mean(axis=0)
        if self._robot.base.floats:  # Impacts are too sharp to average the legs' velocities.
            qvel[6:] = recent.qvel[-1 - back, 6:]
        if back and (lag := history.sensors.velocity_lag):
            change = (recent.qvel[-1] - recent.qvel[-1 - 2 * back])[dofs := self._robot.dof_index]
            qvel[dofs] += lag * change / (2 * back * self._robot.dt)
        forces = last_rows(history.forces[:-1], self.lead + back)
        start = recent.placed(self.ground, -1 - back)._replace(qvel=qvel)
        for _ in self.roll(start, commands, forces, disturbance):
            pass
        return PlacedState(self.data.qpos.copy(), self.data.qvel.copy(), start.relief)

    def roll(
        self, start: PlacedState, commands: Array, forces: Array, disturbance: Array
    ) -> Iterator[None]:
        """Step `data` once for each row of `forces`, ending with the last row of `commands`.

        The `disturbance` enters with the command, before the drives saturate.
        """
        robot, data = self._robot, self.data
        padded = last_rows(commands, len(self._response) + len(forces) - 1)
        windows = np.lib.stride_tricks.sliding_window_view(padded, len(self._response), axis=0)
        acting = windows @ self._response + disturbance / self._gain
        applied = np.zeros((len(forces), self.model.nv))
        applied[:, robot.dof_index] = forces + self._source.compensation(
            start.qpos[robot.qpos_index]
        )
        control, force = data.ctrl, data.qfrc_applied
        with self.ground.laid(start.relief), converged(self.model):
            data.qpos[:], data.qvel[:], data.qacc_warmstart[:] = start.qpos, start.qvel, 0.0
            for control[:], force[:] in zip(acting, applied, strict=True):
                if self._twin.added_terms:
                    self._apply_added_terms()
                mujoco.mj_step(self.model, data, robot.substeps)
                yield

    def _apply_added_terms(self) -> None:
        """Dry friction goes to MuJoCo's solver, which alone can hold a joint still with it."""
        model, data, twin, robot = self.model, self.data, self._twin, self._robot
        dofs, load = robot.dof_index, np.empty(model.nv)
        mujoco.mj_mulM(model, data, load, data.qacc_warmstart)
        load += data.qfrc_bias - data.qfrc_passive
        q, dq, ddq = data.qpos[robot.qpos_index], data.qvel[dofs], data.qacc_warmstart[dofs]
        asked = np.clip(
            robot.drives.torque_of(data.ctrl, q, dq, twin.strength), *robot.drives.torque_range
        )
        motion = Motion(q, dq, ddq, slip_direction(dq), load[dofs], asked)
        model.dof_frictionloss[dofs] = twin.friction_limit(motion)
        data.qfrc_applied[dofs] -= twin.torque(motion, self._applied)
