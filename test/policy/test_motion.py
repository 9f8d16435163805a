"""Reference motions: their files, their terms and their clock."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import sim2real_inverse as s2r
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.reference import reference_of
from sim2real_inverse.policy.state import StateReader
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.trial import try_policy
from sim2real_inverse.tools.importers.request import Request
from sim2real_inverse.tools.importing import import_robot
from support.benches import Bench
from support.robots import edited, write_linear_policy

TIME = np.arange(101) / 50
Q = np.outer(1 + 0.3 * np.sin(3 * TIME), [0.5, -1.0] * 4)
PLACES = np.outer(TIME, [0.1, 0, 0]) + [5, 0, 0.28]
TURNS = np.c_[np.cos(0.5 + 0.1 * TIME), 0 * TIME, 0 * TIME, np.sin(0.5 + 0.1 * TIME)]
ROWS = np.c_[PLACES, TURNS[:, [1, 2, 3, 0]], Q]
ARRAYS = {
    "joint_pos": Q,
    "joint_vel": np.gradient(Q, TIME, axis=0),
    "body_pos_w": PLACES[:, None],
    "body_quat_w": TURNS[:, None],
}
TERMS = ["motion_joints", "motion_anchor_orientation", "motion_anchor_position"]


def write_tracker(path, metadata):
    """Its action is its first eight inputs, and it gives the frame of `time_step`."""
    values = {"w": np.eye(25, 8), "last": np.array(100.0)} | ARRAYS
    nodes = [
        helper.make_node("MatMul", ["obs", "w_"], ["actions"]),
        helper.make_node("Min", ["time_step", "last_"], ["step"]),
        helper.make_node("Cast", ["step"], ["rows"], to=TensorProto.INT64),
        helper.make_node("Flatten", ["rows"], ["flat"]),
        *(helper.make_node("GatherND", [f"{key}_", "flat"], [key]) for key in ARRAYS),
    ]
    sizes = {"obs": [1, 25], "time_step": [1, 1]}
    ports = [
        [helper.make_tensor_value_info(key, TensorProto.FLOAT, sizes.get(key)) for key in keys]
        for keys in (sizes, ["actions", *ARRAYS])
    ]
    fixed = [numpy_helper.from_array(v.astype("f4"), f"{key}_") for key, v in values.items()]
    graph = helper.make_graph(nodes, "tracker", *ports, fixed)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)


@pytest.fixture
def tracking(walker_file, tmp_path):
    """A robot file whose policy sends the reference's positions as its targets."""

    def file(name):
        write_linear_policy(tmp_path / "copy.onnx", np.eye(25, 8))
        policy = {"type": "network", "file": "copy.onnx", "rate": 50, "observations": TERMS}
        policy |= {"action": {"offset": 0}, "motion": {"file": name}}
        return edited(walker_file, tmp_path, policy=policy)

    np.savetxt(tmp_path / "plain.csv", ROWS, delimiter=",")
    return file


def reference(file):
    robot = load_robot(file)
    return reference_of(robot, robot.config.policy)


@pytest.mark.parametrize(
    "name", ["plain.csv", "named.csv", "titled.csv", "arrays.npz", "inside.onnx"]
)
def test_every_kind_of_file_gives_the_same_motion(tracking, tmp_path, walker, name):
    heading = ";".join([*walker.joints[::-1], "time", *"qw x y z qx qy qz".split()]).upper()
    rows = (
        ";".join(map(str, row)).replace(".", ",")
        for row in np.c_[Q[:, ::-1], TIME, ROWS[:, [6, *range(6)]]]
    )
    (tmp_path / "named.csv").write_text("\n".join(["A dance", heading, "", *rows, ""]))
    plain = (tmp_path / "plain.csv").read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "titled.csv").write_text("Take 2\n\n" + plain.replace("\n", ";\n"))
    np.savez(tmp_path / "arrays.npz", fps=[50], **ARRAYS)
    write_tracker(tmp_path / "inside.onnx", {})
    motion = reference(tracking(name))
    qpos, qvel = motion.at(1.0)
    assert motion.duration == 2 and qpos == pytest.approx(np.r_[PLACES[50], TURNS[50], Q[50]])
    assert qvel[[0, 5, 6]] == pytest.approx([0.1, 0.2, 0.45 * np.cos(3)], abs=0.01)
    assert motion.at(9.0)[0][7:] == pytest.approx(Q[-1]) and not motion.at(9.0)[1].any()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.c_[TIME, ROWS], "has 16 columns"),
        (Q, "needs its root"),
        (ROWS * np.r_[1, 1, 1, [2] * 4, [1] * 8], "unit length"),
        (np.where(np.arange(101)[:, None] * np.eye(15)[0] == 4, np.nan, ROWS), "frame 5"),
        (ROWS[:1], "from 2 to"),
    ],
)
def test_a_motion_that_does_not_fit_is_refused_with_the_cause(tracking, tmp_path, rows, cause):
    np.savetxt(tmp_path / "odd.csv", rows, delimiter=",")
    with pytest.raises(InputError, match=cause):
        reference(tracking("odd.csv"))


def test_the_motion_is_laid_down_where_the_robot_stands_and_as_it_faces(tracking):
    robot = load_robot(tracking("plain.csv"))
    observe, read = load_policy(robot).ports.numbers, StateReader(robot, None, 50)
    qpos, seen = np.r_[0, 0, 0.25, np.cos(-1), 0, 0, np.sin(-1), robot.home], None
    for step in range(51):
        values, seen = observe(read(step, qpos, np.zeros(14), TIME[[step]], Q[0]), seen)
    cos, sin = np.cos(0.2), np.sin(0.2)
    assert values[16:22] == pytest.approx([cos, -sin, sin, cos, 0, 0])
    assert values[22:] == pytest.approx([0.1 * np.cos(1), -0.1 * np.sin(1), 0.03])


def test_it_plays_from_each_start_and_a_goal_moves_its_time(tracking):
    file = tracking("plain.csv")
    bench = Bench(load_robot(file), began=70.0)
    with s2r.Session(file, "direct", lockstep=True) as session:
        for _ in range(2):
            session.reset()
            assert bench.run(session, 0.51)[-1] == pytest.approx(Q[25], abs=1e-3)
        session.set_goal(1.0)
        assert bench.run(session, 0.22)[-1] == pytest.approx(Q[60], abs=0.02)
        with pytest.raises(InputError, match="lasts 2 s"):
            session.set_goal([3.0])
    assert 0 < try_policy(load_robot(file)).figures["motion_error"] < 0.15


def test_beyond_mimics_file_is_imported_with_its_motion_and_its_rotors(walker, tmp_path):
    metadata = {
        "joint_names": ",".join(walker.joints),
        "joint_stiffness": ",".join(["39.478"] * 8),
        "joint_damping": ",".join(["2.513"] * 8),
        "default_joint_pos": ",".join(["0.000"] * 8),
        "command_names": "motion",
        "observation_names": "command,motion_anchor_ori_b,base_lin_vel",
        "observation_history_lengths": "1.000,1.000,1.000",
        "action_scale": "1.000",
        "anchor_body_name": "trunk",
    }
    write_tracker(tmp_path / "policy.onnx", metadata)
    request = Request(tmp_path / "policy.onnx", walker.config.model)
    result = import_robot(request, tmp_path / "robot.yaml", "mimic", None)
    assert result["format"] == "BeyondMimic" and result["rollout"]["motion_error"] < 0.15
    armature = load_robot(tmp_path / "robot.yaml").config.actuation.armature
    assert armature == pytest.approx([0.01], rel=1e-3)
