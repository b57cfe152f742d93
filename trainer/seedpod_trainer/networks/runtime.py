"""TensorFlow, imported quietly and sized to the CPU quota. The rest of the trainer takes `tf` from here."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from seedpod_core.errors import InputError
from seedpod_core.quota import cpu_quota
from seedpod_trainer.system.streams import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@contextmanager
def _without(module: str) -> Iterator[None]:
    """Make importing `module` fail for a while, unless it is loaded already."""
    hidden = module not in sys.modules
    if hidden:
        sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[module]


# TensorFlow loads Keras if it can, which takes seconds and is of no use here.
with silenced(), _without("keras"):
    import tensorflow as tf

# One process may train many runs, and TensorFlow takes their programs for one that is traced again and again.
tf.get_logger().addFilter(lambda record: "retracing" not in record.getMessage())

with suppress(RuntimeError):  # the user's program has started TensorFlow, with its own choices
    tf.config.threading.set_intra_op_parallelism_threads(cpu_quota())
    tf.config.threading.set_inter_op_parallelism_threads(2)


def device_named(kind: str) -> str:
    """TensorFlow's name for `cpu` or `gpu`."""
    if kind == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError(
            "device: TensorFlow finds no GPU. Install `tensorflow[and-cuda]` on a GPU machine, or use cpu."
        )
    return f"/{kind.upper()}:0"


__all__ = ["device_named", "tf"]
