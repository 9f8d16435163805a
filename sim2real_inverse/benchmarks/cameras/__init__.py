"""The benchmarks of policies that see."""
