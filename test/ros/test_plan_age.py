import pytest

from sim2real_inverse.ros.nodes.plan_age import PlanAge


def test_a_stand_in_waits_only_once_for_plans_on_a_clock_that_is_behind():
    age = PlanAge()
    age.arrived(10.002, 9.5)
    assert age.at(10.004) > 0.5
    age.give_up(10.004)
    assert age.at(10.02) < 0
    age.arrived(10.022, 9.52)
    assert age.at(10.032) == pytest.approx(0.01)
