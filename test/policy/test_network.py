import mujoco
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper

from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.control.planning.simulator import SourceSimulator
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.state import StateReader
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot, load_robot
from support.robots import edited, write_linear_policy

STILL = np.zeros(14)


@pytest.fixture
def changed(walker, walker_file, tmp_path):
    """The walker, with other keys under `policy`."""

    def load(inputs=None, **keys) -> Robot:
        if inputs is not None:
            write_linear_policy(tmp_path / "other.onnx", np.eye(inputs, 8))
            keys["file"] = "other.onnx"
        policy = walker.config.policy.model_dump(mode="json") if "type" not in keys else {}
        return load_robot(edited(walker_file, tmp_path, policy=policy | keys))

    return load


def observed(robot, goals):
    """The network's input after a step under each goal."""
    observation, read, seen = load_policy(robot).ports.numbers, StateReader(robot, None, 50), None
    for step, goal in enumerate(goals, 1):
        state = read(step, robot.home_qpos, STILL, np.array(goal, float), np.zeros(8))
        values, seen = observation(state, seen)
    return values.tolist()


def test_base_terms_agree_with_mujoco_at_a_turned_site(walker):
    random, model = np.random.default_rng(0), walker.model
    data = mujoco.MjData(model)
    data.qpos[3:7], data.qvel[:] = np.array([1, 2, 3, 4]) / 30**0.5, random.normal(size=model.nv)
    mujoco.mj_forward(model, data)
    twist = np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, 0, twist, 1)
    linear, angular, down = walker.base.frame("imu").measure(data.qpos, data.qvel)
    assert np.allclose([angular, linear], twist.reshape(2, 3))
    assert np.allclose(down, -data.site_xmat[0, 6:])


def test_terms_are_clipped_then_scaled_in_the_files_order(changed):
    terms = [{"velocity_command": {"scale": [1, 2, 3], "clip": 1}}, "joint_position"]
    assert observed(changed(11, observations=terms), [[0.5, 5, -5]]) == [0.5, 2, -3] + [0] * 8


def test_the_normaliser_and_then_the_overall_clip_come_last(changed):
    normalizer = {"mean": [1, 0, 0], "std": [2, 1, 0.1]}
    robot = changed(3, observations=["velocity_command"], normalizer=normalizer, observation_clip=4)
    assert observed(robot, [[2, 1, 1]]) == [0.5, 1, 4]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ({"order": "newest_first", "layout": "by_frame"}, [3, 3, 3, 9, 2, 2, 2, 9]),
        ({"order": "oldest_first", "layout": "by_frame"}, [2, 2, 2, 9, 3, 3, 3, 9]),
        ({"order": "newest_first", "layout": "by_term"}, [3, 3, 3, 2, 2, 2, 9, 9]),
        ({"order": "oldest_first", "layout": "by_term", "stride": 2}, [1, 1, 1, 3, 3, 3, 9, 9]),
        ({"order": "oldest_first", "layout": "by_term", "stride": 5}, [1, 1, 1, 3, 3, 3, 9, 9]),
        (
            {"order": "oldest_first", "layout": "by_term", "stride": 5, "start": "zeros"},
            [0, 0, 0, 3, 3, 3, 0, 9],
        ),
    ],
)
def test_history_has_either_layout_and_direction(changed, history, expected):
    terms = ["velocity_command", {"constant": {"value": 9}}]
    robot = changed(8, observations=terms, history={"length": 2} | history)
    assert observed(robot, [[1] * 3, [2] * 3, [3] * 3]) == expected


def test_the_gait_phase_and_a_pose_goal_in_either_order(changed):
    terms = [{"gait_phase": {"period": 0.16}}, {"pose_goal": {"quaternion": "xyzw"}}]
    values = observed(changed(9, observations=terms), [range(7)] * 2)
    assert values == pytest.approx([1, 0, 0, 1, 2, 4, 5, 6, 3])


def test_the_last_action_is_the_networks_raw_output(walker):
    policy = load_policy(walker)
    policy.follow(np.array([1.0, 0, 0]), 0.0)
    first, second = (policy.act(0, walker.home_qpos, STILL) - walker.home for _ in range(2))
    assert (first[0], second[0]) == pytest.approx((0.05, 0.075))


def test_the_policy_has_a_joint_order_of_its_own(changed, walker):
    action = {"scale": [2] + [1] * 7, "command_upper": 0.65}
    robot = changed(8, joints=walker.joints[::-1], observations=["joint_position"], action=action)
    qpos = walker.home_qpos.copy()
    qpos[7:] += [0.2, 0, 0, 0, 0, 0, 0, 0.1]
    command = load_policy(robot).act(0, qpos, STILL) - walker.home
    assert command == pytest.approx([0.15, 0, 0, 0, 0, 0, 0, 0.2])


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(3, 8)
        self.register_buffer("count", torch.full((1, 8), 5.0))

    def forward(self, x):
        self.count[:] = self.count + 1
        return 0 * self.head(x) + self.count

    @torch.jit.export
    def reset(self):
        self.count[:] = 0


def write_counter(kind, folder):
    """A network whose action is the number of steps that it has taken."""
    path = folder / kind
    if kind == "counter.pt":
        torch.jit.save(torch.jit.script(Counter()), path)
    elif kind == "counter.onnx":

        def port(name, size):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])

        nodes = [
            helper.make_node("Constant", [], ["one"], value_float=1.0),
            helper.make_node("Add", ["h_in", "one"], ["h_out"]),
            helper.make_node("Identity", ["h_out"], ["actions"]),
        ]
        ports = [port("obs", 3), port("h_in", 8)], [port("actions", 8), port("h_out", 8)]
        graph, opset = helper.make_graph(nodes, "counter", *ports), helper.make_opsetid("", 17)
        onnx.save(helper.make_model(graph, opset_imports=[opset], ir_version=8), path)
    else:
        path.write_text(
            "def act(state, memory):\n"
            "    memory.setdefault('steps', []).append(state.time)\n"
            "    return [0.01 * len(memory['steps'])] * 8\n"
        )
        return {"type": "python", "entry": f"{kind}:act", "rate": 30}
    action = {"scale": 0.01, "offset": 0}
    return {"file": kind, "observations": ["velocity_command"], "action": action, "rate": 30}


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("kind", ["counter.pt", "counter.onnx", "counter.py"])
def test_looking_ahead_does_not_advance_a_recurrent_policy(changed, tmp_path, kind):
    robot = changed(**write_counter(kind, tmp_path))
    policy = load_policy(robot)
    simulator = SourceSimulator(robot, policy)
    for step in (1, 2, 3):
        ticks = simulator.run(0.0, PlacedState(robot.home_qpos, STILL, None), 3 * simulator.period)
        commands = [simulator.data.ctrl[0] for _ in ticks][:: simulator.period]
        assert commands == pytest.approx(0.01 * (step + np.arange(3)))
    # 30 Hz does not divide 500 Hz, and still keeps its pace.
    assert Rollout(robot, policy).run([], 2.0).command[-1, 0] == pytest.approx(0.6)


def test_a_python_term_is_observed_and_its_failure_is_one_line(changed, tmp_path):
    (tmp_path / "terms.py").write_text("def ratio(s, memory): return [1 / int(1 - s.goal[0]), 7]")
    robot = changed(2, observations=[{"python": {"entry": "terms.py:ratio", "scale": 2}}])
    assert observed(robot, [[-1, 0, 0]]) == [1, 14]
    with pytest.raises(InputError, match="terms.py:ratio failed: ZeroDivisionError"):
        observed(robot, [[1, 0, 0]])


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_known_pairs_are_replayed_in_order_and_torchscript_tells_its_size(changed, tmp_path):
    keys = write_counter("counter.pt", tmp_path)
    pairs = [{"observation": [0] * 3, "action": [count] * 8} for count in (1, 2, 2)]
    load_policy(changed(**keys, known_pairs=pairs[:2]))
    with pytest.raises(InputError, match="known_pairs.2: output 0 is 3, not 2"):
        load_policy(changed(**keys, known_pairs=pairs))
    with pytest.raises(InputError, match="give 8 values, and counter.pt takes 3"):
        load_policy(changed(**keys | {"observations": ["last_action"]}))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"observations": ["last_action"]}, "give 8 values, and walker.onnx takes 14"),
        ({"base_site": "nose"}, "'nose'; valid choices: imu"),
        ({"file": __file__}, "is not ONNX"),
        ({"joints": ["tail"]}, "policy.joints: unknown joint 'tail'"),
        ({"observations": ["gait_phase"]}, "gait_phase needs the option period"),
        ({"observations": [{"last_action": {"history": 2}}]}, "layout by_term"),
        ({"type": "python", "entry": "math:nothing", "rate": 50}, "no function 'nothing'"),
        ({"type": "python", "entry": "act", "rate": 50}, "not FILE.py:FUNCTION"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(changed, changes, reason):
    with pytest.raises(InputError, match=reason):
        load_policy(changed(**changes))
