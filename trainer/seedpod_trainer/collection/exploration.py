"""Sampling actions. Each environment has its own random stream, so how they are batched changes nothing."""

import math
from collections.abc import Sequence

import numpy as np

from seedpod_core.policy.actor import EPSILON, FORBIDDEN, LOG_STD, LOG_STD_RANGE, VARIANCE_FLOOR, Actor, PolicyDesign

_NUMBERS_PER_BLOCK = 16_384
# At this many steps a second, a robot's inertia averages independent noise away. So a squashed policy's is correlated.
_FAST_CONTROL_FPS = 50
_FAST_CONTROL_CORRELATION = 0.7


class Exploration:
    """Samples one team's actions. `seeds` has one entry for each environment, which has `agents` of its slots."""

    def __init__(self, seeds: Sequence[np.random.SeedSequence], agents: int, noise_interval: int, fps: float) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._agents = agents
        self._noise_interval = noise_interval
        self._unused_noise: dict[bool, list[np.ndarray]] = {False: [], True: []}  # by whether it is Gumbel's
        self._noise_matrix = np.empty(0)
        self._correlation = _FAST_CONTROL_CORRELATION if fps >= _FAST_CONTROL_FPS else 0.0
        self._last_noise: np.ndarray | None = None
        self._steps = 0

    def _next_noise(self, shape: tuple[int, ...], gumbel: bool = False) -> np.ndarray:
        """Noise [slots, *shape]. Many steps' worth is drawn at once, because a call costs more than its numbers."""
        unused = self._unused_noise[gumbel]
        if not unused:
            steps = max(1, _NUMBERS_PER_BLOCK // math.prod(shape))
            size = (steps, self._agents, *shape)
            blocks: list[np.ndarray]
            if gumbel:
                blocks = [generator.gumbel(size=size) for generator in self._generators]
            else:
                blocks = [generator.standard_normal(size, np.float32) for generator in self._generators]
            unused.extend(np.concatenate(blocks, axis=1))
        return unused.pop()

    def sample(self, actor: Actor, output: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Raw actions, and their distribution: the means and the standard deviations, then the logits."""
        actions = actor.design.actions
        if not actions.sizes:
            return self._sample_numbers(actor, output, hidden)
        if not actions.is_mixed:
            return self._sample_choices(actor, output)
        numbers, normal = self._sample_numbers(actor, output[:, : actions.box_dimensions], hidden)
        choices, logits = self._sample_choices(actor, output[:, actions.box_dimensions :])
        return np.concatenate([numbers, choices], axis=1, dtype=np.float32), np.concatenate([normal, logits], axis=1)

    def _sample_choices(self, actor: Actor, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if actor.design.distribution == "epsilonGreedy":
            logits = _epsilon_greedy_logits(actor, logits)
        # The Gumbel-max trick: the largest of the noisy logits is a sample of their softmax.
        return actor.best_options(logits + self._next_noise(logits.shape[1:], gumbel=True)), logits

    def _sample_numbers(self, actor: Actor, mean: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if actor.design.distribution == "squashed":
            return self._sample_squashed(actor, hidden)
        scale = actor.noise_scale
        if actor.design.distribution == "gaussian":
            noise = scale * self._next_noise(scale.shape)
        else:
            # gSDE (Raffin et al. 2021): a random linear function of the last hidden layer, kept for a few steps.
            if self._steps % self._noise_interval == 0:
                self._noise_matrix = self._next_noise(scale.shape)
            self._steps += 1
            noise = (hidden[:, None] @ (self._noise_matrix * scale))[:, 0]
        return mean + noise, np.concatenate([mean, noise_std(actor, hidden)], axis=1)

    def _sample_squashed(self, actor: Actor, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = actor.weights
        head = actor.design.network.head.name
        before_tanh = hidden @ weights[f"{head}.w"] + weights[f"{head}.b"]
        mean = before_tanh[:, : actor.design.actions.box_dimensions]
        low, high = LOG_STD_RANGE
        share_of_range = 0.5 + 0.5 * np.tanh(hidden @ weights[f"{LOG_STD}.w"] + weights[f"{LOG_STD}.b"])
        std = np.exp(low + (high - low) * share_of_range)
        noise = self._next_noise(mean.shape[1:])
        if self._correlation and self._last_noise is not None:  # the sum is standard normal again
            noise = self._correlation * self._last_noise + math.sqrt(1 - self._correlation**2) * noise
        self._last_noise = noise
        return np.tanh(mean + std * noise), np.concatenate([mean, std], axis=1)


def noise_std(actor: Actor, hidden: np.ndarray) -> np.ndarray:
    """The standard deviation [B, dimensions] of Gaussian or state-dependent noise, given the last hidden layer."""
    scale = actor.noise_scale
    if actor.design.distribution == "gaussian":
        return scale[None].repeat(len(hidden), axis=0)
    return np.sqrt(np.square(hidden) @ np.square(scale) + VARIANCE_FLOOR)


def _epsilon_greedy_logits(actor: Actor, action_values: np.ndarray) -> np.ndarray:
    """The log probability of each option. Each choice of a MultiDiscrete action explores by itself."""
    epsilon = actor.weights[EPSILON]
    rows = np.arange(len(action_values))
    probabilities = np.empty_like(action_values)
    for group in actor.design.actions.groups:
        values = action_values[:, group]
        allowed = values != FORBIDDEN
        # An absent agent's mask is padding, and may allow nothing.
        probabilities[:, group] = epsilon * allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
        probabilities[rows, group.start + values.argmax(axis=1)] += 1 - epsilon
    return np.log(probabilities, out=np.full_like(probabilities, FORBIDDEN), where=probabilities > 0)


def log_probability(design: PolicyDesign, distribution: np.ndarray, action: np.ndarray) -> np.ndarray:
    """The log probability of raw actions [..., dimensions] under their distributions [..., parameters]."""
    if not design.actions.sizes:
        return _log_density(design, distribution, action)
    if not design.actions.is_mixed:
        return _log_probability_of_choices(design, distribution, action)
    normal, logits = np.split(distribution, [2 * design.actions.box_dimensions], axis=-1)
    numbers, choices = np.split(action, [design.actions.box_dimensions], axis=-1)
    return _log_density(design, normal, numbers) + _log_probability_of_choices(design, logits, choices.astype(np.int64))


def _log_density(design: PolicyDesign, distribution: np.ndarray, action: np.ndarray) -> np.ndarray:
    if design.distribution != "squashed":
        return _normal_log_probability(distribution, action)
    inside = np.clip(action, -1 + 1e-6, 1 - 1e-6)
    log_slope_of_tanh = np.log1p(-np.square(inside)).sum(axis=-1)
    return _normal_log_probability(distribution, np.arctanh(inside)) - log_slope_of_tanh


def _log_probability_of_choices(design: PolicyDesign, distribution: np.ndarray, action: np.ndarray) -> np.ndarray:
    total = np.zeros(action.shape[:-1], np.float32)
    for index, group in enumerate(design.actions.groups):
        logits = distribution[..., group] - distribution[..., group].max(axis=-1, keepdims=True)
        chosen_logit = np.take_along_axis(logits, action[..., index, None], -1)[..., 0]
        total += chosen_logit - np.log(np.exp(logits).sum(-1))
    return total


def _normal_log_probability(distribution: np.ndarray, sample: np.ndarray) -> np.ndarray:
    mean, std = np.split(distribution, 2, axis=-1)
    per_dimension = -0.5 * np.square((sample - mean) / std) - np.log(std) - 0.5 * math.log(2 * math.pi)
    return np.sum(per_dimension, axis=-1)
