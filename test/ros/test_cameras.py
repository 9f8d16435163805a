import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from PIL import Image as Pillow
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from sim2real_inverse.robot.model import load_robot
from support.cameras import CAMERA, needs_opengl
from support.robots import edited

pytestmark = pytest.mark.slow


def test_compressed_pictures_are_cut_by_their_camera_info_and_never_reach_the_control_loop(
    lab, tmp_path
):
    camera = {"camera": "front", "topic": "/image/compressed", "info": "/info", "timeout": 3}
    file = edited(
        CAMERA, tmp_path, cameras={"front": camera}, safety={"stop_service": "none", "timeout": 5}
    )
    robot, pixels = load_robot(file), np.zeros((480, 640, 3), np.uint8)
    # At a focal length of 300, the model's 50 degrees are these pixels.
    pixels[100:380, 180:320, 0] = pixels[100:380, 320:460, 2] = 250
    Pillow.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG")
    messages = {
        "/joint_states": JointState(
            name=robot.joints, position=robot.home.tolist(), velocity=[0.0] * 7
        ),
        "/image/compressed": CompressedImage(
            format="rgb8; jpeg compressed bgr8", data=jpeg.getvalue()
        ),
        "/info": CameraInfo(width=640, height=480, k=[300.0, 0, 319.5, 0, 300.0, 239.5, 0, 0, 1.0]),
    }
    publishers = {
        topic: lab.node.create_publisher(type(own), topic, 1) for topic, own in messages.items()
    }

    def send(topic, period):
        return lab.node.create_timer(period, lambda: publishers[topic].publish(messages[topic]))

    seen = lab.watch(Image, "/sim2real/pictures/front")
    send("/joint_states", 0.005)
    pictures = send("/image/compressed", 0.1)
    lab.run(file, "--role", "robot")
    lab.until(lambda: "no CameraInfo has come on /info" in lab.output)
    lab.refuses_start("no new picture from the camera front on /image/compressed")
    send("/info", 0.1)
    lab.more(seen, 2)
    picture = np.reshape(seen[-1].data, (64, 64, 3))
    assert picture[2:-2, 2:30, 0].min() > 200 and picture[2:-2, 34:-2, 2].min() > 200
    lab.start()

    def listeners():
        found = lab.node.get_subscriptions_info_by_topic("/image/compressed")
        return [own.node_name for own in found]

    lab.until(lambda: listeners() == ["_sim_policy_inboxes"], listeners)
    pictures.cancel()
    lab.until(lambda: lab.state == "fault" and "no new picture" in lab.reason)


def test_a_stand_ins_camera_that_freezes_is_a_fault(lab, tmp_path):
    needs_opengl()
    (gap := tmp_path / "gap.yaml").write_text("cameras: {front: {noise: 0.01, freezes_at: 6}}")
    lab.run(edited(CAMERA, tmp_path, safety={"timeout": 5}), "--sim", "mujoco", "--gap", gap)
    lab.until(lambda: lab.state == "fault" and "is frozen" in lab.reason)


def test_doctor_names_what_is_wrong_with_each_camera(lab, tmp_path):
    names = "front", "dark", "deep", "absent"
    cameras = {name: {"topic": f"/{name}", "rate": 5, "timeout": 3} for name in names}
    cameras["front"]["camera"] = "front"
    file = edited(CAMERA, tmp_path, cameras=cameras, safety={"stop_service": "none"})
    for topic, encoding, data in [
        ("/front", "mono8", bytes(range(64))),
        ("/dark", "mono8", bytes(64)),
        ("/deep", "64FC4", bytes(64)),
    ]:
        message = Image(height=8, width=8, step=8, encoding=encoding, data=data)
        send = lab.node.create_publisher(Image, topic, 1).publish
        lab.node.create_timer(0.05, partial(send, message))
    with ThreadPoolExecutor() as pool:
        lab.until((doctor := pool.submit(lab.doctor, file, "--live")).done)
    found = doctor.result()
    deep, front, dark = sorted(found["cameras"].splitlines())
    assert front.startswith("ok: /front has") and dark.startswith("warning: /dark is blank")
    assert deep.startswith("error") and "unknown encoding" in deep
    assert "nothing publishes /absent" in found["topics"]
