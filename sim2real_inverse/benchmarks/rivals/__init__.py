"""The methods that the inverse model is compared with. They run in lockstep only."""
