"""`watch`, beside a session and on a finished run."""

import http.client
import io
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest

pytest.importorskip("viser", reason="needs the extra watch")

from PIL import Image

import sim2real_inverse as s2r
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder import journal
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.journal import Glimpse, JournalReader
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.tools.watch.run_view import RunView
from sim2real_inverse.tools.watch.server import open_server
from support.benches import OFFSET, begun
from support.robots import ARM, COMMAND, ROOT, arm_file

MARKUP = "<img src=x onerror=window.ran=1>{window.ran=1}"


def test_a_journal_is_followed_through_a_torn_line_and_into_its_next_file(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_MOST_BYTES", 100)
    reader = JournalReader(path := tmp_path / "journal.jsonl")
    path.write_bytes(b'{"sta')
    for number in range(1, 40):
        journal.append(path, Glimpse(model=number))
        if number % 2:
            reader.catch_up()
    assert [glimpse.model for glimpse in reader.glimpses] == list(range(2, 40))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 250


def test_a_run_of_the_first_release_shows_its_motion_and_its_verdicts():
    folder = RunFolder(ROOT / "test/released/format_1")
    view = RunView(folder, load_robot(folder.path / "robot.yaml"))
    view.catch_up()
    assert np.ptp([glimpse.qpos for glimpse in view.glimpses], axis=0).any() and not view.is_live
    assert view.learned.verdicts and " ms late" in view.learned.findings[0]


def test_only_its_own_page_is_served():
    server = open_server("127.0.0.1", 0)
    own = f"127.0.0.1:{server.get_port()}"

    def status(**headers):
        connection = http.client.HTTPConnection(own)
        connection.request("GET", "/", headers=headers)
        return connection.getresponse().status

    assert [status(), status(Origin=f"http://{own}")] == [200, 200]
    assert [status(Origin="http://a.example"), status(Host="a.example")] == [403, 403]
    server.stop()


@contextmanager
def browsing(folder):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    command = [*COMMAND, "watch", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            with playwright.sync_playwright() as driver:
                flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
                browser = driver.chromium.launch(executable_path=chromium, args=flags)
                page = browser.new_page(viewport={"width": 1000, "height": 640})
                page.set_default_timeout(120_000)
                yield page, watch.stdout.readline().split()[-1]
        finally:
            watch.terminate()


@pytest.mark.slow
def test_a_browser_sees_the_robot_move_its_state_change_and_a_finding_appear(arm, tmp_path):
    model = tmp_path / "arm.xml"
    escaped = MARKUP.replace("<", "&lt;").replace(">", "&gt;")
    model.write_text(ARM.with_suffix(".xml").read_text().replace("elbow_joint", escaped))
    joints = [MARKUP if name == "elbow_joint" else name for name in arm.joints]
    file = arm_file(tmp_path, name=f"<b>{MARKUP}", model=str(model), joints=joints)
    bench, session = begun(file, "arm/moderate", run_dir=tmp_path / "run")
    bench.run(session, 0.5)
    with browsing(session.run_dir) as (page, address):
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address)

        def shows(part, text):
            page.locator(f"#{part}", has_text=text).wait_for()

        def robot_pixels():
            picture = page.screenshot(clip={"x": 0, "y": 0, "width": 600, "height": 640})
            return np.array(Image.open(io.BytesIO(picture)).convert("L")) < 150

        def until(condition):
            deadline = time.monotonic() + 120
            while not condition():
                assert time.monotonic() < deadline

        shows("state", "running")
        shows("findings", "None yet")
        until(lambda: robot_pixels().sum() > 2000)
        before = robot_pixels()
        session.set_goal(s2r.Trajectory([1.5], [arm.home + 2 * OFFSET]))
        bench.run(session, 2)
        until(lambda: (robot_pixels() & ~before).sum() > 1000)

        source = Twin.of_source(bench.robot)
        twin = source.changed(strength=np.array([1, 1, 0.7, 1, 1, 1]))
        sure = Twin({name: 0 * values for name, values in source.values.items()}, source.bodies)
        ModelStore(session.run_dir / "models", bench.robot).admit(
            InverseModel(1, twin, sure), "fit"
        )
        shows("findings", f"{MARKUP} is 30% weak")
        shows("verdicts", "Model 1 accepted")
        session.estop()
        shows("state", "fault")
        shows("status", "estop was called")
        shows("status", f"<b>{MARKUP}")
        assert page.evaluate("window.ran") is None and not page.locator("img[src=x]").count()
        assert all(url.startswith((address, "blob:", "data:")) for url in fetched)
