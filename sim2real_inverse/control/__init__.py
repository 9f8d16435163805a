"""The planner, the inverse model at run time, limits and states. Internal."""
