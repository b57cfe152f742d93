"""Environments, collection, PPO, evaluation and rendering."""
