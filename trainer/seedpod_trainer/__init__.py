"""Trains, evaluates and renders one run. `job.py` is the entry point, and `run/loop.py` the training loop."""
