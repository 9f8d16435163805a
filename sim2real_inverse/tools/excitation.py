"""`excite`: the short trajectory that best separates what is still uncertain of a mounted robot.

Each candidate is a sum of sines about home, scaled to the limits. The one whose equations of motion
add the most information is kept, which is a D-optimal design.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tracking.clearance import Clearance
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.terms import largest_torque
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.fitting.equations import EquationBuilder
from sim2real_inverse.learning.fitting.twin_fit import TwinProblem
from sim2real_inverse.outputs import check_outputs, write_output
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, model_state

_HEADING = "# A trajectory from sim2real_inverse, as a trajectory_msgs/JointTrajectory.\n"
_CANDIDATES, _SINES = 24, 4
_SLOWEST, _FASTEST = 0.5, 8.0  # rad/s of the sines, below a gear's resonance
_RAMP = 1.5  # s in which it grows from rest, and dies away
_FURTHEST, _USUAL_SPEED = 1.0, 2.0  # rad from home; rad/s, where no limit is stated
_SPEED_SHARE, _TORQUE_SHARE = 0.5, 0.6  # Of the limits, since the robot is not its twin.
_CHECKED = 0.02  # s between the states that are checked
_POINTS = 0.05  # s between the points that are written
_SHRINK, _TRIES = 0.75, 10
_NOISE = 0.1  # Of a drive's limit, in a sample: much, since the twin's errors last.


@dataclass(frozen=True)
class _Sines:
    amplitudes: Array
    """(sines, joints), as are the other two."""
    frequencies: Array
    phases: Array
    seconds: float

    def __call__(self, times: Array) -> Array:
        """Offsets from home, velocities and accelerations."""
        step = 1e-4
        before, now, after = (self._offsets(times + shift) for shift in (-step, 0.0, step))
        return np.array([now, (after - before) / (2 * step), (after - 2 * now + before) / step**2])

    def scaled(self, factors: Array | float) -> "_Sines":
        return replace(self, amplitudes=self.amplitudes * factors)

    def _offsets(self, times: Array) -> Array:
        x = np.clip(np.minimum(times, self.seconds - times) / _RAMP, 0.0, 1.0)[:, None]
        waves = self.amplitudes * np.sin(times[:, None, None] * self.frequencies + self.phases)
        return x**3 * (10 - 15 * x + 6 * x**2) * waves.sum(axis=1)


def write_excitation(
    robot: Robot, model: InverseModel | None, out: Path, seconds: float, seed: int
) -> dict[str, Any]:
    """Returns what `excite --json` prints."""
    if robot.base.moves:
        raise InputError("a robot with a moving base cannot follow a trajectory; a run explores it")
    check_outputs([out])
    design, random = _Design(robot, model, seconds), np.random.default_rng(seed)
    feasible = list(filter(None, (design.draw(random) for _ in range(_CANDIDATES))))
    if not feasible:
        raise InputError(
            "no motion about home is within the limits and clear of collisions; give another home"
        )
    best = max(feasible, key=design.information)
    times = np.linspace(0, seconds, round(seconds / _POINTS) + 1)
    q, dq, ddq = best(times)
    rows = zip(
        times + _RAMP,
        *(np.round(own, 5).tolist() for own in (robot.home + q, dq, ddq)),
        strict=True,
    )
    points = [_point(*row) for row in rows]
    message = {"joint_names": robot.joints, "points": points}
    write_output(
        out,
        (
            _HEADING + yaml.safe_dump(message, sort_keys=False, default_flow_style=None, width=200)
        ).encode(),
    )
    notes = [] if robot.model.ngeom else ["the model has no shapes, so collisions were not checked"]
    return {"trajectory": str(out), "seconds": seconds + _RAMP, "notes": [*robot.notes, *notes]}


def _point(time: float, *values: list[float]) -> dict[str, Any]:
    sec, nanosec = divmod(round(1e3 * time) * 10**6, 10**9)
    point = dict(zip(("positions", "velocities", "accelerations"), values, strict=True))
    return {**point, "time_from_start": {"sec": sec, "nanosec": nanosec}}


class _Design:
    def __init__(self, robot: Robot, model: InverseModel | None, seconds: float) -> None:
        self._twin = Twin.of_source(robot) if model is None else model.twin
        self._robot = robot = robot.with_payload_bodies(self._twin.bodies.tolist())
        self._seconds, self._clearance = seconds, Clearance(robot)
        self._dynamics, self._build = (
            Dynamics(robot, self._twin.build(robot)),
            EquationBuilder(robot),
        )
        self._parameters = own = TwinParameters.of(robot, self._twin).with_known(robot)
        self._left = np.ones(len(own.centre))
        """Of each value's spread before any data."""
        if model is not None and model.uncertainty is not None:
            self._left = np.minimum(own.pack(model.uncertainty) / own.prior_spread, 1.0)

    def draw(self, random: np.random.Generator) -> _Sines | None:
        """As large as the limits allow, or None."""
        robot, limits, shape = self._robot, self._robot.limits, (_SINES, self._robot.size)
        frequencies = np.exp(random.uniform(np.log(_SLOWEST), np.log(_FASTEST), shape))
        amplitudes = random.uniform(0.2, 1, shape) / frequencies
        sines = _Sines(amplitudes, frequencies, random.uniform(0, math.tau, shape), self._seconds)
        times = np.arange(0, self._seconds, _CHECKED)
        away, speed, _ = np.abs(sines(times)).max(axis=1)
        room = np.minimum(limits.upper - robot.home, robot.home - limits.lower)
        room = np.clip(0.8 * (room - robot.config.limits.joint_margin), 0.0, _FURTHEST)
        fastest = _SPEED_SHARE * np.where(
            np.isfinite(limits.velocity), limits.velocity, _USUAL_SPEED
        )
        sines = sines.scaled(np.minimum(room / away, fastest / speed))
        for _ in range(_TRIES):
            if self._is_safe(sines, times, room > 0):
                return sines
            sines = sines.scaled(_SHRINK)
        return None

    def information(self, sines: _Sines) -> float:
        """The logarithm of the factor by which it would shrink the values' uncertain volume."""
        robot, twin = self._robot, self._twin
        times = np.arange(0, self._seconds, robot.dt)
        away, dq, _ = sines(times)
        coarse = np.arange(0, self._seconds + _CHECKED, _CHECKED)
        torque = np.transpose(
            [np.interp(times, coarse, own) for own in self._torques(sines, coarse).T]
        )
        commands = robot.drives.command_for(torque, robot.home + away, dq, twin.strength)
        equations = self._build(
            Recording(times, *model_state(robot, robot.home + away, dq, None), commands)
        )
        assert equations is not None
        problem = TwinProblem(robot, equations, np.zeros_like(equations.q), self._parameters)
        noise = _NOISE * largest_torque(robot) / np.sqrt(robot.dof_inertia[robot.dof_index])
        slopes = problem.slopes(self._parameters.pack(twin))[:, robot.dof_index] / noise[:, None]
        flat = slopes.reshape(-1, len(self._left)) * self._left
        return float(np.linalg.slogdet(np.eye(len(self._left)) + flat.T @ flat)[1]) / 2

    def _is_safe(self, sines: _Sines, times: Array, moves: Array) -> bool:
        robot, (away, dq, _) = self._robot, sines(times)
        holding = np.abs(self._dynamics.gravity(robot.home))
        most = robot.drives.effort * np.minimum(
            1.0, self._twin.strength if not robot.drives.hold_themselves else 1.0
        )
        allowed = _TORQUE_SHARE * most + (1 - _TORQUE_SHARE) * holding
        if (np.abs(self._torques(sines, times)) > allowed).any():
            return False
        states = zip(robot.home + away, dq, strict=True)
        return bool(moves.any()) and all(
            self._clearance.allowed(*state)[moves].all() for state in states
        )

    def _torques(self, sines: _Sines, times: Array) -> Array:
        away, dq, ddq = sines(times)
        rigid = np.array([*map(self._dynamics.joint_inverse, self._robot.home + away, dq, ddq)])
        return rigid + self._twin.friction * np.sign(dq)
