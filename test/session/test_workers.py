"""`Session` outside lockstep, with its planner and learners as real processes."""

import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import sim2real_inverse as s2r
from support.benches import OFFSET, Bench
from support.processes import alive, descendants, hurry
from support.robots import ROOT, arm_file, write_walker

PATIENT = {"stop_service": "none", "timeout": 5}


def workers():
    found = descendants(os.getpid()).items()
    return {words[3]: pid for pid, words in found if "session.worker" in " ".join(words)}


def start(bench, session):
    session.start()
    bench.run_until(session, lambda: session.state == "running", paced=True)


def reach(bench, session, target):
    session.set_goal(s2r.Trajectory([1.0], [target], [[0] * 6]))
    bench.run_until(
        session, lambda: np.allclose(bench.true_position, target, atol=0.01), paced=True
    )


def test_the_readmes_loop_moves_an_arm(arm, tmp_path, monkeypatch):
    class Sdk(Bench):
        def wait_for_state(self):
            time.sleep(arm.dt)
            self.time += arm.dt
            self.position, self.velocity = self.read().values()
            return self.time < 60 and not np.allclose(self.true_position, target, atol=0.005)

        def send(self, command):
            self.plant.step(command)

    arm_file(tmp_path, safety={"timeout": 5}).rename(tmp_path / "my_robot.yaml")
    monkeypatch.chdir(tmp_path)
    robot, target = Sdk(arm), arm.home + OFFSET
    (lines,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    exec(lines, {"robot": robot, "target": target})
    assert robot.time < 60 and robot.stops and not workers()
    (count,) = (json.loads(file.read_text()) for file in Path("runs").glob("*/commands.json"))
    assert count["recorded"] == count["sent"] > 500


def test_frozen_learners_change_nothing_and_a_frozen_planner_gives_the_safe_action(arm, tmp_path):
    bench, file = Bench(arm, began=time.time()), arm_file(tmp_path, safety={"timeout": 2})
    with s2r.Session(file, run_dir=tmp_path / "run", on_stop=bench.brake) as session:
        pids = workers()
        assert not session.exploring
        start(bench, session)
        for part in ("trainer", "explorer"):
            os.kill(pids[part], signal.SIGSTOP)
        reach(bench, session, arm.home + OFFSET)
        assert bench.states[-1] == "running" and not bench.stops
        session.set_goal(s2r.Trajectory([3.0], [arm.home - OFFSET], [[0] * 6]))
        bench.run_until(session, lambda: bench.speed > 0.2, paced=True)
        os.kill(pids["planner"], signal.SIGSTOP)
        bench.run(session, 1.5)
        assert bench.speed < 0.02 and session.state == "running"
        bench.run(session, 1.0)
        assert "no usable plan" in session.fault_reason and bench.stops
        session.reset()
        assert session.state == "fault"
    assert not any(map(alive, pids.values()))
    assert (tmp_path / "run/faults/fault_0001/fault.json").exists()


def test_a_reset_that_does_not_start_again_stops_the_driver(arm, tmp_path):
    bench, file = Bench(arm), arm_file(tmp_path, safety={"timeout": 2})
    with s2r.Session(file, "direct", run_dir=tmp_path / "run", on_stop=bench.brake) as session:
        start(bench, session)
        session.reset()
        start(bench, session)
        assert not bench.stops
        session.reset()
        commands = bench.run(session, 2.1, lambda r, _: r | {"position": [np.nan] * 6})
        assert bench.stops == 1 and commands == [None] * len(commands)


def test_what_keeps_the_planner_from_starting_is_raised(tmp_path):
    (tmp_path / "own.py").write_text("raise ValueError('no weights')")
    file = arm_file(tmp_path, policy={"type": "python", "entry": "own.py:act", "rate": 50})
    with pytest.raises(s2r.InputError, match="no weights"):
        s2r.Session(file, run_dir=tmp_path / "run", on_stop=print)
    assert not workers()


def test_legs_stand_and_a_velocity_command_lapses(walker, tmp_path):
    bench = Bench(walker)
    with s2r.Session(write_walker(tmp_path), "direct", run_dir=tmp_path / "run") as session:

        def leaning():
            return bench.commands[-1][0] - walker.home[0]

        start(bench, session)
        bench.run_until(
            session, lambda: session.set_goal([1, 0, 0]) or leaning() > 0.08, paced=True
        )
        bench.run_until(session, lambda: abs(leaning()) < 0.005, paced=True)
        session.reset()
        bench.run_until(session, lambda: session.state == "running", paced=True)
    assert [state for state in bench.states if state != "idle"] == ["ramp", "running"] * 2


@pytest.mark.slow
def test_it_learns_while_it_runs(arm, tmp_path):
    bench, signs = Bench(arm, "arm/moderate"), np.random.default_rng(0)
    with s2r.Session(arm_file(tmp_path, safety=PATIENT), run_dir=tmp_path / "run") as session:
        hurry(workers()["trainer"])
        start(bench, session)
        session.exploring, errors = True, []
        while len(errors) < 3 or max(errors[-2:]) > errors[0] / 5:
            assert len(errors) < 80 and session.state == "running", session.fault_reason
            target = arm.home + OFFSET * signs.uniform(-1, 1, 6)
            session.set_goal(s2r.Trajectory([1.0], [target], [[0] * 6]))
            bench.run(session, 1.5, paced=True)
            errors.append(np.abs(bench.true_position - target).max())
    assert list((tmp_path / "run/models").glob("model_*"))
