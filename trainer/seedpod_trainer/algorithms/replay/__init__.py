"""Experience that off-policy algorithms keep: the replay buffer, and hindsight relabelling of what is drawn from it."""
