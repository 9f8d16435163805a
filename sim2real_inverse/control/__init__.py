"""The parts of the control loop."""
