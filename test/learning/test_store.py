from dataclasses import replace

import numpy as np
import pytest

from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.control.model_file import from_bytes, to_bytes
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.gate import Verdict
from sim2real_inverse.learning.run_folder import RunFolder
from sim2real_inverse.learning.store import ModelStore, open_model
from sim2real_inverse.robot.physics import Physics
from support.robots import changed_arm


@pytest.fixture
def model(arm):
    return InverseModel(1, replace(Physics.of_source(arm), delay=0.01), training={"seconds": 3})


def test_a_reopened_store_knows_its_versions_and_verdicts(arm, model, tmp_path):
    store = ModelStore(tmp_path, arm)
    assert [store.add(model).version for _ in range(3)] == [1, 2, 3]
    for verdict in (Verdict(1, True, "a"), Verdict(2, True, "b"), Verdict(2, False, "c")):
        assert store.record(verdict) and not store.record(verdict)
    reopened = ModelStore(tmp_path, arm)
    assert reopened.accepted == [1] and reopened.add(model).version == 4
    best = open_model(tmp_path, arm)
    assert (best.version, best.trusted, best.physics.delay) == (1, True, 0.01)


def test_a_model_for_another_robot_is_refused(arm, model, tmp_path):
    with pytest.raises(InputError, match="another robot: its rate is 500.0"):
        from_bytes(to_bytes(model, arm), changed_arm(tmp_path, rate=250))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"strength": np.full(6, np.nan)}, "not finite"),
        ({"strength": np.zeros(6)}, "not physical"),
        ({"friction": np.zeros(2)}, "wrong shape"),
    ],
)
def test_a_nonsensical_model_is_refused(arm, model, changes, reason):
    content = to_bytes(replace(model, physics=replace(model.physics, **changes)), arm)
    with pytest.raises(InputError, match=reason):
        from_bytes(content, arm)


def test_a_model_cut_short_is_refused(arm, model):
    content = to_bytes(model, arm)
    for length in range(0, len(content), 97):
        with pytest.raises(InputError, match="not a whole"):
            from_bytes(content[:length], arm)


def test_a_run_folder_keeps_old_robot_files_and_refuses_other_runs(arm, walker, tmp_path):
    folder = RunFolder.prepare(tmp_path / "run", arm.config)
    first = folder.robot_file.read_text()
    RunFolder.prepare(folder.path, changed_arm(tmp_path, limits={"effort": 9}).config)
    assert (folder.path / "robot.1.yaml").read_text() == first != folder.robot_file.read_text()
    with pytest.raises(InputError, match="its robot is demo_arm, not walker"):
        RunFolder.prepare(folder.path, walker.config)
    with pytest.raises(InputError, match="simulated"):
        RunFolder.prepare(folder.path, arm.config, simulated=True)


def test_a_run_folder_leaves_the_users_own_robot_file_alone(arm, tmp_path):
    (tmp_path / "robot.yaml").write_text("# mine")
    for _ in range(2):
        folder = RunFolder.prepare(tmp_path, arm.config)
    assert (tmp_path / "robot.yaml").read_text() == "# mine"
    assert arm.config.name in folder.robot_file.read_text()
