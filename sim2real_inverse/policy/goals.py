"""The messages that carry a policy's goals."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import Builder, Cursor
from sim2real_inverse.schema.robot_file import RobotConfig


class GoalFormat:
    """A goal is a forward, sideways and turning velocity, or a position and a wxyz quaternion."""

    def __init__(self, config: RobotConfig) -> None:
        ros, self.kind = config.ros, config.required_policy.goal
        self.topic, self.type = {
            "trajectory": (ros.trajectory, standard.TRAJECTORY),
            "pose": (ros.pose_goal, standard.POSE_STAMPED),
        }.get(self.kind, (ros.velocity_command, ros.velocity_type.replace("/", "/msg/")))

    def encode(self, stamp: float, goal: Array) -> bytes:
        builder = Builder() if self.type == standard.TWIST else Builder().time(stamp).text("")
        if self.kind == "pose":
            return builder.fixed(goal[[0, 1, 2, 4, 5, 6, 3]]).done()
        return builder.fixed(np.r_[goal[:2], 0, 0, 0, goal[2]]).done()

    def decode(self, raw: bytes) -> Array:
        cursor, is_pose = Cursor(raw), self.kind == "pose"
        if self.type != standard.TWIST:
            cursor.time(), cursor.text()
        goal = cursor.floats(7)[[0, 1, 2, 6, 3, 4, 5]] if is_pose else cursor.floats(6)[[0, 1, 5]]
        if not np.isfinite(goal).all():
            raise InputError(f"the {self.kind} is not finite")
        if is_pose and abs(np.linalg.norm(goal[3:]) - 1) > 0.01:
            raise InputError("the orientation is not a unit quaternion")
        return goal
