import re
import runpy

import pytest

from support.robots import ROOT


@pytest.mark.parametrize("name", ["robot-file.md", "gap-file.md"])
def test_the_tables_of_keys_match_the_config_classes(name):
    page = ROOT / "docs" / name
    assert runpy.run_path(str(ROOT / "docs/reference.py"))["render"](page) == page.read_text()


def test_every_link_leads_to_a_file():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
