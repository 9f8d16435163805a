"""An outside package adds a driver, an importer and a twin term, with no edit to the suite."""

import os

import numpy as np
import pytest
import safetensors.numpy
import yaml

from sim2real_inverse.robot.dynamics import Dynamics
from support.robots import ROOT, arm_file, cli, cli_json, record, write_bag, write_walker

INSTALLED = {"PYTHONPATH": str(ROOT / "test/support/outside_package")}


def test_an_importer_is_found(tmp_path):
    walker = yaml.safe_load(write_walker(tmp_path).read_text())
    own = {"motors": walker["joints"], "stance": walker["home"], "p": 40, "d": 0.5, "hertz": 50}
    own |= {"network": "walker.onnx", "inputs": walker["policy"]["observations"], "step": 0.05}
    (file := tmp_path / "export.yaml").write_text(yaml.safe_dump({"acme_gym": own}))
    words = ("import", file, "--model", tmp_path / "walker.xml", "--out", tmp_path / "new.yaml")
    assert "no known format" in cli(*words).stderr
    assert cli_json(*words, env=os.environ | INSTALLED)["format"] == "acme_gym"
    written = yaml.safe_load((tmp_path / "new.yaml").read_text())
    assert (written["joints"], written["actuation"]["kp"]) == (walker["joints"], 40)


@pytest.mark.slow
def test_a_twin_term_is_fitted_stored_reopened_and_helps(arm, tmp_path):
    def error(model):
        words = ("evaluate", file, "--gap", gap, "--model", model, "--episodes", 1)
        return cli_json(*words, env=os.environ | INSTALLED)["error"]

    (gap := tmp_path / "gap.yaml").write_text("drag: [6, 6, 4, 1, 1, 1]")
    bag = write_bag(tmp_path / "bag", arm, record(arm, gap, 15))
    models = {}
    for terms in (["drag"], []):
        file = arm_file(
            tmp_path, inverse_model={"terms": terms, "network": False, "observer": False}
        )
        out = tmp_path / str(len(terms))
        models[bool(terms)] = cli_json(
            "train", file, bag, "--out", out, env=os.environ | INSTALLED
        )["model"]
    fitted = safetensors.numpy.load_file(models[True])["twin.drag"]
    assert fitted == pytest.approx([6, 6, 4, 1, 1, 1], rel=0.15)
    assert error(models[True]) < 0.6 * error(models[False])
    assert "more drag" in " ".join(
        cli_json("report", tmp_path / "1", env=os.environ | INSTALLED)["findings"]
    )
    assert "unknown twin term 'drag'" in cli("evaluate", file, "--model", models[True]).stderr


def test_a_driver_is_commanded_and_stopped_in_its_own_types(lab, arm):
    from std_msgs.msg import Float32MultiArray
    from std_srvs.srv import SetBool

    def set_brakes(request, response):
        brakes.append(request.data)
        response.success = True
        return response

    brakes, commands = [], lab.watch(Float32MultiArray, "/acme/torque")
    states = lab.node.create_publisher(Float32MultiArray, "/acme/state", 1)
    at_rest = Float32MultiArray(data=[*np.degrees(arm.home), *[0.0] * 6])
    lab.node.create_timer(0.004, lambda: states.publish(at_rest))
    lab.node.create_service(SetBool, "/acme/brakes", set_brakes)
    lab.environment |= INSTALLED
    lab.run(arm_file(lab.folder, driver="acme", ros=None, safety={"timeout": 5}), "--role", "robot")
    lab.start()
    lab.more(commands, 10)
    assert commands[-1].data == pytest.approx(Dynamics(arm).gravity(arm.home), abs=0.05)
    assert not brakes and lab.call("estop").success
    lab.until(lambda: brakes[:1] == [True])
