"""Each trip and each bad input, through the whole core, with no process."""

import json

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.control.safety.state_machine import StateMachine
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from support.benches import Bench
from support.robots import ARM, arm_file

ELBOW = np.eye(6)[2]


def shaking(reading, time):
    phase = 2 * np.pi * 15 * time
    shift, speed = ELBOW * np.sin(phase) / (2 * np.pi * 15), ELBOW * np.cos(phase)
    return {"position": reading["position"] + shift, "velocity": reading["velocity"] + speed}


def running(robot, file, **options):
    bench = Bench(robot)
    session = s2r.Session(file, lockstep=True, on_stop=bench.brake, **options)
    session.reset()
    bench.run(session, 0.2)
    return bench, session


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (shaking, "tripped: elbow_joint oscillates"),
        (lambda r, _: r | {"position": r["position"] + ELBOW}, "elbow_joint jumped by 1.00 rad"),
        (
            lambda r, _: r | {"position": np.where(ELBOW, np.nan, r["position"])},
            "no position for elbow_joint",
        ),
        (lambda r, _: r | {"position": [np.nan] * 6}, "no new joint states"),
    ],
    ids=["oscillation", "jump", "a joint missing", "all missing"],
)
def test_an_arm_faults_stops_its_driver_and_is_held(arm, change, reason):
    bench, session = running(arm, ARM, method="direct")
    commands = bench.run(session, 1.5, change)
    assert session.state == "fault" and reason in session.fault_reason
    assert bench.stops and np.isfinite([c for c in commands if c is not None]).all()


def test_straying_trips(arm, tmp_path):
    # The robot does not add the gravity torque that its file says it does.
    actuation = {"mode": "effort", "gravity_compensated": True}
    file = arm_file(tmp_path, actuation=actuation, safety={"max_stray": 0.02})
    bench, session = running(arm, file, method="direct")
    bench.run(session, 0.5)
    assert session.fault_reason.startswith("tripped: a joint strayed") and bench.stops
    bench.place()
    session.reset()
    assert session.state == "running"


def test_a_trip_drops_the_model_on_probation(arm, tmp_path):
    (file := tmp_path / "candidate").write_bytes(
        to_bytes(InverseModel(1, Twin.of_source(arm)), arm)
    )
    bench, session = running(arm, ARM, model=file, run_dir=tmp_path / "run")
    bench.run(session, 0.6, shaking)
    (verdict,) = json.loads((tmp_path / "run/models/ledger.json").read_text())["verdicts"]
    assert not verdict["accepted"] and "oscillates" in verdict["reason"]


@pytest.mark.parametrize(
    ("orientation", "reason"),
    [
        ([0.7, 0.7, 0, 0], "tripped: the base is tilted by 90 degrees"),
        ([0, 0, 0, 0], "gives no orientation"),
        ([np.nan] * 4, "no usable messages"),
    ],
)
def test_legs_fault_on_their_orientation_and_go_limp(walker, walker_file, orientation, reason):
    bench, session = running(walker, walker_file, method="direct")
    change = {"orientation": orientation}
    bench.run_until(session, lambda: session.state == "fault", 6, change=lambda r, _: r | change)
    bench.run(session, 0.01)
    assert reason in session.fault_reason and not session.gains[0].any()


def test_an_arm_whose_efforts_oppose_gravity_is_not_started(arm):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True)
    upside_down = {"effort": -Dynamics(arm).gravity(arm.home)}
    session.start()
    assert bench.run(session, 0.1, lambda r, _: r | upside_down) == [None] * 50
    assert "gravity points the wrong way" in session.fault_reason


def test_a_policy_that_fails_is_a_fault(arm, tmp_path):
    (tmp_path / "own.py").write_text(
        "def act(state, memory):\n    assert state.time < 0.1\n    return [0] * 6\n"
    )
    file = arm_file(tmp_path, policy={"type": "python", "entry": "own.py:act", "rate": 50})
    _, session = running(arm, file, method="direct")
    assert session.state == "fault" and "AssertionError" in session.fault_reason


def test_an_estop_that_interrupts_a_start_is_kept(arm, monkeypatch):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True)
    # Where a signal handler would do most harm: after the check for a fault, before the new state.
    begin = StateMachine._begin
    monkeypatch.setattr(StateMachine, "_begin", lambda *own: session.estop() or begin(*own))
    session.start()
    session.set_goal(s2r.Trajectory([0.2], [arm.home + ELBOW / 2]))
    bench.run(session, 0.5)
    assert bench.states == ["fault"] and bench.true_position == pytest.approx(arm.home, abs=0.01)


def test_the_hold_after_a_reset_carries_no_load_of_the_last_episode(arm):
    bench, session = running(arm, ARM, method="direct")
    session.set_goal(s2r.Trajectory([0.3], [arm.home + 0.8]))
    bench.run(session, 0.15)
    bench.place()
    session.reset()
    bench.run(session, 0.02)
    session.estop()
    bench.run(session, 0.5)
    assert bench.true_position == pytest.approx(arm.home, abs=0.01)


def test_open_loop_torque_ends_once_the_driver_has_stopped(arm):
    bench, session = running(arm, ARM, method="direct")
    commands = bench.run(session, 1.0, lambda r, _: r | {"position": [np.nan] * 6})
    assert bench.stops and commands[100] is not None and commands[-1] is None
    assert bench.run(session, 0.1)[-1] is not None


def test_on_stop_may_call_estop_and_close_does_not_hide_its_failure(arm):
    calls = []

    def on_stop():
        calls.append(session.state)
        session.estop()
        raise OSError("no link")

    session = s2r.Session(ARM, "direct", lockstep=True, on_stop=on_stop)
    session.reset()
    Bench(arm).run(session, 0.1)
    session.estop()
    assert calls == ["fault"]
    with pytest.raises(s2r.InputError, match="cannot stop the driver: on_stop raised OSError"):
        session.close()


def test_a_goal_that_is_over_leaves_the_last_one_standing(arm):
    bench, session = running(arm, ARM, method="direct")
    session.set_goal(s2r.Trajectory([0.5], [arm.home + ELBOW / 5]))
    with pytest.raises(s2r.InputError, match=r"ended 1.000 s ago"):
        session.set_goal(s2r.Trajectory([-1], [arm.home]))
    bench.run(session, 1.0)
    assert bench.true_position == pytest.approx(arm.home + ELBOW / 5, abs=0.01)
