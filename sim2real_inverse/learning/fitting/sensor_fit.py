"""Finding wrong zeros, a tilted IMU and filtered velocities.

A wrong angle moves a foot, and so the lever through which the ground's force loads each joint. The
equations of motion are linearised in the angles, and solved together with the twin's own values.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import mujoco
import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter1d

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.sensor_errors import (
    LONGEST_LAG,
    MOST_ANGLE,
    SensorErrors,
    recalibrated,
)
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.fitting.equations import EquationBuilder, Equations, force_error
from sim2real_inverse.learning.fitting.model_fit import split
from sim2real_inverse.learning.fitting.residuals import acting_commands, dof_strength, misfit
from sim2real_inverse.learning.fitting.twin_fit import TwinProblem, fit_twin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_SPREAD = 0.05  # rad, of each angle before any data
_GAIN = 0.95  # Of the held-out misfit, which new angles must be below.
_FURTHER_GAIN = 0.975  # Likewise, once the sensors are known to be wrong.
_MOST_SAMPLES = 1200  # 24 s
# Soft feet and other lasting errors do not average out. Were the data taken at its full worth, it
# would pull on the combinations of angles that it hardly shows.
_WORTH = 45  # Samples that all of it counts as.
_STEPS, _MOST_SECONDS = 4, 30.0  # Of Gauss-Newton; s of data
_SMOOTHING = 0.008  # s, which hides the encoders' steps


def sensor_errors(robot: Robot, recordings: Sequence[Recording]) -> SensorErrors:
    """All that these show, in one go."""
    errors, build = SensorErrors.none(robot), EquationBuilder(robot)
    sample = spread_out(recordings, _MOST_SECONDS, robot.dt)
    for _ in range(_STEPS if robot.base.ground.feet else 0):
        mended = [recalibrated(robot, errors, part) for part in sample]
        data = list(filter(None, map(build, mended)))
        if not data or (better := better_angles(robot, errors, mended, data)) is None:
            break
        errors = better
    return replace(errors, velocity_lag=velocity_lag(robot, sample))


def as_mended(
    robot: Robot, model: InverseModel, recordings: Sequence[Recording]
) -> list[Recording]:
    """The readings that a model's twin and network are for."""
    errors = model.sensors or SensorErrors.none(robot)
    return [recalibrated(robot, errors, recording) for recording in recordings]


def better_angles(
    robot: Robot,
    errors: SensorErrors,
    recordings: Sequence[Recording],
    data: Sequence[Equations],
    previous: InverseModel | None = None,
) -> SensorErrors | None:
    """One step of Gauss-Newton from the `errors` that the recordings and their equations were
    mended for, if held-out data supports it. An arm's weight shows its zeros too faintly to tell
    them from its links."""
    if not robot.base.ground.feet:
        return None
    training, held_out = _split(robot, data)
    twin = fit_twin(robot, training, start=None if previous is None else previous.twin).twin
    fitted, checked = (_linearised(robot, twin, part) for part in (training, held_out))
    parameters, count = TwinParameters.of(robot, twin), len(errors.angles)
    precision = block_diag(parameters.prior_precision, np.eye(count))
    present = (parameters.pack(twin) - parameters.prior_mean) / parameters.prior_spread
    worth = min(1.0, math.sqrt(_WORTH * robot.model.nv / len(fitted[1])))
    jacobian, residual = worth * fitted[0], worth * fitted[1]
    step = -np.linalg.solve(
        jacobian.T @ jacobian + precision,
        jacobian.T @ residual + precision @ np.r_[present, errors.angles / _SPREAD],
    )
    jacobian, residual = checked
    gain = _FURTHER_GAIN if errors.angles.any() else _GAIN
    if not np.abs(residual + jacobian @ step).mean() < gain * np.abs(residual).mean():
        return None
    better = errors.with_angles(
        np.clip(errors.angles + _SPREAD * step[-count:], -MOST_ANGLE, MOST_ANGLE)
    )
    # The slopes do not show a loaded foot that the step would lift off the ground.
    build, change = EquationBuilder(robot), better.beyond(errors)
    mended = list(filter(None, (build(recalibrated(robot, change, part)) for part in recordings)))
    refitted = fit_twin(robot, _split(robot, mended)[0], start=twin).twin
    before, after = (
        misfit(robot, Equations.join(e), t) for e, t in ((data, twin), (mended, refitted))
    )
    return better if after < before else None


def _split(robot: Robot, data: Sequence[Equations]) -> tuple[Equations, Equations]:
    training, held_out = split(robot, Equations.join(data))
    runs = np.arange(len(training)) // 50
    return training[runs % (1 + len(training) // _MOST_SAMPLES) == 0], held_out


def _linearised(robot: Robot, twin: Twin, equations: Equations) -> tuple[Array, Array]:
    """The weighted residuals, and their slopes by the twin's values and then by the angles."""
    problem = TwinProblem(
        robot, equations, np.zeros_like(equations.q), TwinParameters.of(robot, twin)
    )
    errors, jacobian, weights = problem.linearised(problem.parameters.pack(twin))
    acting = acting_commands(robot, equations, twin.delay, twin.lag)
    turned = _ground_stiffness(robot, equations, force_error(robot, equations, twin, acting))
    slopes = equations.projector @ turned[..., [*robot.dof_index, 3, 4]]
    slopes *= _SPREAD * (weights / dof_strength(robot, equations, twin))[..., None]
    whole = np.concatenate([jacobian, slopes], axis=2)
    return whole.reshape(errors.size, -1), errors.ravel()


def _ground_stiffness(robot: Robot, equations: Equations, lacking: Array) -> Array:
    """(samples, dofs, dofs): how the torques of the feet's forces change as each dof turns. The
    forces are those that best supply what is `lacking`."""
    model, data, feet = robot.model, mujoco.MjData(robot.model), robot.base.ground.feet
    linear, angular = np.zeros((2, len(equations), len(feet), 3, model.nv))
    for data.qpos[:], moves, turns in zip(equations.qpos, linear, angular, strict=True):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for foot, move, turn in zip(feet, moves, turns, strict=True):
            mujoco.mj_jacGeom(model, data, move, turn, foot)
    metric = robot.dof_inertia**-0.5
    reach = (linear * equations.touching[..., None, None] * metric).reshape(
        len(linear), -1, model.nv
    )
    forces = np.linalg.pinv(reach.swapaxes(1, 2), rcond=1e-3) @ (lacking * metric)[..., None]
    turned = np.cross(linear, forces.reshape(len(linear), -1, 3, 1), axis=2)
    # Entry (k, m) is for a turn of k, and holds where k carries m.
    carried = np.einsum("sfik,sfim->skm", angular, turned)
    order = np.maximum(np.arange(model.nv), 5 * (np.arange(model.nv) >= 3))
    stiffness: Array = np.where(order[:, None] >= order, carried.swapaxes(1, 2), carried)
    return stiffness


def velocity_lag(robot: Robot, recordings: Sequence[Recording]) -> float:
    """How far the reported velocities trail the positions' own rate, s."""
    sums = np.zeros(2)
    for motion in recordings:
        rates = np.diff(motion.qpos[:, robot.qpos_index], axis=0) / robot.dt
        both = np.array([rates, motion.qvel[1:, robot.dof_index]])
        own, reported = gaussian_filter1d(both, max(_SMOOTHING / robot.dt, 0.5), axis=1)
        change = (reported[2:] - reported[:-2]) / (2 * robot.dt)
        # The two have noises of their own, which this product averages out.
        check = (own[2:] - own[:-2]) / (2 * robot.dt)
        sums += ((own - reported)[1:-1] * change).sum(), (check * change).sum()
    lag = float(sums[0] / sums[1]) if sums[1] > 0 else 0.0
    return min(lag, LONGEST_LAG) if lag > robot.dt / 2 else 0.0
