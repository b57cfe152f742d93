"""From environments to trajectories. Nothing here knows of PPO or imports TensorFlow."""
