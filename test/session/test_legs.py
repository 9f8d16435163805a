"""A quadruped that hangs, is half carried, or is too weak to stand under its policy's gains."""

from pathlib import Path

import pytest

import sim2real_inverse as s2r
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.rest_pose import rest_pose
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import Bench, begun, learn, planner_of
from support.robots import ARM, QUADRUPED, edited

GAP = Gap(payload={"mass": 2}, strength=0.85, delay=0.01)


@pytest.mark.parametrize("share", [1.0, 0.7], ids=["hanging", "half carried"])
def test_a_tether_teaches_the_drives_and_never_the_bases_mass(quadruped, tmp_path, share):
    file = edited(QUADRUPED, tmp_path, safety={"max_oscillation": 100})
    learn(file, Gap(**GAP.model_dump() | {"tether": {"share": share}}), tmp_path / "run", 5)
    store = ModelStore(tmp_path / "run/models", load_robot(file))
    twin = store.load(store.newest).twin
    assert not store.accepted and abs(twin.added_mass[0]) < 0.5
    assert twin.delay + twin.lag == pytest.approx(0.01, abs=0.004)


def test_its_model_rests_while_it_is_lifted(quadruped, tmp_path):
    (model := tmp_path / "model").write_bytes(
        to_bytes(InverseModel(1, GAP.twin(quadruped)), quadruped)
    )
    bench, session = begun(
        edited(QUADRUPED, tmp_path, safety={"max_oscillation": 100}), GAP, model=model
    )
    correction = session._controller.machine.correction
    session.set_goal([0.4, 0, 0])
    assert all(bench.run(session, 0.1) and correction.version for _ in range(15))
    bench.plant.tether = 1.0
    bench.run(session, 0.7)
    assert not correction.version and "not standing" in planner_of(session).news[0]
    bench.plant.tether = 0.0
    bench.run(session, 1.2)
    assert correction.version and session.state == "running"
    for corrects in (False, True):
        planner_of(session).models.corrects = corrects
        bench.run(session, 0.5)
        assert bool(correction.version) == bool(correction.value.any()) == corrects


@pytest.mark.parametrize("lies", [True, False])
def test_a_weak_and_loaded_robot_stands_up(quadruped, tmp_path, lies):
    bench = Bench(quadruped, Gap(payload={"mass": 5}, strength=0.5))
    if lies:
        pose = quadruped.home_qpos.copy()
        pose[quadruped.qpos_index] = rest_pose(quadruped)
        bench.plant.data.qpos[:] = quadruped.base.ground.place(pose)
    session = s2r.Session(edited(QUADRUPED, tmp_path, safety={}), "direct", lockstep=True)
    session.start()
    bench.run_until(session, lambda: session.state in ("running", "fault"), 4)
    qpos = bench.plant.data.qpos
    assert session.state == "running" and quadruped.base.tilt(qpos) < 0.2 and qpos[2] > 0.2


def test_it_stands_up_without_swaying_walks_and_stands_again(quadruped):
    bench = Bench(quadruped, Gap(payload={"mass": 3}, strength=0.7, delay=0.01))
    session = s2r.Session(QUADRUPED, "direct", lockstep=True)
    data, lying = bench.plant.data, quadruped.home_qpos.copy()
    lying[quadruped.qpos_index] = rest_pose(quadruped)
    data.qpos[:] = quadruped.base.ground.place(lying)
    session.set_goal([0.5, 0, 0])
    session.stand()
    bench.run_until(session, lambda: session.state == "standing", 3)
    bench.run(session, 3)
    assert session.state == "standing" and bench.speed < 0.1 and abs(data.qpos[0]) < 0.1
    assert abs(bench.true_position - quadruped.home).max() < 0.1
    session.start()
    bench.run(session, 2)
    assert session.state == "running" and data.qpos[0] > 0.3
    session.stand()
    bench.run(session, 3)
    assert bench.speed < 0.2 and quadruped.base.tilt(data.qpos) < 0.1
    session.stop()
    bench.run_until(session, lambda: session.state == "idle", 3)
    assert [s for s in bench.states if s != "ramp"] == ["standing", "running", "standing", "idle"]


def test_an_arm_that_stands_holds_its_pose_and_then_follows_its_policy(arm):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True)
    session.stand()
    bench.run(session, 1)
    assert session.state == "standing" and abs(bench.true_position - arm.home).max() < 0.02
    session.start()
    session.set_goal(s2r.Trajectory([2.0], [arm.home + 0.2]))
    bench.run(session, 2.5)
    assert session.state == "running" and abs(bench.true_position - arm.home - 0.2).max() < 0.02


def test_a_biped_rests_on_its_policy_however_often_it_is_stopped(imported):
    bench, session = begun(Path(imported("g1")["robot"]))
    session.set_goal([0.5, 0, 0])
    for call in (session.stop, session.stop, session.stand):
        bench.run(session, 0.8)
        call()
    bench.run(session, 0.1)
    qpos, qvel = bench.plant.truth
    assert session.state == "standing" and qpos[2] > 0.7 and abs(qvel[0]) < 0.25
    session.start()
    bench.run(session, 0.1)
    assert session.state == "running"


def test_a_hard_start_is_not_taken_for_a_false_imu(walker, walker_file):
    def lurch(reading, time):
        return reading | {"linear_acceleration": [8.0 * (time < 0.2), 0, 9.8]}

    bench, session = begun(walker_file)
    bench.run(session, 1.2, lurch)
    assert session.state == "running"
    bench.run(session, 1.2, lambda r, _: r | {"linear_acceleration": [9.8, 0, 0]})
    assert "gravity points the wrong way" in session.fault_reason
