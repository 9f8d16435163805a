"""Drawing gaps at random."""
