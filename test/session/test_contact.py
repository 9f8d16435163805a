"""An arm that has learned its gap meets the world, and yields as it would in its simulator."""

from dataclasses import replace

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.learning.fitting.equations import EquationBuilder
from sim2real_inverse.learning.fitting.model_fit import NetworkTraining, fit_model
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.tasks import task_for
from support.benches import begun, planner_of
from support.obstacles import Clamp, Hand, Wall
from support.robots import ARM, edited

JOINT, STILL = np.eye(6), np.zeros((1, 6))
GAP = "arm/moderate"
each_mode = pytest.mark.parametrize("mode", ["effort", "position"])


def reach(file, world, goal, gap=GAP, seconds=2.8, **options):
    bench, session = begun(file, gap, world, **options)
    bench.run(session, 0.3)
    session.set_goal(s2r.Trajectory([1.5], [goal], STILL, STILL))
    bench.run(session, seconds)
    return bench, session


def in_its_simulator(file, world, goal):
    """The policy alone, with nothing of the suite's between it and the plant."""
    robot = load_robot(file)
    plant, policy = Plant(robot, Gap()), load_policy(robot)
    policy.reset(robot.home_qpos)
    policy.follow(s2r.Trajectory(np.array([1.5]), goal[None], STILL, STILL), 0.3)
    for tick in range(1550):
        if tick % 10 == 0:
            command = policy.act(tick * robot.dt, plant.data.qpos, plant.data.qvel)
        world(plant)
        plant.step(command)
    return world


@each_mode
@pytest.mark.parametrize(
    ("joint", "depth"), [(0, 0.01), (1, 0.02), (0, None)], ids=["wall", "table", "hand"]
)
def test_it_presses_as_in_its_simulator_and_a_stop_lets_go(arm, learned_arms, mode, joint, depth):
    file, model = learned_arms(mode)
    goal = arm.home + (0.2 if depth else 0.3) * JOINT[joint]
    own, simulated = (Wall(arm, goal, depth) if depth else Hand(arm) for _ in range(2))
    in_its_simulator(file, simulated, goal)
    bench, session = reach(file, own, goal, model=model)
    assert session.state == "running" and planner_of(session).contact.is_touching
    assert simulated.steady / 2 < own.steady < simulated.steady + 3
    assert max(own.forces) < 1.5 * max(simulated.forces)

    session.estop()
    bench.run(session, 0.7)
    assert max(own.forces[-50:]) < 15
    own.is_there, place = False, own.places[-1]
    bench.run(session, 0.7)
    assert np.linalg.norm(np.subtract(own.places[-350:], place), axis=1).max() < 0.03


@each_mode
def test_it_does_not_wind_up_against_its_brakes(arm, learned_arms, mode):
    file, model = learned_arms(mode)
    goal, own = arm.home + 0.01 * JOINT[0], Clamp()
    simulated = in_its_simulator(file, Clamp(), goal)
    reach(file, own, goal, model=model)
    assert own.steady < simulated.steady + 2.5, "Nm, which is 5 N at the tip"


@each_mode
@pytest.mark.parametrize("has_model", [True, False])
def test_a_blocked_joint_is_named_and_catches_up_slowly(arm, learned_arms, mode, has_model):
    file, model = learned_arms(mode)
    bench, session = begun(file, GAP, clamp := Clamp(), model=model if has_model else None)
    session.set_goal(s2r.Trajectory([2.5], [arm.home + JOINT[0]]))
    bench.run(session, 1.5)
    assert "shoulder_pan_joint: blocked" in " ".join(planner_of(session).news)
    clamp.is_there, pan = False, []
    bench.world = lambda plant: clamp(plant) or pan.append(plant.data.qvel[0])
    bench.run(session, 2.5)
    assert max(pan) < 1 and bench.true_position[0] == pytest.approx(1.0, abs=0.05)
    assert session.state == "running" and not planner_of(session).contact.blocked


@pytest.mark.parametrize("has_model", [True, False])
def test_a_contact_can_trip(arm, learned_arms, tmp_path, has_model):
    file, model = learned_arms("effort")
    file = edited(file, tmp_path, safety={"max_force": 20})
    goal, hand = arm.home + 0.4 * JOINT[0], Hand(arm)
    _, session = reach(
        file, hand, goal, GAP if has_model else None, 2, model=model if has_model else None
    )
    assert "safety.max_force is 20" in session.fault_reason
    assert 20 < max(hand.forces) < 35 and hand.forces[-1] < 15


def test_a_dropped_load_is_announced_and_cancelled_within_a_second(arm, learned_arms, caplog):
    file, model = learned_arms("effort")
    gap = load_gap(GAP)
    gap = gap.model_copy(update={"payload": gap.payload.model_copy(update={"dropped_at": 0.5})})
    bench, session = begun(file, gap, model=model)
    session.set_goal(s2r.Trajectory([1.6], [goal := arm.home - 0.6 * JOINT[2] - 0.4 * JOINT[1]]))
    bench.run(session, 1.5)
    assert planner_of(session).contact.load_change == pytest.approx(-2, abs=0.4)
    assert "the load has changed by -" in caplog.text
    bench.run(session, 0.6)
    assert bench.true_position == pytest.approx(goal, abs=0.01)


@pytest.mark.parametrize(("most", "reason"), [(5, "closer to the simulator"), (2, "chattered")])
def test_a_model_that_carries_the_load_from_the_start_is_held_to_directs_chatter(
    learned_arms, most, reason
):
    file, model = learned_arms("effort")
    bench, session = begun(file, GAP, model=model, learning=True)
    gate = planner_of(session).gate
    gate._max_chatter = most
    bench.run_until(session, lambda: gate.verdicts, 4)
    assert reason in gate.verdicts[0].reason
    assert not gate._direct.readings


def test_contact_is_kept_out_of_what_is_learned(arm, severe_recordings):
    def pressed(recording):
        """For a second, a force of 25 N acted on it, and its commands made up for that."""
        command = recording.command.copy()
        command[400:900] += [12, 12, 8, 0, 0, 0]
        return replace(recording, command=command)

    build, touched = EquationBuilder(arm), (1, 3)
    parts = [build(pressed(r) if i in touched else r) for i, r in enumerate(severe_recordings)]
    model, held_out = fit_model(arm, parts, None, NetworkTraining(0, effort=0.3))
    clean, _ = fit_model(arm, list(map(build, severe_recordings)), None, None)
    assert model.network is None and model.training["misfit"] < 1.2 * clean.training["misfit"]
    assert model.twin.added_mass == pytest.approx([3], abs=0.15) and len(held_out)


def test_leaning_on_a_wall_teaches_no_load(arm, learned_arms, tmp_path):
    file, model = learned_arms("effort")
    goal = arm.home + 0.25 * JOINT[1]
    wall = Wall(arm, goal, 0.04)
    bench, session = reach(file, wall, goal, model=model, learning=True)
    at_first, session.exploring = wall.steady, True
    bench.run(session, 12)
    assert session.state == "running" and wall.steady == pytest.approx(at_first, abs=4)


def test_a_large_gap_in_free_motion_is_no_contact(arm):
    bench, session = begun(ARM, "arm/severe", method="direct")
    session.set_goal(task_for(arm).draw(np.random.default_rng(0))[0][1])
    contact = planner_of(session).contact
    assert np.mean([bench.run(session, 0.02) and contact.is_touching for _ in range(200)]) < 0.05
