"""Fitting models, and deciding which to use."""
