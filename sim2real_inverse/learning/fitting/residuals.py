"""How far a model is from explaining the equations of motion."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.residual_network import ResidualNetwork
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import command_response
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations, force_error
from sim2real_inverse.robot.model import Robot

MOST_UNEXPLAINED = 0.4
"""Of the drives' torques. A twin that leaves more says nothing of its robot."""


def acting_commands(robot: Robot, equations: Equations, delay: float, lag: float) -> Array:
    """The command that has reached the drives at each sample."""
    # An acceleration is centred on its sample, so part of it is the last tick's doing.
    response = command_response(delay + robot.mid_tick, lag, robot.dt).astype(np.float32)
    flat = equations.commands.reshape(-1, len(response))
    return (flat @ response).reshape(equations.q.shape).astype(float)


def network_forces(equations: Equations, network: ResidualNetwork | None) -> Array:
    """The joint torques that it explains at each sample; zero with no network."""
    if network is None:
        return np.zeros_like(equations.q)
    return network(equations.features.swapaxes(0, 1))


def given_strength(robot: Robot, equations: Equations, twin: Twin) -> Array:
    """Each drive's, less the share of its torque that the twin says it fails to give."""
    strength: Array = twin.strength
    if not (limits := [term for term in twin.joint_terms if term.limits_drive]):
        return strength
    acting = acting_commands(robot, equations, twin.delay, twin.lag)
    asked = equations.drives(robot).torque_of(acting, equations.q, equations.dq, strength)
    motion = Motion(equations.q, equations.dq, equations.ddq, equations.slip, asked=asked)
    given, whole = np.abs([asked - twin.torque(motion, limits), asked]).mean(axis=1) + 1e-9
    return np.multiply(strength, given / whole)


def drive_shares(robot: Robot, equations: Equations) -> Array:
    """How much each drive counts in a moving base's strength: as much as its torque shows. Else a
    humanoid's idle wrists would be made strong, to shrink the errors of its legs."""
    torque = equations.drives(robot).torque_of(
        equations.commands[..., -1], equations.q, equations.dq
    )
    shown = (equations.visibility[:, robot.dof_index] * torque**2).sum(axis=0) ** 0.5 + 1e-9
    shares: Array = shown / shown.sum()
    return shares


def dof_strength(robot: Robot, equations: Equations, twin: Twin) -> Array:
    """Errors are divided by this, or a twin with no mass and no strength would fit anything."""
    given = given_strength(robot, equations, twin)
    strength = np.full(robot.model.nv, given @ drive_shares(robot, equations))
    if not robot.base.moves:
        strength[robot.dof_index] = given
    return strength


def residuals(robot: Robot, equations: Equations, twin: Twin, forces: Array) -> Array:
    """(samples, dofs), given the joint `forces` that the network accounts for."""
    acting = acting_commands(robot, equations, twin.delay, twin.lag)
    error = force_error(robot, equations, twin, acting)
    error[:, robot.dof_index] -= forces
    projected: Array = (equations.projector @ error[..., None])[..., 0]
    return projected / dof_strength(robot, equations, twin)


def misfit(
    robot: Robot, equations: Equations, twin: Twin, network: ResidualNetwork | None = None
) -> float:
    """One figure for a model: its mean absolute residual."""
    forces = network_forces(equations, network)
    return float(np.abs(residuals(robot, equations, twin, forces)).mean())


def unexplained_share(robot: Robot, equations: Equations, twin: Twin, forces: Array) -> float:
    """The residuals, as a share of the drives' torques."""
    acting = acting_commands(robot, equations, twin.delay, twin.lag)
    asked = equations.motion(robot, twin, acting).asked
    given = (equations.projector[:, :, robot.dof_index] @ np.asarray(asked)[..., None])[..., 0]
    size = np.abs(given / dof_strength(robot, equations, twin)).mean()
    return float(np.abs(residuals(robot, equations, twin, forces)).mean() / max(size, 1e-12))
