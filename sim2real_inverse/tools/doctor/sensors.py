"""Checks on a few seconds of a robot's sensors."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.joint_input import slow_states
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rotations import tilt
from sim2real_inverse.robot.sensor_checks import (
    NO_ORIENTATION,
    SAME_CLOCK,
    false_orientation,
    false_velocities,
    has_orientation,
    joint_scale,
)
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, warning


@dataclass(frozen=True)
class Samples:
    """A row a message. A stamp that is absent is zero."""

    topic: str
    stamps: Array
    arrivals: Array
    values: Array

    @property
    def period(self) -> float:
        """Seconds between messages: by their stamps, or else by their arrival."""
        steps = np.diff(self.stamps)
        if len(steps) and np.median(steps) > 0:
            return float(np.median(steps))
        return float(np.ptp(self.arrivals)) / len(steps) if len(steps) else np.inf


def check_names(robot: Robot, states: Samples, expected: list[str], seen: list[str]) -> Finding:
    """Whether every joint has a position."""
    absent = [expected[j] for j in np.flatnonzero(np.isnan(states.values[:, 0]).all(axis=0))]
    if not absent:
        return fine("names", f"{states.topic} has all {robot.size} joints")
    return error(
        "names",
        f"{states.topic} has no position for {', '.join(absent)}; it names: {', '.join(seen)}",
        "give the driver's name for each in ros.joints.JOINT.name",
    )


def check_timing(robot: Robot, states: Samples, simulated_time: float | None) -> list[Finding]:
    """The joint states' rate and clock."""
    # Where several publishers share the topic, the one with the first joint sets the pace.
    paced = ~np.isnan(states.values[:, 0, 0])
    stamps, arrivals, topic = states.stamps[paced], states.arrivals[paced], states.topic
    period = max(Samples(topic, stamps, arrivals, states.values).period, 1e-6)
    message = f"{topic} comes at {1 / period:.0f} Hz"
    found = [fine("rate", message)]
    if slow := slow_states(robot, period, topic):
        found = [error("rate", *slow.split("; ", 1))]
    elif period > 1.5 * robot.dt:
        mend = (
            f"commands will come at that rate; set rate: {1 / period:.0f}, or speed the driver up"
        )
        found = [warning("rate", f"{message}, below the control rate", mend)]
    if np.isnan(states.values[:, 1]).all(axis=0).any():
        mend = "they will be estimated, with more noise; publish them if the driver can"
        found.append(warning("velocity", f"{topic} lacks velocities", mend))
    now = arrivals[-1] if simulated_time is None else simulated_time
    if not stamps.any():
        found.append(fine("clock", f"{topic} has no stamps, so times of arrival are used"))
    elif (np.diff(stamps) <= 0).any():
        mend = "such messages are dropped; stamp each with the time of its measurement"
        found.append(warning("clock", f"the stamps on {topic} repeat or run backwards", mend))
    elif abs(stamps[-1] - now) > SAME_CLOCK:
        clock = "this machine's clock" if simulated_time is None else "/clock"
        message = f"the stamps on {topic} are {stamps[-1] - now:+.1f} s from {clock}"
        mend = "synchronise the clocks, or stamp goals on the robot's clock or with zero"
        found.append(warning("clock", message, mend))
    return found


def check_base_timing(robot: Robot, sensor: Samples, states: Samples) -> list[Finding]:
    """Those of the IMU or the odometry."""
    found = []
    if sensor.period > 1.1 / robot.config.required_policy.rate:
        message = f"{sensor.topic} comes at {1 / sensor.period:.0f} Hz, slower than the policy"
        found.append(warning("rate", message, "publish it as often as the joint states"))
    own, theirs = (part.stamps[-1] or part.arrivals[-1] for part in (sensor, states))
    if abs(own - theirs) > SAME_CLOCK:
        message = f"{sensor.topic} and {states.topic} are on different clocks"
        found.append(warning("clock", message, "give both drivers the same use_sim_time"))
    return found


def check_velocities(robot: Robot, states: Samples) -> list[Finding]:
    """Whether they agree with the positions."""
    false = []
    for joint, name in enumerate(robot.joints):
        rows = np.isfinite(states.values[:, :2, joint]).all(axis=1)
        stamps, (q, dq) = states.stamps[rows], states.values[rows, :2, joint].T[..., None]
        is_stamped = bool((np.diff(stamps) > 0).all())
        time = stamps if is_stamped else states.arrivals[rows]
        scale = joint_scale(robot.hinges[joint])
        false += [name] * bool(
            false_velocities(time, np.unwrap(q, axis=0), dq, scale, is_stamped)[0]
        )
    message = f"the velocities of {', '.join(false)} on {states.topic} contradict the positions"
    mend = "they will be estimated, with more noise; check the driver's sign and unit for them"
    return [warning("velocity", message, mend)] * bool(false)


def check_orientation(robot: Robot, imu: Samples) -> Finding:
    """Whether the IMU is upright, and agrees with itself."""
    ros, safety = robot.config.ros, robot.config.safety
    if not has_orientation(imu.values[-1]):
        message = f"{imu.topic} {NO_ORIENTATION}"
        return error("quaternion", message, "put an orientation filter between it and ros.imu")

    def lean(values: Array) -> float:
        return tilt(values[-1, :4])

    def contradiction(values: Array) -> str:
        return false_orientation(imu.stamps, imu.arrivals, values, safety.check_gravity)

    def is_sound(values: Array) -> bool:
        return lean(values) <= safety.max_tilt and not contradiction(values)

    leans = f"the base leans by {np.degrees(lean(imu.values)):.0f} degrees"
    if is_sound(imu.values):
        return fine("gravity", leans)
    message = f"by the orientation on {imu.topic}, {leans}"
    other, shift = ("wxyz", -1) if ros.imu_quaternion == "xyzw" else ("xyzw", 1)
    if is_sound(np.hstack([np.roll(imu.values[:, :4], shift, axis=1), imu.values[:, 4:]])):
        message += "; with the quaternion in the other order it is upright"
        return error("quaternion", message, f"mend the driver, or set ros.imu_quaternion: {other}")
    if problem := contradiction(imu.values):
        problem, _, mend = problem.partition("; ")
        return error("gravity", f"{message}, but {problem}", mend)
    return error("gravity", message, "stand the robot upright, and align the IMU with its base")
