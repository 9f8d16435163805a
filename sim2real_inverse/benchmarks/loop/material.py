"""What every contestant is given: one recording of the robot, and a full model made from it."""

import time

import numpy as np

from sim2real_inverse.control.planning.look_ahead import LookAhead
from sim2real_inverse.control.safety.state_machine import StateMachine
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.fitting.equations import EquationBuilder
from sim2real_inverse.learning.fitting.network_fit import fit_network
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.episodes import record
from sim2real_inverse.simulation.stand_in.gap import Gap

# Enough to make every part of the model do its work.
_GAP = Gap(strength=[0.85], delay=0.008, lag=0.006)
_SECONDS = 10.0  # s, to draw the longest segment from


def recording(robot: Robot) -> Recording:
    """A stretch of the robot exploring under a small gap."""
    return max(record(robot, _GAP, _SECONDS), key=len)


def there_and_back(motion: Recording) -> Recording:
    """A loop in which no joint jumps, and whose velocities are true on the way back too."""
    rows = np.r_[: len(motion), len(motion) - 2 : 0 : -1]
    direction = np.where(np.arange(len(rows)) < len(motion), 1.0, -1.0)[:, None]
    time = motion.time[0] + (motion.time[1] - motion.time[0]) * np.arange(len(rows))
    return Recording(time, motion.qpos[rows], direction * motion.qvel[rows], motion.command[rows])


def full_model(robot: Robot, motion: Recording, steps: int = 50) -> InverseModel:
    """With a network whether or not it helps, since only its cost matters here."""
    equations = EquationBuilder(robot)(motion)
    assert equations is not None
    fitted = fit_twin(robot, equations)
    network = fit_network(robot, fitted.twin, equations, equations, steps, seed=0)
    late = fitted.twin.changed(delay=_GAP.delay, lag=_GAP.lag)
    return InverseModel(1, late, fitted.uncertainty, network, trusted=True)


def step_seconds(robot: Robot, motion: Recording, model: InverseModel) -> float:
    """CPU time for one control step with no ROS, its share of taking in a plan included."""
    planner, history, plans = LookAhead(robot, load_policy(robot)), History(robot), {}
    period = round(robot.config.rate / robot.config.required_policy.rate)
    for tick, now in enumerate(motion.time):
        history.add_state(now, motion.qpos[tick], motion.qvel[tick])
        if tick % period == 0:
            plans[tick] = planner.plan(history, model)
        history.add_command(motion.command[tick], np.zeros(robot.size))
    controller = StateMachine(robot)
    controller.correction.add(Feedforward(robot, model))
    controller.start(ramp=False)
    q, dq = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
    began = time.process_time()
    for tick, now in enumerate(motion.time.tolist()):
        if tick in plans:
            controller.set_plan(plans[tick])
        controller.step(now, q[tick], dq[tick])
    return (time.process_time() - began) / len(motion)
