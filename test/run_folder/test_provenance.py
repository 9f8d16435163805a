"""What is stored says what it was made from, and is not used with anything else."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

from sim2real_inverse.core.topics import received_model
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.recordings.writing.interrupted import whole_messages
from sim2real_inverse.recordings.writing.segment_recorder import SegmentRecorder
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.provenance import network_bytes
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import REAL, origin_of, stand_in_origin, with_recorded_gains
from sim2real_inverse.run_folder.store import ModelStore, open_model
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.export.files import export_model
from sim2real_inverse.tools.offline_training import train_from_bags
from sim2real_inverse.tools.report.page import write_report
from sim2real_inverse.tools.training.setting import Setting
from support.robots import ROOT, changed_arm, edited, record, write_bag, write_linear_policy

RELEASED = ROOT / "test/released/format_1"
TENDON = '<tendon><fixed damping="3"><joint joint="elbow" coef="1"/></fixed></tendon>'


@pytest.fixture
def pair(tmp_path):
    """The two-joint arm, with its MJCF edited and top-level keys replaced."""

    def load(old="", new="", **keys):
        model = tmp_path / "pair.xml"
        model.write_text((RELEASED / "pair.xml").read_text().replace(old, new))
        return load_robot(edited(RELEASED / "robot.yaml", tmp_path, model=str(model), **keys))

    return load


def servo(kp):
    return {"actuation": {"mode": "position", "kp": kp, "kd": 2}, "limits": {}}


def fitted(robot):
    source = Twin.of_source(robot)
    return InverseModel(1, source.changed(added_mass=np.ones(1)), uncertainty=source)


def use(folder, robot, origin=REAL):
    with RunFolder(folder).open(robot.config, origin_of(robot) | origin):
        return RunFolder(folder)


def record_into(folder, robot, origin):
    recorder = SegmentRecorder(folder / "bags", 99.0)
    recorder.origin = origin
    bag = write_bag(
        folder / "scratch",
        robot.with_config(ros=robot.config.ros.as_recorded()),
        record(robot, None, 5),
    )
    recorder.write(whole_messages(bag / "scratch_0.mcap"))
    recorder.finish()
    shutil.rmtree(bag)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('mass="1"', 'mass="2"', "mass of upper was 1.0, and is now 2.0"),
        ('"elbow"/>', '"elbow"/><body name="load"><geom/></body>', "mass of load was absent"),
        ('pos="0 0 -0.3"', 'pos="0 0 -0.4"', "centre of mass of lower"),
        ("<worldbody>", '<option viscosity="20"/><worldbody>', "viscosity was 0.0"),
        ("<worldbody>", '<option><flag gravity="disable"/></option><worldbody>', "flag gravity"),
        ("</worldbody>", f"</worldbody>{TENDON}", "damping of the tendons"),
        ("</worldbody>", '</worldbody><equality><joint joint1="elbow"/></equality>', "equality"),
    ],
)
def test_a_twin_is_refused_once_its_models_physics_are_edited(pair, old, new, cause):
    stored = to_bytes(fitted(pair()), pair())
    with pytest.raises(InputError, match=cause):
        from_bytes(stored, pair(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<geom/>", '<geom rgba="1 0 0 1"/><camera/>'),
        ("0 0 1", "3 0 2"),
        ('"0.2"', '"0.9"'),
        ("<worldbody>", '<worldbody><body name="table"><geom size="1"/></body>'),
    ],
    ids=["looks", "place", "damping", "table"],
)
def test_other_edits_leave_it_the_same_robot(pair, old, new):
    robot = pair(old, new)
    twin = from_bytes(to_bytes(fitted(pair()), pair()), robot).twin.build(robot)
    assert (twin.body("lower").mass[0], twin.dof_damping[0]) == (2, 0.2)


def test_a_folder_gives_its_newer_model_where_the_accepted_one_is_outdated(pair, tmp_path):
    before = ModelStore(tmp_path, pair())
    before.record(Verdict(before.add(fitted(pair())).version, True, "closer"))
    heavier = pair('mass="1"', 'mass="2"')
    with pytest.raises(InputError, match="has changed since"):
        open_model(tmp_path, heavier)
    ModelStore(tmp_path, heavier).add(fitted(heavier))
    assert open_model(tmp_path, heavier).version == 2


def test_a_prior_is_trusted_only_under_the_policy_that_it_was_checked_with(pair):
    prior = replace(open_model(RELEASED / "prior.safetensors", pair()), trusted=True)
    stored, policy = to_bytes(prior, pair()), {"type": "computed_torque", "rate": 20, "kp": 400}
    assert from_bytes(stored, pair()).trusted
    assert not from_bytes(stored, pair(policy=policy)).trusted


def test_a_run_folder_vouches_for_a_prior_only_under_the_same_policy_code(pair, tmp_path):
    (code := tmp_path / "mine.py").write_text("def act(state, memory): return [0, 0]")
    robot = pair(policy={"type": "python", "entry": f"{code}:act", "rate": 50})
    store = ModelStore(tmp_path / "models", robot)
    assert store.admit(open_model(RELEASED / "prior.safetensors", robot), "given").trusted
    assert not open_model(tmp_path, pair()).trusted
    code.write_text("def act(state, memory): return [1, 1]")
    assert not open_model(tmp_path, robot).trusted


def test_a_networks_weights_count_wherever_it_keeps_them(tmp_path):
    write_linear_policy(file := tmp_path / "policy.onnx", np.zeros((3, 2)))
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="w", size_threshold=0)
    before = network_bytes(file)
    (tmp_path / "w").write_bytes(b"\1" * (tmp_path / "w").stat().st_size)
    assert network_bytes(file) != before


def test_an_exported_twin_is_as_strong_under_other_gains(pair, tmp_path):
    weak = Twin.of_source(pair()).changed(strength=np.full(2, 0.7))
    export_model(pair(**servo(80)), InverseModel(1, weak), tmp_path / "twin", force=False)
    setting = Setting.of(pair(**servo(20)), None, tmp_path / "twin")
    assert setting.drives.strength == pytest.approx([0.7, 0.7])


def test_a_report_on_a_training_keeps_its_gains_and_notices_other_bags(pair, tmp_path):
    monday, tuesday = (
        pair(**servo(kp), ros={"command": {"topic": "/u"}}, log={}) for kp in (40, 80)
    )
    folder = RunFolder(tmp_path / "out")
    bag = write_bag(tmp_path / "bag", monday, record(monday, None, 5))
    train_from_bags(monday, [bag], [], folder.path)
    arguments = (tmp_path / "page.html", tuesday, [folder.path], None, folder)
    assert "No difference" in " ".join(write_report(*arguments).findings)
    shutil.rmtree(bag)
    write_bag(bag, tuesday, record(tuesday, None, 5))
    with pytest.raises(InputError, match="bags have been replaced"):
        write_report(*arguments)


def test_a_first_releases_run_has_the_gains_of_its_mjcf_in_its_models(pair, tmp_path):
    def with_servos(kp):
        servos = "".join(f'<position joint="{j}" kp="{kp}"/>' for j in ("shoulder", "elbow"))
        actuators = f"</worldbody><actuator>{servos}</actuator>"
        return pair("</worldbody>", actuators, actuation={"mode": "position"}, limits={})

    run = use(tmp_path / "run", robot := with_servos(40)).path
    ModelStore(run / "models", robot).add(fitted(robot))
    record_into(run, robot, {})
    assert with_recorded_gains(with_servos(80), [run])[0].drives.kp.tolist() == [40, 40]


def test_what_a_stand_in_accepted_is_on_probation_on_a_real_robot(pair):

    robot = pair()
    sent = to_bytes(replace(fitted(robot), trusted=True, gap=Gap().digest()), robot)
    stand_in = robot.with_config(ros=robot.config.for_stand_in("/sim2real_sim").ros)
    assert received_model(sent, stand_in).trusted and not received_model(sent, robot).trusted


@pytest.mark.parametrize("release", ["this", "first"])
def test_a_runs_bags_keep_their_gains_and_its_folder_refuses_others(pair, tmp_path, release):
    monday, tuesday, run = pair(**servo(40)), pair(**servo(80)), tmp_path / "run"
    use(run, tuesday)
    (use(run, monday).path / "robot.1.yaml").unlink()
    record_into(run, monday, origin_of(monday) if release == "this" else {})
    if release == "first":
        (run / "run.json").write_text('{\n "format": 1,\n "mode": "position"\n}')
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    with pytest.raises(InputError, match=r"its kp was \[40.0, 40.0\], and is now \[80.0"):
        use(run, tuesday)
    assert before == {path: path.read_bytes() for path in run.glob("*.*")}
    said = " ".join(write_report(tmp_path / "page.html", tuesday, [run]).findings)
    assert "No difference" in said and "gains that they were recorded under" in said


def test_bags_of_different_gains_or_another_mode_are_not_read_as_one(pair, tmp_path):
    for kp in (40, 80):
        record_into(tmp_path / "run", pair(**servo(kp)), origin_of(pair(**servo(kp))))
    for robot, cause in ((pair(**servo(80)), "different gains"), (pair(), "position commands")):
        with pytest.raises(InputError, match=cause):
            write_report(tmp_path / "page.html", robot, [tmp_path / "run"])


def test_a_stand_in_whose_model_was_edited_is_another_robot(pair, tmp_path):
    light, heavy = pair(), pair('mass="1"', 'mass="2"')
    folder = use(tmp_path / "run", light, stand_in_origin(light, "mujoco", Gap().digest()))
    (folder.bags / "segment_000001").mkdir()
    with pytest.raises(InputError, match="its model: mass of upper was 1.0"):
        use(folder.path, heavy, stand_in_origin(heavy, "mujoco", Gap().digest()))


def test_a_run_folder_keeps_old_robot_files_and_refuses_other_runs(arm, walker, tmp_path):
    first = use(run := tmp_path / "run", arm).robot_file.read_text()
    second = use(run, changed_arm(tmp_path, limits={"effort": 9})).robot_file.read_text()
    assert (run / "robot.1.yaml").read_text() == first != second
    with pytest.raises(InputError, match="its robot was demo_arm, and is now walker"):
        use(run, walker)
    with pytest.raises(InputError, match="simulated"):
        use(run, arm, stand_in_origin(arm, "mujoco", Gap().digest()))


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_run_folder_leaves_the_users_own_robot_file_alone(arm, tmp_path, earlier_runs):
    for _ in range(earlier_runs):
        use(tmp_path, arm)
    (tmp_path / "robot.yaml").write_text("name: mine")
    for _ in range(2):
        folder = use(tmp_path, arm)
    assert (tmp_path / "robot.yaml").read_text() == "name: mine"
    assert arm.config.name in folder.robot_file.read_text()
