"""The twin, the network, the observers, and their stored form."""
