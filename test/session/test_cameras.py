"""Pictures of the tests' own, which no renderer made."""

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.learning.camera import audit
from sim2real_inverse.recordings.footage import load_footage
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder.translators import TranslatorStore
from support.benches import Bench, planner_of
from support.cameras import CAMERA, inverting_translator, needs_opengl, room
from support.robots import edited

POLICY = """
def follow_brightness(state, memory):
    left = 0.3 * float(state.inputs["front"].mean()) - 0.1
    return [0.5, left, 0.9 - 0.05 * state.time, 1, 0, 0, 0]
"""


@pytest.fixture
def seeing(tmp_path):
    """Its tool sinks all the while, and is further left the brighter the picture is."""
    (tmp_path / "own.py").write_text(POLICY)
    action = load_robot(CAMERA).config.policy.action.model_dump(exclude_none=True)
    policy = {"type": "python", "entry": "own.py:follow_brightness", "rate": 50, "action": action}
    return lambda **changes: edited(CAMERA, tmp_path, policy=policy, **changes)


def bench_for(file):
    return Bench(load_robot(file).with_config(cameras={}))


def filming(session, picture_at=lambda time: room(round(20 * time)), stamp_at=lambda time: time):
    def change(reading, time):
        if round(500 * time) % 25 == 0:
            session.observe("front", picture_at(time), stamp_at(time) + 1e6)
        return reading

    return change


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (lambda session: lambda reading, time: reading, "no new picture"),
        (lambda session: filming(session, stamp_at=lambda time: 0.0), "no new picture"),
        (
            lambda session: filming(session, stamp_at=lambda time: 1.2 + 0.1 * time),
            "no new picture",
        ),
        (lambda session: filming(session, lambda time: room()), "is frozen"),
    ],
    ids=["silent", "one stamp", "falls behind", "one picture"],
)
def test_start_waits_for_a_camera_and_one_that_fails_is_a_fault(seeing, failure, reason):
    bench = bench_for(file := seeing())
    with s2r.Session(file, "direct", lockstep=True) as session:
        session.start()
        assert bench.run(session, 0.1) == [None] * 50
        assert "no new picture from the camera front" in session.fault_reason
        bench.run(session, 1.2, filming(session))
        bench.run(session, 0.3, change := failure(session))
        assert session.state == "running"
        bench.run(session, 0.6, change)
        assert session.state == "fault" and reason in session.fault_reason
        with pytest.raises(s2r.InputError, match="valid choices: front"):
            session.observe("cube", [0, 0, 0, 1, 0, 0, 0], 0.0)


def test_a_large_picture_is_shrunk_at_once_and_recorded_at_its_arrival(seeing, tmp_path):
    bench, large = bench_for(file := seeing()), np.zeros((720, 1280, 3), np.uint8)

    def reusing_its_buffer(reading, time):
        if round(500 * time) % 50 == 0:
            large[:] = 10 + round(100 * time)
            session.observe("front", large, time)
            large[:] = 255
        return reading

    with s2r.Session(file, "direct", run_dir=tmp_path / "run", lockstep=True) as session:
        session.reset()
        bench.run(session, 1.5, reusing_its_buffer)
        assert planner_of(session).policy.memory.inputs["front"] == pytest.approx(150 / 255)
    footage = load_footage([tmp_path / "run"], load_robot(file), "front")
    assert footage.pictures.shape[1:] == (64, 64, 3) and len(footage) >= 9
    assert set(np.diff(footage.pictures[:, 0, 0, 0])) == {10}


def test_a_translator_from_another_run_waits_for_approval_and_direct_never_uses_it(
    seeing, tmp_path
):
    file = seeing(learning={"approval": True})
    TranslatorStore(tmp_path / "earlier/models", load_robot(file), "front").add(
        inverting_translator()
    )

    def shown(session, seconds):
        bench.run(session, seconds, filming(session))
        return planner_of(session).policy.memory.inputs["front"][0, 0, 0] * 255

    plain = pytest.approx(room()[0, 0, 0], abs=7)
    for method in ("direct", "inverse"):
        bench = bench_for(file)
        with s2r.Session(file, method, model=tmp_path / "earlier", lockstep=True) as session:
            session.exploring = False
            session.reset()
            assert shown(session, 1.7) == plain
            assert session.pending == ["The camera front is 3.0 cm lower, and 60 ms late"] * (
                method != "direct"
            )
            if session.pending:
                session.approve()
                assert 255 - shown(session, 0.2) == plain
                assert planner_of(session).models.rollback() == "dropped translator 1 of front"
                assert shown(session, 0.2) == plain


def test_a_translator_that_shows_what_is_not_there_is_withdrawn_for_good(
    seeing, tmp_path, monkeypatch
):
    needs_opengl()
    monkeypatch.setattr(audit, "_SECONDS", 1)
    bench, run = bench_for(file := seeing()), tmp_path / "run"
    TranslatorStore(run / "models", robot := load_robot(file), "front").add(inverting_translator())
    with s2r.Session(file, run_dir=run, lockstep=True) as session:
        session.exploring, gate = False, planner_of(session).models.translators.gates["front"]
        session.reset()
        bench.run(session, 2.0, filming(session))
        assert gate.incumbent is not None
        bench.run(session, 1.0, filming(session))
        assert gate.incumbent is None and session.state == "running"
    store = TranslatorStore(run / "models", robot, "front")
    assert store.usable is None and "does not have" in store.verdicts[-1].reason


def test_a_session_in_processes_gets_its_pictures(seeing, tmp_path):
    bench = bench_for(file := seeing(safety={"timeout": 5}, cameras={"front": {"timeout": 2}}))
    with s2r.Session(file, "direct", run_dir=tmp_path / "run", on_stop=bench.brake) as session:
        session.start()
        bench.run_until(
            session, lambda: session.state == "running", change=filming(session), paced=True
        )
        bench.run_until(session, lambda: session.state == "fault", paced=True)
        assert "no new picture" in session.fault_reason
