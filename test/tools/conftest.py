import numpy as np
import onnx
import pytest
import yaml

from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.tools.importers.request import Request
from sim2real_inverse.tools.importing import import_robot
from support.robots import write_linear_policy


@pytest.fixture
def run_import(walker_file, tmp_path):
    def run(content, inputs, name="source.yaml", outputs=8, **flags):
        file, weights = tmp_path / name, tmp_path / "weights.onnx"
        write_linear_policy(weights, np.zeros((inputs, outputs)))
        file.parent.mkdir(exist_ok=True)
        if name.endswith(".onnx"):
            network = onnx.load(weights)
            onnx.helper.set_model_props(network, content)
            onnx.save(network, file)
        else:
            text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
            file.write_text(text.replace("TRAP", str(tmp_path / "trap")))
        request = Request(
            file, **{"model": walker_file.with_suffix(".xml"), "policy": weights} | flags
        )
        import_robot(request, tmp_path / "robot.yaml", "imported", None)
        return load_robot(tmp_path / "robot.yaml")

    return run
