"""Which model each plan is under: the gate's choice, for as long as that explains the robot."""

import secrets
from dataclasses import replace

from sim2real_inverse.control.contact.monitor import ContactMonitor
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.learning.authority import Authority
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.learning.inference import Inference
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_SHOWN_VERDICTS = 24  # Enough for a trainer that has missed a minute, or a fault.


class ModelChoice:
    def __init__(self, robot: Robot, bus: Bus, contact: ContactMonitor) -> None:
        self._robot, self._bus, self._contact = robot, bus, contact
        self.gate, self.authority = Gate(robot.base.defaults.max_chatter), Authority(robot)
        self._right_sensors = SensorErrors.none(robot)
        self.inference: Inference | None = None
        self.tries_models = True
        """While this is off, a new candidate waits."""
        self.corrects = True
        """While this is off, the robot gets the policy's own commands."""
        self._status = GateStatus(instance=secrets.token_hex(8))
        self._send_status = bus.publisher(topics.GATE)
        self._send_status(self._status)

    @property
    def is_trying(self) -> bool:
        """Whether a candidate gets its turns."""
        return self.corrects and (self.tries_models or self.gate.is_retrial)

    @property
    def sensors(self) -> SensorErrors:
        """The newest belief. All models, and the comparisons between them, go by it."""
        model = (self.is_trying and self.gate.candidate) or self.gate.incumbent
        return (model.sensors if model and self.corrects else None) or self._right_sensors

    @property
    def withheld(self) -> str:
        """Why a model that would be in use is not, if it is not."""
        incumbent = self.gate.incumbent
        if not self.corrects:
            return "the correction is switched off"
        if not self.authority.is_standing:
            return "the robot is not standing on its feet"
        if incumbent is not None and not self.authority.explains(incumbent):
            return f"model {incumbent.version} explains the motion worse than the simulator does"
        return ""

    def offer(self, model: InverseModel) -> None:
        """Puts a model on probation, or in use if it is trusted."""
        self.gate.offer(model)
        self.share_status()

    def rollback(self) -> str:
        """Drops the candidate, or else the model in use, and says what is left."""
        verdict, incumbent = self.gate.rollback(), self.gate.incumbent
        self.share_status()
        if verdict is None:
            return "no model is in use"
        now = "the policy's own commands" if incumbent is None else f"model {incumbent.version}"
        return f"dropped model {verdict.version}; now using {now}"

    def at(self, recent: Recording, is_driving: bool) -> InverseModel | None:
        """The model for a plan from the newest state."""
        gate, stands, sag = self.gate, self.authority.is_standing, 0.0
        trials = is_driving and stands and self.is_trying
        if trials and gate.candidate is not None:
            rivals = (
                self.as_inferred(gate.candidate),
                gate.incumbent and self.as_inferred(gate.incumbent),
            )
            sag = self._contact.sag_without(recent, *rivals)
        model = gate.model_at(float(recent.time[-1]), trials, sag)
        if model is None or not (self.corrects and stands and self.authority.explains(model)):
            return None
        return self.as_inferred(model)

    def check(self, history: History) -> bool:
        """Call after a plan, as `Authority.update`. True if a check was due."""
        gate, contact = self.gate, self._contact
        models = [model for model in (gate.candidate, gate.incumbent) if model is not None]
        if prior := next((model for model in models if model.prior is not None), None):
            if self.inference is None or self.inference.version != prior.version:
                self.inference = Inference(self._robot, prior)
            self.inference.update(history)
        checked = [contact.as_loaded(self.as_inferred(model)) for model in models]
        touches = contact.is_touching or contact.is_handling
        was_due = self.authority.update(history.recent, checked, touches)
        if gate.candidate is not None and not self.authority.explains(gate.candidate):
            if self.is_trying and gate.candidate.prior is None and not touches:
                gate.veto(
                    "it explains the motion worse than the simulator", history.recent.time[-1]
                )
        return was_due

    def as_inferred(self, model: InverseModel) -> InverseModel:
        """A prior, with the twin that it has inferred."""
        if self.inference is None or self.inference.version != model.version:
            return model
        return replace(model, twin=self.inference.belief.twin or model.twin)

    def share_status(self) -> None:
        """Tells the other parts of the gate, if anything has changed."""
        gate = self.gate
        status = GateStatus(
            [model.version for model in gate.accepted],
            None if gate.candidate is None else gate.candidate.version,
            gate.verdicts[-_SHOWN_VERDICTS:],
            self._status.instance,
        )
        if status != self._status:
            self._status = status
            self._send_status(status)
