"""From a task's name to environments. Nothing here imports TensorFlow."""

from seedpod_trainer.tasks.batched import BatchedTask
from seedpod_trainer.tasks.catalog import check_task, make_batched_task, register_tasks

register_tasks()

__all__ = ["BatchedTask", "check_task", "make_batched_task"]
