"""From a task's name to environments. Nothing here imports TensorFlow."""

from seedpod_trainer.tasks.registration import register_tasks

register_tasks()
