"""The nodes and `Session` are one core: given the same states, they send the same commands."""

import time

import numpy as np
import pytest

from sim2real_inverse.benchmarks.loop.material import full_model
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import stamped_start
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.run_folder.store import ModelStore

pytest.importorskip("rclpy", reason="needs ROS 2")

from rcl_interfaces.srv import ListParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

import sim2real_inverse as s2r
from sim2real_inverse.ros.network.context import DISCOVERY_TIME
from support.benches import OFFSET
from support.robots import arm_file

pytestmark = pytest.mark.slow
GOAL, TICKS, BEGAN = 105, 700, 100.0
# On a busy machine the guard would cover for a tick, with a command of its own.
PATIENT = {"timeout": 600, "guard_cover_time": 600}


def test_the_nodes_and_a_session_give_the_same_commands(lab, arm, severe_recordings, tmp_path):
    file = arm_file(tmp_path, safety={"stop_service": "none", "ramp_time": 0.2, **PATIENT})
    motion, model = severe_recordings[0], full_model(arm, severe_recordings[0])
    # The model is accepted in both folders, so that neither side spends turns on its probation.
    for run in (lab.folder / "run", tmp_path / "session"):
        ModelStore(run / "models", arm).admit(model, "for the test")
    stamps = [standard.stamp_of(stamped_start(BEGAN + tick * arm.dt)) for tick in range(TICKS)]
    states = list(zip(stamps, motion.qpos, motion.qvel, strict=False))
    goal = s2r.Trajectory(np.array([1.0]), (arm.home + OFFSET)[None], stamp=BEGAN + 0.35)

    theirs = through_the_nodes(lab, arm, file, states, goal)
    idle = TICKS - len(theirs)
    own = through_a_session(file, tmp_path / "session", states, goal, idle)
    direct = through_a_session(file, tmp_path / "direct", states, goal, idle, method="direct")
    assert idle < GOAL
    differ = idle + np.flatnonzero(np.not_equal(own, theirs).any(axis=1))
    assert not differ.size, f"from tick {differ[0]}, by {np.ptp([own, theirs], axis=0).max():g}"
    assert np.abs(np.subtract(own, direct)).mean() > 0.1


def through_a_session(file, run, states, goal, idle, **options):
    commands = []
    with s2r.Session(file, run_dir=run, **options) as session:
        session.learning = False
        plans, bus = session._controller.plans, session._backend.bus
        for tick, state in enumerate(states):
            if tick == idle:
                session.start()
            if tick == GOAL:
                session.set_goal(goal)
            commands.append(session.step(*state))
            # Each plan is waited for, so that it comes at the next tick on both sides.
            while plans.count <= tick // 10:
                bus.poll(0.01)
            for _ in range(100 * (tick == 0)):
                bus.poll(0.02)
                time.sleep(0.02)
    return commands[idle:]


def through_the_nodes(lab, arm, file, states, goal):
    def handled_by(*nodes):
        """A node answers only once it has done with all that came before."""
        for node in nodes:
            lab.ask(f"/sim2real/{node}/list_parameters", ListParameters)

    lab.run(file, "--no-learn")
    commands = lab.watch(Float64MultiArray, "/forward_effort_controller/commands")
    plans = lab.watch(JointTrajectory, "/sim2real/desired_states")
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    joints = lab.node.create_publisher(JointState, "/joint_states", 10)
    clock = lab.node.create_publisher(Clock, "/clock", 10)
    goals = lab.node.create_publisher(JointTrajectory, "/joint_trajectory", 1)
    lab.until(lambda: gate and "[1]" in gate[-1].data and lab.state == "idle")
    lab.until(lambda: min(p.get_subscription_count() for p in (joints, clock)) == 2)
    lab.until(lambda: goals.get_subscription_count() and lab.status("explorer")["message"])
    # The planner answers no tick until it has had time to find its peers.
    lab.until(lambda: lab.node.count_publishers("/sim2real/desired_states"))
    lab.pause(DISCOVERY_TIME + 0.5)
    idle = TICKS
    for tick, (stamp, q, dq) in enumerate(states):
        if tick == GOAL:
            goals.publish(goal_kind(arm.config).encode(0.0, goal))
            handled_by("sim_policy")
        # With a clock that stands at the last state, the nodes wait for the next.
        clock.publish(stamped_start(stamp))
        joints.publish(standard.encode_joint_state(stamp, arm.joints, q, dq))
        # A tick after a plan, so that the two cannot race. A stale state gets it refused.
        if 10 < tick < idle and tick % 10 == 1 and lab.call("start").success:
            idle = tick + 1
        lab.until(lambda n=tick - idle, t=tick: len(commands) > n and len(plans) > t // 10)
        if tick % 10 == 0:
            handled_by("sim_policy", "inverse_dynamics")
    return [np.array(message.data) for message in commands]
