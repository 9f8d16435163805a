"""Reports on a two-joint arm that plain MuJoCo has run, with a known truth."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
import yaml

from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.command_scores import with_fallback
from sim2real_inverse.learning.explaining.explanation import explain
from sim2real_inverse.learning.explaining.quantities import Quantities
from sim2real_inverse.learning.fitting.flexibility import WIDE_WINDOW
from sim2real_inverse.learning.fitting.recipe import Recipe
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.export.files import export_model
from sim2real_inverse.tools.offline_training import train_from_bags
from sim2real_inverse.tools.report.findings import findings, headline
from sim2real_inverse.tools.report.study import Study
from support.robots import record

ARM = """<mujoco><option timestep="0.0025" integrator="implicitfast">
<flag contact="disable"/></option>
<default><joint axis="0 1 0" armature="0.03" damping="0.6"/><geom type="capsule" size="0.02"/>
<position kp="{kp}" kv="{kd}" forcerange="-6 6"/></default><worldbody>
<body name="upper" {more}><joint name="boom"/><geom fromto="0 0 0 0 0 -0.2" mass="0.5"/>
<body name="hand" pos="0 0 -0.2" {more}><joint name="stick"/>
<geom fromto="0 0 0 0 0 -0.2" mass="0.3"/>
<body pos="0 0 -{at}"><geom type="sphere" mass="{load}"/></body></body></body></worldbody>
<actuator><position joint="boom"/><position joint="stick"/></actuator></mujoco>"""


def text(kp=20, kd=0.5, load=0, at=0.1, more=""):
    return ARM.format(kp=kp, kd=kd, load=load, at=at, more=more)


def robot(folder, rate=100, log=None, known=None, **model):
    (folder / "arm.xml").write_text(text(**model))
    content = {"name": "arm", "model": "arm.xml", "joints": ["boom", "stick"], "rate": rate}
    content |= {"actuation": {"mode": "position"}, "log": log or {}}
    content["inverse_model"] = {"network": False, "known": known}
    (folder / "robot.yaml").write_text(yaml.safe_dump(content))
    return load_robot(folder / "robot.yaml")


def recorded(file, rate=100, late=0, seed=0, push=0.0, **truth):
    model, random = mujoco.MjModel.from_xml_string(text(**truth)), np.random.default_rng(seed)
    data, times = mujoco.MjData(model), np.arange(12 * rate) / rate
    waves = np.sin(
        times[:, None, None] * random.uniform([[0.7], [2], [5]], [[2], [4], [8]], (3, 2))
    )
    sent, rows = (waves * [[0.8], [0.3], [0.08]]).sum(axis=1), []
    for tick in range(len(times)):
        data.ctrl[:] = sent[max(0, tick - late)]
        if tick % (rate // 4) == 0:
            data.qfrc_applied[:] = random.normal(0, push, 2)
        mujoco.mj_forward(model, data)
        rows.append([data.qpos.round(4), data.actuator_force.copy()])
        mujoco.mj_step(model, data, 400 // rate)
    position, effort = np.swapaxes(rows, 0, 1)
    np.savez(file, time=times, position=position, command=sent, effort=effort)
    return file


def holds(estimate, truth):
    return abs(estimate.value - truth) < 2 * estimate.sigma


def test_a_soft_late_servo_behind_a_stiff_saturating_model_is_found_by_replays(tmp_path):
    log = recorded(tmp_path / "a.npz", rate=25, late=2, kp=9, kd=0)
    study = Study(robot(tmp_path, rate=25, kp=900, kd=3), [log], [], None)
    said, values = "\n".join(findings(study)), study.values
    assert "act as if kp were 9 Nm/rad" in said and "heavier" not in said
    assert values["delay"].value == pytest.approx(0.08, abs=0.01)
    assert holds(values["following_lag"], 0.08 + 0.02 + 0.6 / 9) and holds(values["payload"], 0)
    assert study.following.simulator.max() < 0.04


def test_a_load_is_weighed_against_an_earlier_training(tmp_path):
    arm = robot(tmp_path)
    train_from_bags(arm, [recorded(tmp_path / "a.npz", kp=14, load=0.1)], [], tmp_path / "out")
    earlier = open_model(tmp_path / "out", arm)
    study = Study(
        arm, [recorded(tmp_path / "b.npz", seed=1, kp=14, load=0.4)], [], earlier, earlier
    )
    assert study.values["payload"].value == pytest.approx(0.3, rel=0.1)
    assert [line for line in findings(study) if "follow" not in line and "gains" not in line] == [
        "The link hand is 0.3 kg heavier"
    ]


def test_two_robots_are_not_averaged(tmp_path):
    arm = robot(tmp_path)
    logs = [recorded(tmp_path / "a.npz"), recorded(tmp_path / "b.npz", seed=1, load=0.5)]
    notes = train_from_bags(arm, logs, [], tmp_path / "out")["notes"]
    assert any("changed between recordings: in b.npz it is 0.5 kg heavier" in n for n in notes)
    assert open_model(tmp_path / "out", arm).twin.added_mass.sum() == pytest.approx(0.5, rel=0.1)
    same = [logs[0], recorded(tmp_path / "c.npz", seed=2)]
    assert "changed" not in str(train_from_bags(arm, same, [], tmp_path / "same")["notes"])


def test_measured_torques_weigh_a_load_whatever_the_servos_do(tmp_path):
    log = recorded(tmp_path / "a.npz", late=3, kp=8, load=0.4)
    arm = robot(tmp_path, log={"effort": {}})
    train_from_bags(arm, [log], [], tmp_path / "out")
    values = Study(arm, [log], [], open_model(tmp_path / "out", arm)).values
    assert values["payload"].value == pytest.approx(0.4, rel=0.05)
    assert "strength" not in values and values["following_lag"].value > 0.1


def test_known_values_are_held(tmp_path):
    arm = robot(tmp_path, known={"friction": [0.02, 0.03], "delay": 0.01})
    train_from_bags(arm, [recorded(tmp_path / "a.npz")], [], tmp_path / "out")
    twin = open_model(tmp_path / "out", arm).twin
    assert [*twin.friction, twin.delay] == pytest.approx([0.02, 0.03, 0.01], abs=1e-5)
    with pytest.raises(InputError, match="inverse_model.known.friction"):
        robot(tmp_path, known={"friction": [1, 2, 3]})


def test_a_load_sags_under_the_models_own_gravity_compensation(tmp_path):
    arm = robot(tmp_path, more='gravcomp="1"')
    log = recorded(tmp_path / "a.npz", load=0.4, at=0.2, more='gravcomp="1"')
    errors = train_from_bags(arm, [log], [], tmp_path / "out")["replay"]
    assert errors["twin_rms"] < 0.15 * errors["source_rms"]


def test_a_twin_that_explains_little_says_so_first_and_is_not_exported(tmp_path):
    arm, log = robot(tmp_path), recorded(tmp_path / "a.npz", push=2.0)
    train_from_bags(arm, [log], [], tmp_path / "out")
    model = open_model(tmp_path / "out", arm)
    study = Study(arm, [log], [], model)
    assert headline(study).startswith("The twin explains little") and "payload" not in study.values
    with pytest.raises(InputError, match="explains little.*--force"):
        export_model(arm, model, tmp_path / "twin", force=False)
    assert export_model(arm, model, tmp_path / "twin", force=True)["twin"]


def test_a_model_that_a_plain_one_beats_is_blended_with_it_and_only_in_like_motion(tmp_path):
    arm = robot(tmp_path)
    seen, test = (
        load_logs([recorded(tmp_path / f"{seed}.npz", seed=seed, kp=8)], arm).recordings
        for seed in (0, 1)
    )
    model, errors = with_fallback(arm, InverseModel(1, Twin.of_source(arm)), seen, test)
    assert errors["model_rms"] <= min(errors["baseline_rms"], errors["linear_rms"]) + 1e-12
    stored = from_bytes(to_bytes(model, arm), arm)
    q = np.full((20, 2), 0.3)
    for speed, is_blended in ((0.5, True), (500.0, False)):
        plan = Plan(0.0, 0.0, q, 0 * q + speed, 0 * q, q, 1, 0 * q)
        commands = []
        for each in (stored, replace(stored, fallback=None)):
            (feedforward := Feedforward(arm.with_parts(observer=False), each)).set_plan(plan)
            commands.append(feedforward.command(10, 0.0, q[0], q[0], None, None))
        assert (np.abs(np.subtract(*commands)).max() > 0.01) == is_blended


def test_a_legged_robots_slow_log_is_only_weighed(quadruped):
    twin = None
    for gap in (Gap(), Gap(payload={"mass": 2.0})):
        logged = record(quadruped, gap, 5)
        twin = (
            found := explain(
                quadruped, logged, 1 / 30, Recipe(tuple(quadruped.payload_bodies)), twin
            )
        ).twin
    assert Quantities(quadruped, found, 1 / 30).payload().value == pytest.approx(2.0, rel=0.25)
    assert found.rivals()["payload"][0] == "strength"


@pytest.mark.parametrize("delay", [0.004, 0.016])
def test_links_that_trail_their_motors_are_not_taken_for_delay(arm, delay):
    gap = Gap(delay=delay, armature=[0.3], drives={"stiffness": [1500] * 3 + [400] * 3})
    recipe = Recipe(tuple(arm.payload_bodies), WIDE_WINDOW)
    found = explain(arm, record(arm, gap, 8), arm.dt, recipe)
    assert Quantities(arm, found, arm.dt).named()["delay"].value == pytest.approx(delay, abs=0.001)
    assert found.baseline.delay == 0
