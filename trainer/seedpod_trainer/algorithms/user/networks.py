"""TensorFlow networks that fit a task's spaces, for a user's algorithm.

TensorFlow is imported inside the methods, so that naming these classes does not load it.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.actor import EPSILON, FORBIDDEN, LOG_STD, Actor, PolicyDesign
from seedpod_core.policy.network import Network
from seedpod_core.policy.observations import Arrays, ObservationLayout
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.policy.trained_policy import Policy
from seedpod_trainer.algorithms.user.interface import Setup
from seedpod_trainer.environments.batch import SHARED_POLICY
from seedpod_trainer.networks.architecture import build_network
from seedpod_trainer.networks.initializers import custom_weights, initial_weights


class TrainableNetwork:
    """What `PolicyNetwork` and `ValueNetwork` have in common."""

    def __init__(self, setup: Setup, observations: ObservationLayout, layers: Network, head_gain: float) -> None:
        self._setup = setup
        self._layers = layers
        weights = initial_weights(layers, head_gain, setup.rng)
        self._make_variables(weights | custom_weights(setup._run.spec.network, observations, layers, setup.rng))

    @property
    def variables(self) -> list[Any]:
        """Its weights, as `tf.Variable`s in a fixed order."""
        return list(self._weights.values())

    def copy(self) -> Self:
        """The same network with variables of its own, such as a target network."""
        twin = copy.copy(self)
        twin._make_variables(self._arrays())
        return twin

    def _make_variables(self, arrays: Arrays) -> None:
        from seedpod_trainer.networks.runtime import tf

        self._weights = {name: tf.Variable(array, name=name) for name, array in arrays.items()}

    def _arrays(self) -> Arrays:
        return {name: variable.numpy() for name, variable in self._weights.items()}

    def _forward(self, observation: Mapping[str, Any], action: Any = None) -> Any:
        from seedpod_trainer.networks.layers import apply_layer, encode
        from seedpod_trainer.networks.runtime import tf

        x = encode(self._layers, self._weights, self._setup._normalizer.normalize(self._parts_of(observation)))
        if action is not None:
            x = tf.concat([x, tf.cast(action, tf.float32)], 1)
        for layer in [*self._layers.hidden, self._layers.head]:
            x = apply_layer(layer, self._weights, x)
        return x

    def _parts_of(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        """The parts that this network reads. A wrong shape would otherwise be flattened without a word."""
        shapes = {part: self._setup.observation_shapes[part] for part in self._layers.parts}
        for part, shape in shapes.items():
            given = observation.get(part) if isinstance(observation, Mapping) else None
            if given is None or tuple(given.shape[1:]) != shape:
                found = "" if given is None else f", but {part!r} has the shape {tuple(given.shape)}"
                raise InputError(f"a network takes a dict of the parts {shapes}, each after one batch axis{found}")
        return {part: observation[part] for part in shapes}


class PolicyNetwork(TrainableNetwork):
    """A network that can act. Its hidden layers are `network.policyLayers`.

    For discrete actions it gives a number for each option: a logit, or an action value. For Box actions it gives the
    action, which tanh keeps between -1 and 1 if the Box is bounded.
    """

    def __init__(self, setup: Setup) -> None:
        spec, team = setup._run.spec.network, setup._run.team
        is_bounded_box = not team.actions.sizes and np.isfinite(team.actions.raw_bounds).all()
        head_activation = "tanh" if is_bounded_box else "linear"
        observations = team.observations.public()
        layers = build_network(spec, observations, spec.policy_layers, team.actions.outputs, head_activation)
        super().__init__(setup, observations, layers, head_gain=0.01)

    def __call__(self, observation: Mapping[str, Any], mask: Any = None) -> Any:
        """The outputs [N, outputs] for each part [N, ...], not normalised. An option that `mask` forbids gets -1e9."""
        from seedpod_trainer.networks.runtime import tf

        output = self._forward(observation)
        if mask is None or not self._setup.action_options:
            return output
        return tf.where(mask, output, FORBIDDEN)

    def epsilon_greedy(self, epsilon: float) -> Policy:
        """The policy that takes the highest output, or with probability `epsilon` any allowed option."""
        self._require_actions("epsilon_greedy", discrete=True)
        if not 0 <= float(epsilon) <= 1:
            raise InputError(f"epsilon must be from 0 to 1, not {float(epsilon)}")
        return self._policy("epsilonGreedy", {EPSILON: np.array(float(epsilon), np.float32)})

    def softmax(self) -> Policy:
        """The policy that takes the outputs for logits, and samples from the allowed options."""
        self._require_actions("softmax", discrete=True)
        return self._policy("categorical", {})

    def gaussian(self, std: Any) -> Policy:
        """The policy that adds normal noise to Box actions. `std` is one number, or one for each dimension."""
        self._require_actions("gaussian", discrete=False)
        stds = np.broadcast_to(np.asarray(std, np.float32), self._setup.action_dimensions)
        if not (stds > 0).all():
            raise InputError(f"std must be above 0, not {stds}")
        return self._policy("gaussian", {LOG_STD: np.log(stds)})

    def _require_actions(self, method: str, discrete: bool) -> None:
        if discrete != bool(self._setup.action_options):
            kind, fitting = ("Box", "gaussian") if discrete else ("discrete", "epsilon_greedy or softmax")
            raise InputError(f"{method} does not suit this task's {kind} actions. Use {fitting}.")

    def _policy(self, distribution: str, noise: Arrays) -> Policy:
        team = self._setup._run.team
        design = PolicyDesign(team.observations, team.actions, self._layers, distribution)
        actor = Actor(design, self._arrays() | noise, self._setup._normalizer.moments)
        return Policy(Snapshot(0, {SHARED_POLICY: actor}, dict.fromkeys(team.agents, SHARED_POLICY)))


class ValueNetwork(TrainableNetwork):
    """A critic with `outputs` linear outputs. Its hidden layers are `network.valueLayers`.

    It also sees the keys in `environment.valueOnly`. With `takes_action`, a Box action is one more input.
    """

    def __init__(self, setup: Setup, outputs: int = 1, takes_action: bool = False) -> None:
        spec, team = setup._run.spec.network, setup._run.team
        if takes_action and setup.action_options:
            raise InputError("takes_action is for Box actions. For discrete ones, give an output to each option.")
        layers = build_network(spec, team.observations, spec.value_layers, outputs)
        if takes_action:
            first, *others = layers.hidden
            first = replace(first, inputs=first.inputs + setup.action_dimensions)
            layers = replace(layers, hidden=[first, *others])
        self._takes_action = takes_action
        super().__init__(setup, team.observations, layers, head_gain=1.0)

    def __call__(self, observation: Mapping[str, Any], action: Any = None) -> Any:
        """The values [N, outputs] for each part [N, ...], not normalised, and `action` [N, dimensions]."""
        if self._takes_action != (action is not None):
            raise InputError("give a ValueNetwork an action if, and only if, it was made with takes_action=True")
        return self._forward(observation, action)
