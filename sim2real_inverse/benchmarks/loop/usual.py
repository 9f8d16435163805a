"""The controller as it is usually written: stock executor, message classes and torch."""

from typing import Any

import numpy as np
import torch
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort
from sim2real_inverse.ros.nodes.inverse_dynamics import STATE_DEPTH

_WIDTH = 256  # Units a layer, as such networks usually have.


class Usual(SuiteNode):
    executor_type = staticmethod(SingleThreadedExecutor)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        ros, size = self.robot.config.ros, self.robot.size
        self._network = torch.nn.Sequential(
            torch.nn.Linear(5 * size, _WIDTH),
            torch.nn.ReLU(),
            torch.nn.Linear(_WIDTH, _WIDTH),
            torch.nn.ReLU(),
            torch.nn.Linear(_WIDTH, size),
        ).eval()
        self._plan: Any = None
        self._commands = self.create_publisher(JointState, ros.command.topic, 1)
        self.create_subscription(
            JointState, ros.joint_states, self._on_state, best_effort(STATE_DEPTH)
        )
        self.create_subscription(JointTrajectory, "desired_states", self._on_plan, best_effort(1))

    def _on_plan(self, plan: Any) -> None:
        self._plan = plan

    def _on_state(self, state: Any) -> None:
        if self._plan is None:
            return
        robot, then, now = self.robot, self._plan.header.stamp, state.header.stamp
        age = now.sec - then.sec + 1e-9 * (now.nanosec - then.nanosec)
        point = self._plan.points[min(max(0, round(age / robot.dt)), len(self._plan.points) - 1)]
        order = [state.name.index(joint) for joint in robot.joints]
        measured = np.array([state.position, state.velocity])[:, order]
        inputs = np.concatenate([*measured, point.positions, point.velocities, point.effort])
        with torch.inference_mode():
            correction = self._network(torch.from_numpy(inputs).float()).numpy()
        command = robot.limits.clip(np.array(point.effort) + correction)
        self._commands.publish(
            JointState(header=state.header, name=robot.joints, position=command.tolist())
        )
