"""Scoring a model on recordings, where there is no robot to close the loop with."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.control.predictor import Predictor
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.equations import EquationBuilder, Equations, force_error
from sim2real_inverse.learning.residuals import network_forces
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics, memory_ticks
from sim2real_inverse.robot.recording import Recording

# Without servos to hold it, or with feet on the ground, a replay drifts off whatever the model.
_SHORT_REPLAY = 0.1


def replay_error(robot: Robot, physics: Physics, recordings: list[Recording]) -> float:
    """RMS joint position error when the logged commands are played through these physics."""
    predictor, errors = Predictor(robot, physics), []
    nothing = np.zeros(robot.size)
    for recording in recordings:
        ticks = len(recording) - 1
        if robot.effort_mode or robot.base_moves:
            ticks = min(ticks, max(1, round(_SHORT_REPLAY / robot.dt)))
        for start in range(0, len(recording) - ticks, ticks):
            commands = recording.command[max(0, start - memory_ticks(robot.dt)) : start + ticks]
            state = recording.qpos[start], recording.qvel[start]
            steps = predictor.roll(*state, commands, np.zeros((ticks, robot.size)), nothing)
            replayed = np.array([predictor.data.qpos.copy() for _ in steps])
            errors.append((replayed - recording.qpos[start + 1 :][:ticks])[:, robot.qpos_index])
    return _rms(np.concatenate(errors))


def command_errors(
    robot: Robot, model: InverseModel, training: list[Recording], test: list[Recording]
) -> dict[str, float]:
    """RMS error in recovering each command from the motion alone. For fixed bases."""
    lead = round((model.physics.delay + model.physics.lag) / robot.dt)
    seen, seen_commands, _ = _examples(robot, training, lead)
    motion, commands, next_position = _examples(robot, test, lead)
    baseline = next_position
    if robot.effort_mode:
        baseline = _needed_command(robot, motion, InverseModel(0, Physics.of_source(robot)))
    weights = np.linalg.lstsq(_linear_inputs(seen), seen_commands, rcond=1e-8)[0]
    return {
        "baseline_rms": _rms(baseline - commands),
        "linear_rms": _rms(_linear_inputs(motion) @ weights - commands),
        "model_rms": _rms(_needed_command(robot, motion, model) - commands),
    }


def _examples(
    robot: Robot, recordings: list[Recording], lead: int
) -> tuple[Equations, Array, Array]:
    """Motion; the command sent `lead` ticks before it; the position just after that command."""
    build, parts, commands, positions = EquationBuilder(robot), [], [], []
    for recording in recordings:
        equations = build(recording)
        if equations is not None:
            rows = np.maximum(0, recording.time.searchsorted(equations.time) - lead)
            parts.append(equations)
            commands.append(recording.command[rows])
            positions.append(recording.qpos[rows + 1][:, robot.qpos_index])
    if not parts:
        raise InputError("the test data has no unbroken stretch of 0.2 s to score")
    return Equations.join(parts), np.concatenate(commands), np.concatenate(positions)


def _needed_command(robot: Robot, motion: Equations, model: InverseModel) -> Array:
    idle = np.zeros_like(motion.q)
    lacking = force_error(robot, motion, model.physics, idle)[:, robot.dof_index]
    gain = robot.drives.gain * model.physics.strength
    return (lacking - network_forces(motion, model.network)) / gain


def _linear_inputs(motion: Equations) -> Array:
    return np.c_[motion.features.reshape(len(motion), -1), np.ones(len(motion))]


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
