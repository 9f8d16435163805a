"""The action `follow_joint_trajectory`, which MoveIt calls."""

from typing import Any, NamedTuple

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectoryPoint

from sim2real_inverse.core import topics
from sim2real_inverse.core.execution import Code, Execution, Progress, Tolerance
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.ros.node import SuiteNode

_Result = FollowJointTrajectory.Result


class _Call(NamedTuple):
    handle: Any
    execution: Execution
    result: Future


class TrajectoryAction:
    def __init__(self, node: SuiteNode, planner: Planner) -> None:
        self._node, self._planner, self._kind = node, planner, goal_kind(node.robot.config)
        self._record = node.bus.publisher(topics.goal_topic(self._kind))
        self._call: _Call | None = None
        node.bus.subscribe(topics.STATE, self._on_state)
        server = ActionServer(
            node,
            FollowJointTrajectory,
            "follow_joint_trajectory",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.closing.callback(server.destroy)

    def update(self) -> None:
        """Call after each plan."""
        if (call := self._call) is None:
            return
        if call.handle.is_cancel_requested:
            call.execution.cancel()
            self._end(Code.SUCCESSFUL, "cancelled")
        elif (progress := call.execution.progress()).code is not None:
            self._end(progress.code, progress.reason)
        else:
            call.handle.publish_feedback(self._feedback(call.execution.joints, progress))

    async def _execute(self, handle: Any) -> Any:
        """A bad goal is accepted and aborted, since a rejection cannot say why."""
        try:
            execution = self._begin(handle.request)
        except InputError as error:
            self._node.bus.warn(f"refused a trajectory: {error}")
            result = _Result(error_code=int(Code.INVALID_GOAL), error_string=str(error))
        else:
            self._end(Code.INVALID_GOAL, "another goal replaced it")
            self._call = call = _Call(handle, execution, Future(executor=self._node.executor))
            result = await call.result
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.error_code:
            handle.abort()
        else:
            handle.succeed()
        return result

    def _begin(self, request: Any) -> Execution:
        if request.multi_dof_trajectory.points:
            raise InputError("joints of several degrees of freedom cannot be commanded")
        goal = self._kind.decode(serialize_message(request.trajectory))
        assert isinstance(goal, Trajectory)
        on_the_way, at_the_end = (
            [Tolerance(own.name, own.position, own.velocity) for own in given]
            for given in (request.path_tolerance, request.goal_tolerance)
        )
        overtime = 1e-9 * Duration.from_msg(request.goal_time_tolerance).nanoseconds
        execution = Execution(self._planner, goal, on_the_way, at_the_end, overtime)
        self._record(goal)
        return execution

    def _end(self, code: Code, reason: str) -> None:
        if (call := self._call) is not None:
            self._call = None
            call.result.set_result(_Result(error_code=int(code), error_string=reason))

    def _on_state(self, state: str) -> None:
        """A robot that has gone silent brings no more plans."""
        if state == "fault":
            self._end(Code.INVALID_GOAL, "the suite is in a fault")

    def _feedback(self, joints: list[str], progress: Progress) -> Any:
        elapsed = Duration(seconds=progress.elapsed).to_msg()
        desired, actual, error = (
            JointTrajectoryPoint(
                positions=q.tolist(), velocities=dq.tolist(), time_from_start=elapsed
            )
            for q, dq in (progress.desired, progress.actual, progress.desired - progress.actual)
        )
        feedback = FollowJointTrajectory.Feedback(
            joint_names=joints, desired=desired, actual=actual, error=error
        )
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        return feedback
