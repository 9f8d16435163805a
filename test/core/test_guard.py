"""Each way in which the guard takes over and hands back, with no process."""

from collections import deque

import numpy as np
import pytest

from sim2real_inverse.control.guard.heartbeat import Heartbeat
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.control.safety.driver_stop import StopService
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core import topics
from sim2real_inverse.core.controller import Controller
from sim2real_inverse.core.guard import Guard
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.rest_pose import rest_pose
from sim2real_inverse.schema.safety import SafetyConfig
from sim2real_inverse.session.buses import LocalBus
from sim2real_inverse.session.wiring import step_input
from support.benches import OFFSET, Bench


class Wire(RobotLink, StopService):
    """One commander's way to the robot."""

    name = source = "the bench"
    sends_gains = True

    def __init__(self):
        self.sent, self.shown, self.faults, self.stops = [], [], [], 0

    def send(self, stamp, command, gains):
        self.sent.append((command, gains))

    def show(self, state, reason):
        self.shown.append((state, reason))

    def record_fault(self, reason, rows):
        self.faults.append(reason)

    def ask(self, answer):
        self.stops += 1
        answer("")


class Pair:
    """A controller and its guard, on a robot that keeps its last command."""

    def __init__(self, robot, folder):
        self.robot, self.bench, self.bus = robot, Bench(robot, began=100.0), LocalBus(robot)
        self.heartbeats = [Heartbeat(folder, robot, as_guard) for as_guard in (False, True)]
        self.planner = Planner(robot, self.bus, step_input(robot))
        self.bus.subscribe(topics.TICKS, self.planner.update)
        self.new_controller()
        self.guards, self.waiting, self.command = Wire(), deque(maxlen=8), None
        self.guard = Guard(robot, self.bus, self.guards, self.guards, self.heartbeats[1], self.take)

    def new_controller(self):
        self.own = Wire()
        self.controller = Controller(self.robot, self.bus, self.own, self.own, self.heartbeats[0])

    def take(self):
        while self.waiting:
            yield self.waiting.popleft()

    def run(self, seconds, controller=True, guard=True, states=True):
        """Returns how many commands each of the two sent."""
        bench, counts = self.bench, np.zeros(2, int)
        for _ in range(round(seconds / self.robot.dt)):
            self.bus.time = bench.time = bench.time + self.robot.dt
            reading = bench.read()
            values = np.array([reading["position"], reading["velocity"], np.nan * self.robot.home])
            for sensor, keys in zip(self.planner.base.sensors, self.SENSORS, strict=False):
                sample = np.concatenate([reading.get(key, np.zeros(3)) for key in keys])
                sensor.add(np.r_[bench.time, bench.time, sample][None])
            self.waiting += [(bench.time, values.copy(), bench.time)] * states
            if controller:
                if states and self.controller.sense(bench.time, values, bench.time):
                    self.controller.act()
                self.controller.turn()
            if guard:
                self.guard.turn()
            for side, wire in enumerate((self.own, self.guards)):
                while wire.sent:
                    (self.command, self.gains), counts[side] = wire.sent.pop(), counts[side] + 1
            if self.command is not None:
                bench.plant.step(self.command)
        return counts.tolist()

    SENSORS = (("orientation", "angular_velocity", "none"), ("linear_velocity",))


@pytest.fixture
def make(tmp_path):
    pairs = []

    def make(robot, started=True):
        pairs.append(pair := Pair(robot, tmp_path))
        pair.run(0.1)
        if started:
            pair.controller.start()
            pair.run(1.5)
        return pair

    yield make
    for heartbeat in pairs[0].heartbeats:
        heartbeat.close()


@pytest.fixture
def moving(make, arm):
    pair = make(arm)
    pair.planner.goals.offer(Trajectory(np.array([2.0]), (arm.home + 3 * OFFSET)[None]))
    assert pair.run(0.5) == [250, 0] and pair.bench.speed > 0.3
    return pair


def test_a_short_silence_is_covered_and_handed_back_with_no_fault(moving, arm):
    assert moving.run(0.008, controller=False) == [0, 0]
    assert moving.run(0.2, controller=False)[1] >= 98 and moving.bench.speed < 0.2
    own, guards = moving.run(3.0)
    assert guards <= 1 and own >= 1498 and not moving.guards.shown and not moving.guards.stops
    assert moving.controller.machine.state is State.RUNNING
    assert moving.bench.true_position == pytest.approx(arm.home + 3 * OFFSET, abs=0.01)


def test_a_long_silence_latches_stops_the_driver_and_holds_until_it_is_cleared(moving):
    moving.run(2.0, controller=False)
    reason = "inverse_dynamics was silent for 0.5 s"
    assert moving.guards.shown == [("fault", reason)] and moving.guards.faults == [reason]
    assert moving.guards.stops == 1 and moving.bench.speed < 0.02
    assert moving.guard.clear_fault() == "idle"
    assert moving.run(0.1, controller=False) == [0, 0] and moving.guards.stops > 1
    assert moving.run(0.1) == [0, 0] and moving.controller.machine.state is State.IDLE


@pytest.mark.parametrize("is_new", [False, True], ids=["thawed", "new"])
def test_a_controller_that_comes_back_after_the_latch_holds_in_a_fault(moving, is_new):
    moving.run(0.7, controller=False)
    if is_new:
        moving.new_controller()
    moving.run(0.1)
    assert moving.run(1.0) == [500, 0] and moving.bench.speed < 0.02
    assert moving.own.shown[-1] == ("fault", "inverse_dynamics was silent for 0.5 s")
    assert moving.guard.state is None and not moving.own.faults


def test_with_no_states_either_it_carries_the_weight_until_the_driver_has_stopped(moving):
    assert moving.run(0.4, controller=False, states=False)[1] > 20
    assert np.abs(moving.command).max() > 5
    moving.run(0.2, controller=False, states=False)
    assert moving.guards.stops and moving.run(0.2, controller=False, states=False) == [0, 0]


def test_it_commands_nothing_that_the_controller_did_not(make, arm):
    pair = make(arm, started=False)
    assert pair.run(1.0, controller=False) == [0, 0]
    assert pair.guard.state is State.FAULT and not pair.guards.stops


def test_a_clean_exit_is_no_takeover(make, arm):
    pair = make(arm, started=False)
    pair.controller.guard.sign_off()
    pair.run(1.0, controller=False)
    assert pair.guard.state is None and not pair.guard.takeovers


def test_a_silent_guard_is_a_fault_and_refuses_the_next_start(moving):
    moving.run(1.5, guard=False)
    assert moving.own.faults == ["the guard was silent for 0.5 s"] and moving.own.stops
    moving.controller.clear_fault()
    with pytest.raises(InputError, match="guard is not running"):
        moving.controller.start()


def test_it_finishes_a_stop_and_legs_go_limp_only_at_the_latch(make, walker):
    pair = make(walker.with_config(safety=SafetyConfig(guard_latch_time=3.0)))
    pair.controller.stop()
    pair.run(0.1)
    pair.run(2.0, controller=False)
    assert pair.command == pytest.approx(rest_pose(walker)) and pair.gains.kp.all()
    pair.run(1.1, controller=False)
    assert not pair.gains.kp.any()
