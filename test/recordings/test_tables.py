import datetime

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.surveying.survey import survey
from support.logs import motion, two_joints

MAPPING = {"position": ["q a", "q b"], "command": ["ua", "ub"]}
HEADER = "time,q a,q b,ua,ub"
ROWS = [",".join(f"{value:.5f}" for value in row) for row in np.column_stack(motion())]
PLAIN = "\n".join([HEADER, *ROWS]) + "\n"


def dated(row):
    time, rest = row.split(",", 1)
    return f"{datetime.datetime(2025, 1, 2) + datetime.timedelta(seconds=float(time))},{rest}"


VARIANTS = {
    "plain": PLAIN,
    "windows": ("\ufeff" + PLAIN.replace("\n", "\r\n")),
    "old mac": PLAIN.replace("\n", "\r"),
    "utf-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "german": "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
    "quoted commas": '"' + PLAIN.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
    "title and total": "Run 3, time of day: noon\n\n" + PLAIN + "\n,,,,\nTotal,1,2,3,4\n",
    "units row": "\n".join([HEADER, "s,rad,rad,rad,rad", *ROWS]),
    "numpy": "\n".join(["# " + HEADER, *ROWS]),
    "padded": "\n".join([HEADER.upper(), *ROWS]).replace(",", " , ").replace("\n", ",\n"),
    "header again": "\n".join([HEADER, *ROWS[:90], HEADER, *ROWS[90:]]),
    "newest first": "\n".join([HEADER, *ROWS[::-1]]),
    "minus signs": PLAIN.replace("-", "\u2212"),
    "dates": "\n".join([HEADER, *map(dated, ROWS)]),
    "cut off": PLAIN + "2.0,0.1",
}


def load(folder, content, **log):
    path = folder / "log.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_logs([path], two_joints(folder, log=MAPPING | log))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_ordinary_variant_gives_the_same_recording(tmp_path, name):
    (recording,) = load(tmp_path, VARIANTS[name]).recordings
    assert np.allclose(recording.qpos, motion()[1], atol=1e-4)
    assert np.allclose(recording.command, motion()[2])
    assert survey([tmp_path / "log.csv"]).topics["log.csv"]["messages"] == 200


def test_units_and_order_are_mapped(tmp_path):
    position = {"columns": ["q b", "q a"], "joints": ["b", "a"], "scale": [2, -1], "offset": 1}
    rows = [f"{10 * tick},{row.split(',', 1)[1]}" for tick, row in enumerate(ROWS)]
    logs = load(tmp_path, "\n".join([HEADER, *rows]), position=position, time_unit="ms")
    assert np.allclose(logs.recordings[0].qpos, motion()[1] * [2, -1] + 1)


@pytest.mark.parametrize(
    ("content", "log", "expected"),
    [
        (PLAIN, {"command": ["ua", "uc"]}, "'uc', which log.command names, is missing.*q a, q b"),
        (PLAIN, {"command": None}, "needs log.command"),
        (PLAIN, {"position": ["q a"]}, "1 columns; give 2, for a, b"),
        (PLAIN.replace("ub", "ub,ub", 1), {}, "appears twice"),
        (PLAIN + "2.0,1,oops,1,1\n", {}, "line 202: 'oops' in the column 'q b'"),
        (PLAIN + "2.0,1,5,1,1,1\n", {}, "line 202 has 6 values for 5 columns"),
        ("time;q a;q b;ua;ub\n1;1,234;1;1;1\n", {}, "set log.decimal"),
        (PLAIN, {"time_unit": "us"}, "check log.time_unit"),
        (HEADER, {}, "no samples"),
        ("", {}, "no row of headings"),
        ("1,2\n3,4\n", {}, "no row of headings"),
        (b"PK\3\4\0\0", {}, "not CSV text"),
    ],
    ids=lambda value: None if len(value) < 40 else "log",
)
def test_what_cannot_be_read_for_sure_is_named(tmp_path, content, log, expected):
    with pytest.raises(InputError, match=expected):
        load(tmp_path, content, **log)
