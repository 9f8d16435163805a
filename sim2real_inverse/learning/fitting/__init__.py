"""Fitting the twin and the network to recordings."""
