"""Disturbance observers: the joint torques that the twin and the network leave unexplained."""
