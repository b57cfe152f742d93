"""From a task's name to environments. Nothing here imports TensorFlow."""

from seedpod_trainer.tasks.catalog import load_callable, make_environment, make_native_batch, register_tasks
from seedpod_trainer.tasks.native import NativeBatch
from seedpod_trainer.tasks.silence import silenced

register_tasks()

__all__ = ["NativeBatch", "load_callable", "make_environment", "make_native_batch", "silenced"]
