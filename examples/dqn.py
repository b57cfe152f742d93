"""Double DQN (van Hasselt et al. 2016) with multi-step returns, as an algorithm of your own.

    seedpod train cartpole --out runs/dqn --steps 25k --set algorithm=examples.dqn:DQN

seedpod resumes it, searches its arguments, renders it, exports it and runs it in pods, with no code for that here.
"""

import keras
import tensorflow as tf

import seedpod


class DQN(seedpod.Algorithm):
    rollout_steps = 16

    def __init__(
        self,
        setup: seedpod.Setup,
        learning_rate: float = 2e-3,
        discount: float = 0.99,
        return_steps: int = 5,
        batch_size: int = 128,
        gradient_steps: int = 32,
        target_rate: float = 0.5,
        buffer_size: int = 100_000,
        warmup_steps: int = 1_000,
        final_epsilon: float = 0.05,
    ) -> None:
        if len(setup.action_options) != 1:
            raise ValueError("DQN needs a Discrete action space")
        self.total_steps = setup.steps
        self.learning_rate = learning_rate
        self.discount = discount
        self.return_steps = return_steps
        self.batch_size = batch_size
        self.gradient_steps = gradient_steps
        self.target_rate = target_rate
        self.warmup_steps = warmup_steps
        self.final_epsilon = final_epsilon
        self.progress = 0.0

        self.q = seedpod.PolicyNetwork(setup)
        self.target = self.q.copy()
        self.buffer = seedpod.ReplayBuffer(setup, buffer_size)
        self.optimizer = keras.optimizers.Adam(global_clipnorm=10.0)
        self.optimizer.build(self.q.variables)  # TensorFlow cannot make variables inside a compiled loop

    def policy(self) -> seedpod.Policy:
        """Epsilon falls from 1 over the first fifth of the run."""
        return self.q.epsilon_greedy(max(self.final_epsilon, 1 - 5 * self.progress))

    def update(self, trajectories: seedpod.Trajectories, step: int) -> dict[str, float]:
        self.buffer.add(trajectories)
        self.progress = min(step / self.total_steps, 1.0)
        if step < self.warmup_steps:
            return {}
        self.optimizer.learning_rate = self.learning_rate * (1 - self.progress)
        transitions = self.buffer.sample(self.gradient_steps * self.batch_size, self.discount, self.return_steps)
        return {"loss": float(self.learn(transitions))}

    @tf.function(jit_compile=True)
    def learn(self, transitions: seedpod.Transitions) -> tf.Tensor:
        """Take all of an update's gradient steps in one compiled call, and then move the target network."""
        targets = self.target_values(transitions)
        total_loss = 0.0
        for index in tf.range(self.gradient_steps):
            rows = index * self.batch_size + tf.range(self.batch_size)
            observation = {part: tf.gather(values, rows) for part, values in transitions.observation.items()}
            action = tf.gather(transitions.action[:, 0], rows)
            total_loss += self.gradient_step(observation, action, tf.gather(targets, rows))
        for target, online in zip(self.target.variables, self.q.variables, strict=True):
            target.assign_add(self.target_rate * (online - target))
        return total_loss / self.gradient_steps

    def target_values(self, transitions: seedpod.Transitions) -> tf.Tensor:
        """The online network chooses the next action, among those allowed, and the target network values it."""
        best_action = tf.argmax(self.q(transitions.next_observation, transitions.next_mask), axis=1)
        next_value = value_of(self.target(transitions.next_observation), best_action)
        return transitions.reward + transitions.discount * next_value

    def gradient_step(self, observation: dict[str, tf.Tensor], action: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(value_of(self.q(observation), action) - target))
        self.optimizer.apply(tape.gradient(loss, self.q.variables), self.q.variables)
        return loss


def value_of(action_values: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """From the value of every option [N, options] to that of the chosen one [N]."""
    return tf.reduce_sum(action_values * tf.one_hot(action, action_values.shape[1]), axis=1)
