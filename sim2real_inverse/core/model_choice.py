"""Which model each plan is under: the gate's choice, for as long as that explains the robot."""

import secrets
from dataclasses import replace

from sim2real_inverse.arrays import Array
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.repertoire import Repertoire
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.core.translator_choice import TranslatorChoice
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.learning.authority import Authority
from sim2real_inverse.learning.briefing import briefing
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.learning.inference import Inference
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.schema.other_policy import DEFAULT

_SHOWN_VERDICTS = 24  # Enough for a trainer that has missed a minute, or a fault.
_READING_TIME = 1.0  # s: an approval that comes sooner was meant for the model before.


class ModelChoice:
    def __init__(self, robot: Robot, bus: Bus, repertoire: Repertoire) -> None:
        self._robot, self._bus, self._repertoire = robot, bus, repertoire
        self.gate = Gate(robot.base.defaults.max_chatter)
        self.translators, self._translator_is_newest = TranslatorChoice(robot), False
        self._approved: set[int] = set()
        self._briefing: list[str] = []
        self._offered_at = 0.0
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
        return self.corrects and (self.tries_models or self.gate.is_retrial) and not self._waits

    @property
    def request(self) -> str:
        """What to tell the operator, while a candidate waits for approval."""
        if not (self._waits and self.gate.candidate):
            return ""
        told = "".join(f"{sentence}. " for sentence in self._briefing)
        return (
            f"model {self.gate.candidate.version} awaits approval. {told}Call approve or rollback"
        )

    @property
    def _waits(self) -> bool:
        candidate = self.gate.candidate
        is_new = candidate is not None and candidate.version not in self._approved
        return is_new and self._robot.needs_approval

    @property
    def _authority(self) -> Authority:
        return self._repertoire.active.authority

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
        if not self._authority.is_standing:
            return "the robot is not standing on its feet"
        if incumbent is not None and not self._authority.explains(incumbent):
            return f"model {incumbent.version} explains the motion worse than the simulator does"
        return ""

    def offer(self, model: InverseModel) -> None:
        """Puts a model on probation, or in use if it is trusted."""
        self.gate.offer(model)
        self._approved |= {accepted.version for accepted in self.gate.accepted}
        if self.gate.candidate is model and self._waits:
            self._briefing, self._offered_at = briefing(self._robot, model), self._bus.now()
        self.share_status()

    def show(self, camera: str, picture: Array) -> Array:
        """What the policy gets for a camera's new picture."""
        return self.translators.show(camera, picture, self.tries_models, self.corrects)

    def approve(self, version: int | None = None, camera: str = "") -> str:
        """Lets the waiting candidate be tried, if it is the one that was meant. A model goes before
        a translator."""
        if version is None and not self._waits:
            camera = self.translators.waiting or ""
        if camera:
            return self.translators.approve(camera, version)
        if not (self._waits and (candidate := self.gate.candidate)):
            raise InputError("no model awaits approval")
        is_read = self._bus.now() - self._offered_at >= _READING_TIME
        if not (is_read if version is None else version == candidate.version):
            raise InputError(f"model {candidate.version} has only just come; read its findings")
        self._approved.add(candidate.version)
        self.share_status()
        return f"model {candidate.version} is on probation"

    def change_policy(self) -> None:
        """The model stays. What was measured under the last policy does not count for this one."""
        self._authority.reset()
        self.gate.change_policy(self._repertoire.active.name)

    def rollback(self) -> str:
        """Drops the candidate, or else whichever of model and translator came into use last, and
        says what is left."""
        is_older = self._translator_is_newest or self.gate.incumbent is None
        if self.gate.candidate is None and is_older and (dropped := self.translators.rollback()):
            self.share_status()
            return dropped
        verdict, incumbent = self.gate.rollback(), self.gate.incumbent
        self.share_status()
        if verdict is None:
            return "no model is in use"
        now = "the policy's own commands" if incumbent is None else f"model {incumbent.version}"
        return f"dropped model {verdict.version}; now using {now}"

    def at(self, recent: Recording, is_driving: bool) -> InverseModel | None:
        """The model for a plan from the newest state."""
        gate, stands, sag = self.gate, self._authority.is_standing, 0.0
        # A prior knows only the motions of the policy that it was trained with.
        is_foreign = self._repertoire.active.name != DEFAULT
        trials = is_driving and stands and self.is_trying
        trials &= not (is_foreign and gate.candidate and gate.candidate.prior)
        if trials and gate.candidate is not None:
            rivals = (
                self.as_inferred(gate.candidate),
                gate.incumbent and self.as_inferred(gate.incumbent),
            )
            sag = self._repertoire.active.contact.sag_without(recent, *rivals)
        model = gate.model_at(float(recent.time[-1]), trials, sag)
        if model is None or not (self.corrects and stands and self._authority.explains(model)):
            return None
        return None if is_foreign and model.prior else self.as_inferred(model)

    def check(self, history: History) -> bool:
        """Call after a plan, as `Authority.update`. True if a check was due."""
        gate, contact = self.gate, self._repertoire.active.contact
        models = [model for model in (gate.candidate, gate.incumbent) if model is not None]
        if prior := next((model for model in models if model.prior is not None), None):
            if self.inference is None or self.inference.version != prior.version:
                self.inference = Inference(self._robot, prior)
            self.inference.update(history)
        checked = [contact.as_loaded(self.as_inferred(model)) for model in models]
        touches = contact.is_touching or contact.is_handling
        was_due = self._authority.update(history.recent, checked, touches)
        if gate.candidate is not None and not self._authority.explains(gate.candidate):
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
            self._briefing * self._waits,
            self.translators.status,
        )
        if status != self._status:
            if status.cameras != self._status.cameras or status.accepted != self._status.accepted:
                self._translator_is_newest = status.cameras != self._status.cameras
            self._status = status
            self._send_status(status)
