"""What the built-in tasks share of PyBullet."""
