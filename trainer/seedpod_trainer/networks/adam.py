"""Adam (Kingma and Ba 2015) as a pure function of flat vectors.

Keras's optimisers keep their state in variables, and importing Keras takes seconds. This one lets a whole update be
one XLA loop, whose result replaces the old state only if it is sound.
"""

from typing import Any, NamedTuple

import numpy as np

from seedpod_trainer.networks.runtime import tf

_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-5


class AdamState(NamedTuple):
    """Flat weights, their two moments and the number of steps taken, as arrays or tensors."""

    weights: Any
    first_moment: Any
    second_moment: Any
    steps: Any

    def split(self, size: int) -> tuple["AdamState", "AdamState"]:
        """The state of the first `size` weights, and that of the rest."""
        head = AdamState(self.weights[:size], self.first_moment[:size], self.second_moment[:size], self.steps)
        tail = AdamState(self.weights[size:], self.first_moment[size:], self.second_moment[size:], self.steps)
        return head, tail

    @staticmethod
    def join(head: "AdamState", tail: "AdamState") -> "AdamState":
        """The reverse of `split`, as arrays."""
        return AdamState(
            np.concatenate([head.weights, tail.weights]),
            np.concatenate([head.first_moment, tail.first_moment]),
            np.concatenate([head.second_moment, tail.second_moment]),
            head.steps,
        )


def adam_step(state: AdamState, gradient: tf.Tensor, learning_rate: tf.Tensor) -> AdamState:
    steps = state.steps + 1
    first_moment = _BETA1 * state.first_moment + (1 - _BETA1) * gradient
    second_moment = _BETA2 * state.second_moment + (1 - _BETA2) * tf.square(gradient)
    step_size = learning_rate / (1 - _BETA1**steps)
    bias_correction = 1 / (1 - _BETA2**steps)
    change = step_size * first_moment / (tf.sqrt(second_moment * bias_correction) + _EPSILON)
    return AdamState(state.weights - change, first_moment, second_moment, steps)
