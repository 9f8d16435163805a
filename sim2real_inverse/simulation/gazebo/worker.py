"""Steps a Gazebo server in lockstep over two pipes. It runs in Gazebo's Python, on its own.

Arguments: the world file, the pipes to read and to write, and the settings as JSON. With none it
only checks that Gazebo imports. Each tick it reads a flag to halt and, for each joint, a command
and an extra force. It answers with positions and velocities, the base's first if that floats.
"""

import importlib
import json
import os
import struct
import sys
from typing import Any

# Jetty has no number in its names; Ionic and Harmonic do.
_RELEASES = (("gz.math", "gz.sim"), ("gz.math8", "gz.sim9"), ("gz.math7", "gz.sim8"))


def load_gazebo() -> Any:
    """The bindings of whichever release is installed."""
    for math, sim in _RELEASES:
        try:
            importlib.import_module(math)
            return importlib.import_module(sim)
        except ImportError:
            continue
    sys.exit("Gazebo's Python bindings are not installed")


class Stepper:
    def __init__(self, gz: Any, reading: int, writing: int, settings: dict[str, Any]) -> None:
        self._gz, self._writing, self._settings = gz, writing, settings
        self._requests = os.fdopen(reading, "rb")
        self._count = len(settings["drives"])
        self._request = struct.Struct(f"{1 + 2 * self._count}d")
        self._joints: list[Any] = []
        self._state = [(0.0, 0.0)] * self._count
        self._steps = 0

    def _find(self, ecm: Any) -> None:
        gz = self._gz
        model = gz.Model(gz.World(gz.world_entity(ecm)).model_by_name(ecm, "robot"))
        for index in range(self._count):
            self._joints.append(gz.Joint(model.joint_by_name(ecm, f"drive_{index}")))
            self._joints[-1].enable_position_check(ecm, True)
            self._joints[-1].enable_velocity_check(ecm, True)
        if self._settings["base"]:
            self._base = gz.Link(model.link_by_name(ecm, self._settings["base"]))
            self._base.enable_velocity_checks(ecm, True)

    def before(self, info: Any, ecm: Any) -> None:
        """Before each physics step: applies the drives' torques."""
        if not self._joints:
            self._find(ecm)
            os.write(self._writing, b"!")
        if self._steps % self._settings["substeps"] == 0:
            raw = self._requests.read(self._request.size)
            if len(raw) < self._request.size:
                os._exit(0)
            halts, *self._values = self._request.unpack(raw)
            for joint in self._joints if halts else ():
                joint.reset_velocity(ecm, [0.0])
        for index, (gain, kp, kd, least, most, origin) in enumerate(self._settings["drives"]):
            q, dq = self._state[index]
            torque = gain * self._values[index] - kp * (q + origin) - kd * dq
            # The joint itself has `kd` as damping, which the engine integrates implicitly.
            torque = min(max(torque, least), most) + kd * dq
            self._joints[index].set_force(ecm, [torque + self._values[self._count + index]])

    def after(self, info: Any, ecm: Any) -> None:
        """After each: at a tick's end, answers with the state."""
        self._state = [(joint.position(ecm)[0], joint.velocity(ecm)[0]) for joint in self._joints]
        self._steps += 1
        if self._steps % self._settings["substeps"]:
            return
        values = [*self._base_state(ecm), *(value for pair in self._state for value in pair)]
        os.write(self._writing, struct.pack(f"{len(values)}d", *values))

    def _base_state(self, ecm: Any) -> list[float]:
        if not self._settings["base"]:
            return []
        pose = self._base.world_pose(ecm)
        turn, linear = pose.rot(), self._base.world_linear_velocity(ecm)
        angular = turn.rotate_vector_reverse(self._base.world_angular_velocity(ecm))
        vectors = [[v.x(), v.y(), v.z()] for v in (pose.pos(), turn, linear, angular)]
        return [*vectors[0], turn.w(), *vectors[1], *vectors[2], *vectors[3]]


def main() -> None:
    """With no arguments, it only checks for the bindings."""
    gz = load_gazebo()
    if len(sys.argv) > 1:
        world, reading, writing, settings = sys.argv[1:]
        stepper = Stepper(gz, int(reading), int(writing), json.loads(settings))
        fixture = gz.TestFixture(world)
        fixture.on_pre_update(stepper.before)
        fixture.on_post_update(stepper.after)
        fixture.finalize()
        fixture.server().run(True, 0, False)


if __name__ == "__main__":
    main()
