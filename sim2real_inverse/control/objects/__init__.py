"""The objects around an arm: where they are by now, and which of them it touches or holds."""
