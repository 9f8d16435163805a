"""The term that shows a network a picture."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import Memory, Read, term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm


@term(required=("source",), optional=("channels",))
def _camera(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    """Unlike other terms it is not flattened, and does its own scaling and history."""
    cameras, source = robot.config.cameras, own.source or ""
    if source not in cameras:
        raise InputError(f"policy.observations: {unknown('camera', source, cameras)}")
    offset, scale = (np.array(each, np.float32) for each in (own.offset or [0.0], own.scale))
    if not {len(offset), len(scale)} <= {1, channels := cameras[source].shape[2]}:
        raise InputError(f"policy.observations: give {source} 1 or {channels} offsets and scales")
    least, most = own.clip or (-np.inf, np.inf)

    def read(state: PolicyState, memory: Memory) -> tuple[Array, Memory]:
        frame = np.clip(state.inputs[source] - offset, least, most) * scale
        frames = (*memory.get("frames", [frame] * (own.history or 1))[1:], frame)
        stack = np.concatenate(frames, axis=2)
        return stack if own.channels == "last" else stack.transpose(2, 0, 1), {"frames": frames}

    return read
