"""The gradient steps that follow one rollout: how many are due, their batches, and the calls of the compiled update."""

import math

import numpy as np

from seedpod_core.errors import SeedpodError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.algorithms.replay.buffer import RowBuffer, Sampler
from seedpod_trainer.algorithms.sac import schedules
from seedpod_trainer.algorithms.sac.demonstrations import DEMONSTRATED_SHARE
from seedpod_trainer.algorithms.sac.losses import SacLosses
from seedpod_trainer.algorithms.sac.state import CRITIC_STEPS_PER_ROUND, SacState, SacWeights
from seedpod_trainer.algorithms.sac.update import Block, cached_update
from seedpod_trainer.networks.runtime import as_tensors, device_name, on_device, tf

RETURN_STEPS = 3
_MAX_BLOCK_BYTES = 128 << 20  # of one call's batches; only images come near it


class SacLearner:
    def __init__(
        self,
        spec: TrainSpec,
        losses: SacLosses,
        sample: Sampler,
        bytes_per_row: int,
        demonstrations: RowBuffer | None,
    ) -> None:
        self._demonstrations = demonstrations
        self._spec = spec
        self._sample = sample
        self._device = device_name(spec.device)
        self._update = cached_update(losses)
        self._noise_size = losses.design.actions.box_dimensions
        bytes_per_round = 2 * bytes_per_row * CRITIC_STEPS_PER_ROUND * spec.sac.batch_size
        self._rounds_per_call = max(1, _MAX_BLOCK_BYTES // bytes_per_round)

    def learn(self, state: SacState, step: int, next_step: int) -> tuple[SacWeights, Metrics]:
        """Take the gradient steps that fall due between the run's `step` and `next_step`."""
        sac = self._spec.sac
        rounds_per_step = sac.updates_per_step / CRITIC_STEPS_PER_ROUND
        rounds = int(next_step * rounds_per_step) - int(step * rounds_per_step)
        if not rounds:
            return state.weights, {}
        progress = min(step / self._spec.steps, 1.0)
        rng = np.random.default_rng([self._spec.seed, step])

        weights = state.weights
        for done in range(0, rounds, self._rounds_per_call):
            block = self._draw_block(state, min(self._rounds_per_call, rounds - done), progress, rng)
            with on_device(self._device):
                result = self._update.run(*as_tensors((weights, block)))
            weights, means = tf.nest.map_structure(np.asarray, result)
        if not all(np.isfinite(array).all() for array in tf.nest.flatten(weights)):
            raise SeedpodError(
                f"the update after step {step:,} gave weights that are not finite, and was not saved. "
                "Lower sac.learningRate, or look for huge observations or rewards."
            )
        metrics = {name: float(mean) for name, mean in means.items()}
        metrics["value"] *= state.reward_scale  # in the task's own units
        metrics["learningRate"] = schedules.learning_rate(sac, progress)
        metrics["discount"] = schedules.discount(sac, progress)
        return weights, metrics

    def _draw_block(self, state: SacState, rounds: int, progress: float, rng: np.random.Generator) -> Block:
        sac = self._spec.sac
        discount = schedules.discount(sac, progress)
        per_round = CRITIC_STEPS_PER_ROUND * sac.batch_size
        transitions = self._sample(rounds * per_round, rng, discount, RETURN_STEPS)
        transitions = transitions._replace(reward=transitions.reward / state.reward_scale)
        by_round = tf.nest.map_structure(lambda array: array.reshape(rounds, per_round, *array.shape[1:]), transitions)
        noise = rng.standard_normal((rounds, per_round + sac.batch_size, self._noise_size), np.float32)
        normalizers = {part: moments.affine for part, moments in state.actor.normalizers.items()}
        block = Block(by_round, noise, normalizers, schedules.learning_rate(sac, progress))
        if self._demonstrations:
            size = math.ceil(DEMONSTRATED_SHARE * sac.batch_size)
            drawn = self._demonstrations.sample(rounds * size, rng, discount)
            demonstrated = tf.nest.map_structure(lambda array: array.reshape(rounds, size, *array.shape[1:]), drawn)
            block = block._replace(demonstrated=demonstrated)
        return block
