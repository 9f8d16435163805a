"""A simulated robot that differs from the policy's simulator by a gap."""
