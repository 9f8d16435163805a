"""The gates of all the cameras, as the operator and the planner meet them."""

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.gate import CameraStatus, TranslatorGate
from sim2real_inverse.learning.camera.translator import from_bytes, translated_cameras
from sim2real_inverse.learning.camera.wording import describe_camera
from sim2real_inverse.policy.runtimes.onnx import load_runtime
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.vision.pictures import as_floats


class TranslatorChoice:
    def __init__(self, robot: Robot) -> None:
        self._robot, cameras = robot, robot.config.cameras
        self.gates = {
            name: TranslatorGate(cameras[name].rate) for name in translated_cameras(robot)
        }
        if self.gates:
            # Later, it would make a plan late.
            load_runtime()

    @property
    def status(self) -> dict[str, CameraStatus]:
        """By camera."""
        return {name: gate.status for name, gate in self.gates.items()}

    @property
    def waiting(self) -> str | None:
        """The first camera whose translator awaits approval."""
        return next((name for name, gate in self.gates.items() if gate.briefing), None)

    @property
    def news(self) -> str:
        """What the operator should know."""
        if (name := self.waiting) is not None:
            told = self.gates[name].briefing[0]
            return f"a translator awaits approval. {told}. Call approve or rollback"
        names = ", ".join(name for name, gate in self.gates.items() if gate.is_unfamiliar)
        return (
            names
            and f"the pictures of {names} are unlike its translator's data; not translating them"
        )

    def offer(self, name: str, file: bytes) -> None:
        """A message from the trainer. With no file, it has withdrawn its translator."""
        if not file:
            while self.gates[name].rollback("the trainer has withdrawn it"):
                pass
            return
        robot, translator = self._robot, from_bytes(file, self._robot)
        fovy = robot.model.camera(robot.config.cameras[translator.camera].camera).fovy[0]
        briefing = [
            describe_camera(translator.camera, translator.twin, fovy)
        ] * robot.needs_approval
        self.gates[translator.camera].offer(translator, briefing)

    def show(self, name: str, picture: Array, may_try: bool, corrects: bool) -> Array:
        """What the policy gets for a new picture."""
        return (
            self.gates[name].show(picture, may_try, corrects)
            if name in self.gates
            else as_floats(picture)
        )

    def approve(self, name: str, version: int | None) -> str:
        """Lets that camera's candidate be used, if it is the one that was meant."""
        gate = self.gates[name]
        if gate.candidate is None or version not in (None, gate.candidate.version):
            raise InputError(f"another translator of {name} has come; read its findings")
        gate.briefing = []
        return f"translator {gate.candidate.version} of {name} is on probation"

    def rollback(self) -> str:
        """Drops each camera's newest. Empty if none has any."""
        dropped = ((name, gate.rollback()) for name, gate in self.gates.items())
        return "; ".join(
            f"dropped translator {version} of {name}" for name, version in dropped if version
        )
