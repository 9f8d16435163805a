"""Fitting a camera, and translating its pictures into the simulator's."""
