"""The kinds of workload that can train a run. Each has one module here, named as in `pods.backend`."""
