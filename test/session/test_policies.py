"""Several policies in one robot file, and the gains that go with each."""

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.drivers.loading import require_gains
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import OFFSET, Bench, begun
from support.robots import QUADRUPED, arm_file, edited
from support.unitree import HgBench

SERVOS = {"mode": "position", "kp": [800] * 3 + [100] * 3, "kd": [20] * 3 + [3] * 3}
SOFT = {"policy": {"type": "remote", "rate": 25}, "kp": [400] * 3 + [50] * 3}


def torque(bench, session, command):
    (kp, kd), dq = session.gains, bench.plant.truth[1][bench.robot.dof_index]
    return kp * (command - bench.true_position) - kd * dq


def test_an_arm_changes_policy_goal_and_gains_with_no_step_in_its_torque(tmp_path):
    bench, session = begun(arm_file(tmp_path, actuation=SERVOS, policies={"soft": SOFT}))
    bench.run(session, 1)
    session.policy, torques = "soft", []
    for _ in range(700):
        torques.append(torque(bench, session, bench.run(session, 0.002)[0]))
    assert np.abs(np.diff(torques, axis=0)).max() < 1 < np.abs(torques).max()
    assert (session.policy, session.gains[0].tolist()) == ("soft", SOFT["kp"])
    with pytest.raises(InputError, match="follows Targets"):
        session.set_goal(s2r.Trajectory([1.0], [bench.robot.home]))
    before = bench.true_position
    session.set_goal(s2r.Targets(bench.commands[-1] + 0.2 * OFFSET))
    bench.run(session, 1)
    assert bench.true_position - before == pytest.approx(0.2 * OFFSET, abs=0.02)

    session.stop()
    bench.run_until(session, lambda: session.state == "idle")
    bench.run(session, 0.2)
    assert (session.policy, session.gains[0].tolist()) == ("default", SERVOS["kp"])
    with pytest.raises(InputError, match="default, soft"):
        session.policy = "dance"


def test_legs_stand_with_gains_of_their_own_and_walk_with_the_policys(tmp_path):
    file = edited(QUADRUPED, tmp_path, safety={"stand_kp": 80, "stand_kd": 3})
    bench, session = Bench(load_robot(file)), s2r.Session(file, lockstep=True)
    session.learning = False
    for begin, state, gains in (
        (session.stand, "standing", [80, 3]),
        (session.start, "running", [35, 0.7]),
        (session.stand, "standing", [80, 3]),
    ):
        begin()
        bench.run_until(session, lambda state=state: session.state == state, 5)
        bench.run(session, 0.3)
        assert np.array(session.gains)[:, 0].tolist() == gains
    with pytest.raises(InputError, match=r"safety\.stand_kp has other gains.*kp_topic"):
        require_gains(bench.robot)


def test_another_robot_file_gives_its_policy_home_and_gains_by_name(quadruped, tmp_path):
    joints, home = quadruped.joints[::-1], (quadruped.home + 0.01 * np.arange(12))[::-1]
    (tmp_path / "other").mkdir()
    actuation = {"mode": "position", "kp": list(range(20, 32)), "kd": 1}
    edited(QUADRUPED, tmp_path / "other", joints=joints, home=home.tolist(), actuation=actuation)
    file = edited(QUADRUPED, tmp_path, policies={"soft": "other/edited.yaml"})
    stored = tmp_path / "stored.yaml"
    stored.write_text(load_robot(file).config.to_yaml())
    soft = robots_by_policy(load_robot(stored))["soft"]
    assert soft.drives.kp.tolist() == list(range(31, 19, -1))
    assert soft.home == pytest.approx(home[::-1]) and soft.config.policy.joints == joints


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ({"default": SOFT}, "is the name of the one under policy"),
        ({"a b": SOFT}, "letters, digits"),
        ({"soft": "gone.yaml"}, "cannot read the robot file"),
        ({"soft": str(QUADRUPED)}, "policies.soft: unknown joint"),
        ({"soft": SOFT | {"kp": [1, 2]}}, "policies.soft: kp has 2 values"),
        ({"soft": SOFT | {"policy": {"type": "remote", "rate": 900}}}, "above rate"),
    ],
)
def test_a_policy_that_does_not_fit_is_named(policies, message, tmp_path):
    with pytest.raises(InputError, match=message):
        s2r.Session(arm_file(tmp_path, actuation=SERVOS, policies=policies), lockstep=True)


def test_no_model_is_tried_until_the_one_that_was_shown_is_approved(learned_arms, tmp_path):
    file, model = learned_arms("effort")
    file = edited(file, tmp_path, learning={"approval": True})
    bench, session = begun(file, "arm/moderate", learning=True, model=model)
    correction, versions = session._controller.machine.correction, set()

    def drive(seconds):
        for _ in range(round(seconds / 0.1)):
            bench.run(session, 0.1)
            versions.add(correction.version)

    with pytest.raises(InputError, match="no model awaits"):
        session.approve()
    drive(2)
    told = " ".join(session.pending)
    assert versions == {0} and " ms late" in told and "heavier" in told and "rehearsed" in told
    session.approve()
    drive(2)
    assert versions == {0, 1} and not session.pending


@pytest.mark.benchmark
def test_a_g1_goes_from_damping_to_its_dance_and_back_with_one_model(imported, tmp_path):
    walk, dance = (imported(name)["robot"] for name in ("g1_29dof", "g1_29dof/whole_body_tracking"))
    file = edited(walk, tmp_path, driver="unitree_g1", ros={}, policies={"dance": dance})
    robot = load_robot(file)
    assert robot.needs_approval
    bench = HgBench(robot, Gap(payload={"mass": 3}, strength=0.8, delay=0.012))
    session = s2r.Session(file, lockstep=True, run_dir=tmp_path / "run")
    correction = session._controller.machine.correction

    def drive(seconds):
        """The versions that corrected it, and how fast it went."""
        began, versions = bench.plant.truth[0][:2].copy(), []
        for _ in range(round(seconds / 0.1)):
            bench.run(session, 0.1)
            versions.append(correction.version)
            assert bench.plant.truth[0][2] > 0.55 and not session.fault_reason
        return versions, np.linalg.norm(bench.plant.truth[0][:2] - began) / seconds

    session.stand()
    bench.run(session, 0.1)
    session.estop()
    bench.run(session, 1)
    assert not bench.gains.kp.any() and bench.gains.kd.all()
    session.clear_fault()
    session.stand()
    bench.run_until(session, lambda: session.state == "standing", 5)
    bench.run(session, 1)
    session.start()
    bench.is_held = False
    session.set_goal([0.5, 0, 0])
    store = lambda: ModelStore(tmp_path / "run/models", robot)  # noqa: E731
    bench.run_until(session, lambda: store().accepted, 60)
    session.learning, (model,) = False, store().accepted

    session.policy = "dance"
    walked, _ = drive(2)
    assert session.policy == "dance" and bench.gains.kp.min() == pytest.approx(14.3)
    danced, _ = drive(34)
    assert session.policy == "dance"
    drive(2)
    assert session.policy == "default" and bench.gains.kp.min() == 40
    session.set_goal([0.5, 0, 0])
    again, speed = drive(3)
    assert speed > 0.3
    for versions in (walked, danced, again):
        assert np.mean(np.equal(versions, model)) > 0.9

    session.stop()
    drive(1.5)
    assert drive(1)[1] < 0.1 and session.state == "standing"
