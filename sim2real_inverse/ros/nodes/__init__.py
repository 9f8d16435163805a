"""One module a node. Each is wiring around an object of the core."""
