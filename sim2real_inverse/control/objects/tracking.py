"""From trackers' sightings to what the policy is shown, and to what the objects do to the arm."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.objects.nearness import Hand, Nearness
from sim2real_inverse.control.objects.track import Course, Grip, Track
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import composed, seen_from
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.scene import ObjectStates, in_world, scene_of

_FOREIGN_CLOCK = 2.0  # s from the robot's time, beyond which a stamp is not believed
_LINGER = 0.1  # s for which a touch lasts, to outlast a tracker's noise


class Touch(NamedTuple):
    """What tracked objects do to the robot."""

    is_touching: bool
    weight: Array
    """The torque of those that it holds, by the model's masses, Nm."""
    is_resisted: bool = False
    """Whether it is at one that it does not hold, whose force is not known."""


class NoObjects:
    """For a robot file that tracks none."""

    states: ObjectStates = {}
    """As last sighted, or let go of."""

    def __init__(self, robot: Robot) -> None:
        self.touch = Touch(False, np.zeros(robot.size))

    def reset(self) -> None:
        """The robot has been placed somewhere else."""

    def add(self, name: str, sighting: Array, stamp: float) -> None:
        """One that `Scene.sighted` has checked. A stamp of zero is none."""

    def update(self, recent: Recording, clock_offset: float) -> None:
        """Call before each plan. Raises if an object has not been seen in time."""

    def view(self, predicts: bool) -> Callable[[float, Array], ObjectStates] | None:
        """From a time and the robot's `qpos` then, to the objects that a policy is shown."""
        return None


class ObjectTracking(NoObjects):
    def __init__(self, robot: Robot) -> None:
        self._robot, self._scene = robot, scene_of(robot)
        self._nearness = Nearness(robot, self._scene)
        self.reset()

    def reset(self) -> None:
        self.touch, self._touched_at = Touch(False, np.zeros(self._robot.size)), -np.inf
        self._tracks = {
            name: Track(self._scene.objects[name].is_free)
            for name in self._robot.config.tracked_objects
        }
        self._waiting: dict[str, tuple[Array, float]] = {}
        self._stamps: dict[str, float] = {}
        self._courses: dict[str, Course] = {}

    def add(self, name: str, sighting: Array, stamp: float) -> None:
        # One that repeats its stamp is no news: its tracker may have frozen.
        if not stamp or stamp != self._stamps.get(name):
            self._waiting[name], self._stamps[name] = (sighting, stamp), stamp

    def update(self, recent: Recording, clock_offset: float) -> None:
        robot, now, qpos = self._robot, float(recent.time[-1]), recent.qpos[-1]
        for name, (sighting, stamp) in self._waiting.items():
            age = now - stamp - clock_offset
            time = now - max(age, 0.0) if stamp and abs(age) < _FOREIGN_CLOCK else now
            self._take(name, sighting, time, recent)
        self._waiting.clear()
        self._require_sightings(now)
        joints = qpos[robot.qpos_index], recent.qvel[-1, robot.dof_index]
        hands = self._nearness.squeezing(*joints, recent.command[-2:][0])
        self._chart()
        states = self._predicted(self._courses, now, qpos)
        data, touched = self._scene.place(qpos, states), set()
        for name, track in self._tracks.items():
            near, grip = self._nearness.approaches(data, name), track.grip
            touched |= {name} if near else set()
            if grip is None and self._scene.objects[name].is_free:
                for hand in (own for own in hands if own.pinches(near)):
                    track.grip = Grip(hand, now, seen_from(_pose_of(data, hand), states[name]))
            elif grip and not (
                grip.hand in hands and any(a.body in grip.hand.fingers for a in near)
            ):
                track.let_go(states[name], now)
        self._touched_at = now if touched else self._touched_at
        is_touching = 0 <= now - self._touched_at <= _LINGER
        only_holds = bool(touched) and all(self._tracks[name].grip for name in touched)
        self.touch = Touch(is_touching, self._weight(data), is_touching and not only_holds)
        self._chart()

    def view(self, predicts: bool) -> Callable[[float, Array], ObjectStates]:
        states = self.states
        return partial(self._predicted, self._courses) if predicts else lambda time, qpos: states

    def _chart(self) -> None:
        is_touching = self.touch.is_touching
        self._courses = {name: track.course(is_touching) for name, track in self._tracks.items()}
        self.states = self._scene.resting | {
            name: course.state for name, course in self._courses.items()
        }

    def _take(self, name: str, sighting: Array, time: float, recent: Recording) -> None:
        track, scene = self._tracks[name], self._scene
        track.add(time, state := in_world(scene.objects[name], sighting), float(recent.time[-1]))
        if (grip := track.grip) is not None:
            row = min(int(recent.time.searchsorted(max(time, grip.since))), len(recent) - 1)
            hand = _pose_of(scene.place(recent.qpos[row], scene.resting), grip.hand)
            track.grip = grip._replace(pose=seen_from(hand, state))

    def _require_sightings(self, now: float) -> None:
        for name, track in self._tracks.items():
            own = self._robot.config.objects[name]
            # A hand hides what it holds from a camera.
            track.heard_at = now if track.grip else min(track.heard_at, now)
            if now - track.heard_at > own.timeout:
                where = f" on {own.topic}" if own.topic else f" as {own.tf} in TF" * bool(own.tf)
                raise InputError(f"no new sighting of {name}{where}")

    def _predicted(self, courses: Mapping[str, Course], time: float, qpos: Array) -> ObjectStates:
        states = self._scene.resting | {name: course.at(time) for name, course in courses.items()}
        for name, course in courses.items():
            if (grip := course.grip) is not None:
                hand = _pose_of(self._scene.place(qpos, states), grip.hand)
                states[name] = composed(hand, grip.pose)
        return states

    def _weight(self, data: mujoco.MjData) -> Array:
        model, torque = self._scene.model, np.zeros(self._scene.model.nv)
        for name, track in self._tracks.items():
            if track.grip is not None:
                mujoco.mj_comPos(model, data)
                body = self._scene.objects[name].body
                force, centre = model.body_subtreemass[body] * model.opt.gravity, data.subtree_com
                hand = track.grip.hand.body
                mujoco.mj_applyFT(model, data, force, np.zeros(3), centre[body], hand, torque)
        return torque[self._scene.robot.dof_index]


def object_tracking(robot: Robot) -> NoObjects:
    """For the robot file's `objects`."""
    return (ObjectTracking if robot.config.tracked_objects else NoObjects)(robot)


def _pose_of(data: mujoco.MjData, hand: Hand) -> Array:
    return np.concatenate([data.xpos[hand.body], data.xquat[hand.body]])
