"""Scoring a model on recordings, where there is no robot to close the loop with."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.control.predictor import Predictor
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.equations import WINDOW, EquationBuilder, Equations, force_error
from sim2real_inverse.learning.residuals import network_forces
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics, memory_ticks
from sim2real_inverse.robot.recording import Recording

# Without servos to hold it, or with feet on the ground, a replay drifts off whatever the model.
_SHORT_REPLAY = 0.1


def replay(robot: Robot, physics: Physics, recording: Recording) -> Array:
    """Joint positions from the second tick on, when the logged commands are played through these
    physics. Unless servos hold a fixed base, it starts afresh from the log every 0.1 s."""
    predictor, nothing = Predictor(robot, physics), np.zeros(robot.size)
    ticks, replayed = len(recording) - 1, []
    if robot.effort_mode or robot.base_moves:
        ticks = min(ticks, max(1, round(_SHORT_REPLAY / robot.dt)))
    for start in range(0, len(recording) - ticks, ticks):
        commands = recording.command[max(0, start - memory_ticks(robot.dt)) : start + ticks]
        state = recording.qpos[start], recording.qvel[start]
        steps = predictor.roll(*state, commands, np.zeros((ticks, robot.size)), nothing)
        replayed += [predictor.data.qpos.copy() for _ in steps]
    return np.array(replayed)[:, robot.qpos_index]


def replay_errors(robot: Robot, physics: Physics, recordings: list[Recording]) -> Array:
    """A row a tick, a column a joint."""
    errors = []
    for recording in recordings:
        replayed = replay(robot, physics, recording)
        errors.append(replayed - recording.qpos[1:][: len(replayed), robot.qpos_index])
    return np.concatenate(errors)


def replay_error(robot: Robot, physics: Physics, recordings: list[Recording]) -> float:
    return _rms(replay_errors(robot, physics, recordings))


def command_errors(
    robot: Robot, model: InverseModel, training: list[Recording], test: list[Recording]
) -> dict[str, float]:
    """RMS error in recovering each command from the motion alone. All three see the same motion."""
    robot = robot.with_payload_bodies(model.physics.bodies.tolist())
    build = EquationBuilder(robot, model.training.get("window", WINDOW))
    lead = model.physics.delay + model.physics.lag
    seen, seen_commands, _ = _examples(robot, build, training, lead)
    motion, commands, baseline = _examples(robot, build, test, lead)
    if robot.effort_mode and robot.has_model:
        baseline = _needed_command(robot, motion, InverseModel(0, Physics.of_source(robot)))
    elif robot.effort_mode:
        baseline = seen_commands.mean(axis=0)
    weights = np.linalg.lstsq(_linear_inputs(seen), seen_commands, rcond=1e-8)[0]
    return {
        "baseline_rms": _rms(baseline - commands),
        "linear_rms": _rms(_linear_inputs(motion) @ weights - commands),
        "model_rms": _rms(_needed_command(robot, motion, model) - commands),
    }


def _examples(
    robot: Robot, build: EquationBuilder, recordings: list[Recording], lead: float
) -> tuple[Equations, Array, Array]:
    """Motion; the command sent `lead` seconds before it; the position just after that command."""
    parts, commands, positions = [], [], []
    for recording in recordings:
        if (equations := build(recording)) is not None:
            parts.append(equations)
            sent, q = equations.time - lead, recording.qpos[:, robot.qpos_index]
            commands.append([np.interp(sent, recording.time, c) for c in recording.command.T])
            positions.append([np.interp(sent + robot.dt, recording.time, c) for c in q.T])
    if not parts:
        raise InputError("the test data has no unbroken stretch of 0.4 s to score")
    return Equations.join(parts), np.hstack(commands).T, np.hstack(positions).T


def _needed_command(robot: Robot, motion: Equations, model: InverseModel) -> Array:
    idle = np.zeros_like(motion.q)
    lacking = force_error(robot, motion, model.physics, idle)
    lacking[:, robot.dof_index] -= network_forces(motion, model.network)
    if robot.base_moves:
        lacking -= _contact_forces(robot, motion, lacking)
    return lacking[:, robot.dof_index] / (robot.drives.gain * model.physics.strength)


def _contact_forces(robot: Robot, motion: Equations, force: Array) -> Array:
    """The least that explain the base's motion. How the feet squeeze each other is unknowable."""
    metric = robot.dof_inertia**-0.5
    touching = np.eye(robot.model.nv) - motion.projector / metric
    base = np.setdiff1d(np.arange(robot.model.nv), robot.dof_index)
    share = np.linalg.pinv(touching[:, base], rcond=0.05) @ (force * metric)[:, base, None]
    return (touching @ share)[..., 0] / metric


def _linear_inputs(motion: Equations) -> Array:
    return np.c_[motion.features.reshape(len(motion), -1), np.ones(len(motion))]


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
