"""From the measured state to the states that should come next."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.planning.governor import Governor, steadied
from sim2real_inverse.control.planning.simulator import Restraint, SourceSimulator
from sim2real_inverse.control.planning.slow_state import SlowState
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.observers.replay import replay_observer
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.twin_inverse import TwinInverse, slip_direction
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

# The second period bridges the time that the next plan takes to arrive.
_PERIODS = 2
_LOAD_INTERVAL = 0.01  # s between looks at the bodies' load, which is costly and changes slowly
_KEPT_TWINS = 3  # The incumbent's, the candidate's, and one for a rollback.


class _TwinParts:
    """The parts of one model that run with the planner."""

    def __init__(self, robot: Robot, model: InverseModel, period: int) -> None:
        parts = robot.config.inverse_model
        self.source = model.twin
        self.inverse = TwinInverse(robot, model.twin)
        self._predictor = Predictor(robot, model.twin, model.overdrives)

        self.observer = replay_observer(robot, self._predictor, period)
        self._observes = robot.uses_observer and robot.base.moves
        self.lead = self._predictor.lead if parts.prediction else 0

    def starting_state(self, history: History) -> PlacedState | None:
        """None if that is the measured one."""
        if self._observes:
            self.observer.update(history)
        return self._predictor.predict(history, self.observer.estimate) if self.lead else None


class LookAhead:
    def __init__(self, robot: Robot, policy: Policy, restrain: Restraint | None = None) -> None:
        self._robot, self._policy = robot, policy
        self._simulator = SourceSimulator(robot, policy, restrain)
        self._load_ticks = max(1, round(_LOAD_INTERVAL / robot.dt))
        self._twins: dict[int, _TwinParts] = {}
        self._previous: Plan | None = None
        self.last_own_command: Array | None = None
        """That the newest plan went on from, if it was made within the limiter."""
        self._slow_state, self._governor = SlowState(robot), Governor(robot)

    def reset(self, qpos: Array) -> None:
        """Restarts the policy at this pose, and the observers from nothing."""
        self._policy.reset(qpos)
        self._previous = None
        for twin in self._twins.values():
            twin.observer.reset()

    def carry(self, weight: Array) -> None:
        """The torque of the objects that the robot holds from now on."""
        self._simulator.weight = weight

    def plan(self, history: History, model: InverseModel | None, share: float = 1.0) -> Plan:
        """Run the policy from where the robot will be, or with no model from where it is.

        `share` is how free the robot is to move. In contact it will stay where it is, and the
        torque that would accelerate the twin's extra mass would only press harder.
        """
        robot, recent = self._robot, history.recent
        stamp, ticks = float(recent.time[-1]), _PERIODS * self._simulator.period
        twin = None if model is None else self.prepare(model)
        lead = 0.0 if twin is None else twin.lead * robot.dt
        start = None if twin is None else twin.starting_state(history)
        if start is None or share < 1:
            measured = (recent if twin else history.as_measured).placed(robot.base.ground, -1)
            start = measured if start is None else _between(measured, start, share)
        speeds = recent.qvel[-1, robot.dof_index]
        smoothing = model.detuning.smoothing if model is not None and share == 1 else 0.0
        start = self._slow_state(start, speeds, stamp + lead, self._previous, smoothing)
        # With no model the commands are the policy's own, for the controller to limit.
        last = None if twin is None else self._own_command_before(recent)
        if ahead := self._governor.start(
            recent, stamp + lead, self._previous if twin and share == 1 else None
        ):
            start, last = ahead, None
        self.last_own_command = last
        # A weak drive's commands have to change faster than the simulator's.
        slew = 1.0 if model is None else np.minimum(model.twin.strength, 1.0)
        data, self._previous = self._simulator.data, None
        qpos, qvel = np.empty((ticks + 1, robot.model.nq)), np.empty((ticks + 1, robot.model.nv))
        command, loads = np.empty((ticks, robot.size)), []

        def after_step(tick: int) -> None:
            if twin is not None and tick % self._load_ticks == self._load_ticks // 2:
                loads.append(twin.inverse.body_load(qpos[tick], qvel[tick], data, share))

        for tick in self._simulator.run(stamp + lead, start, ticks, (), last, slew):
            qpos[tick], qvel[tick], command[tick] = data.qpos, data.qvel, data.ctrl
            if tick:
                after_step(tick - 1)
        qvel[ticks] = data.qvel
        after_step(ticks - 1)

        q, dq = qpos[:-1, robot.qpos_index], qvel[:-1, robot.dof_index]
        ddq = np.diff(qvel[:, robot.dof_index], axis=0) / robot.dt
        if model is None or twin is None:
            return Plan(stamp, lead, q, dq, ddq, command)
        effort = np.clip(robot.drives.torque_of(command, q, dq), *robot.drives.torque_range)
        if loads:
            nearest = np.minimum(np.arange(ticks) // self._load_ticks, len(loads) - 1)
            effort += np.array(loads)[nearest]
        planned = Motion(q, dq, ddq, slip_direction(dq, ddq), effort)
        effort = effort + twin.inverse.joint_load(planned, share, speeds)
        effort = twin.observer.compensate(effort)
        # A servo's pull fades as its joint moves, and a weak one's by less.
        effort -= (1 - model.twin.strength) * robot.drives.kp * robot.mid_tick * dq
        # A servo goes by its own encoder.
        effort += history.sensors.zero_offset * robot.drives.kp * model.twin.strength
        if model.prior is not None:
            # The controller takes the drives to be the simulator's.
            effort = robot.drives.torque_of(
                robot.drives.command_for(effort, q, dq, model.twin.strength), q, dq
            )
        self._previous = Plan(stamp, lead, q, dq, ddq, command, model.version, effort)
        return steadied(self._previous) if ahead else self._previous

    def _own_command_before(self, recent: Recording) -> Array:
        """What the policy would have sent last, within the limits and with no correction."""
        robot, previous = self._robot, self._previous
        if previous is not None:
            row = round((recent.time[-1] - previous.stamp) / robot.dt) - 1
            return previous.command[min(max(0, row), len(previous.command) - 1)]
        if len(recent) > 1:
            return recent.command[-2].copy()
        return robot.drives.choose(recent.qpos[-1, robot.qpos_index], np.zeros(robot.size))

    def prepare(self, model: InverseModel) -> _TwinParts:
        """A prior's twin changes under one version."""
        old = twin = self._twins.pop(model.version, None)
        if twin is None or twin.source is not model.twin:
            twin = _TwinParts(self._robot, model, self._simulator.period)
            if old is not None:
                twin.observer.estimate = old.observer.estimate
        self._twins[model.version] = twin
        if len(self._twins) > _KEPT_TWINS:
            del self._twins[next(iter(self._twins))]
        return twin


def _between(near: PlacedState, far: PlacedState, share: float) -> PlacedState:
    qpos, qvel = (own + share * (other - own) for own, other in zip(near[:2], far[:2], strict=True))
    return PlacedState(qpos, qvel, near.relief)
