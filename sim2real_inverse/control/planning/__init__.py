"""Running the policy ahead in its simulator."""
