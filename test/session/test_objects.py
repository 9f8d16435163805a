import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.trial import try_policy
from support.benches import begun, planner_of
from support.robots import LIFT, edited

GOAL = [0.5, -0.1, 0.67, 1, 0, 0, 0]
LATE = Gap(delay=0.02, payload={"mass": 0.8}, sensors={"tracker": {"delay": 0.1}})


@pytest.mark.parametrize("task", ["lift", "push", "drawer"])
def test_each_built_in_script_does_its_task_in_its_simulator(task):
    assert try_policy(load_robot(LIFT.with_stem(task))).figures["goal_distance"] < 0.008


def test_a_held_object_moves_with_the_hand_and_its_weight_is_not_the_robots(tmp_path):
    robot = load_robot(LIFT)
    known = InverseModel(1, LATE.twin(robot), trusted=True)
    (model := tmp_path / "model").write_bytes(to_bytes(known, robot))
    bench, session = begun(LIFT, LATE, model=model, run_dir=tmp_path / "run")
    with session:
        planner = planner_of(session)
        planner.offer(known)
        session.set_goal(GOAL)
        bench.run(session, 2.8)
        qpos, cube = np.split(bench.plant.truth[0], [7])
        shown = planner.objects.view(True)(bench.time, qpos)["cube"]
        assert np.linalg.norm(shown[:3] - cube[:3]) < 0.003
        assert np.linalg.norm(planner.objects.states["cube"][:3] - cube[:3]) > 0.02
        # The cube's 0.2 kg, half a metre from the shoulder.
        assert planner.objects.touch.weight[1] == pytest.approx(0.2 * 9.81 * 0.5, rel=0.1)
        # The hand hides it from here on.
        bench.sees = False
        bench.run(session, 1.4)
        assert session.state == "running" and not planner.contact.load_change
        bench.sees = True
        bench.run(session, 0.9)
        assert bench.plant.truth[0][7:10] == pytest.approx(GOAL[:3], abs=0.008)
        assert not planner.objects.touch.weight.any()
    times = np.hstack([part.time for part in load_logs([tmp_path / "run"], robot).recordings])
    assert (times < 1).sum() > 400 and not ((times > 1.6) & (times < 4.2)).any()


def test_an_object_that_is_not_seen_refuses_a_start_and_faults_a_run(tmp_path):
    bench, session = begun(edited(LIFT, tmp_path, objects={"cube": {"timeout": 0.2}}))
    bench.run(session, 0.3)
    assert session.state == "running"
    bench.sees = False
    for _ in range(8):
        session.observe("cube", [0.5, 0.15, 0.62, 1, 0, 0, 0], 0.3)
        bench.run(session, 0.05)
    assert session.state == "fault" and "no new sighting of cube" in session.fault_reason
    session.clear_fault()
    session.start()
    bench.run(session, 0.1)
    assert session.state == "idle" and "no new sighting of cube" in session.fault_reason
    for value, cause in (([500, 150, 620, 1, 0, 0, 0], "in mm"), ([0.5, 0.1, 0.6], "7 numbers")):
        with pytest.raises(s2r.InputError, match=cause):
            session.observe("cube", value, bench.time)


@pytest.mark.slow
def test_learning_while_it_lifts_wins_back_what_the_gap_cost():
    direct = s2r.evaluate(LIFT, gap="demo/lift", method="direct", episodes=2)
    learned = s2r.evaluate(LIFT, gap="demo/lift", learn_time=15, episodes=2)
    assert (direct["success"], learned["success"]) == (0, 1)


def test_fingers_that_push_an_object_do_not_hold_it():
    bench, session = begun(LIFT.with_stem("push"))
    session.set_goal([0.6, 0.1, 0.62, 1, 0, 0, 0])
    bench.run(session, 2.4)
    for _ in range(40):
        bench.run(session, 0.02)
        touch = planner_of(session).objects.touch
        assert touch.is_resisted and not touch.weight.any()
