"""The planner, run under the gate."""

from dataclasses import replace

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.planning.look_ahead import Planner
from sim2real_inverse.control.planning.probe import Probe, Reading
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.learning.inference import Inference
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.model import Robot


class Supervisor:
    """It runs beside the planner, not the trainer, so a bad model is dropped even when the
    trainer is busy, dead or on another machine."""

    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._planner = Planner(robot, policy)
        self._probe = Probe(robot, policy)
        self.gate = Gate()
        self.inference: Inference | None = None

    def reset(self, qpos: Array) -> None:
        self._planner.reset(qpos)
        self._probe.reset()
        self.gate.interrupt()

    def plan(self, history: History, trials: bool = True) -> Plan:
        model = self.gate.model_at(float(history.recent.time[-1]), trials)
        memory = self._policy.memory
        plan = self._planner.plan(history, self._as_inferred(model))
        self._probe.note(plan, memory)
        return plan

    def review(self, history: History) -> Reading | None:
        """Call after the plan has gone out: this can wait, and the plan cannot."""
        reading = self._probe.read(history)
        if reading is not None:
            self.gate.observe(reading)
        return reading

    def infer(self, history: History) -> None:
        """Lets a prior watch the robot. Call after the plan has gone out, and only while the
        history's commands are the ones that the robot got."""
        models = (self.gate.candidate, self.gate.incumbent)
        model = next((m for m in models if m is not None and m.prior is not None), None)
        if model is None:
            return
        if self.inference is None or self.inference.version != model.version:
            self.inference = Inference(self._robot, model)
        self.inference.update(history)
        if inferred := self._as_inferred(model):
            self._planner.twin_of(inferred)

    def _as_inferred(self, model: InverseModel | None) -> InverseModel | None:
        if model is None or model.prior is None:
            return model
        is_watching = self.inference is not None and self.inference.version == model.version
        twin = self.inference.belief.twin if self.inference and is_watching else None
        return replace(model, physics=twin or model.physics)
