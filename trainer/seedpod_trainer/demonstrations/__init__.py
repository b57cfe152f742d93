"""Demonstrations: episodes of someone else's policy, stored as Minari datasets."""
