"""From a task's name to environments. Nothing here imports TensorFlow."""

from seedpod_trainer.system.streams import silenced
from seedpod_trainer.tasks.batched import NativeBatch
from seedpod_trainer.tasks.catalog import check_task, make_environment, make_native_batch, register_tasks

register_tasks()

__all__ = ["NativeBatch", "check_task", "make_environment", "make_native_batch", "silenced"]
