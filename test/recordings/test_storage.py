import shutil
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
import zstandard
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.storage.files import storage_files
from sim2real_inverse.recordings.surveying.survey import survey
from sim2real_inverse.recordings.writing.interrupted import whole_messages
from support.logs import motion, plain_entries, two_joints, write_foreign, write_mcap

COUNTS = {
    "rosbag2/empty": 0,
    "rosbag2/file_compression": 775,
    "rosbag2/message_compression": 1127,
    "rosbag2/foxy": 7,
    "rosbag2/split": 6074,
    "rosbag2/stale_metadata": 20,
    "rosbag2/service_events": 10,
    "rosbag2/no_metadata": 3177,
    "sim_time/rosbag": 1866 + 4712,
    "ros1_wx200": 10598 + 1002 + 21,
}
FORMS = {
    "sqlite": ("sqlite3", None),
    "sqlite, each file": ("sqlite3", (CompressionMode.FILE, CompressionFormat.ZSTD)),
    "sqlite, each message": ("sqlite3", (CompressionMode.MESSAGE, CompressionFormat.ZSTD)),
    "mcap": ("mcap", None),
    "mcap, each chunk": ("mcap", (CompressionMode.STORAGE, CompressionFormat.ZSTD)),
    "mcap, each message": ("mcap", (CompressionMode.MESSAGE, CompressionFormat.ZSTD)),
    "ros1": ("ros1", None),
    "ros1, bz2": ("ros1", (Ros1Writer.CompressionFormat.BZ2,)),
    "ros1, lz4": ("ros1", (Ros1Writer.CompressionFormat.LZ4,)),
}


def written(folder, form, ticks=200):
    path = folder / ("old.bag" if form.startswith("ros1") else "bag")
    if form == "own":
        return write_mcap(path, plain_entries(ticks))
    return write_foreign(path, plain_entries(ticks), None, *FORMS[form])


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_each_outside_bag_gives_its_count_with_or_without_metadata(
    outside_data, tmp_path, name, count
):
    copy = shutil.copytree(outside_data / "bags" / name, tmp_path / "copy")
    before = snapshot(copy)
    assert survey([copy]).to_json()["messages"] == count
    assert snapshot(copy) == before
    copy.chmod(0o755)
    (copy / "metadata.yaml").unlink(missing_ok=True)
    assert survey([copy]).to_json()["messages"] == count


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bag_gives_the_same_recording_as_a_folder_or_a_file(tmp_path, form):
    bag, robot, (_, q, sent) = written(tmp_path, form), two_joints(tmp_path), motion()
    for path in (bag, storage_files(bag)[0]):
        logs = load_logs([path], robot)
        (recording,) = logs.recordings
        assert np.allclose(recording.qpos, q) and np.array_equal(recording.command, sent)
        assert len(logs.notes) == 1 and "estimated" in logs.notes[0]


@pytest.mark.parametrize("form", ["own", *FORMS])
def test_a_file_cut_anywhere_gives_a_prefix_and_says_so_or_a_clear_error(tmp_path, form):
    file = storage_files(written(tmp_path, form, 600))[0]
    content, everything, saved = file.read_bytes(), whole_messages(file), []
    for size in np.random.default_rng(0).integers(0, len(content) - 600, 25):
        file.write_bytes(content[:size])
        try:
            faults = survey([file]).faults
        except InputError as error:
            assert file.name in str(error)
            continue
        kept = whole_messages(file)
        assert kept == everything[: len(kept)]
        assert any("cut short" in fault for fault in faults) or kept == everything
        saved.append(len(kept))
    assert form not in ("own", "sqlite", "mcap", "ros1") or max(saved) > len(everything) / 2


def test_a_damaged_chunk_is_skipped_and_the_rest_is_read(tmp_path):
    file = storage_files(written(tmp_path, "own", 600))[0]
    content = bytearray(file.read_bytes())
    chunks = [at for at in range(len(content)) if content.startswith(b"\x28\xb5\x2f\xfd", at)]
    content[chunks[3] + 100] ^= 0xFF
    file.write_bytes(content)
    found = survey([file.parent])
    assert found.to_json()["messages"] == 1150
    assert "1 damaged chunks" in found.faults[0] and "lists 1200 messages" in found.faults[1]


def test_messages_that_a_crashed_recorder_left_in_its_log_are_read(tmp_path):
    bag = written(tmp_path, "sqlite")
    with closing(sqlite3.connect(storage_files(bag)[0])) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages SELECT id + 400, topic_id, timestamp, data FROM messages"
        )
        database.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    before = snapshot(crashed)
    assert survey([crashed]).to_json()["messages"] == 800 and snapshot(crashed) == before


def test_sizes_past_the_limits_are_refused(tmp_path):
    chunk = struct.pack("<QQQII", 0, 0, 1 << 40, 0, 4) + b"zstd" + bytes(8)
    (tmp_path / "huge.mcap").write_bytes(
        b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(chunk)) + chunk
    )
    with pytest.raises(InputError, match="over the limit of 1 GiB"):
        survey([tmp_path / "huge.mcap"])
    (tmp_path / "bomb.db3.zstd").write_bytes(zstandard.compress(bytes(1 << 26)) * 200)
    with pytest.raises(InputError, match="over 5000 times its size"):
        survey([tmp_path / "bomb.db3.zstd"])
