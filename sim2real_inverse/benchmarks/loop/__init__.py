"""`bench loop`: the controller's cost and its reaction times, measured from the robot's side."""
