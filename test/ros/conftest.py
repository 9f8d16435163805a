import itertools
import os

import pytest

# Each of two workers has its own half. The first depends on the process, so that two runs on one
# machine rarely meet.
_HALF = 50 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2)
_domains = (1 + _HALF + number % 50 for number in itertools.count(37 * os.getpid()))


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
