"""What every part of seedpod shares: specs, the run store, the NumPy policy, the planner and statistics."""

__version__ = "0.1.0"
