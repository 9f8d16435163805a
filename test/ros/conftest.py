import itertools
import os

import pytest

# The block depends on the process, so that two runs on one machine rarely meet.
_domains = itertools.count(1 + 30 * (os.getpid() % 3))


@pytest.fixture
def lab(tmp_path):
    from support.live import Lab

    lab = Lab(next(_domains), tmp_path)
    yield lab
    lab.close()
