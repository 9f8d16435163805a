"""Robots in the test's own process, for a `Session` or the core."""

import time

import numpy as np

import sim2real_inverse as s2r
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from sim2real_inverse.simulation.tasks import task_for

OFFSET = np.array([0.3, -0.2, 0.2, 0.1, -0.3, 0.4])


class Bench:
    """A stand-in behind the calls of a vendor's SDK. Its brakes are on until a command comes."""

    def __init__(self, robot, gap=None, began=0.0):
        self.robot, gap = robot, gap if isinstance(gap, Gap) else load_gap(gap)
        self.plant, self.sees = make_plant("mujoco", robot, gap), True
        self.time, self.stops = began, 0
        self.commands, self.states = [], []
        self.world = lambda plant: None
        """Called before each step of the plant, to put forces on it."""

    @property
    def true_position(self):
        return self.plant.truth[0][self.robot.qpos_index]

    @property
    def speed(self):
        return np.abs(self.plant.truth[1][self.robot.dof_index]).max()

    def brake(self):
        self.stops += 1

    def place(self):
        self.plant.reset(np.random.default_rng(0))

    def read(self):
        robot, (qpos, qvel, felt) = self.robot, self.plant.measure()
        reading = {"position": qpos[robot.qpos_index], "velocity": qvel[robot.dof_index]}
        if robot.base.floats:
            linear, angular, _ = robot.base.frame().measure(qpos, qvel)
            reading |= {
                "orientation": qpos[3:7],
                "angular_velocity": angular,
                "linear_acceleration": felt,
            }
            reading |= {} if robot.base.estimates_velocity else {"linear_velocity": linear}
        return reading

    def send(self, command, gains):
        self.plant.step(command, gains)

    def run(self, session, seconds, change=lambda reading, time: reading, paced=False):
        """Returns the commands. `paced` waits a tick between steps, so a busy machine slows it."""
        first = len(self.commands)
        for _ in range(round(seconds / self.robot.dt)):
            for sighting in self.plant.sightings(self.time) if self.sees else ():
                session.observe(*sighting)
            self.commands.append(session.step(self.time, **change(self.read(), self.time)))
            if self.states[-1:] != [session.state]:
                self.states.append(session.state)
            if self.commands[-1] is not None:
                self.world(self.plant)
                self.send(self.commands[-1], session.gains and Gains(*session.gains))
            self.time += self.robot.dt
            time.sleep(self.robot.dt * paced)
        return self.commands[first:]

    def run_until(self, session, condition, seconds=120, **how):
        for _ in range(round(seconds / 0.05)):
            if condition():
                return
            self.run(session, 0.05, **how)
        raise AssertionError(f"gave up in {session.state}: {session.fault_reason}")


def learn(file, gap, run, seconds, seed=0):
    """Explores under the built-in task, into a run folder. Returns the closed session."""
    robot, random = load_robot(file), np.random.default_rng(seed)
    bench, task = Bench(robot, gap), task_for(robot)
    with s2r.Session(file, seed=seed, run_dir=run, lockstep=True) as session:
        for _ in range(round(seconds / 5)):
            bench.place()
            session.reset()
            session.set_goal(task.draw(random)[0][1])
            bench.run(session, 5)
    return session


def begun(file, gap=None, world=None, learning=False, **options):
    """A robot at rest under a session that runs its policy."""
    bench, session = Bench(load_robot(file), gap), s2r.Session(file, lockstep=True, **options)
    bench.world, session.learning, session.exploring = world or bench.world, learning, False
    session.reset()
    return bench, session


def planner_of(session):
    return session._backend.planner
