"""Publishing a robot's sensors, for the nodes that stand in for one."""

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, Imu, JointState

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.standard import standard_driver
from sim2real_inverse.messages import images, standard
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.schema.ros import placed_under


class SensorOutput:
    def __init__(self, node: SuiteNode, depth: int) -> None:
        self._robot, ros = node.robot, node.robot.config.ros
        self.driver = standard_driver(node.robot.config)
        self._states = node.create_publisher(JointState, ros.joint_states, depth)
        self._objects = {
            name: node.create_publisher(
                PoseStamped if scene_of(node.robot).objects[name].is_free else JointState,
                placed_under(ros.stand_in, own.topic),
                depth,
            )
            for name, own in node.robot.config.objects.items()
            if own.topic is not None
        }
        self._cameras = {
            name: node.create_publisher(Image, placed_under(ros.stand_in, own.topic), 1)
            for name, own in node.robot.config.cameras.items()
            if own.topic is not None
        }
        if node.robot.base.floats:
            self._frame, self._mount = node.robot.base.frame(), imu_mount(node.robot)
            self._imu = node.create_publisher(Imu, ros.imu_topic, depth)
            self._odometry = ros.odometry and node.create_publisher(Odometry, ros.odometry, depth)

    def publish_sighting(self, name: str, value: Array, stamp: float) -> None:
        """Of an object, or a camera's picture."""
        if name in self._cameras:
            self._cameras[name].publish(images.encode_picture(stamp, value))
        elif name in self._objects:
            self._objects[name].publish(
                standard.encode_pose(stamp, value)
                if len(value) > 1
                else standard.encode_joint_state(stamp, [name], value)
            )

    def publish(self, now: float, qpos: Array, qvel: Array, felt: Array | None) -> None:
        """The base goes first, so that it is there when the joints' state is answered."""
        robot = self._robot
        if robot.base.floats:
            linear, angular, _ = self._frame.measure(qpos, qvel)
            self._imu.publish(self.driver.encode_imu(now, *self._mount.reading(qpos, qvel, felt)))
            if self._odometry:
                self._odometry.publish(standard.encode_odometry(now, qpos[3:7], linear, angular))
        self._states.publish(
            self.driver.encode_state(now, qpos[robot.qpos_index], qvel[robot.dof_index])
        )
