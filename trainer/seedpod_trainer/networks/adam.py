"""Adam (Kingma and Ba 2015) as a pure function of flat vectors.

Keras's optimisers keep their state in variables, and importing Keras takes seconds. This one lets a whole update be
one XLA loop, whose result replaces the old state only if it is sound.
"""

from seedpod_trainer.networks.flat import AdamState
from seedpod_trainer.networks.layers import Tensors
from seedpod_trainer.networks.runtime import tf

_BETA1 = 0.9
_BETA2 = 0.999


def adam_step(state: AdamState, gradient: tf.Tensor, learning_rate: tf.Tensor, epsilon: float = 1e-5) -> AdamState:
    steps = state.steps + 1
    first_moment = _BETA1 * state.first_moment + (1 - _BETA1) * gradient
    second_moment = _BETA2 * state.second_moment + (1 - _BETA2) * tf.square(gradient)
    step_size = learning_rate / (1 - _BETA1**steps)
    bias_correction = 1 / (1 - _BETA2**steps)
    change = step_size * first_moment / (tf.sqrt(second_moment * bias_correction) + epsilon)
    return AdamState(state.weights - change, first_moment, second_moment, steps)


def named_adam_step(state: AdamState, gradients: Tensors, learning_rate: tf.Tensor, epsilon: float) -> AdamState:
    """`adam_step` for a state whose weights and moments are tensors by name."""
    weights, first_moments, second_moments = {}, {}, {}
    for name, gradient in gradients.items():
        old = AdamState(state.weights[name], state.first_moment[name], state.second_moment[name], state.steps)
        weights[name], first_moments[name], second_moments[name], _ = adam_step(old, gradient, learning_rate, epsilon)
    return AdamState(weights, first_moments, second_moments, state.steps + 1)
