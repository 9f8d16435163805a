"""Training a prior in simulation."""
