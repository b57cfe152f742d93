"""One PPO update of one policy, from a rollout to the next state."""

from dataclasses import replace

import numpy as np

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import LOG_STD, Actor
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.base import Metrics
from seedpod_trainer.algorithms.ppo import schedules
from seedpod_trainer.algorithms.ppo.losses import Losses, loss_settings
from seedpod_trainer.algorithms.ppo.minibatches import Minibatches, deal, minibatch_count
from seedpod_trainer.algorithms.ppo.samples import SampleBuilder
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.algorithms.ppo.update import cached_update
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.architecture import value_network, with_normalized_layers
from seedpod_trainer.networks.flat import AdamState
from seedpod_trainer.networks.runtime import device_name, on_device

_NEAR_BOUND = 0.95


class PpoLearner:
    """Learns one policy from `own_slots`, which are some of its `total_slots`. The rest of `group` has the others.

    A slot is one agent of one environment.
    """

    def __init__(self, spec: TrainSpec, state: PpoState, own_slots: range, total_slots: int, group: Group) -> None:
        self._spec = spec
        self._own_slots = own_slots
        self._total_slots = total_slots
        self._group = group
        design = state.actor.design
        critic = value_network(spec.network, design.observations)
        if state.normalized_value_layers:
            critic = with_normalized_layers(critic)
        self._samples = SampleBuilder(spec, critic, len(own_slots), group)
        self._device = device_name(spec.device)
        self._update = cached_update(Losses(spec.ppo.objective, design, critic), self._device)
        self.parameters = self._update.parameters

    def learn(self, state: PpoState, rollout: Trajectories, step: int) -> tuple[PpoState, Metrics]:
        ppo = self._spec.ppo
        progress = step / self._spec.steps
        # Without this, the first update would learn from raw inputs, and the next rollout act on standardised ones.
        starts_cold = any(not moments.count for moments in state.actor.normalizers.values())
        if starts_cold:
            state = replace(state, actor=self._with_normalizers_updated(state.actor, rollout))
        discount = schedules.discount(ppo, progress)
        with on_device(self._device):
            samples = self._samples.build(state, rollout, discount, ppo.overlap or starts_cold)
        if samples.returns.count == state.returns.count:  # none of this policy's agents took part in the rollout
            return state, {}

        minibatches = self._minibatches(samples.sequences["valid"], step)
        rates = schedules.learning_rates(ppo, progress, state.rate_factor)
        weights = self.parameters.flatten(state.actor.weights, state.value_weights)
        adam = AdamState(weights, state.first_moment, state.second_moment, np.float32(state.adam_steps))
        entropy_weight = schedules.entropy_weight(ppo, state.actor.design.actions.box_dimensions)
        scalars = loss_settings(ppo) | {"entropyWeight": entropy_weight, "klPenalty": state.kl_penalty}
        adam, history = self._update.run(self._group, adam, samples.sequences, minibatches, rates, scalars)
        _require_finite(adam, step)

        steps_per_epoch = len(minibatches.rows) // ppo.epochs
        last_epoch = slice(-steps_per_epoch, None)
        metrics = {name: float(values[last_epoch].mean()) for name, values in history.items()}
        metrics["ratioError"] = float(history["ratioError"][0])  # before the first step, when it should be 0
        metrics["explainedVariance"] = samples.explained_variance
        metrics["learningRate"] = rates.policy
        metrics |= self._continuous_action_metrics(state.actor.design.actions, rollout)

        kl_penalty = state.kl_penalty
        if ppo.objective == "kl":
            one_epoch = Minibatches(minibatches.rows[last_epoch], minibatches.weight[last_epoch])
            metrics["kl"] = self._update.mean_kl(self._group, adam.weights, samples.sequences, one_epoch)
            kl_penalty = schedules.adapted_penalty(kl_penalty, metrics["kl"], ppo.kl_target)
            metrics["klPenalty"] = kl_penalty

        policy_weights, value_weights = self.parameters.split(adam.weights)
        actor = replace(state.actor, weights=self._scheduled(state.actor.weights, policy_weights, step))
        if not starts_cold:  # only now, so that the update saw its inputs just as the collector did
            actor = self._with_normalizers_updated(actor, rollout)
        new_state = replace(
            state,
            actor=actor,
            value_weights=value_weights,
            first_moment=adam.first_moment,
            second_moment=adam.second_moment,
            adam_steps=state.adam_steps + len(minibatches.rows),
            returns=samples.returns,
            kl_penalty=kl_penalty,
            rate_factor=schedules.adapted_rate_factor(ppo, progress, state.rate_factor, metrics["kl"]),
        )
        return new_state, metrics

    def _continuous_action_metrics(self, actions: ActionLayout, rollout: Trajectories) -> Metrics:
        """The mean noise, and the share of the mean actions that are at or near a bound."""
        dimensions = actions.box_dimensions
        if not dimensions:
            return {}
        mean, std = np.split(rollout.distribution[rollout.valid][:, : 2 * dimensions], 2, axis=1)
        low, high = actions.raw_bounds
        at_bounds = (mean <= _NEAR_BOUND * low) | (mean >= _NEAR_BOUND * high)
        noise_total, bounds_total, count = self._group.sum(np.array([std.sum(), at_bounds.sum(), mean.size], float))
        return {"noise": float(noise_total / count), "atBounds": float(bounds_total / count)}

    def _scheduled(self, old: Arrays, weights: Arrays, step: int) -> Arrays:
        """The policy's new `weights`, held back if it was cloned, and with the noise's decay applied."""
        spec = self._spec
        steps_per_update = spec.environment.count * spec.rollout_steps
        if spec.demonstrations:
            share = schedules.cloned_policy_share(step // steps_per_update)
            weights = {name: old[name] + share * (new - old[name]) for name, new in weights.items()}
        if LOG_STD in weights:
            weights[LOG_STD] = weights[LOG_STD] - schedules.log_std_drop(spec.ppo, steps_per_update / spec.steps)
        return weights

    def _with_normalizers_updated(self, actor: Actor, rollout: Trajectories) -> Actor:
        normalizers = {
            part: moments.updated(rollout.observation[part][:-1][rollout.valid], self._group.sum)
            for part, moments in actor.normalizers.items()
        }
        return replace(actor, normalizers=normalizers)

    def _minibatches(self, valid: np.ndarray, step: int) -> Minibatches:
        """Every epoch's minibatches of the sequences whose valid steps are `valid` [N, L]."""
        spec = self._spec
        sequences_per_slot = len(valid) // len(self._own_slots)
        count = minibatch_count(sequences_per_slot * self._total_slots, spec.sequence_length, spec.ppo.minibatch_size)
        rng = np.random.default_rng([spec.seed, step])
        rows, is_real = deal(rng, self._own_slots, self._total_slots, sequences_per_slot, count, spec.ppo.epochs)
        valid_steps = valid.sum(axis=1, dtype=np.float64)[rows] * is_real
        valid_steps_on_all_pods = self._group.sum(valid_steps.sum(axis=1))
        weight = is_real / np.maximum(valid_steps_on_all_pods, 1)[:, None]
        return Minibatches(rows, weight.astype(np.float32))


def _require_finite(adam: AdamState, step: int) -> None:
    if not all(np.isfinite(array).all() for array in adam):
        raise SeedpodError(
            f"the update after step {step:,} gave weights that are not finite, and was not saved. "
            "Lower ppo.learningRate, or look for huge observations or rewards."
        )
