"""The executables. Nothing heavy is imported until the signal handlers are in place."""

import importlib
import os
import sys
from collections.abc import Callable

from sim2real_inverse.process import StopSignal, use_one_thread

_NODES = {
    "sim_policy": "ros.nodes.sim_policy:SimPolicy",
    "inverse_dynamics": "ros.nodes.inverse_dynamics:InverseDynamics",
    "guard": "ros.nodes.guard:GuardNode",
    "explorer": "ros.nodes.explorer:ExplorerNode",
    "trainer": "ros.nodes.trainer:TrainerNode",
    "mujoco_bridge": "ros.nodes.bridge:Bridge",
    "gazebo_bridge": "ros.nodes.bridge:Bridge",
    "task_runner": "ros.nodes.task_runner:TaskRunner",
    "bag_player": "ros.nodes.bag_player:BagPlayer",
    # Only `run --keyboard` starts this.
    "keyboard": "ros.nodes.keyboard:Keyboard",
    # Only `bench loop` starts these.
    "race": "benchmarks.loop.race:Race",
    "watched": "benchmarks.loop.watched:Watched",
    "reactions": "benchmarks.loop.reactions:Reactions",
    "floor": "benchmarks.loop.floor:Floor",
    "message_echo": "benchmarks.loop.floor:MessageEcho",
    "usual": "benchmarks.loop.usual:Usual",
    "trusting_planner": "benchmarks.loop.trusting_planner:TrustingPlanner",
    "busy_trainer": "benchmarks.loop.busy_trainer:BusyTrainer",
}


def _executable(name: str) -> Callable[[], int]:
    def main() -> int:
        stop = StopSignal()
        use_one_thread()
        from sim2real_inverse.ros.node import run_node

        module, _, node = f"sim2real_inverse.{_NODES[name]}".partition(":")
        status = run_node(name, getattr(importlib.import_module(module), node), stop)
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
gazebo_bridge = _executable("gazebo_bridge")
task_runner = _executable("task_runner")
bag_player = _executable("bag_player")

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _NODES:
        sys.exit(f"name a node: {', '.join(_NODES)}")
    sys.exit(_executable(sys.argv.pop(1))())
