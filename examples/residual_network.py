"""A residual network as the encoder, for any Box observation.

seedpod train pendulum --set network.custom.name=examples.residual_network:encoder --set network.custom.args.blocks=3
"""

import keras
from keras import layers


def encoder(observation_space, width=64, blocks=2):
    observation = keras.Input(observation_space.shape)
    x = layers.Dense(width)(layers.Flatten()(observation))
    for _ in range(blocks):
        branch = layers.Dense(2 * width, activation="relu")(layers.LayerNormalization()(x))
        # With zeros, each block starts as the identity, so a deeper network is no harder to begin training.
        branch = layers.Dense(width, kernel_initializer="zeros")(branch)
        x = layers.Add()([x, branch])
    return keras.Model(observation, layers.LayerNormalization()(x))
