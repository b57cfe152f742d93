"""The memory that a run needs at the least, so that one which cannot fit is refused before it allocates anything.

Every figure is a lower bound: it counts only arrays that are certain to exist at the same time, and not TensorFlow
itself. A run that passes may still run out of memory, but one that is refused could not have trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

from seedpod_core import quota
from seedpod_core.errors import InputError
from seedpod_core.spec.pods import DEFAULT_SHARING, PodsSpec, Sharing, parse_quantity
from seedpod_core.spec.train import NetworkSpec, TrainSpec

SIZE_KEYS = (
    "task",
    "algorithm",
    "workers",
    "device",
    "environment.count",
    "network.policyLayers",
    "network.valueLayers",
    "network.memory",
    "network.memorySize",
    "ppo.rolloutSteps",
    "ppo.epochs",
    "ppo.minibatchSize",
    "ppo.sequenceLength",
    "sac.batchSize",
)
"""The settings that the estimate reads."""

_FLOAT_BYTES = 4
_GATES = {"none": 0, "gru": 3, "lstm": 4}
_SMALLEST_DEFAULT_LAYERS = [64, 64]
# An update keeps the old weights and Adam's two moments until the new three have been checked.
_COPIES_IN_UPDATE = 6
_SAC_CRITICS = 2
# Besides its observation, a step has an action, a distribution, a reward, flags, an advantage and a target.
_STEP_BYTES = 40
# Shuffling holds four int64 indices for each sequence and epoch. The update keeps one int32 and one weight.
_SHUFFLE_BYTES = 32
_MINIBATCH_INDEX_BYTES = 8
# Both are about two thirds of what docs/benchmarks.md reports, leaving out the pages that processes share.
_SIMULATOR_PROCESS_BYTES = 20 << 20
_PYBULLET_ENVIRONMENT_BYTES = 20 << 20


class NetworkSize(NamedTuple):
    """How many numbers a network holds."""

    weights: int
    activations: int
    """What backpropagation keeps for each sample."""


@dataclass(frozen=True)
class PolicySize:
    """The sizes that follow from the spaces of one policy's agents."""

    policy: NetworkSize
    value: NetworkSize
    agents: int = 1
    observation_bytes: int = _FLOAT_BYTES


class Allocation(NamedTuple):
    """One use of memory, and the settings that decide its size."""

    size: int
    what: str
    settings: str


@dataclass(frozen=True)
class MemoryLimits:
    """The bytes that a run may use. `name` and `advice` are for the message that refuses it."""

    one_process: int
    all_processes: int
    name: str
    advice: str

    @classmethod
    def here(cls) -> Self:
        advice = "train where there is more memory (pods.memory on a cluster)"
        return cls(quota.memory_limit(), quota.machine_memory(), "the limit here", advice)

    @classmethod
    def of_pod(cls, pods: PodsSpec) -> Self:
        limit = int(parse_quantity(pods.memory))
        return cls(limit, limit, "pods.memory", "raise pods.memory")


def smallest_policy(network: NetworkSpec) -> PolicySize:
    """What is certain before the task is made: one agent, one number observed and one output."""
    return PolicySize(
        _smallest_network(network, network.policy_layers), _smallest_network(network, network.value_layers)
    )


def _smallest_network(network: NetworkSpec, layers: list[int] | None) -> NetworkSize:
    hidden = layers or _SMALLEST_DEFAULT_LAYERS
    gates = _GATES[network.memory]
    recurrent_units = network.memory_size if gates else 0
    widths = [1 + recurrent_units, *hidden, 1]
    dense_weights = sum(inputs * outputs for inputs, outputs in pairwise(widths))
    return NetworkSize(dense_weights + gates * recurrent_units**2, sum(hidden) + recurrent_units)


class MemoryEstimate:
    """What the pod that learns must hold. `policies` is left out while the task's spaces are unknown."""

    def __init__(
        self,
        spec: TrainSpec,
        pod_count: int = 1,
        sharing: Sharing = DEFAULT_SHARING,
        policies: Sequence[PolicySize] | None = None,
    ) -> None:
        self._spec = spec
        self._spaces_are_known = policies is not None
        self._policies = policies or [smallest_policy(spec.network)]
        self._own_environments = spec.environment.count // pod_count
        # With `experience`, one pod learns from the rollouts of all.
        self._learning_pods = pod_count if sharing == "gradients" else 1
        self.learner = self._learner_allocations()
        """In the learner's process."""
        self.simulators = self._simulator_allocations()

    @property
    def total(self) -> int:
        return _total(self.learner + self.simulators)

    def require_fit(self, limits: MemoryLimits) -> None:
        """Raise an InputError if there is too little memory."""
        _require_fit(self.learner, limits.one_process, limits)
        _require_fit(self.learner + self.simulators, limits.all_processes, limits)

    def require_fit_without_learning(self, limits: MemoryLimits, steps: int = 0) -> None:
        """As `require_fit`, for a program that only acts, and holds `steps` steps of each environment."""
        total_steps = steps * self._own_environments
        step_bytes = sum(each.agents * (each.observation_bytes + _FLOAT_BYTES) for each in self._policies)
        rollout = Allocation(
            total_steps * step_bytes, f"a rollout of {total_steps:,} steps", "steps, environment.count"
        )
        own_process = [self._networks(copies=1), rollout]  # an untrained policy is made with its value network
        _require_fit(own_process, limits.one_process, limits)
        _require_fit(own_process + self.simulators, limits.all_processes, limits)

    def _learner_allocations(self) -> list[Allocation]:
        if self._spec.algorithm == "ppo":
            # These are the two moments of an update at which the most is held.
            shuffling = [self._networks(copies=1), self._ppo_rollout(_SHUFFLE_BYTES)]
            learning = [self._networks(_COPIES_IN_UPDATE), self._ppo_rollout(_MINIBATCH_INDEX_BYTES), self._ppo_batch()]
            return max(shuffling, learning, key=_total)
        if self._spec.algorithm == "sac":
            batch = self._batch(self._spec.sac.batch_size, "sac.batchSize")
            return [self._networks(_COPIES_IN_UPDATE, _SAC_CRITICS), batch]
        return [self._networks(copies=1, value_networks=0)]  # all that is known of a user's algorithm is its policy

    def _networks(self, copies: int, value_networks: int = 1) -> Allocation:
        weights = sum(each.policy.weights + value_networks * each.value.weights for each in self._policies)
        # Policies are updated one after another, so only one has all its copies at a time.
        largest = max(each.policy.weights + value_networks * each.value.weights for each in self._policies)
        size = _FLOAT_BYTES * (weights + (copies - 1) * largest)
        return Allocation(size, f"networks of {weights:,} weights or more", self._network_settings())

    def _network_settings(self) -> str:
        network = self._spec.network
        names = ["network.custom"] if network.custom else []
        if network.memory != "none":
            names.append("network.memorySize")
        if network.policy_layers:
            names.append("network.policyLayers")
        if network.value_layers:
            names.append("network.valueLayers")
        if self._spaces_are_known or not names:
            names.append(self._observation_settings())
        return ", ".join(names)

    def _observation_settings(self) -> str:
        stacked = "environment.frameStack, " if self._spec.environment.frame_stack > 1 else ""
        return f"{stacked}the task's spaces"

    def _steps_per_agent(self) -> int:
        return self._spec.environment.count // self._learning_pods * self._spec.rollout_steps

    def _ppo_rollout(self, index_bytes: int) -> Allocation:
        spec = self._spec
        steps = self._steps_per_agent()
        # Observations are held twice at some point: step by step, and stacked into one array.
        held = sum(steps * each.agents * (_STEP_BYTES + 2 * each.observation_bytes) for each in self._policies)
        sequences = steps * max(each.agents for each in self._policies) // spec.sequence_length
        size = held + sequences * spec.ppo.epochs * index_bytes
        what = f"a rollout of {steps:,} steps, learned from for {spec.ppo.epochs:,} epochs,"
        settings = "ppo.rolloutSteps, environment.count"
        if self._spaces_are_known:
            settings += f", {self._observation_settings()}"
        return Allocation(size, what, settings)

    def _ppo_batch(self) -> Allocation:
        # A rollout is cut into equal minibatches, which can be as small as two thirds of the size that was asked for.
        asked = self._spec.ppo.minibatch_size // self._learning_pods
        samples = min(self._steps_per_agent(), max(asked * 2 // 3, self._spec.sequence_length))
        return self._batch(samples, "ppo.minibatchSize")

    def _batch(self, samples: int, setting: str) -> Allocation:
        """One network's activations, since the gradients of the two need not be computed at the same time."""
        activations = max(max(each.policy.activations, each.value.activations) for each in self._policies)
        on_host = self._spec.device == "cpu"
        size = samples * activations * _FLOAT_BYTES if on_host else 0
        return Allocation(size, "one gradient step", f"{setting}, {self._network_settings()}")

    def _simulator_allocations(self) -> list[Allocation]:
        environments = self._own_environments
        processes = min(self._spec.workers or 0, environments)
        allocations = [
            Allocation(processes * _SIMULATOR_PROCESS_BYTES, f"{processes:,} simulator processes", "workers")
        ]
        is_pybullet = ":" not in self._spec.task and self._spec.task.endswith("BulletEnv-v0")
        if is_pybullet:
            size = environments * _PYBULLET_ENVIRONMENT_BYTES
            allocations.append(Allocation(size, f"{environments:,} PyBullet environments", "environment.count"))
        return allocations


def _total(allocations: Sequence[Allocation]) -> int:
    return sum(allocation.size for allocation in allocations)


def _require_fit(allocations: Sequence[Allocation], limit: int, limits: MemoryLimits) -> None:
    """The error names the largest allocation, which is the one worth shrinking."""
    total = _total(allocations)
    if total <= limit:
        return
    largest = max(allocations)
    needed = f"at least {quota.format_bytes(largest.size)} of memory"
    if largest.size <= limit:
        needed += f" ({quota.format_bytes(total)} with the rest of the run)"
    raise InputError(
        f"{largest.settings}: {largest.what} would take {needed}, and {limits.name} is {quota.format_bytes(limit)}. "
        f"Choose smaller sizes, or {limits.advice}."
    )
