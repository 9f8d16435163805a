"""An arm under a stand-in for ros2_control's controller manager, in the test's own process.

It behaves as that source says. A controller that is off leaves the joints with no effort. A strict
switch fails whole if a controller is already as wanted, and a best-effort one answers `ok` for
whatever part it could make.
"""

import mujoco
import numpy as np
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from support.robots import ARM

OURS, HOLDER = "forward_effort_controller", "holder"


class ManagedArm:
    def __init__(self, node, arm):
        self.states, self.holder_works = {HOLDER: "active"}, True
        self.model = mujoco.MjModel.from_xml_path(str(ARM.with_suffix(".xml")))
        bits = mujoco.mjtDisableBit
        self.model.opt.disableflags |= bits.mjDSBL_ACTUATION | bits.mjDSBL_CONTACT
        self.model.opt.timestep = 0.002
        self.data, self._names = mujoco.MjData(self.model), arm.joints
        self.data.qpos[:] = arm.home
        self._command, self._waited, self.fastest = None, 0, 0.0
        self._publisher = node.create_publisher(JointState, "/joint_states", 10)
        node.create_subscription(Float64MultiArray, f"/{OURS}/commands", self._take, 1)
        node.create_service(SwitchController, "/controller_manager/switch_controller", self._switch)
        node.create_service(ListControllers, "/controller_manager/list_controllers", self._list)
        node.create_timer(0.002, self._tick)

    @property
    def active(self):
        return {name for name, state in self.states.items() if state == "active"}

    def _take(self, message):
        self._command, self._waited = message.data, 0

    def _list(self, request, response):
        response.controller = [ControllerState(name=n, state=s) for n, s in self.states.items()]
        return response

    def _switch(self, request, response):
        wanted = dict.fromkeys(request.deactivate_controllers, ("active", "inactive"))
        wanted |= dict.fromkeys(request.activate_controllers, ("inactive", "active"))
        possible = {n: new for n, (old, new) in wanted.items() if self.states.get(n) == old}
        response.ok = request.strictness != request.STRICT or len(possible) == len(wanted)
        if response.ok:
            self.states |= possible
            self._command = None
        return response

    def _tick(self):
        # It waits a little for an answer, so that a busy machine slows it and does not upset it.
        self._waited += 1
        if OURS in self.active and self._command is not None and 2 < self._waited < 20:
            return
        is_driven = OURS in self.active and self._command is not None
        if is_driven or not (self.holder_works or OURS in self.active):
            self.data.qfrc_applied[:] = self._command if is_driven else 0.0
            mujoco.mj_step(self.model, self.data)
        else:
            self.data.qvel[:], self.data.time = 0.0, self.data.time + 0.002
        self.fastest = max(self.fastest, np.abs(self.data.qvel).max())
        q, dq = self.data.qpos.tolist(), self.data.qvel.tolist()
        message = JointState(name=self._names, position=q, velocity=dq)
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round(1000 * self.data.time + 1000) * 10**6, 10**9)
        self._publisher.publish(message)
