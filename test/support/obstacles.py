"""What the world does to a robot. Each is called with the plant before its step."""

import mujoco
import numpy as np


def tip(plant):
    """The last link's position and velocity."""
    jacobian = np.zeros((3, plant.model.nv))
    mujoco.mj_jacBodyCom(plant.model, plant.data, jacobian, None, plant.model.nbody - 1)
    return plant.data.xipos[-1].copy(), jacobian @ plant.data.qvel


def tip_at(robot, q):
    data = mujoco.MjData(robot.model)
    data.qpos[:] = q
    mujoco.mj_kinematics(robot.model, data)
    return data.xipos[-1].copy()


class Obstacle:
    def __init__(self):
        self.forces, self.places, self.speeds, self.is_there = [], [], [], True

    def __call__(self, plant):
        if not plant.data.time:
            mujoco.mj_forward(plant.model, plant.data)
        place, velocity = tip(plant)
        plant.data.xfrc_applied[-1, :3] = force = self.push(place, velocity) * self.is_there
        self.forces.append(np.linalg.norm(force))
        self.places.append(place)
        self.speeds.append(np.abs(plant.data.qvel).max())

    @property
    def steady(self):
        return np.mean(self.forces[-500:])


class Wall(Obstacle):
    """Across the tip's way from `home` to `goal`, and `depth` short of it."""

    def __init__(self, robot, goal, depth, stiffness=15000):
        super().__init__()
        end, way = tip_at(robot, goal), tip_at(robot, goal) - tip_at(robot, robot.home)
        self.normal, self.stiffness = way / np.linalg.norm(way), stiffness
        self.point = end - depth * self.normal

    def push(self, place, velocity):
        depth = (place - self.point) @ self.normal
        force = self.stiffness * depth + 60 * velocity @ self.normal
        return -max(force, 0.0) * (depth > 0) * self.normal


class Hand(Obstacle):
    """Holds the tip where it is at `home`."""

    def __init__(self, robot):
        super().__init__()
        self.point = tip_at(robot, robot.home)

    def push(self, place, velocity):
        return 4000 * (self.point - place) - 100 * velocity


class Clamp(Obstacle):
    """Holds every joint at its position, as brakes do. Its `forces` are torques."""

    def __call__(self, plant):
        plant.model.dof_damping[:] += 1e6 * (
            int(self.is_there) - (plant.model.dof_damping[0] > 1e5)
        )
        self.forces.append(np.abs(plant.data.qfrc_actuator - plant.data.qfrc_bias)[0])
        self.speeds.append(np.abs(plant.data.qvel).max())
        self.places.append(tip(plant)[0])
