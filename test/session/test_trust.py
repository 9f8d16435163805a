"""A model is trusted only while it is right."""

from dataclasses import replace

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.control.safety.trips import Trips
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import OFFSET, Bench, begun, planner_of
from support.robots import ARM, arm_file

TOOL = Gap(payload={"mass": 2})


def stored(folder, robot, gap, **changes):
    (file := folder / "model").write_bytes(
        to_bytes(replace(InverseModel(1, gap.twin(robot)), **changes), robot)
    )
    return file


def swing(arm, session):
    times = np.arange(1, 9) * 0.8
    session.set_goal(
        s2r.Trajectory(times, [arm.home + (i % 2) * OFFSET for i in range(1, 9)], np.zeros((8, 6)))
    )


def version_in_use(session):
    return session._controller.machine.correction.version


def test_a_model_loses_its_authority_when_it_is_wrong_and_regains_it(arm, tmp_path):
    gap = Gap(strength=0.75, friction=[4, 4, 4, 1, 1, 1])
    bench, session = begun(ARM, gap, model=stored(tmp_path, arm, gap))
    swing(arm, session)
    for now, expected in ((gap, 1), (Gap(), 0), (gap, 1)):
        other = now.build(arm, arm)
        for field in ("actuator_gainprm", "dof_frictionloss"):
            getattr(bench.plant.model, field)[:] = getattr(other, field)
        bench.run(session, 0.6)
        used = [bench.run(session, 0.1) and version_in_use(session) for _ in range(8)]
        assert used == [expected] * 8 and session.state == "running"


def test_probation_does_not_drop_a_tool(arm, tmp_path):
    bench, session = begun(ARM, TOOL, learning=True, model=stored(tmp_path, arm, TOOL))
    sags = [
        bench.run(session, 0.02) and np.abs(bench.true_position - arm.home).max()
        for _ in range(200)
    ]
    assert max(sags) < 0.05 and max(sags[40:]) < 0.005
    assert planner_of(session).gate.incumbent is not None


def test_yesterdays_tool_is_not_carried_when_it_has_gone(arm, tmp_path):
    bench, session = begun(ARM, None, learning=True, model=stored(tmp_path, arm, TOOL))
    swing(arm, session)
    bench.run(session, 1.0)
    (verdict,) = planner_of(session).gate.verdicts
    assert not verdict.accepted and verdict.time < 0.6, "before its first turn"


def test_no_model_is_fitted_to_standing_still(tmp_path):
    bench, session = begun(ARM, TOOL, learning=True, run_dir=tmp_path)
    session.exploring = True
    bench.run(session, 8)
    assert any(tmp_path.glob("bags/*")) and not any(tmp_path.glob("models/model_*"))


def test_a_fault_puts_the_model_back_on_probation_even_across_a_restart(arm, tmp_path):
    run, file = tmp_path / "run", stored(tmp_path, arm, TOOL)
    bench, session = begun(ARM, TOOL, model=file, run_dir=run)
    bench.run(session, 0.3)
    session.estop()
    gate = planner_of(session).gate
    assert gate.incumbent is None and gate.candidate.version == 1
    session.close()
    assert not open_model(run, arm).trusted

    bench, session = begun(ARM, TOOL, learning=True, run_dir=run)
    gate = planner_of(session).gate
    assert gate.incumbent is None and gate.candidate.version == 1
    bench.run(session, 3)
    session.close()
    assert gate.incumbent.version == 1 and open_model(run, arm).trusted


@pytest.mark.parametrize("is_commanded", [False, True])
def test_slow_ringing_trips_unless_it_is_the_goal(arm, learned_arms, is_commanded):
    file, model = learned_arms("position")
    bench, session = begun(file, "arm/moderate", model=model)
    times, omega, pan = np.arange(0, 3, 0.02), 2 * np.pi * 3, np.eye(6)[0]

    def ring(plant):
        phase = omega * plant.data.time
        plant.data.qpos[0], plant.data.qvel[0] = 0.1 * np.sin(phase), 0.1 * omega * np.cos(phase)

    if is_commanded:
        waves = (
            np.sin(omega * times),
            omega * np.cos(omega * times),
            -(omega**2) * np.sin(omega * times),
        )
        q, dq, ddq = (np.outer(0.1 * wave, pan) for wave in waves)
        session.set_goal(s2r.Trajectory(times, arm.home + q, dq, ddq))
    else:
        bench.world = ring
    bench.run(session, 2.5)
    assert ("shoulder_pan_joint oscillates" in session.fault_reason) != is_commanded
    assert (planner_of(session).gate.incumbent is not None) == is_commanded


UNEVEN = {
    "pairs": lambda tick, random: -0.0019 * (tick % 2),
    "jitter": lambda tick, random: random.uniform(-0.0015, 0.0015),
    "a slow driver": lambda tick, random: 0.0002 * tick,
}


class Restamped:
    def __init__(self, session, error):
        self._session, self._error, self._random = session, error, np.random.default_rng(0)

    def __getattr__(self, name):
        return getattr(self._session, name)

    def step(self, time, **reading):
        return self._session.step(time + self._error(round(time / 0.002), self._random), **reading)


@pytest.mark.parametrize("error", UNEVEN.values(), ids=UNEVEN)
def test_uneven_stamps_turn_no_check_off(arm, tmp_path, error):
    bench, session = begun(ARM, TOOL, learning=True, model=stored(tmp_path, arm, TOOL))
    bench.run(Restamped(session, error), 3.5)
    assert planner_of(session).gate.incumbent is not None and session.state == "running"
    bench, session = begun(arm_file(tmp_path, safety={"max_stray": 0.01}), TOOL)
    bench.run(Restamped(session, error), 1)
    assert "strayed" in session.fault_reason


def test_a_check_that_cannot_run_is_told_or_trips(arm, caplog):
    session = s2r.Session(ARM, "direct", lockstep=True)
    Bench(arm).run(session, 0.1)
    assert "gravity's direction is not checked" in caplog.text
    trips = Trips(arm)
    said = [trips.unread(None) for _ in range(100)]
    assert not any(said[:99]) and "safety.max_stray" in said[99]


def test_a_model_that_shakes_the_arm_is_dropped_before_it_trips(arm, tmp_path):
    def shake(plant):
        if version_in_use(session):
            plant.data.qvel[5] = np.sin(2 * np.pi * 12 * plant.data.time)

    bench, session = begun(ARM, None, shake, model=stored(tmp_path, arm, Gap()))
    bench.run(session, 2)
    assert "wrist_roll_joint oscillates" in planner_of(session).gate.verdicts[-1].reason
    assert session.state == "running" and not version_in_use(session)
