"""The built-in arm's scripted policies. Those that grasp are waypoints, timed in the simulator:
each returns a pose and the gripper's sign, and begins again at a new goal."""

import math
from typing import Any

import numpy as np

from sim2real_inverse import PolicyState

OPEN, CLOSED = 1.0, -1.0
KP, KD = 100.0, 20.0  # As action.tool has them.
Memory = dict[str, Any]
Leg = tuple[float, Any, float, float]
"""Its seconds, the position and the yaw at its end, and the gripper meanwhile."""


def reach(state: PolicyState, memory: Memory) -> Any:
    """Holds the gripper where the goal says, from the cube."""
    return [*(state.objects["cube"][:3] + state.goal[:3]), 1.0, 0.0, 0.0, 0.0]


def lift(state: PolicyState, memory: Memory) -> Any:
    """Picks the cube up, and puts it down at the goal."""
    time = _elapsed(state, memory)
    if time < 1.5:
        memory["cube"] = _steadied(memory.get("cube"), state.objects["cube"][:3])
        memory["yaw"] = _yaw(state.objects["cube"])
    cube, yaw, goal, up = memory["cube"], memory["yaw"], state.goal[:3], np.array([0, 0, 1.0])
    legs = [
        (1.0, cube + 0.1 * up, yaw, OPEN),
        (0.6, cube, yaw, OPEN),
        (0.3, cube, yaw, CLOSED),
        (0.5, cube + 0.1 * up, yaw, CLOSED),
        (0.9, goal + 0.05 * up, 0.0, CLOSED),
        (0.6, goal, 0.0, CLOSED),
        (0.3, goal, 0.0, OPEN),
        (0.5, goal + 0.09 * up, 0.0, OPEN),
    ]
    return _along(legs, time, memory)


def push(state: PolicyState, memory: Memory) -> Any:
    """Slides the puck to the goal, cradled by the fingertips."""
    time = _elapsed(state, memory)
    if time < 1.5:
        memory["puck"] = _steadied(memory.get("puck"), state.objects["puck"][:3])
    puck, goal, up = memory["puck"], state.goal[:3], np.array([0, 0, 1.0])
    yaw = math.atan2(*(goal - puck)[1::-1])
    ahead = np.array([math.cos(yaw), math.sin(yaw), 0.0])
    legs = [
        (1.0, puck - 0.065 * ahead + 0.07 * up, yaw, CLOSED),
        (0.6, puck - 0.065 * ahead, yaw, CLOSED),
        (2.2, goal - 0.04 * ahead, yaw, CLOSED),
        (0.3, goal - 0.04 * ahead, yaw, CLOSED),
        (0.6, goal - 0.07 * ahead + 0.09 * up, yaw, CLOSED),
    ]
    return _along(legs, time, memory)


def drawer(state: PolicyState, memory: Memory) -> Any:
    """Takes the handle, and pulls it to the goal."""
    time = _elapsed(state, memory)
    if time < 1.5:
        memory["handle"] = _steadied(memory.get("handle"), state.pose("handle")[:3])
    handle, goal, up = memory["handle"], state.goal[:3], np.array([0, 0, 1.0])
    legs = [
        (1.0, handle + 0.07 * up, 0.0, OPEN),
        (0.6, handle, 0.0, OPEN),
        (0.4, handle, 0.0, CLOSED),
        (1.5, goal, 0.0, CLOSED),
        (0.4, goal, 0.0, CLOSED),
        (0.3, goal, 0.0, OPEN),
        (0.5, goal + 0.09 * up, 0.0, OPEN),
    ]
    return _along(legs, time, memory)


def _elapsed(state: PolicyState, memory: Memory) -> float:
    if not np.array_equal(memory.get("goal"), state.goal):
        pose = state.pose("grasp")
        memory.clear()
        memory.update(goal=state.goal, began=state.time, start=np.append(pose[:3], _yaw(pose)))
    return float(state.time - memory["began"])


def _steadied(before: Any, sighting: Any) -> Any:
    """A tracker's noise would else shake the arm."""
    return sighting if before is None else before + 0.15 * (sighting - before)


def _yaw(pose: Any) -> float:
    w, x, y, z = pose[3:]
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def _along(legs: list[Leg], time: float, memory: Memory) -> Any:
    """Each leg has the least jerk. The target leads it by as much as the controller lags."""
    start = memory["start"]
    for index, (seconds, position, yaw, gripper) in enumerate(legs, 1):  # noqa: B007
        end = np.append(position, yaw)
        if time < seconds or index == len(legs):
            break
        start, time = end, time - seconds
    share = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
    led = share + (KD * share.deriv() / seconds + share.deriv(2) / seconds**2) / KP
    *position, yaw = start + (end - start) * led(min(time / seconds, 1.0))
    return [*position, math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2), gripper]
