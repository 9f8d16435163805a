import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="needs the extra `train`")

import torch
from gymnasium.utils.env_checker import check_env

from sim2real_inverse import InputError, make_env
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.policy.goals import goal_name
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.runtimes.loading import open_network
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.tools.export.files import export_model
from sim2real_inverse.tools.training import first_weights, ppo
from sim2real_inverse.tools.training.actor_critic import ActorCritic
from sim2real_inverse.tools.training.setting import Setting
from support.robots import ARM, QUADRUPED, changed_arm, cli_json, edited


@pytest.fixture
def train(monkeypatch, tmp_path):
    """Trains with a few environments. It leaves this process's signals alone."""
    monkeypatch.setattr(ppo, "_ENVIRONMENTS", 16)
    monkeypatch.setattr(ppo, "_CHECKPOINT_STEPS", 1024)
    monkeypatch.setattr(ppo, "StopSignal", type("Never", (), {"received": False}))
    monkeypatch.setattr(first_weights, "_ROUND", 25)
    monkeypatch.setattr(first_weights, "_ROUNDS", 3)

    def run(robot, steps, ranges=None, **options):
        how = ppo.Training(Setting.of(robot, ranges, None), tmp_path / "out", steps, **options)
        return ppo.train_policy(how, lambda progress: None)

    return run


def actions(file, inputs, outputs):
    network = open_network(file, inputs.shape[1], outputs)
    return np.array([network(row, None)[0] for row in inputs])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["quadruped", "arm", "no odometry"])
def test_any_robot_file_yields_a_gymnasium_environment(tmp_path, kind):
    blind = edited(QUADRUPED, tmp_path, policy=None, ros={"imu": "/imu"})
    env = make_env({"quadruped": QUADRUPED, "arm": ARM}.get(kind, blind))
    check_env(env, skip_render_check=True)
    assert env.observation_space.shape == ({"quadruped": 50, "arm": 25}.get(kind, 3 * 47),)


def test_the_actor_is_trained_on_what_the_deployed_policy_sees(quadruped, monkeypatch):
    measured, sent, measure, hold = [], [], Plant.measure, Plant.hold
    monkeypatch.setattr(Plant, "measure", lambda p: measured.append(measure(p)) or measured[-1])
    monkeypatch.setattr(Plant, "hold", lambda p, c, ticks: sent.append(c) or hold(p, c, ticks))
    env, deployed = make_env(QUADRUPED), load_policy(quadruped)
    network = open_network(quadruped.config.policy.file, 50, 12)
    observation, _ = env.reset(seed=1)
    deployed.follow(observation[45:48], 0.0)
    for _ in range(40):
        expected = quadruped.limits.clip(deployed.act(0.0, *measured[-1][:2]))
        observation, reward, fell, *_ = env.step(network(observation, None)[0])
        assert sent[-1] == pytest.approx(expected, abs=1e-4)
    assert reward > 0.2 and not fell


def test_the_truth_reaches_the_critic_alone_and_onnx_holds_the_actor(tmp_path):
    from gymnasium.spaces import Box

    policy = ActorCritic(Box(-1, 1, (7,)), Box(-1, 1, (2,)), lambda _: 0.0, actor_inputs=4)
    seen = np.random.default_rng(0).normal(1, 2, (20, 7)).astype(np.float32)
    policy.normalise_for(seen)
    other = np.c_[seen[:, :4], seen[::-1, 4:]]
    (act, value, _), (same, differs, _) = (policy(torch.tensor(s), True) for s in (seen, other))
    assert torch.equal(act, same) and not torch.allclose(value, differs)
    (tmp_path / "p.onnx").write_bytes(policy.to_onnx())
    assert actions(tmp_path / "p.onnx", seen[:, :4], 2) == pytest.approx(
        act.detach().numpy(), abs=1e-6
    )
    fresh = ActorCritic(Box(-1, 1, (7,)), Box(-1, 1, (2,)), lambda _: 0.0, actor_inputs=4)
    assert fresh.take_actor(tmp_path / "p.onnx")
    assert torch.equal(fresh(torch.tensor(seen), True)[0], act)


@pytest.mark.slow
def test_training_resumes_from_its_checkpoint_and_refuses_other_settings(arm, train, tmp_path):
    first = train(arm, 2048)
    robot = load_robot(tmp_path / "out/robot.yaml")
    assert load_policy(robot) and goal_name(robot.config.policy) == "pose"
    before = robot.config.policy.file.read_bytes()
    assert train(arm, 2048)["history"] == first["history"]
    assert robot.config.policy.file.read_bytes() == before
    longer = train(arm, 4096)
    assert longer["history"][:2] == first["history"]
    # The arm still collapses, so the ranges wait.
    assert longer["history"][-1]["falls"] > 0.5 and longer["level"] == 0
    assert robot.config.policy.file.read_bytes() != before
    with pytest.raises(InputError, match="other inputs .--ranges"):
        train(arm, 8192, "none")
    with pytest.raises(InputError, match="other inputs .limits: torque range"):
        train(changed_arm(tmp_path, limits={"effort": 150}), 8192)
    (tmp_path / "out/checkpoint.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="not a whole checkpoint"):
        train(arm, 8192)
    (tmp_path / "out/checkpoint.safetensors").unlink()
    with pytest.raises(InputError, match="not from this training"):
        train(arm, 8192)


def test_fine_tuning_starts_from_another_tools_network_by_imitating_it(walker, train, tmp_path):
    assert train(walker, 1, "none", fine_tune=True)["level"] == 1
    env, inputs = make_env(tmp_path / "out/robot.yaml", ranges="none"), []
    for seed in range(20):
        inputs.append(env.reset(seed=seed)[0])
    files = walker.config.policy.file, tmp_path / "out/policy.onnx"
    teacher, pupil = (actions(file, np.array(inputs), 8) for file in files)
    assert np.std(pupil - teacher) < 0.15 * np.std(teacher)


@pytest.mark.slow
def test_the_command_fine_tunes_in_an_exported_twin(quadruped, tmp_path):
    twin = load_gap("quadruped/severe").twin(quadruped)
    parameters = TwinParameters(quadruped)
    spread = parameters.unpack(0.01 * parameters.prior_spread)
    export_model(quadruped, InverseModel(1, twin, spread), tmp_path, force=False)
    setting = Setting.of(quadruped, None, tmp_path)
    found = setting.drives.twin(setting.simulator)
    expected = twin.changed(added_mass=0 * twin.added_mass, added_moment=0 * twin.added_moment)
    assert parameters.pack(found) == pytest.approx(parameters.pack(expected), rel=1e-4)
    assert setting.simulator.model.body_mass.sum() == pytest.approx(17)
    assert setting.ranges.link_mass is False and setting.ranges.delay[0] > 0.015

    options = ("--twin", tmp_path, "--fine-tune", "--steps", 1, "--jobs", 2)
    result = cli_json("train-policy", QUADRUPED, "--out", tmp_path / "out", *options)
    assert result["finished"] and result["history"][0]["error"] < 0.5
    # At first only the critic learns.
    seen = np.random.default_rng(0).normal(size=(20, 50))
    files = quadruped.config.policy.file, tmp_path / "out/policy.onnx"
    before, after = (actions(file, seen, 12) for file in files)
    assert after == pytest.approx(before, abs=1e-5)
    assert load_robot(tmp_path / "out/robot.yaml").model.body_mass.sum() == pytest.approx(12)
    assert "model: ../" in (tmp_path / "out/robot.yaml").read_text()
