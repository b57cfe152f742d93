"""Behaviour cloning: fitting a policy, its normaliser and its noise to demonstrated actions."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.actor import FORBIDDEN, LOG_STD, LOG_STD_RANGE, Actor, Normalizer, PolicyDesign
from seedpod_core.policy.background import Background
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.environments.batch import Heartbeat, select_rows
from seedpod_trainer.networks.adam import adam_step
from seedpod_trainer.networks.distributions import means_and_logits, numbers_and_choices
from seedpod_trainer.networks.flat import AdamState, flatten_weights, split_weights
from seedpod_trainer.networks.layers import Tensors, forward, unflatten
from seedpod_trainer.networks.runtime import as_tensors, compile_with_xla, device_name, on_device, tf

EPOCHS = 40
GRADIENT_STEPS_RANGE = (1_000, 20_000)
BATCH_SIZE = 256
LEARNING_RATE = 3e-3
LABEL_SMOOTHING = 0.02  # leaves the other options enough probability to be explored
LARGEST_TANH_TARGET = 0.99  # tanh reaches a bound only at infinity, where it has no gradient left
SMALLEST_NOISE = 0.1  # in raw actions, which span -1 to 1
# The normaliser counts the demonstrations as at least this many samples. Or the first rollouts would shift it, and
# with it every input of the cloned policy.
NORMALIZER_SAMPLES = 1_000_000

_MEMORY_REFRESH_STEPS = 200
_ROWS_PER_PASS = 1024


def cloning_loss(design: PolicyDesign, output: tf.Tensor, mask: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """[N]: the squared error of the policy's means, plus the cross-entropy of its logits, against raw actions."""
    means, logits = means_and_logits(design, output)
    numbers, choices = numbers_and_choices(design.actions, action)
    losses = []
    if design.actions.low:
        if design.network.head.activation == "tanh" or design.tanh_means:
            numbers = tf.clip_by_value(numbers, -LARGEST_TANH_TARGET, LARGEST_TANH_TARGET)
        losses.append(tf.reduce_sum(tf.square(means - numbers), 1))
    if design.actions.sizes:
        logits = tf.where(mask, logits, FORBIDDEN)
    for index, options in enumerate(design.actions.groups):
        allowed = tf.cast(mask[:, options], tf.float32)
        uniform = allowed / tf.reduce_sum(allowed, 1, keepdims=True)
        chosen = tf.one_hot(choices[:, index], allowed.shape[1])
        target = (1 - LABEL_SMOOTHING) * chosen + LABEL_SMOOTHING * uniform
        losses.append(-tf.reduce_sum(target * tf.nn.log_softmax(logits[:, options]), 1))
    return tf.add_n(losses)


class DemonstratedSteps(NamedTuple):
    """N steps, one episode after another, and how they are cut into S sequences of L steps."""

    observation: Arrays
    """Each part that the policy sees [N, ...], normalised."""
    mask: np.ndarray
    action: np.ndarray
    rows: np.ndarray
    """[S, L]: each step's index. An episode's last sequence is padded with its last step."""
    valid: np.ndarray
    """[S, L]: false for padding."""
    position: np.ndarray
    """[S]: how many sequences of the same episode come before it."""


class _Replay(NamedTuple):
    """What a policy does on the demonstrated observations."""

    memory: np.ndarray
    """[S, size]: its recurrent state at the start of each sequence."""
    squared_error: np.ndarray
    """[Box dimensions]: the mean."""
    squared_hidden: np.ndarray
    """[width]: the mean square of each unit of the last hidden layer."""


def clone_policy(
    actor: Actor, episodes: list[Trajectories], spec: TrainSpec, heartbeat: Heartbeat
) -> tuple[Actor, Metrics]:
    """The untrained `actor`, fitted to the episodes, and the metrics to log."""
    normalizers = {part: _fitted_normalizer(empty, part, episodes) for part, empty in actor.normalizers.items()}
    actor = replace(actor, normalizers=normalizers)
    steps = _demonstrated_steps(actor, episodes, spec.sequence_length)
    with on_device(device_name(spec.device)):
        actor, loss = _fit_weights(actor, steps, np.random.default_rng(spec.seed), heartbeat)
    if not math.isfinite(loss):
        raise SeedpodError(
            "cloning gave weights that are not finite. Look for huge observations or actions in the data."
        )
    if actor.design.actions.low:
        actor = _with_fitted_noise(actor, _replay(actor, steps, heartbeat))
    return actor, {"loss": loss, "episodes": len(episodes), "steps": len(steps.action)}


def _fitted_normalizer(moments: Normalizer, part: str, episodes: list[Trajectories]) -> Normalizer:
    if isinstance(moments, Background):
        return moments.updated(np.concatenate([episode.observation[part][:-1, 0] for episode in episodes]))
    for episode in episodes:
        moments = moments.updated(episode.observation[part][:-1, 0])
    # A value that never changed in the demonstrations would be magnified without limit once it does.
    is_constant = moments.variance < 1e-10
    return RunningMoments(
        max(moments.count, NORMALIZER_SAMPLES), moments.mean, np.where(is_constant, 1, moments.variance)
    )


def _demonstrated_steps(actor: Actor, episodes: list[Trajectories], length: int) -> DemonstratedSteps:
    rows = []
    valid = []
    position: list[int] = []
    start = 0
    for episode in episodes:
        count = len(episode.action)
        times = np.arange(math.ceil(count / length) * length).reshape(-1, length)
        rows.append(start + np.minimum(times, count - 1))
        valid.append(times < count)
        position += range(len(times))
        start += count
    observation = {
        part: np.concatenate([episode.observation[part][:-1, 0] for episode in episodes])
        for part in actor.design.observations.public().shapes()
    }
    return DemonstratedSteps(
        observation=actor.normalize(observation),
        mask=np.concatenate([episode.mask[:, 0] for episode in episodes]),
        action=np.concatenate([episode.action[:, 0] for episode in episodes]),
        rows=np.concatenate(rows),
        valid=np.concatenate(valid),
        position=np.array(position),
    )


def _fit_weights(
    actor: Actor, steps: DemonstratedSteps, rng: np.random.Generator, heartbeat: Heartbeat
) -> tuple[Actor, float]:
    """Adam on random sequences, with a learning rate that falls to zero. Also returns the loss of the last steps."""
    design = actor.design
    sequences, length = steps.rows.shape
    sequences_per_batch = max(BATCH_SIZE // length, 16)
    gradient_steps = int(np.clip(EPOCHS * sequences / sequences_per_batch, *GRADIENT_STEPS_RANGE))
    take_step = compile_with_xla(partial(_gradient_step, design))
    adam = as_tensors(AdamState.new(flatten_weights(actor.weights, design.shapes())))
    memory = actor.initial_state(sequences)
    losses = []

    def fitted() -> Actor:
        return replace(actor, weights=split_weights(np.asarray(adam.weights), design.shapes()))

    for done in range(gradient_steps):
        heartbeat()
        # A sequence starts from the state that the policy would have there, which changes as it learns.
        if design.network.memory and done % _MEMORY_REFRESH_STEPS == 0:
            memory = _replay(fitted(), steps, heartbeat).memory
        chosen = rng.integers(sequences, size=sequences_per_batch)
        rows = steps.rows[chosen].T.ravel()  # time first
        batch = select_rows(steps.observation, rows) | {
            "mask": steps.mask[rows],
            "action": steps.action[rows],
            "valid": steps.valid[chosen].T.astype(np.float32),
            "memory": memory[chosen],
            "learningRate": np.array(LEARNING_RATE * (1 - done / gradient_steps), np.float32),
        }
        adam, loss = take_step(adam, batch)
        losses.append(float(loss))
    return fitted(), float(np.mean(losses[-100:]))


def _gradient_step(design: PolicyDesign, adam: AdamState, batch: Tensors) -> tuple[AdamState, tf.Tensor]:
    valid = batch["valid"]  # [L, B]
    with tf.GradientTape() as tape:
        tape.watch(adam.weights)
        output, _ = forward(design.network, unflatten(adam.weights, design.shapes()), batch, batch["memory"], valid)
        losses = cloning_loss(design, output, batch["mask"], batch["action"])
        loss = tf.reduce_sum(losses * tf.reshape(valid, [-1])) / tf.reduce_sum(valid)
    gradient = tf.clip_by_norm(tape.gradient(loss, adam.weights), 1.0)
    return adam_step(adam, gradient, batch["learningRate"]), loss


def _replay(actor: Actor, steps: DemonstratedSteps, heartbeat: Heartbeat) -> _Replay:
    """Run the policy over all the sequences. With memory, each waits for the one before it in its episode."""
    actor = replace(actor, normalizers={})  # the steps are normalised already
    memory = actor.initial_state(len(steps.rows) + 1)
    box = slice(actor.design.actions.box_dimensions)
    squared_error = np.zeros(box.stop)
    squared_hidden = np.zeros(actor.design.network.head.inputs)
    turn = steps.position if actor.design.network.memory else np.zeros_like(steps.position)
    for current in range(turn.max() + 1):
        due = np.flatnonzero(turn == current)
        for chosen in np.array_split(due, math.ceil(len(due) / _ROWS_PER_PASS)):
            heartbeat()
            state = memory[chosen] * (current > 0)
            for rows, valid in zip(steps.rows[chosen].T, steps.valid[chosen].T, strict=True):
                output, hidden, state = actor.forward(select_rows(steps.observation, rows), state, None)
                squared_hidden += np.square(hidden[valid]).sum(axis=0)
                squared_error += np.square(output[:, box] - steps.action[rows, box])[valid].sum(axis=0)
            memory[chosen + 1] = state
    memory = memory[:-1]
    memory[steps.position == 0] = 0
    return _Replay(memory, squared_error / len(steps.action), squared_hidden / len(steps.action))


def _with_fitted_noise(actor: Actor, replay: _Replay) -> Actor:
    """Shrink the noise of Box actions to the size of the clone's errors. An untrained policy's would drown it."""
    log_std = np.log(np.maximum(np.sqrt(replay.squared_error), SMALLEST_NOISE))
    weights = dict(actor.weights)
    if actor.design.distribution == "squashed":
        low, high = LOG_STD_RANGE
        share_of_range = (np.minimum(log_std, 0) - low) / (high - low)
        weights[f"{LOG_STD}.b"] = np.arctanh(2 * share_of_range - 1).astype(np.float32)
        return replace(actor, weights=weights)
    variance = np.square(actor.noise_scale)
    if actor.design.distribution == "stateDependent":
        variance = replay.squared_hidden @ variance
    change = np.minimum(log_std - 0.5 * np.log(variance + 1e-12), 0)
    weights[LOG_STD] = (weights[LOG_STD] + change).astype(np.float32)
    return replace(actor, weights=weights)
