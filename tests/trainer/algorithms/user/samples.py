"""Algorithms as users might write them."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

import seedpod


class Idle(seedpod.Algorithm):
    def __init__(self, setup, explore="softmax", amount=None):
        self.setup = setup
        self.explore = explore
        self.amounts = [] if amount is None else [amount]
        self.network = seedpod.PolicyNetwork(setup)
        self.buffer = seedpod.ReplayBuffer(setup, 1000)

    def policy(self):
        return getattr(self.network, self.explore)(*self.amounts)

    def update(self, trajectories, step):
        self.buffer.add(trajectories)


@dataclass
class Tally:
    visits: int = 0


class Temperature(tf.Module):
    def __init__(self):
        super().__init__()
        self.logarithm = tf.Variable(0.0)


class Hoarder(Idle):
    """Holds state of every kind, and changes all of it in each update."""

    def __init__(self, setup, rate=0.01, epsilon=1.0, width=3):
        super().__init__(setup)
        self.rate = rate
        self.epsilon = epsilon
        self.half_way = setup.steps // 2
        self.updates = 0
        self.options = {"rate": rate, "updates": 0}
        self.support = np.linspace(0, rate, 3)
        self.projection = setup.rng.normal(size=3)
        self.rate_variable = tf.Variable(rate)
        self.counts = defaultdict(int)
        self.recent = deque(maxlen=2)
        self.tally = Tally()
        self.temperature = Temperature()
        self.generator = np.random.default_rng(0)
        self.critics = [{"online": seedpod.ValueNetwork(setup)}]
        self.model = keras.Sequential([keras.layers.Dense(width)])
        self.optimizer = keras.optimizers.Adam(rate)
        self.late_variable = None

    def update(self, trajectories, step):
        observation = {"vector": trajectories.observation["vector"][0]}
        critic = self.critics[0]["online"]
        with tf.GradientTape() as tape:
            outputs = [self.network(observation), critic(observation), self.model(observation["vector"])]
            loss = sum(tf.reduce_mean(tf.square(each - 1)) for each in [*outputs, self.temperature.logarithm])
        variables = [self.temperature.logarithm, *self.model.variables, *critic.variables, *self.network.variables]
        self.optimizer.apply(tape.gradient(loss, variables), variables)
        self.epsilon /= 2
        self.updates += 1
        self.options["updates"] += 1
        self.counts[(1, "a")] += 1
        self.recent.append((np.float32(self.updates), self.generator.random(2)))
        self.tally.visits += 1
        self.last_loss = loss
        if self.late_variable is None:
            self.late_variable = tf.Variable(0)
        self.late_variable.assign_add(1)
        return {"loss": loss, "draw": self.setup.rng.random(), "nothing": float("nan")}


class Unstorable(Idle):
    def __init__(self, setup):
        super().__init__(setup)
        self.lock = threading.Lock()
        self.pool = []

    def update(self, trajectories, step):
        self.pool.append(self.network.copy())
