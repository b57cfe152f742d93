"""Functions for `network.custom`, and a task for them."""

import gymnasium
import keras
import numpy as np
import tensorflow as tf
from gymnasium import spaces
from keras import layers

import seedpod
from tests.trainer.networks.custom.forms import inputs_for

seen_spaces = []


def everything(observation_space):
    """Its features are its inputs."""
    seen_spaces.append(observation_space)
    inputs = inputs_for(observation_space)
    return keras.Model(inputs, layers.Concatenate()([layers.Flatten()(x) for x in keras.tree.flatten(inputs)]))


def small(observation_space, width=8, activation="tanh"):
    """For `Lookup`. Its first weight is a frozen table, in which row i holds i."""
    inputs = inputs_for(observation_space)
    rows = observation_space["cue"].n
    table = layers.Embedding(rows, 1, weights=[np.arange(rows, dtype="float32")[:, None]], trainable=False)
    cue = table(inputs["cue"])
    others = [layers.Flatten()(x) for key, x in inputs.items() if key != "cue"]
    joined = layers.Concatenate()([cue, layers.Embedding(rows, 4, "orthogonal")(inputs["cue"]), *others])
    return keras.Model(inputs, layers.Dense(width, activation)(joined))


def failing(observation_space, width=8):
    return 1 / 0


def fickle(observation_space):
    observation = keras.Input(observation_space.shape)
    return keras.Model(observation, observation * np.random.rand())


def with_dropout(observation_space):
    return keras.Sequential([keras.Input(observation_space.shape), layers.Dropout(0.1, name="thinning")])


class Lookup(gymnasium.Env):
    """Each cue has its own best action."""

    observation_space = spaces.Dict(
        cue=spaces.Discrete(3), noise=spaces.Box(-1, 1, (2,)), secret=spaces.Box(0, 1, (1,))
    )
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        noise = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        self.observation = {"cue": self.np_random.integers(3), "noise": noise, "secret": np.ones(1, np.float32)}
        return self.observation, {}

    def step(self, action):
        return self.observation, -abs(float(action[0]) - best_action(self.observation)[0]), True, False, {}


def best_action(observation):
    return np.float32([(0.5, -0.5, 0.0)[observation["cue"]]])


class Regression(seedpod.Algorithm):
    """One gradient step through both networks."""

    rollout_steps = 4

    def __init__(self, setup):
        self.actor = seedpod.PolicyNetwork(setup)
        self.critic = seedpod.ValueNetwork(setup, takes_action=True)
        self.optimizer = keras.optimizers.Adam(0.01)

    def policy(self):
        return self.actor.gaussian(0.3)

    def update(self, trajectories, step):
        observation = {part: x[0] for part, x in trajectories.observation.items()}
        variables = self.actor.variables + self.critic.variables
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self.critic(observation, self.actor(observation)) - 1))
        self.optimizer.apply(tape.gradient(loss, variables), variables)
