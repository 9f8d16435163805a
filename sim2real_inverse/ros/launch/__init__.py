"""Which processes make up a run, and starting them."""
