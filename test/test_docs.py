import re
import runpy

import pytest

import sim2real_inverse
from support.robots import ROOT


@pytest.mark.parametrize("name", ["robot-file.md", "gap-file.md", "ranges-file.md"])
def test_the_tables_of_keys_match_the_config_classes(name):
    page = ROOT / "docs" / name
    assert runpy.run_path(str(ROOT / "docs/reference.py"))["render"](page) == page.read_text()


def test_every_link_leads_to_a_file():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_python_example_runs_and_the_page_lists_every_public_name(monkeypatch, capsys):
    pytest.importorskip("gymnasium", reason="needs the extra `train`")
    page = (ROOT / "docs/python.md").read_text()
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert float(capsys.readouterr().out.split()[0]) < 0.02
    names, _, session = page.partition("## Session")
    assert sorted(re.findall(r"^\| `(\w+)", names, re.MULTILINE)) == sim2real_inverse.__all__
    members = [name for name in dir(sim2real_inverse.Session) if not name.startswith("_")]
    assert [name for name in members if not re.search(rf"`{name}\b", session)] == []
    assert all(callable(getattr(sim2real_inverse, name)) for name in sim2real_inverse.__all__)
