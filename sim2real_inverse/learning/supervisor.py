"""The planner, run under the gate."""

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.history import History
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.planner import Planner
from sim2real_inverse.control.probe import Probe, Reading
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.model import Robot


class Supervisor:
    """It runs beside the planner, not the trainer, so a bad model is dropped even when the
    trainer is busy, dead or on another machine."""

    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._policy = policy
        self._planner = Planner(robot, policy)
        self._probe = Probe(robot, policy)
        self.gate = Gate()

    def reset(self, qpos: Array) -> None:
        self._planner.reset(qpos)
        self._probe.reset()
        self.gate.interrupt()

    def plan(self, history: History, trials: bool = True) -> Plan:
        model = self.gate.model_at(float(history.recent.time[-1]), trials)
        memory = self._policy.memory
        plan = self._planner.plan(history, model)
        self._probe.note(plan, memory)
        return plan

    def review(self, history: History) -> Reading | None:
        """Call after the plan has gone out: this can wait, and the plan cannot."""
        reading = self._probe.read(history)
        if reading is not None:
            self.gate.observe(reading)
        return reading
