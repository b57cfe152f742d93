"""From trajectories to better policies. Nothing here knows of environments."""
