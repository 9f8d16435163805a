"""What a policy observes beside its robot."""

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from support.benches import Bench
from support.robots import leaning_arm, write_linear_policy, write_walker


def test_a_policy_waits_for_its_input_follows_it_and_faults_when_it_freezes(tmp_path):
    file = leaning_arm(tmp_path)
    bench = Bench(robot := load_robot(file))

    def observing(time_of):
        def observe(reading, time):
            session.observe("push", [0.3, 0, 0], time_of(time))
            return reading

        return observe

    with s2r.Session(file, "direct", lockstep=True) as session:
        session.start()
        assert bench.run(session, 0.1) == [None] * 50
        assert "no new values of the input push" in session.fault_reason
        commands = bench.run(session, 1.5, observing(lambda time: time))
        assert commands[-1] == pytest.approx(robot.home + [0.3, 0, 0, 0, 0, 0])
        bench.run(session, 0.4, observing(lambda time: 1.0))
        assert session.state == "running"
        bench.run(session, 0.2, observing(lambda time: 1.0))
        assert session.state == "fault" and "the input push" in session.fault_reason

        for name, value, problem in [
            ("pull", [0, 0, 0], "valid choices: push"),
            ("push", [0, 0], "needs 3 numbers"),
            ("push", [0, np.nan, 0], "not finite"),
        ]:
            with pytest.raises(s2r.InputError, match=problem):
                session.observe(name, value, 0.0)


def test_a_height_scan_is_its_sensors_or_else_the_floors(tmp_path):
    def scanning(size):
        scan = {"size": [0.2, 0.2], "resolution": 0.2, "source": "scan"}
        policy = {"type": "network", "file": "scan.onnx", "rate": 50}
        policy |= {"observations": [{"height_scan": scan}], "action": {"offset": 0}}
        write_linear_policy(tmp_path / "scan.onnx", np.eye(4, 8))
        robot = load_robot(write_walker(tmp_path, policy=policy, inputs={"scan": {"size": size}}))
        return robot, load_policy(robot)

    robot, policy = scanning(4)
    state = 0.0, robot.base.ground.place(robot.home_qpos), np.zeros(robot.model.nv)
    assert policy.act(*state)[:4] == pytest.approx([state[1][2]] * 4)
    policy.observe({"scan": np.array([0.1, 0.2, 0.3, 0.4])})
    assert policy.act(*state)[:4] == pytest.approx([0.1, 0.2, 0.3, 0.4])
    with pytest.raises(s2r.InputError, match="size is 5, and height_scan has 4"):
        scanning(5)
