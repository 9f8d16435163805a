"""The executables. Nothing heavy is imported until the signal handlers are in place."""

import importlib
import os
import sys
from collections.abc import Callable

from sim2real_inverse.process import StopSignal, use_one_thread

_NODES = {
    "sim_policy": "SimPolicy",
    "inverse_dynamics": "InverseDynamics",
    "guard": "Guard",
    "explorer": "Explorer",
    "trainer": "Trainer",
    "mujoco_bridge": "MujocoBridge",
    "task_runner": "TaskRunner",
}


def _executable(name: str) -> Callable[[], int]:
    def main() -> int:
        stop = StopSignal()
        use_one_thread()
        from sim2real_inverse.ros.node import run_node

        module = importlib.import_module(f"sim2real_inverse.ros.{name}")
        status = run_node(name, getattr(module, _NODES[name]), stop)
        # Python's own exit would wait on, or crash in, a training or viewer thread.
        sys.stdout.flush()
        os._exit(status)

    return main


sim_policy = _executable("sim_policy")
inverse_dynamics = _executable("inverse_dynamics")
guard = _executable("guard")
explorer = _executable("explorer")
trainer = _executable("trainer")
mujoco_bridge = _executable("mujoco_bridge")
task_runner = _executable("task_runner")

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _NODES:
        sys.exit(f"name a node: {', '.join(_NODES)}")
    sys.exit(_executable(sys.argv.pop(1))())
