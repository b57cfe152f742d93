"""Where a run's metrics and progress go."""
