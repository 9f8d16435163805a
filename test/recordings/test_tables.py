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
    command = {"columns": ["ua", "ub"], "scale": [2, -1], "offset": 1}
    rows = [f"{10 * tick},{row.split(',', 1)[1]}" for tick, row in enumerate(ROWS)]
    logs = load(
        tmp_path, "\n".join([HEADER, *rows]), position=position, command=command, time_unit="ms"
    )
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
        ("1,2\n3,4\n", {}, "has no headings; the columns are: 1, 2"),
        (HEADER + "\n1.76E+09,1,1,1,1" * 50, {}, "50 rows share 1 values of the time"),
        (b"PK\3\4\0\0", {}, "not CSV text"),
    ],
    ids=lambda value: None if len(value) < 40 else "log",
)
def test_what_cannot_be_read_for_sure_is_named(tmp_path, content, log, expected):
    with pytest.raises(InputError, match=expected):
        load(tmp_path, content, **log)


@pytest.mark.parametrize("marks", [",.", ";,", "\t.", " ."])
def test_a_file_with_no_headings_has_numbered_columns(tmp_path, marks):
    content = "\n".join(ROWS).translate(str.maketrans(",.", marks))
    (recording,) = load(tmp_path, content, time=1, position=[2, 3], command=[4, 5]).recordings
    assert np.allclose(recording.qpos, motion()[1], atol=1e-4)


@pytest.mark.parametrize("header", [[], ["1,nanosec,frame,name,name,6,7,8,9"]])
def test_a_stamp_in_seconds_and_nanoseconds_is_joined(tmp_path, header):
    rows = [
        f"{1760000000 + tick // 100},{tick % 100 * 10**7},,a,b,{row.split(',', 1)[1]}"
        for tick, row in enumerate(ROWS)
    ]
    logs = load(tmp_path, "\n".join(header + rows), time=1, position=[6, 7], command=[8, 9])
    assert np.allclose(logs.recordings[0].qpos, motion()[1], atol=1e-4)


def test_a_file_for_each_topic_is_joined_by_time(tmp_path):
    (tmp_path / "run").mkdir()
    table = [line.split(",") for line in PLAIN.split("\n")[:-1]]
    for name, columns in {"commands": [0, 3, 4], "clock": [0], "states": [0, 1, 2]}.items():
        lines = (",".join(row[column] for column in columns) for row in table)
        (tmp_path / f"run/{name}.csv").write_text("\n".join(lines))
    (recording,) = load_logs([tmp_path / "run"], two_joints(tmp_path, log=MAPPING)).recordings
    assert np.allclose(recording.qpos, motion()[1], atol=1e-4)
    assert np.allclose(recording.command, motion()[2])
