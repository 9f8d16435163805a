"""How the inverse model deals with a twin's delay and lag."""

from sim2real_inverse.inverse_model.twin import Physics
from sim2real_inverse.robot.model import Robot

# Overdriving a servo's target shortens its lag by this factor. Torque commands are not
# overdriven, since that would multiply their chatter.
_SERVO_OVERDRIVE = 3.0


def remaining_lag(robot: Robot, physics: Physics) -> float:
    """The lag that is left after the controller has overdriven the command."""
    return physics.lag if robot.effort_mode else physics.lag / _SERVO_OVERDRIVE


def lead_ticks(robot: Robot, physics: Physics, overdriven: bool = True) -> int:
    """Ticks from sending a command to its effect."""
    lag = remaining_lag(robot, physics) if overdriven else physics.lag
    return round((physics.delay + lag) / robot.dt)


def observer_time(robot: Robot) -> float:
    return robot.config.inverse_model.observer_time or (4.0 if robot.base_moves else 0.02)
