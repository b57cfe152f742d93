"""Attention over a set of objects as the encoder, and a task that needs it.

seedpod train examples.object_attention:Fetch --steps 20k --set network.custom.name=examples.object_attention:encoder
"""

import gymnasium
import numpy as np
from gymnasium import spaces


def encoder(observation_space, width=32, heads=2):
    import keras  # here, because the simulators import this file for its task, and have no use for TensorFlow
    from keras import layers

    inputs = {key: keras.Input(space.shape, name=key) for key, space in observation_space.items()}
    kinds = layers.Embedding(observation_space["wanted"].n, width, embeddings_initializer="orthogonal")
    objects = kinds(inputs["kind"]) + layers.Dense(width)(inputs["position"])  # [batch, slots, width]
    wanted = kinds(inputs["wanted"])[:, None]  # [batch, 1, width]
    attention = layers.MultiHeadAttention(heads, width // heads)
    present = inputs["present"][:, None]  # [batch, 1, slots]
    found = attention(query=layers.LayerNormalization()(wanted), value=objects, attention_mask=present)
    return keras.Model(inputs, layers.Flatten()(found))


class Fetch(gymnasium.Env):
    """Say whether the object of the wanted kind is to the left or the right. Absent slots hold misleading copies."""

    def __init__(self, slots=6):
        self.slots = slots
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Dict(
            position=spaces.Box(-1, 1, (slots, 2)),
            kind=spaces.MultiDiscrete([slots] * slots),
            present=spaces.MultiBinary(slots),
            wanted=spaces.Discrete(slots),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = self.np_random
        present = rng.permutation(self.slots) < rng.integers(2, self.slots + 1)
        target = rng.choice(np.flatnonzero(present))
        kind = rng.permutation(self.slots)
        kind[~present] = kind[target]
        position = rng.uniform(-1, 1, (self.slots, 2)).astype(np.float32)
        self.answer = int(position[target, 0] > 0)
        self.observation = {"position": position, "kind": kind, "present": np.int8(present), "wanted": kind[target]}
        return self.observation, {}

    def step(self, action):
        return self.observation, float(action == self.answer), True, False, {}
