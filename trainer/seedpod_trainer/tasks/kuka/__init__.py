"""The Kuka grasping task."""
