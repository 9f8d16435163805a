"""Which drive terms a twin gets: those that explain more of the held-out data."""

from sim2real_inverse.inverse_model.drive_terms import DRIVE_TERMS
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations
from sim2real_inverse.learning.fitting.residuals import acting_commands, misfit
from sim2real_inverse.learning.fitting.twin_fit import TwinFit, fit_twin
from sim2real_inverse.robot.model import Robot

_GAIN = 0.95  # Of the held-out misfit without a term, which the twin with it has to be below.


def choose_terms(robot: Robot, start: Twin, training: Equations, held_out: Equations) -> TwinFit:
    """Each is tried in turn, on top of those that were kept."""
    fitted = fit_twin(robot, training, start=start.without_drive_terms())
    least = misfit(robot, held_out, fitted.twin)
    for name, term in DRIVE_TERMS.items():
        if term.suits(robot):
            twin = fitted.twin
            motion = training.motion(
                robot, twin, acting_commands(robot, training, twin.delay, twin.lag)
            )
            trial = fit_twin(
                robot, training, start=twin.changed(**{name: term.first_guess(robot, motion)})
            )
            if (own := misfit(robot, held_out, trial.twin)) < _GAIN * least:
                fitted, least = trial, own
    return fitted
