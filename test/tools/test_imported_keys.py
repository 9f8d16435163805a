import numpy as np
import onnx
import pytest
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.tools.importers.request import Request
from sim2real_inverse.tools.importing import import_robot
from support.robots import write_linear_policy

ARM = """<mujoco><default><joint axis="0 1 0" range="-150 150" damping="0.1"/>
<geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.2"/></default><worldbody>
<body name="base_link" {place}><body name="first"><joint name="hip"/><geom/>
<body name="tool" pos="0 0 -0.2"><joint name="knee"/><geom/></body></body></body>
</worldbody></mujoco>"""
UPRIGHT = {"init_state": {"rot": [1, 0, 0, 0]}}


def term(function, **keys):
    return {"func": f"isaaclab.envs.mdp:{function}", **keys}


class Run:
    def __init__(self, folder):
        self.folder, self.agent = folder, {}
        self.drive = {"class_type": "a:ImplicitActuator", "joint_names_expr": [".*"]}
        self.drive |= {"stiffness": 20, "damping": 1, "joint_effort_limit": 9}
        self.asset = {"init_state": {"joint_pos": 0.1}, "actuators": {"all": self.drive}}
        self.action = {"class_type": "a:JointPositionAction", "asset_name": "robot"}
        self.action |= {"joint_names": [".*"], "scale": 0.5, "offset": 0}
        self.env = {
            "sim": {"dt": 0.01},
            "decimation": 2,
            "scene": {"robot": self.asset},
            "actions": {"arm": self.action},
            "observations": {"policy": {"angles": term("joint_pos_rel")}},
        }

    def write(self, inputs, place=""):
        for name, content in (("env", self.env), ("agent", self.agent)):
            (self.folder / "params").mkdir(exist_ok=True)
            (self.folder / f"params/{name}.yaml").write_text(
                yaml.safe_dump(content, sort_keys=False)
            )
        (self.folder / "arm.xml").write_text(ARM.format(place=place))
        write_linear_policy(self.folder / "net.onnx", np.zeros((inputs, 2)))

    def imported(self, inputs=2, place="", **flags):
        self.write(inputs, place)
        return self.read("params/env.yaml", policy=self.folder / "net.onnx", **flags)

    def read(self, name, **flags):
        request = Request(self.folder / name, self.folder / "arm.xml", **flags)
        self.result = import_robot(request, self.folder / "robot.yaml", "arm", None)
        return load_robot(self.folder / "robot.yaml")


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


def test_an_actuators_losses_reach_the_simulator_joint_by_joint(run):
    run.drive |= {
        "dynamic_friction": 0.3,
        "viscous_friction": {"knee": 0.7},
        "armature": {"hip": 0.02},
    }
    robot = run.imported()
    assert robot.model.dof_frictionloss.tolist() == [0.3, 0.3]
    assert robot.model.dof_damping.tolist() == [0.1, 0.7]
    assert robot.model.dof_armature[0] == 0.02 and robot.drives.effort.tolist() == [9, 9]


def test_under_a_torque_action_damping_is_kept_and_a_spring_refused(run):
    run.action["class_type"] = "a:JointEffortAction"
    with pytest.raises(InputError, match="--ignore stiffness"):
        run.imported()
    assert run.imported(ignored=["stiffness"]).model.dof_damping.tolist() == [1.1, 1.1]


@pytest.mark.parametrize("part", ["action", "drive"])
def test_an_unknown_key_is_refused_by_name_unless_it_is_unset(run, part):
    getattr(run, part)["smoothing"] = None
    assert run.imported().joints == ["hip", "knee"]
    getattr(run, part)["smoothing"] = 0.8
    with pytest.raises(InputError, match="has the key smoothing"):
        run.imported()


def test_the_agents_groups_and_clips_are_used_and_its_normaliser_is_missed(run):
    run.env["observations"]["own"] = {"speeds": term("joint_vel_rel", scale=0.1)}
    bounds = {"clip_actions": 2.0, "clip_observations": 5.0}
    run.agent = {"obs_groups": {"actor": ["own", "policy"]}, "params": {"env": bounds}}
    policy = run.imported(4).config.policy
    assert [t.name for t in policy.observations] == ["joint_velocity", "joint_position"]
    assert (policy.action.clip, policy.observation_clip) == (2, 5)
    run.agent["actor"] = {"obs_normalization": True}
    with pytest.raises(InputError, match="holds no normaliser"):
        run.imported(4)


def test_gravity_is_what_the_arm_felt_in_training(run):
    run.asset["init_state"]["rot"] = [0.5**0.5, 0.5**0.5, 0, 0]
    with pytest.raises(InputError, match="give --quaternion"):
        run.imported()
    run.env["scene"] |= {"floor": UPRIGHT, "lamp": UPRIGHT}
    assert run.imported().model.opt.gravity == pytest.approx([0, -9.81, 0])
    assert run.imported(place='euler="90 0 0"').config.gravity is None
    run.asset["spawn"] = {"rigid_props": [{}, {"disable_gravity": True}]}
    assert not run.imported().model.opt.gravity.any()


def test_goals_are_in_the_frame_of_the_arms_base(run):
    ranges = dict.fromkeys(("pos_x", "pos_y", "roll", "pitch", "yaw"), [0, 0]) | {
        "pos_z": [-0.2] * 2
    }
    run.env["commands"] = {"to": {"body_name": "tool", "ranges": ranges}}
    goal = term("generated_commands", params={"command_name": "to"})
    run.env["observations"]["policy"]["goal"] = goal
    robot = run.imported(9, 'pos="1 2 0.8" euler="0 0 70"', quaternion="wxyz")
    assert robot.config.policy.reach.frame == "base_link"
    assert run.result["rollout"]["goal_distance"] < 0.002


def test_mjlabs_run_gives_what_its_onnx_file_lacks(run):
    drive = {"target_names_expr": [".*"], "stiffness": 14.2506, "damping": 0.9, "effort_limit": 7}
    run.env["scene"] = {
        "entities": {"robot": {"articulation": {"actuators": [drive | {"armature": 0.01}]}}}
    }
    run.env["sim"] = {"mujoco": {"timestep": 0.005}}
    run.write(2)
    network = onnx.load(run.folder / "net.onnx")
    metadata = {"joint_names": "hip,knee", "default_joint_pos": "0,0", "action_scale": "0.5"}
    metadata |= {
        "joint_stiffness": "1,1",
        "joint_damping": "-0,-0",
        "observation_names": "joint_pos",
    }
    onnx.helper.set_model_props(network, metadata)
    onnx.save(network, run.folder / "net.onnx")
    robot = run.read("net.onnx")
    assert (robot.drives.kp[0], robot.drives.effort[0]) == (14.2506, 7)
    assert (robot.model.dof_armature[1], robot.config.policy.rate) == (0.01, 100)
    (run.folder / "params/env.yaml").unlink()
    with pytest.raises(InputError, match="give --kp"):
        run.read("net.onnx", policy_rate=100)
    run.read("net.onnx", policy_rate=100, kp=[14.0], kd=[0.9])
    assert "armature and torque limits" in str(run.result["notes"])
