import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.robot.agreement import disagreements
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import begun, planner_of
from support.grippers import KINDS, gripper_arm


@pytest.mark.parametrize("kind", KINDS)
def test_naming_one_joint_gives_the_grippers_own_drive(tmp_path, arm, kind):
    robot = load_robot(gripper_arm(tmp_path, arm, kind))
    assert robot.grippers.tolist() == [False] * 6 + [True] and not disagreements(robot)
    drives, limits = robot.drives, robot.limits
    assert (drives.kp[6], drives.kd[6], drives.effort[6]) == pytest.approx((1000, 30, 40))
    assert (limits.lower[6], limits.upper[6]) == pytest.approx((0, 0.04))
    assert robot.payload_bodies == [robot.body_id("tool")]


def test_the_robot_file_names_a_gripper_that_is_not_called_one(tmp_path, arm):
    with pytest.raises(s2r.InputError, match="closed linkage"):
        load_robot(gripper_arm(tmp_path, arm, "linkage", "joint7"))
    assert load_robot(
        gripper_arm(tmp_path, arm, "linkage", "joint7", grippers=["joint7"])
    ).grippers[6]
    assert not load_robot(gripper_arm(tmp_path, arm, grippers=[])).grippers.any()
    with pytest.raises(s2r.InputError, match="grippers: unknown joint 'claw'"):
        load_robot(gripper_arm(tmp_path, arm, grippers=["claw"]))


@pytest.mark.parametrize("policy", ["computed_torque", "remote"])
def test_a_grasp_is_the_policys_own_under_a_model_and_through_a_stop(tmp_path, arm, policy):
    file, gap = gripper_arm(tmp_path, arm, policy={"type": policy}), Gap(strength=[0.7], delay=0.02)
    robot = load_robot(file)
    (model := tmp_path / "model").write_bytes(to_bytes(InverseModel(1, gap.twin(robot)), robot))

    def block(plant):
        plant.model.jnt_range[6, 0] = 0.03

    bench, session = begun(file, gap, block, model=model)
    session.exploring, goal = True, robot.home * ([1] * 6 + [0]) + ([0.1] * 6 + [0])
    session.set_goal(s2r.Targets(goal) if policy == "remote" else s2r.Trajectory([0.3], [goal]))
    bench.run(session, 0.5)
    commands = np.array(bench.run(session, 1.0))
    assert planner_of(session).gate.incumbent and np.ptp(commands[:, 0]) > 0
    assert bench.true_position[6] > 0.02 and not planner_of(session).news
    session.estop()
    assert not np.vstack([commands, bench.run(session, 1.0)])[:, 6].any()
