"""One update of a run's policies, from a rollout to the next state."""

from dataclasses import replace

import numpy as np

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.actor import LOG_STD, Actor
from seedpod_core.policy.archive import nest
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.ppo import advantages, minibatches, schedules
from seedpod_trainer.algorithms.ppo.losses import MEASURES, Objective
from seedpod_trainer.algorithms.ppo.optimizer import Adam
from seedpod_trainer.algorithms.ppo.state import PolicyState, TrainingState
from seedpod_trainer.algorithms.ppo.update import update_for
from seedpod_trainer.collection.trajectories import Rollout, Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.architecture import value_network
from seedpod_trainer.networks.runtime import device_named


class PolicyLearner:
    """Learns one policy from the `own` of its `slots`. The group's other members hold the rest."""

    def __init__(self, spec: TrainSpec, actor: Actor, own: range, slots: int, group: Group) -> None:
        self._spec, self._own, self._slots, self._group = spec, own, slots, group
        self._value = value_network(spec.network, actor.design.observations)
        self._update = update_for(Objective(spec.ppo, actor.design, self._value), device_named(spec.device))
        self.parameters = self._update.parameters
        # These belong to the episodes under way, which a restart begins anew. So they are in no checkpoint.
        self._running_return = np.zeros(len(own))
        self._value_state = np.zeros((len(own), self._value.state_size), np.float32)

    def _prepare(self, state: PolicyState, seen: Trajectories, discount: float) -> tuple[Arrays, RunningMoments, float]:
        """The sequences to learn from, the new return statistics, and the variance that the values explain."""
        ppo, length, continues, valid = self._spec.ppo, self._spec.sequence_length, seen.continues, seen.valid
        reward = seen.reward.clip(-ppo.reward_limit, ppo.reward_limit) if ppo.reward_limit else seen.reward
        reward = reward + ppo.reward_offset
        running, self._running_return = advantages.running_returns(reward, continues, self._running_return, discount)
        returns = state.returns.updated(running[valid], self._group.sum)
        reward = reward / advantages.reward_scale(returns) if ppo.scale_returns else reward

        inputs, finals = state.actor.normalize(seen.observation), state.actor.normalize(seen.final)
        value, final_value, states = advantages.estimate_values(
            self._value, state.value, inputs, finals, self._value_state, continues, seen.truncated
        )
        self._value_state = states[-1]
        following = advantages.next_values(value, final_value, continues, seen.truncated)
        advantage = advantages.generalized_advantages(
            reward, value[:-1], following, continues, discount, ppo.gae_lambda
        )
        target = advantage + value[:-1]
        spread = RunningMoments.empty(2).updated(np.stack([advantage[valid], target[valid]], 1), self._group.sum)

        numbers = {
            "advantage": (advantage - spread.mean[0]) / (np.sqrt(spread.variance[0]) + 1e-8),
            "target": target,
            "logProbability": seen.log_probability,
            "distribution": seen.distribution,
            "continues": continues,
            "valid": valid,
        }
        samples = {name: array.astype(np.float32) for name, array in numbers.items()}
        samples |= {"action": seen.action, "mask": seen.mask} | {part: x[:-1] for part, x in inputs.items()}
        data = {name: minibatches.as_sequences(array, length) for name, array in samples.items()}
        for name, starts in (("policyState", seen.state), ("valueState", states[:-1:length])):
            data[name] = starts.reshape(len(data["valid"]), starts.shape[2])
        return data, returns, float(1 - spread.variance[0] / max(spread.variance[1], 1e-12))

    def _deal(self, valid: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Each minibatch's sequences, and their weights. Minibatches with no valid sample anywhere have none."""
        spec, chunks = self._spec, len(valid) // len(self._own)
        count = minibatches.minibatch_count(chunks * self._slots, spec.sequence_length, spec.ppo.minibatch_size)
        rng = np.random.default_rng([spec.seed, step])
        order, real = minibatches.deal(rng, self._own, self._slots, chunks, count, spec.ppo.epochs)
        samples = self._group.sum((valid.sum(axis=1, dtype=np.float64)[order] * real).sum(axis=1))
        return order, (real / np.maximum(samples, 1)[:, None]).astype(np.float32)

    def learn(self, state: PolicyState, seen: Trajectories, step: int) -> tuple[PolicyState, dict[str, float]]:
        ppo, actor, progress = self._spec.ppo, state.actor, step / self._spec.steps
        data, returns, explained = self._prepare(state, seen, schedules.discount(ppo, progress))
        if returns.count == state.returns.count:  # none of its agents was there
            return state, {}
        order, weight = self._deal(data["valid"], step)
        rate = schedules.learning_rate(ppo, progress)
        flat = self.parameters.flatten(actor.weights, state.value)
        adam = Adam(flat, state.first_moment, state.second_moment, np.float32(state.adam_steps))
        adam, log = self._update.run(self._group, adam, data, order, weight, rate, state.kl_penalty)
        if not all(np.isfinite(array).all() for array in adam):
            raise SeedpodError(
                f"the update after step {step:,} gave weights that are not finite, and was not saved. "
                "Lower ppo.learningRate, or look for huge observations or rewards."
            )

        last_epoch = slice(-len(order) // ppo.epochs, None)
        measures = dict(zip(MEASURES, log[last_epoch].mean(axis=0).tolist(), strict=True))
        measures["ratioError"] = float(log[0, MEASURES.index("ratioError")])  # from before the first step
        measures |= {"explainedVariance": explained, "learningRate": rate}
        penalty = state.kl_penalty
        if ppo.objective == "kl":
            once_over = order[last_epoch], weight[last_epoch]
            measures["kl"] = self._update.divergence(self._group, adam.weights, data, *once_over)
            measures["klPenalty"] = penalty = schedules.adapted_penalty(penalty, measures["kl"], ppo.kl_target)

        # The normalisers move only now, so that the update saw its inputs just as the collector did.
        normalizers = {
            part: moments.updated(seen.observation[part][:-1][seen.valid], self._group.sum)
            for part, moments in actor.normalizers.items()
        }
        policy, value = self.parameters.split(adam.weights)
        if LOG_STD in policy:
            policy[LOG_STD] = policy[LOG_STD] - schedules.log_std_drop(ppo, self._spec.rollout_size / self._spec.steps)
        actor, adam_steps = Actor(actor.design, policy, normalizers), state.adam_steps + len(order)
        return PolicyState(actor, value, adam.first, adam.second, adam_steps, returns, penalty), measures


class Learner:
    """Learns all of a run's policies from the run's `environments`."""

    def __init__(self, spec: TrainSpec, state: TrainingState, environments: range, group: Group) -> None:
        self._rollout_size = spec.rollout_size
        self._learners = {}
        for name, policy in state.policies.items():
            agents = list(state.agents.values()).count(name)
            own = range(environments.start * agents, environments.stop * agents)
            self._learners[name] = PolicyLearner(spec, policy.actor, own, spec.environment.count * agents, group)

    def _prefix(self, policy: str) -> str:
        return f"{policy}/" if len(self._learners) > 1 else ""

    def update(self, state: TrainingState, rollout: Rollout) -> tuple[TrainingState, dict[str, float]]:
        """The next state, and measures of the update."""
        policies = {}
        measures: dict[str, float] = {}
        for name, learner in self._learners.items():
            policies[name], own = learner.learn(state.policies[name], rollout.trajectories[name], state.step)
            measures |= {f"ppo/{self._prefix(name)}{key}": value for key, value in own.items()}
        return replace(state, step=state.step + self._rollout_size, policies=policies), measures

    def histograms(self, state: TrainingState) -> Arrays:
        """Each weight, and Adam's running mean of its clipped gradient."""
        arrays: Arrays = {}
        for name, policy in state.policies.items():
            gradients = self._learners[name].parameters.split(policy.first_moment)
            for kind, (acting, valuing) in (
                ("weights", (policy.actor.weights, policy.value)),
                ("gradients", gradients),
            ):
                arrays |= nest(f"{kind}/{self._prefix(name)}policy", acting)
                arrays |= nest(f"{kind}/{self._prefix(name)}value", valuing)
        return arrays
