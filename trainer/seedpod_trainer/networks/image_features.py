"""Running a network's image encoders on a whole rollout in TensorFlow, whose convolutions are faster than NumPy's."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from seedpod_core.policy.network import Layer, Network
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.networks.layers import Tensors, encode_image
from seedpod_trainer.networks.runtime import tf

_IMAGES_PER_PASS = 128


def encode_images(network: Network, weights: Arrays, inputs: Arrays) -> tuple[Network, Arrays]:
    """The rest of the network, and `inputs` with each image [..., height, width, channels] as features [..., size]."""
    encoded = dict(inputs)
    for part, layers in network.encoders.items():
        if layers:
            encoded[part] = _features(tuple(layers), weights, inputs[part])
    return replace(network, encoders={part: [] for part in network.encoders}), encoded


def _features(layers: tuple[Layer, ...], weights: Arrays, images: np.ndarray) -> np.ndarray:
    own_weights = {name: tf.constant(weights[name]) for layer in layers for name in layer.shapes()}
    rows = images.reshape(-1, *images.shape[-3:])
    features = np.empty((len(rows), layers[-1].outputs), np.float32)
    for start in range(0, len(rows), _IMAGES_PER_PASS):
        window = slice(start, start + _IMAGES_PER_PASS)
        features[window] = _compiled(layers)(own_weights, rows[window])
    return features.reshape(*images.shape[:-3], layers[-1].outputs)


@lru_cache(maxsize=8)
def _compiled(layers: tuple[Layer, ...]) -> Any:
    def encode(weights: Tensors, images: tf.Tensor) -> tf.Tensor:
        return encode_image(layers, weights, images)

    return tf.function(encode, autograph=False, reduce_retracing=True)
