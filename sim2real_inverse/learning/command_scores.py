"""Scoring a model by how well it recovers each command from the motion alone."""

from dataclasses import replace

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.fallback import Fallback, linear_inputs
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import (
    WINDOW,
    EquationBuilder,
    Equations,
    force_error,
)
from sim2real_inverse.learning.fitting.residuals import network_forces
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_SHARE_STEPS = 10


def command_error(robot: Robot, model: InverseModel, recordings: list[Recording]) -> float:
    """RMS, between the logged commands and those that the model needs for their motion."""
    robot = robot.with_payload_bodies(model.twin.bodies.tolist())
    motion, commands, _ = _examples(robot, _windows(model)[-1], recordings, _lead(model))
    return rms(_needed_command(robot, motion, model) - commands)


def with_fallback(
    robot: Robot, model: InverseModel, training: list[Recording], test: list[Recording]
) -> tuple[InverseModel, dict[str, float]]:
    """The model, blended with the plain inverses if one of them beats it; and the errors of all.
    Each gets whichever of the model's windows suits it better."""
    robot, lead = robot.with_payload_bodies(model.twin.bodies.tolist()), _lead(model)
    naive, linear, blends = [], [], []
    for window in dict.fromkeys(_windows(model)):
        seen, seen_commands, _ = _examples(robot, window, training, lead)
        motion, commands, baseline = _examples(robot, window, test, lead)
        torque = seen_commands.mean(axis=0)
        if robot.has_model:
            torque = _needed_command(robot, motion, InverseModel(0, Twin.of_source(robot)))
        baseline = robot.drives.choose(baseline, torque, motion.dq)
        known, inputs = linear_inputs(seen.features), linear_inputs(motion.features)
        weights = np.linalg.lstsq(known, seen_commands, rcond=1e-8)[0]
        naive.append(rms(baseline - commands))
        linear.append(rms(inputs @ weights - commands))
        own = _needed_command(robot, motion, model)
        shares = _best_shares(commands - own, inputs @ weights - own, baseline - own)
        blend = Fallback(weights, shares, _whitening(np.vstack([known, inputs])))
        blends.append((rms(blend(motion.features, own, baseline) - commands), blend))
    errors = {"baseline_rms": min(naive), "linear_rms": min(linear)}
    error = command_error(robot, model, test)
    # On the ground, a linear inverse has only learned the gait, and could not balance the robot.
    if error > min(errors.values()) and not robot.base.moves:
        error, blend = min(blends, key=lambda pair: pair[0])
        model = replace(model, fallback=blend)
    return model, errors | {"model_rms": error}


def _best_shares(wanted: Array, *changes: Array) -> Array:
    """Of two changes, in steps, and at most one in all."""
    columns = np.array([change.ravel() for change in changes])
    steps = np.linspace(0, 1, _SHARE_STEPS + 1)
    shares = np.array([(a, b) for a in steps for b in steps if a + b < 1.001])
    costs = ((shares @ (columns @ columns.T) - 2 * columns @ wanted.ravel()) * shares).sum(axis=1)
    return shares[costs.argmin()]


def _whitening(inputs: Array) -> Array:
    variances, axes = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    whitening = axes / np.sqrt(np.maximum(variances, 1e-12 * variances.max()))
    return whitening / np.linalg.norm(inputs @ whitening, axis=1).max()


def _windows(model: InverseModel) -> tuple[float, float]:
    """The twin's, and the network's."""
    window = model.training.get("window", WINDOW)
    return window, model.training.get("network_window", window)


def _lead(model: InverseModel) -> float:
    return model.twin.delay + model.twin.lag


def _examples(
    robot: Robot, window: float, recordings: list[Recording], lead: float
) -> tuple[Equations, Array, Array]:
    """Motion; the command sent `lead` seconds before it; the position just after that command."""
    build, parts, commands, positions = EquationBuilder(robot, window), [], [], []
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
    drives, strength = motion.drives(robot), model.twin.strength
    # Under these commands the drives give nothing, so the error is all that the motion takes.
    idle = drives.command_for(0 * motion.q, motion.q, motion.dq, strength)
    lacking = force_error(robot, motion, model.twin, idle)
    lacking[:, robot.dof_index] -= network_forces(motion, model.network)
    if robot.base.moves:
        lacking -= _contact_forces(robot, motion, lacking)
    return drives.command_for(lacking[:, robot.dof_index], motion.q, motion.dq, strength)


def _contact_forces(robot: Robot, motion: Equations, force: Array) -> Array:
    """The least that explain the base's motion. How the feet squeeze each other is unknowable."""
    metric = robot.dof_inertia**-0.5
    touching = np.eye(robot.model.nv) - motion.projector / metric
    base = np.setdiff1d(np.arange(robot.model.nv), robot.dof_index)
    share = np.linalg.pinv(touching[:, base], rcond=0.05) @ (force * metric)[:, base, None]
    return (touching @ share)[..., 0] / metric
