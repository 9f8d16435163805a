import numpy as np
import pytest

from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.control.planning.look_ahead import LookAhead
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.simulation.episodes import play
from sim2real_inverse.simulation.stand_in.gap import Gap, Sensors
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession


def at_home(robot):
    history = History(robot)
    history.add_state(1.0, robot.home_qpos, np.zeros(robot.model.nv))
    return history


def test_a_plan_starts_at_the_measured_state_with_the_policys_command(arm):
    plan = LookAhead(arm, load_policy(arm)).plan(at_home(arm), None)
    assert plan.position == pytest.approx(np.tile(arm.home, (20, 1)))
    assert plan.command[0] == pytest.approx(Dynamics(arm).gravity(arm.home))


def test_looking_ahead_does_not_advance_the_policy(walker):
    policy = load_policy(walker)
    policy.follow(np.array([1.0, 0, 0]), 0.0)
    plan = LookAhead(walker, policy).plan(at_home(walker), None)
    assert plan.command[[0, 10], 0] - walker.home[0] == pytest.approx([0.05, 0.075])
    assert policy.memory.last_action[0] == 1.0


def test_under_a_delay_the_plan_starts_where_the_robot_will_be(arm):
    gap = Gap(delay=0.02, strength=0.8, sensors=Sensors(position_step=0, velocity_noise=0))
    plant, history, random = Plant(arm, gap), History(arm), np.random.default_rng(0)
    for tick, command in enumerate(np.repeat(random.normal(0, 5, (8, 6)), 5, axis=0)):
        history.add_state(tick * arm.dt, *plant.measure())
        history.add_command(command, np.zeros(6))
        plant.step(command)
    history.add_state(40 * arm.dt, *plant.measure())
    plan = LookAhead(arm, load_policy(arm)).plan(history, InverseModel(1, gap.twin(arm)))
    for _ in range(10):
        plant.step(np.zeros(6))
    assert plan.lead == pytest.approx(0.02)
    assert plan.velocity[0] == pytest.approx(plant.data.qvel, abs=1e-3)


def test_a_payload_on_a_floating_base_is_carried_by_the_knees(walker):
    source = Twin.of_source(walker)
    efforts = [
        LookAhead(walker, load_policy(walker)).plan(at_home(walker), InverseModel(1, physics))
        for physics in (source, source.changed(added_mass=np.array([4.0])))
    ]
    extra = (efforts[1].twin_effort - efforts[0].twin_effort)[5:].mean(axis=0)
    static = 9.81 * 0.15 * np.sin(0.5)
    assert np.all((0.4 * static < extra[1::2]) & (extra[1::2] < 1.3 * static))


def test_a_rate_that_does_not_divide_the_control_rate_is_kept_on_average():
    metronome = Metronome(30, 0.002)
    assert sum(metronome.due(0.002 * tick) for tick in range(5000)) == 300


def test_skipped_ticks_are_filled_under_the_last_command(arm):
    history = at_home(arm)
    history.add_command(np.ones(6), np.zeros(6))
    history.add_state(1.008, arm.home_qpos, np.zeros(6))
    assert history.recent.time == pytest.approx(1 + 0.002 * np.arange(5))
    assert history.recent.command[:-1].all()


def test_following_a_new_goal_is_no_deviation(walker):
    exact = Sensors(position_step=0, velocity_noise=0, gyro_noise=0, odometry_noise=0)
    session, readings = StandInSession(walker), []
    session.planner.gate.observe = readings.append
    list(
        play(
            walker, Plant(walker, Gap(sensors=exact)), session, [(0.64, np.array([4.0, 0, 0]))], 0.8
        )
    )
    (across,) = (r for r in readings if r.time < 0.64 < r.time + 0.1)
    assert across.deviation < 0.01


def test_a_lost_tick_is_filled_in_and_a_stall_is_not_taken_for_a_standstill(arm):
    history = at_home(arm)
    history.add_state(1.02, arm.home_qpos, np.zeros(6))
    assert len(history.recent) == 11
    history.add_state(1.17, arm.home_qpos, np.zeros(6))
    assert list(history.recent.time) == [1.17]
