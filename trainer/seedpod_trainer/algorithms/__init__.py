"""The learning algorithms. `base.py` is their interface."""
