import errno
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.run_folder.earlier import offer_of_model
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import REAL, origin_of
from sim2real_inverse.run_folder.store import ModelStore, open_model
from support.robots import ARM, changed_arm


@pytest.fixture
def model(arm):
    return InverseModel(1, Twin.of_source(arm).changed(delay=0.01), training={"seconds": 3})


def test_a_reopened_store_knows_its_versions_and_verdicts(arm, model, tmp_path):
    store = ModelStore(tmp_path, arm)
    assert [store.add(model).version for _ in range(3)] == [1, 2, 3]
    for verdict in (Verdict(1, True, "a"), Verdict(2, True, "b"), Verdict(2, False, "c")):
        assert store.record(verdict) and not store.record(verdict)
    reopened = ModelStore(tmp_path, arm)
    assert reopened.accepted == [1] and reopened.add(model).version == 4
    best = open_model(tmp_path, arm)
    assert (best.version, best.trusted, best.twin.delay) == (1, True, 0.01)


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
    content = to_bytes(replace(model, twin=model.twin.changed(**changes)), arm)
    with pytest.raises(InputError, match=reason):
        from_bytes(content, arm)


def test_a_model_cut_short_is_refused(arm, model):
    content = to_bytes(model, arm)
    for length in range(0, len(content), 97):
        with pytest.raises(InputError, match="not a whole"):
            from_bytes(content[:length], arm)


def test_a_full_disk_is_reported_with_the_folders_name(arm, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=f"{tmp_path}.*No space left"):
        s2r.Session(ARM, run_dir=tmp_path, lockstep=True)


def test_a_new_run_is_offered_the_model_that_the_same_robot_accepted(arm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    origin, model = origin_of(arm) | REAL, InverseModel(1, Twin.of_source(arm))
    assert not offer_of_model(arm, origin)
    for name, own in (("real", origin), ("sim", origin | {"simulated": True}), ("empty", origin)):
        with (folder := RunFolder(Path("runs", name))).open(arm.config, own):
            store = ModelStore(folder.models, arm)
            store.add(model) if name == "empty" else store.admit(model, "closer")
    (offer,) = offer_of_model(arm, origin)
    assert offer.endswith("--model runs/real")
    assert not offer_of_model(arm, origin | {"robot": "another"})
