"""A loop of gradient steps inside one compiled program."""

from collections.abc import Callable
from typing import TypeVar

from seedpod_trainer.networks.layers import Tensors
from seedpod_trainer.networks.runtime import tf

_State = TypeVar("_State")


def repeat(
    step: Callable[[tf.Tensor, _State], tuple[_State, Tensors]], state: _State, count: int
) -> tuple[_State, Tensors]:
    """Call `step(index, state)` `count` times. Returns the last state, and each scalar metric's history [count]."""
    names: list[str] = []

    def body(index: tf.Tensor, state: _State, history: tf.TensorArray) -> tuple[object, ...]:
        state, metrics = step(index, state)
        names[:] = metrics  # a loop cannot carry keys that are known only once its body has been traced
        return index + 1, state, history.write(index, tf.stack(list(metrics.values())))

    start = (0, state, tf.TensorArray(tf.float32, count))
    _, state, history = tf.while_loop(lambda index, *_: index < count, body, start)
    return state, dict(zip(names, tf.unstack(history.stack(), len(names), axis=1), strict=True))
