"""`Session`, as docs/python.md describes it, with no process."""

import json
import subprocess
import sys

import numpy as np
import pytest

import sim2real_inverse as s2r
from support.benches import OFFSET, Bench
from support.robots import ARM, QUADRUPED, arm_file, cli_json


def swing(arm, seconds=5.0):
    times = np.arange(0.5, seconds + 0.1, 0.5)
    positions = arm.home + np.sin(np.outer(times, [2, 1.5, 2.5, 3, 1, 2])) * OFFSET
    return s2r.Trajectory(times, positions, 0 * positions)


def episode(session, bench, arm):
    """The distance from the goal at its end."""
    bench.place()
    session.reset()
    session.set_goal(goal := swing(arm))
    bench.run(session, 5.0)
    return np.abs(bench.true_position - goal.positions[-1]).max()


def test_it_commands_only_between_start_and_the_end_of_stop(arm):
    bench = Bench(arm)
    with s2r.Session(ARM, "direct", lockstep=True, on_stop=bench.brake) as session:
        assert bench.run(session, 0.1) == [None] * 50 and session.gains is None
        session.start()
        session.set_goal(s2r.Trajectory([2.0], [arm.home + OFFSET], [[0] * 6]))
        assert all(command.shape == (6,) for command in bench.run(session, 2.5))
        assert bench.true_position == pytest.approx(arm.home + OFFSET, abs=0.005)
        session.stop()
        assert not bench.stops and bench.run(session, 1.0)[-1] is None and bench.stops
    assert bench.states == ["idle", "ramp", "running", "ramp", "idle"]
    with pytest.raises(s2r.InputError, match="closed"):
        bench.run(session, 0.1)


def test_start_waits_for_its_checks_and_says_why(arm):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True)
    session.start()
    in_degrees = bench.run(session, 0.1, lambda r, _: r | {"position": np.degrees(r["position"])})
    assert in_degrees == [None] * 50 and "well outside its position" in session.fault_reason
    session.stop()
    assert not session.fault_reason and bench.run(session, 0.1) == [None] * 50


def test_an_estop_outlasts_start_and_reset_and_a_start_does_not_outlast_it(arm):
    bench = Bench(arm)
    session = s2r.Session(ARM, "direct", lockstep=True, on_stop=bench.brake)
    session.reset()
    session.set_goal(swing(arm))
    bench.run(session, 0.7)
    session.estop()
    assert bench.speed > 0.1 and bench.stops == 1
    session.start()
    bench.run(session, 1.5)
    assert bench.speed < 0.02 and session.fault_reason == "estop was called"
    bench.place()
    session.reset()
    bench.run(session, 1.0)
    assert session.state == "fault" and bench.true_position == pytest.approx(arm.home, abs=0.01)
    session.clear_fault()
    assert bench.run(session, 0.1) == [None] * 50


def test_a_driver_that_cannot_be_stopped_keeps_its_hold(arm):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True, on_stop=lambda: 1 / 0)
    session.reset()
    bench.run(session, 0.1)
    session.stop()
    assert bench.run(session, 4.0)[-1] is not None
    assert "on_stop raised ZeroDivisionError" in session.fault_reason


@pytest.mark.parametrize("next_time", [0.0, 1e6], ids=["restarts", "leaps"])
def test_reset_drops_the_goal_whatever_the_time_does(arm, next_time):
    bench, session = Bench(arm), s2r.Session(ARM, "direct", lockstep=True)
    session.reset()
    bench.run(session, 0.5)
    session.set_goal(swing(arm))
    bench.run(session, 0.006)
    session.reset()
    bench.time = next_time
    bench.run(session, 1.0)
    assert bench.true_position == pytest.approx(arm.home, abs=0.002)
    session.set_goal(s2r.Trajectory([1.0], [[0.2]], joints=arm.joints[:1], stamp=bench.time - 0.5))
    bench.run(session, 1.2)
    assert bench.states == ["running"] and bench.true_position[0] == pytest.approx(0.2, abs=0.005)


@pytest.mark.slow
def test_it_learns_repeatably_and_keeps_a_run_folder_that_resumes(arm, tmp_path):
    def learned(**options):
        bench = Bench(arm, "arm/moderate")
        with s2r.Session(ARM, lockstep=True, **options) as session:
            assert session.learning and session.exploring
            errors = [episode(session, bench, arm) for _ in range(2)]
            session.learning = False
            return errors[0], episode(session, bench, arm), bench.commands

    def scored(**options):
        with s2r.Session(ARM, lockstep=True, **options) as session:
            session.learning = False
            return episode(session, Bench(arm, "arm/moderate"), arm)

    run, direct = tmp_path / "run", scored(method="direct")
    (_, error, commands), (_, _, again) = learned(run_dir=run), learned()
    assert error < direct / 10 and np.array_equal(commands, again)
    count = json.loads((run / "commands.json").read_text())
    assert (count["sent"], count["recorded"]) == (7500, 7500)
    assert cli_json("inspect", run)["usable_seconds"] == pytest.approx(15, abs=0.1)
    assert scored(run_dir=run) < direct / 10
    assert scored(model=run / "models/model_0001.safetensors") < direct / 10


def test_legs_follow_numbers_and_a_fault_is_damping_alone_in_the_bag_too(quadruped, tmp_path):
    bench = Bench(quadruped)
    with s2r.Session(QUADRUPED, "direct", run_dir=tmp_path, lockstep=True) as session:
        session.start()
        session.set_goal([0.5, 0, 0])
        bench.run(session, 4.0)
        assert bench.plant.data.qpos[0] > 0.8 and session.gains[0].min() > 0
        session.estop()
        bench.run(session, 1.0)
        assert not session.gains[0].any() and session.gains[1].min() > 0
    found = cli_json("inspect", tmp_path)
    assert found["usable_seconds"] == pytest.approx(4, abs=0.05)
    assert "damping alone" in " ".join(found["faults"])
    assert "kp/" in (tmp_path / "faults/fault_0001/ticks.csv").read_text()


@pytest.mark.parametrize(
    ("robot", "call", "reason"),
    [
        (ARM, lambda s: s.step(0, [0] * 5), "position needs 6 numbers"),
        (ARM, lambda s: s.step(0, [0] * 6, "fast"), "velocity needs 6 numbers"),
        (ARM, lambda s: s.step(1.7e12, [0] * 6), "seconds"),
        (ARM, lambda s: s.step(np.nan, [0] * 6), "seconds"),
        (ARM, lambda s: s.set_goal([0.5, 0, 0]), "follows a Trajectory"),
        (ARM, lambda s: s.set_goal(s2r.Trajectory([1], [[np.inf] * 6])), "not finite"),
        (ARM, lambda s: s.set_goal(s2r.Trajectory([1, 2], [[0] * 6])), "a row of values"),
        (
            ARM,
            lambda s: [s.step(9, [0] * 6), s.set_goal(s2r.Trajectory([1], [[0] * 6], stamp=0))],
            "ended 8",
        ),
        (QUADRUPED, lambda s: s.step(0, [0] * 12), "needs orientation"),
        (QUADRUPED, lambda s: s.set_goal([1, 0]), "3 numbers"),
    ],
)
def test_a_bad_argument_is_refused_with_its_name(robot, call, reason):
    with pytest.raises(s2r.InputError, match=reason):
        call(s2r.Session(robot, lockstep=True))


def test_a_real_arm_in_effort_mode_needs_a_way_to_stop(tmp_path):
    with pytest.raises(s2r.InputError, match="needs on_stop"):
        s2r.Session(arm_file(tmp_path, safety={}), run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_its_own_process_imports_neither_ros_nor_torch(tmp_path):
    program = (
        "import sys, sim2real_inverse as s2r;"
        f"s2r.Session({str(ARM)!r}, on_stop=print).close();"
        "sys.exit(bool({'rclpy', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
    assert list(tmp_path.glob("runs/*/run.json"))
