import numpy as np
import pytest
from gymnasium import spaces

from seedpod_core.policy import network
from seedpod_core.policy.network import Layer
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.algorithms.ppo import advantages
from seedpod_trainer.environments.spaces import observation_layout
from seedpod_trainer.networks import layers
from seedpod_trainer.networks.architecture import value_network
from seedpod_trainer.networks.runtime import tf


def noise(*shape):
    return np.random.default_rng(shape).normal(0, 0.3, shape).astype(np.float32)


def weights_of(*some):
    return {name: noise(*shape) for layer in some for name, shape in layer.shapes().items()}


def tensors(arrays):
    return tf.nest.map_structure(tf.constant, arrays)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (Layer("dense", "x", 5, 3), (4, 5)),
        (Layer("dense", "x", 5, 3, "tanh"), (4, 5)),
        (Layer("dense", "x", 24, 3, "relu"), (4, 2, 3, 4)),
        (Layer("conv", "x", 2, 3, "relu", 4, 2), (2, 11, 9, 2)),
    ],
)
def test_both_forms_of_a_layer_agree(layer, shape):
    weights, x = weights_of(layer), noise(*shape)
    np.testing.assert_allclose(
        network.apply_layer(layer, weights, x), layers.apply_layer(layer, *tensors((weights, x))), atol=1e-5
    )


@pytest.mark.parametrize(("kind", "state_size"), [("lstm", 8), ("gru", 4)])
def test_both_forms_of_memory_agree_across_resets(kind, state_size):
    layer = Layer(kind, "memory", 3, 4)
    weights, x, state = weights_of(layer), noise(5, 2, 3), noise(2, state_size)
    continues = np.float32([[1, 1], [0, 1], [1, 1], [1, 0], [1, 1]])
    unrolled = layers.unroll(layer, *tensors((weights, x.reshape(10, 3), state, continues)))
    for t, outputs in enumerate(np.reshape(unrolled, (5, 2, 4))):
        state = network.recurrent_step(layer, weights, x[t], state)
        np.testing.assert_allclose(state[:, :4], outputs, atol=1e-5)
        state = state * continues[t, :, None]


def test_a_time_limit_is_bootstrapped_with_the_memory_of_its_own_episode():
    net = value_network(NetworkSpec(memory="lstm", memory_size=4), observation_layout(spaces.Box(-1, 1, (2,))))
    weights, seen, final, blank = weights_of(*net.layers), noise(4, 1, 2), noise(1, 2), np.zeros((1, 8), np.float32)

    def after(*observations):
        state = blank
        for observation in observations:
            output, _, state = network.forward(net, weights, {"vector": observation}, state)
        return pytest.approx(output[0, 0])

    cut = np.array([[False], [True], [False]])
    value, final_value, _ = advantages.estimate_values(
        net, weights, {"vector": seen}, {"vector": final}, blank, ~cut, cut
    )
    assert final_value[0] == after(seen[0], seen[1], final) != after(final)
    assert list(value[:, 0]) == [after(seen[0]), after(*seen[:2]), after(seen[2]), after(*seen[2:])]
