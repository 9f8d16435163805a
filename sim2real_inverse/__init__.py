"""Make a simulated policy work on a real robot, with a learned inverse dynamics model."""

__version__ = "0.1.0"
