import re
from html.parser import HTMLParser

from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.report.findings import findings
from sim2real_inverse.tools.report.page import write_report
from sim2real_inverse.tools.report.study import Study
from support.logs import command, motion, state, two_joints, write_mcap
from support.robots import changed_arm, record, write_bag

NASTY = '<script>alert(1)</script>"$\\frac{$ {{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_opens_with_the_gap_in_plain_words(severe_recordings, tmp_path):
    arm = changed_arm(tmp_path, inverse_model={"network": False})
    bag, out = write_bag(tmp_path / "bag", arm, severe_recordings), tmp_path / "page.html"
    said = "\n".join(write_report(out, arm, [bag]).findings)
    assert "Commands arrive 20 ms late" in said and "tool is 3 kg heavier" in said
    assert re.search(r"All 6 joints are 2\d( to 2\d)?% weak", said)
    page = Page(out)
    assert page.text.index("20 ms late") < page.text.index("Motion") < page.text.index("Timing")
    assert len(page.addresses) >= 15 and all(a.startswith("data:image/") for a in page.addresses)


def test_a_robot_that_matches_its_simulator_is_accused_of_nothing(tmp_path):
    arm = changed_arm(tmp_path, inverse_model={"network": False})
    bag = write_bag(tmp_path / "bag", arm, record(arm, Gap(), 10))
    assert findings(Study(arm, [bag], [], None)) == [
        "No difference from the simulator stands out from the noise"
    ]


def test_names_from_users_files_stay_text(tmp_path):
    names, entries = [NASTY, "b"], []
    for time, q, sent in zip(*motion(400), strict=True):
        entries += [(9 + time, state(9 + time, q, names)), (9 + time, command(sent))]
        entries.append((9 + time, ("/" + NASTY, *command(sent)[1:])))
    bag, out = write_mcap(tmp_path / "bag", entries), tmp_path / "page.html"
    for robot in (two_joints(tmp_path, name=NASTY, joints=names), None):
        write_report(out, robot, [bag])
        assert "script" not in Page(out).tags and Page(out).text.count(NASTY) >= 3
