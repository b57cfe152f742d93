"""TensorFlow, imported quietly and sized to the CPU quota. The rest of the trainer takes `tf` from here."""

import gc
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.quota import cpu_quota
from seedpod_trainer.environments.global_streams import global_generators_restored
from seedpod_trainer.system.streams import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Otherwise TensorFlow takes all of a GPU's memory at once, and a second trainer or a GPU renderer finds none.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow chooses oneDNN only on some of Intel's processors. Its convolutions are over twice as fast on others too.
if platform.machine() == "x86_64":
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def _import_blocked(module: str) -> Iterator[None]:
    """Make importing `module` fail for a while, unless it is loaded already."""
    hidden = module not in sys.modules
    if hidden:
        sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[module]


@contextmanager
def _garbage_left_alone() -> Iterator[None]:
    """A large import makes many objects and frees none, so looking for garbage meanwhile is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


# TensorFlow loads Keras if it can, which takes seconds and is of no use here. Only the module that it asks for is
# hidden: it must still find the package, or a user's `import tensorflow.keras` would fail.
# It also draws from the global generators, which are the user's.
with silenced(), _import_blocked("keras.src.optimizers"), global_generators_restored(), _garbage_left_alone():
    import tensorflow as tf

# One process may train many runs, and TensorFlow mistakes their functions for one that is retraced.
tf.get_logger().addFilter(lambda record: "retracing" not in record.getMessage())

with suppress(RuntimeError):  # the user's program has started TensorFlow, with its own choices
    tf.config.threading.set_intra_op_parallelism_threads(cpu_quota())
    tf.config.threading.set_inter_op_parallelism_threads(2)


def device_name(kind: str) -> str:
    """TensorFlow's name for `cpu` or `gpu`."""
    if kind == "gpu" and not tf.config.list_physical_devices("GPU"):
        raise InputError(
            "device: TensorFlow finds no GPU. Install `tensorflow[and-cuda]` on a GPU machine, or use cpu."
        )
    return f"/{kind.upper()}:0"


@contextmanager
def on_device(name: str) -> Iterator[None]:
    """Compute on this device, in full float32, and with the same result every time.

    Left alone, a GPU rounds the factors of a product to 10 bits, so the learner's policy is not quite the one that
    acted. It also chooses kernels by timing them, so a seed does not repeat. Both switches are the whole process's,
    and the second makes some of TensorFlow's operations raise, so they are put back for the user's own code.
    """
    with tf.device(name), ExitStack() as switches:
        if "GPU" in name:
            from tensorflow.python.framework import config  # the public API cannot switch determinism off

            switches.callback(config.enable_tensor_float_32_execution, config.tensor_float_32_execution_enabled())
            config.enable_tensor_float_32_execution(False)
            if not config.is_op_determinism_enabled():
                switches.callback(config.disable_op_determinism)
                config.enable_op_determinism()
        yield


def compile_with_xla(function: Callable[..., Any]) -> Any:
    """`function` as one XLA program, compiled for each new set of argument shapes."""
    return tf.function(function, jit_compile=True, autograph=False)


def compile_function(function: Callable[..., Any], use_xla: bool) -> Any:
    """`function` as an XLA program, or as a graph of TensorFlow's own kernels."""
    return tf.function(function, jit_compile=use_xla, autograph=False)


def as_tensors(structure: Any) -> Any:
    """Nested arrays and numbers as tensors. A compiled function would be traced again for each new Python number."""
    return tf.nest.map_structure(tf.constant, structure)


__all__ = ["as_tensors", "compile_function", "compile_with_xla", "device_name", "on_device", "tf"]
