"""The torques that the twin needs to move as the source simulator does."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.contact_load import ContactLoad
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

_SLIP_SPEED = 0.01  # rad/s over which friction turns round, so that it does not chatter
_CLEAR_SPEED = 0.05  # rad/s, below which a measured velocity may be noise
_BREAKAWAY_TIME = 0.015  # s by which friction is anticipated, about a policy period


def slip_direction(velocity: Array, acceleration: Array | float = 0.0) -> Array:
    """The sign of dry friction, softened. A joint at rest slips the way that it is pushed."""
    return np.tanh((velocity + _BREAKAWAY_TIME * acceleration) / _SLIP_SPEED)


class TwinInverse:
    """Works on the difference between twin and source, so the source's contacts stay valid."""

    def __init__(self, robot: Robot, twin: Twin) -> None:
        self._twin, self._nominal = twin, Twin.of_source(robot)
        bodies_only = twin.changed(damping=self._nominal.damping, armature=self._nominal.armature)
        self._bodies = Dynamics(robot, bodies_only.build(robot))
        self._source = Dynamics(robot)
        self._contacts = ContactLoad(robot)

    def body_load(self, qpos: Array, qvel: Array, stepped: mujoco.MjData, share: float) -> Array:
        """Extra torque for the twin's masses, given the source just stepped from this state.
        `share` is the part of the acceleration that will come about."""
        qacc = share * stepped.qacc
        extra = self._bodies.inverse(qpos, qvel, qacc) - self._source.inverse(qpos, qvel, qacc)
        support = self._contacts.support(self._source.model, stepped)
        return self._contacts.joint_torques(extra, support)

    def joint_load(self, planned: Motion, share: float, measured: Array) -> Array:
        """Extra torque for the twin's joint terms, such as friction. A joint that is not free
        slips only as its `measured` velocity says, and not as it is planned to."""
        slip = share * planned.slip
        slip += (1 - share) * np.tanh((measured / _CLEAR_SPEED) ** 3)
        motion = planned._replace(ddq=share * planned.ddq, slip=slip)
        twin, nominal = self._twin, self._nominal
        own = (twin.armature - nominal.armature) * motion.ddq + (
            twin.damping - nominal.damping
        ) * motion.dq
        motion = motion._replace(load=planned.load + own - nominal.friction * slip)
        return twin.torque(motion, twin.joint_terms) - nominal.torque(motion, nominal.joint_terms)
