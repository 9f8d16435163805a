import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("controller_manager_msgs.srv", reason="needs ros2_control's messages")

from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController

from support.robots import arm_file

SWITCH = "/controller_manager/switch_controller"


def test_start_and_stop_switch_between_the_controller_and_one_that_holds(lab, driver):
    loaded, active = {"holder"}, {"holder"}

    def switch(request, response):
        active.difference_update(request.deactivate_controllers)
        active.update(request.activate_controllers)
        response.ok = True
        return response

    def listing(request, response):
        response.controller = [ControllerState(name=name) for name in loaded]
        return response

    lab.node.create_service(SwitchController, SWITCH, switch)
    lab.node.create_service(ListControllers, "/controller_manager/list_controllers", listing)
    safety = {"stop_service": SWITCH, "stop_activates": ["holder"], "timeout": 2}
    lab.run(arm_file(lab.folder, safety=safety), "--role", "robot")
    lab.refuses_start("unknown controller 'forward_effort_controller'; valid choices: holder")

    loaded.add("forward_effort_controller")
    for ending in ("stop", "estop"):
        lab.start()
        lab.until(lambda: active == {"forward_effort_controller"})
        assert lab.call(ending).success
        lab.until(lambda: active == {"holder"} and lab.state in ("idle", "fault"))
    driver.check_commands()
