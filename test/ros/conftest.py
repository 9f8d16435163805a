import pytest


@pytest.fixture
def driver(lab, arm):
    from support.live import Driver

    return Driver(lab, arm)
