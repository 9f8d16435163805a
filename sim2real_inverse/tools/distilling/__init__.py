"""`train-policy --teacher`: a policy that knows the true state teaches one that does not."""
