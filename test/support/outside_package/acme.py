"""Another lab's package, which the suite finds only through its entry points."""

import numpy as np

from sim2real_inverse.extend import Driver, Found, Importer, JointTerm


def _floats():
    from std_msgs.msg import Float32MultiArray

    return Float32MultiArray


class Acme(Driver):
    """Positions and then velocities in one array, in degrees, and brakes that a `SetBool` sets."""

    profile = {
        "safety": {"stop_service": "acme/brakes"},
        "ros": {
            "unit": "deg",
            "joint_states": "acme/state",
            "command": {"topic": "acme/torque", "type": "std_msgs/Float32MultiArray"},
        },
    }
    state_type = "std_msgs/msg/Float32MultiArray"
    stop_type = "std_srvs/srv/SetBool"

    def read_state(self, raw):
        from rclpy.serialization import deserialize_message

        position, velocity = np.reshape(deserialize_message(raw, _floats()).data, (2, -1))
        return 0.0, np.array([position, velocity, position * np.nan], dtype=float)

    def write_command(self, stamp, command, gains):
        from rclpy.serialization import serialize_message

        return serialize_message(_floats()(data=command.tolist()))

    def stop_request(self):
        return {"data": True}


class AcmeExport(Importer):
    def matches(self, content):
        return "acme_gym" in content

    def convert(self, request, content):
        own = content["acme_gym"]
        policy = {
            "file": request.weights(request.file.with_name(own["network"])),
            "observations": [request.term(name, name) for name in own["inputs"]],
            "action": {"scale": [own["step"]]},
        }
        joints = request.known(own["motors"], "motors")
        return Found(joints, own["stance"], [own["p"]], [own["d"]], own["hertz"], policy)


class Drag(JointTerm):
    unit, noun = "Nm s²/rad²", "drag"

    def spread(self, robot, bodies):
        return 0.1 * robot.drives.effort

    def torque(self, values, motion):
        return values * motion.dq * np.abs(motion.dq)
