"""The verbs' work that is no part of the control loop."""
