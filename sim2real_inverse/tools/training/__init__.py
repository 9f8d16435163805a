"""Training a policy in simulation."""
