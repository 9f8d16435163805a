import mujoco
import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.network import NetworkPolicy
from sim2real_inverse.policy.observations import BaseFrame, Observation
from sim2real_inverse.robot.policy_config import NetworkConfig


def config_with(walker, **changes):
    return NetworkConfig.model_validate(walker.config.policy.model_dump() | changes)


def test_base_terms_agree_with_mujoco_at_a_turned_site(walker):
    random, model = np.random.default_rng(0), walker.model
    data = mujoco.MjData(model)
    data.qpos[3:7], data.qvel[:] = np.array([1, 2, 3, 4]) / 30**0.5, random.normal(size=model.nv)
    mujoco.mj_forward(model, data)
    twist = np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, 0, twist, 1)
    linear, angular, down = BaseFrame(walker, "imu").measure(data.qpos, data.qvel)
    assert np.allclose([angular, linear], twist.reshape(2, 3))
    assert np.allclose(down, -data.site_xmat[0, 6:])


def test_terms_are_clipped_then_scaled_in_the_files_order(walker):
    terms = [{"velocity_command": {"scale": [1, 2, 3], "clip": 1}}, "joint_position"]
    observe = Observation(walker, config_with(walker, observations=terms))
    values = observe(walker.home_qpos, np.zeros(14), np.zeros(8), np.array([0.5, 5, -5]))
    assert values.tolist() == [0.5, 2, -3] + [0] * 8


def test_the_last_action_is_the_networks_raw_output(walker):
    policy = load_policy(walker)
    policy.follow(np.array([1.0, 0, 0]), 0.0)
    first, second = (policy.act(0, walker.home_qpos, np.zeros(14)) - walker.home for _ in range(2))
    assert (first[0], second[0]) == pytest.approx((0.05, 0.075))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"observations": ["last_action"]}, "give 8 values, and walker.onnx takes 14"),
        ({"base_site": "nose"}, "'nose'; valid choices: imu"),
        ({"file": __file__}, "is not ONNX"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(walker, changes, reason):
    with pytest.raises(InputError, match=reason):
        NetworkPolicy(walker, config_with(walker, **changes))
