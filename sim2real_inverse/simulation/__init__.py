"""Gapped plants, tasks, the lockstep loop, baselines and benchmarks. Internal."""
