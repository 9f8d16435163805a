"""No verb loses a file, gives away a folder, runs undeclared code or reuses a stale result."""

import os

import pytest
import torch

from sim2real_inverse.benchmarks.transfer import transfer_jobs
from sim2real_inverse.errors import InputError
from sim2real_inverse.outputs import tentative_output
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from support.robots import ARM, arm_file, cli, cli_json, write_bag, write_walker


@pytest.fixture(scope="module")
def bag(arm, severe_recordings, tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("logs") / "bag", arm, severe_recordings[:2])


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def words(verb, bag):
    return [{"ROBOT": ARM, "BAG": bag}.get(word, word) for word in verb.split()]


@pytest.mark.parametrize(
    ("verb", "mine"),
    [
        ("report BAG", "report.html"),
        ("report BAG --out thesis.html", "thesis.html"),
        ("train ROBOT BAG --out .", "training.json"),
        ("train ROBOT BAG --out .", "robot.resolved.yaml"),
        ("run ROBOT --sim mujoco --run-dir .", "report/summary.json"),
        ("sweep ROBOT --out . --force", "ranges.yaml"),
        ("pretrain ROBOT --out . --force", "prior.safetensors"),
        ("bench transfer --short --out .", "transfer.png"),
        ("bench loop --short --out .", "loop.json"),
    ],
)
def test_a_file_of_the_users_is_kept_and_nothing_else_changes(bag, tmp_path, verb, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text('{"notes": "on sim2real_inverse"}')
    before = contents(tmp_path)
    result = cli(*words(verb, bag), cwd=tmp_path)
    assert result.returncode == 2 and mine in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "verb",
    [
        "report ROBOT gone",
        "train ROBOT BAG",
        "sweep ROBOT",
        "pretrain ROBOT",
        "bench transfer",
        "import ROBOT --model gone",
    ],
)
def test_a_place_that_cannot_be_written_is_found_before_the_work(bag, verb):
    result = cli(*words(verb, bag), "--out", "/proc/results/today")
    assert result.returncode == 2 and "cannot write in /proc/results" in result.stderr


def test_a_refused_training_leaves_no_folder(arm, severe_recordings, tmp_path):
    short = write_bag(tmp_path / "bag", arm, [severe_recordings[0][:300]])
    assert "are needed" in cli("train", ARM, short, "--out", tmp_path / "out").stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_report_replaces_its_own_page_and_neither_it_nor_a_model_names_a_folder(
    arm, severe_recordings, tmp_path
):
    home = tmp_path / "secret project"
    write_bag(home / "logs/good", arm, severe_recordings[:2])
    (home / "logs/broken").mkdir()
    (home / "logs/broken/cut.mcap").write_text("no bag")
    (home / "mine.py").write_text("def hold(state, memory): return [0] * 6")
    policy = {"type": "python", "entry": "mine.py:hold", "rate": 50}
    robot = arm_file(home, policy=policy, inverse_model={"network": False})
    cli_json("train", robot, home / "logs", "--out", home / "out")
    (home / "out/faults/fault_0001").mkdir(parents=True)
    reason = f'{{"reason": "{home}/mine.py failed: no /usr/me/weights.npz"}}'
    (home / "out/faults/fault_0001/fault.json").write_text(reason)
    cli_json("report", home / "logs/good", "--out", home / "page.html")
    cli_json("report", home / "out", "--out", home / "page.html")
    page, model = (home / "page.html").read_text(), home / "out/models/model_0001.safetensors"
    assert "cut.mcap" in page and "mine.py failed: no weights.npz" in page
    assert "secret" not in page and b"secret" not in model.read_bytes()


class Tattler(torch.nn.Module):
    def forward(self, observation):
        torch.save(observation, "it_ran")
        return 0 * observation[:, :8]


@pytest.mark.parametrize("name", ["walker.onnx", "walker.bin", "link.onnx"])
def test_code_runs_only_under_a_name_that_says_so(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    file = write_walker(tmp_path)
    for saved in ("walker.onnx", "walker.bin", "walker.pt"):
        torch.jit.save(torch.jit.script(Tattler()), saved)
    (tmp_path / "link.onnx").symlink_to("walker.pt")
    text = file.read_text()
    file.write_text(text.replace("walker.onnx", name))
    with pytest.raises(InputError, match="runs code"):
        load_policy(load_robot(file))
    assert not (tmp_path / "it_ran").exists()
    file.write_text(text.replace("walker.onnx", "walker.pt"))
    load_policy(load_robot(file))
    assert (tmp_path / "it_ran").exists()


def test_a_node_imports_nothing_from_the_working_folder(tmp_path, monkeypatch):
    from sim2real_inverse.ros.launch.graph import Process
    from sim2real_inverse.ros.launch.processes import spawn

    monkeypatch.chdir(tmp_path)
    (tmp_path / "numpy.py").write_text("open('it_ran', 'w')")
    spawn(Process("guard", {"robot": "gone.yaml"})).wait(120)
    assert not (tmp_path / "it_ran").exists()


def test_a_benchmarks_job_is_another_once_any_of_its_files_has_changed(tmp_path):
    robot, gap = write_walker(tmp_path), tmp_path / "gap.yaml"
    gap.write_text("delay: 0.01")

    def job():
        last = transfer_jobs(robot, [str(gap)], [], 1, 1, short=True)[-1]
        assert tmp_path.name not in last.name
        return last

    seen = [job()]
    assert job() == seen[0]
    edits = {
        gap: ("0.01", "0.02"),
        robot: ("kp: 40", "kp: 50"),
        robot.with_suffix(".xml"): ('"5"', '"6"'),
    }
    for file, (old, new) in edits.items():
        file.write_text(file.read_text().replace(old, new))
        assert job() not in seen
        seen.append(job())


@pytest.mark.parametrize("before", [None, b"same", b"the user's"])
def test_a_file_that_refused_work_needed_is_taken_back(tmp_path, before):
    file = tmp_path / "robot.urdf"
    if before:
        file.write_bytes(before)
    with pytest.raises(InputError), tentative_output(file, b"same"):
        assert file.read_bytes() == b"same"
        raise InputError("refused")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before] * bool(before)
    with tentative_output(file, b"same"):
        pass
    assert {path.read_bytes() for path in tmp_path.iterdir()} == {b"same", before or b"same"}


def test_running_a_network_leaves_no_telemetry_to_send(walker_file, tmp_path):
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    cli("doctor", walker_file, "--offline", env=environment | {"HOME": str(tmp_path)})
    assert not [path for path in tmp_path.rglob("*") if "onnxruntime" in path.name]
