"""Sampling actions. Each environment has its own random stream, so how they are batched changes nothing."""

import math
from collections.abc import Sequence

import numpy as np

from seedpod_core.policy.actor import VARIANCE_FLOOR, Actor, PolicyDesign

_NUMBERS_PER_BLOCK = 16_384


class Exploration:
    """The noise of one team's slots."""

    def __init__(self, seeds: Sequence[np.random.SeedSequence], agents: int, interval: int) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._agents, self._interval = agents, interval
        self._block: list[np.ndarray] = []
        self._held, self._uses = np.empty(0), 0

    def _draw(self, shape: tuple[int, ...], gumbel: bool = False) -> np.ndarray:
        """Noise [slots, *shape]. It is drawn in blocks, because a call costs more than its numbers."""
        if not self._block:
            size = (max(1, _NUMBERS_PER_BLOCK // math.prod(shape)), self._agents, *shape)
            blocks = [g.gumbel(size=size) if gumbel else g.standard_normal(size, np.float32) for g in self._generators]
            self._block = list(np.concatenate(blocks, axis=1))
        return self._block.pop()

    def sample(self, actor: Actor, output: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Raw actions, and their distribution: logits, or means followed by standard deviations."""
        if actor.design.distribution == "categorical":
            return actor.likeliest(output + self._draw(output.shape[1:], gumbel=True)), output
        scale = actor.noise_scale
        if actor.design.distribution == "gaussian":
            noise, std = scale * self._draw(scale.shape), np.broadcast_to(scale, output.shape)
        else:  # Raffin et al. 2021: a random linear function of the last hidden layer, held for a few steps
            if self._uses % self._interval == 0:
                self._held = self._draw(scale.shape)
            self._uses += 1
            noise = (hidden[:, None] @ (self._held * scale))[:, 0]
            std = np.sqrt(np.square(hidden) @ np.square(scale) + VARIANCE_FLOOR)
        return output + noise, np.concatenate([output, std], axis=1)


def log_probability(design: PolicyDesign, distribution: np.ndarray, action: np.ndarray) -> np.ndarray:
    """Of raw actions [..., dimensions] under their distributions [..., parameters]."""
    if design.distribution != "categorical":
        mean, std = np.split(distribution, 2, axis=-1)
        return np.sum(-0.5 * np.square((action - mean) / std) - np.log(std) - 0.5 * math.log(2 * math.pi), axis=-1)
    total = np.zeros(action.shape[:-1], np.float32)
    for index, group in enumerate(design.actions.groups):
        logits = distribution[..., group] - distribution[..., group].max(axis=-1, keepdims=True)
        total += np.take_along_axis(logits, action[..., index, None], -1)[..., 0] - np.log(np.exp(logits).sum(-1))
    return total
