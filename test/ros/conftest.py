import itertools
import os

import pytest

# The first depends on the process, so that two runs on one machine rarely meet.
_domains = (1 + number % 100 for number in itertools.count(37 * os.getpid()))


@pytest.fixture
def lab(tmp_path):
    from support.live import Lab

    lab = Lab(next(_domains), tmp_path)
    yield lab
    lab.close()


@pytest.fixture
def driver(lab, arm):
    from support.live import Driver

    return Driver(lab, arm)
