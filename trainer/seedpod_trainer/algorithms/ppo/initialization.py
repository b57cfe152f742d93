"""The state that a run begins with: new, or taken over from a checkpoint."""

from dataclasses import replace

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import is_image
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.ppo.state import PolicyState, TrainingState
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.networks.architecture import initial_policy, initial_weights, policy_design, value_network


def _new_policy(spec: TrainSpec, team: Team, rng: np.random.Generator) -> PolicyState:
    design = policy_design(spec.network, team.observations, team.actions)
    shapes = team.observations.shapes() if spec.network.normalize_observations else {}
    normalizers = {part: RunningMoments.empty(*shape) for part, shape in shapes.items() if not is_image(part)}
    actor = Actor(design, initial_policy(spec.network, design, rng), normalizers)
    value = initial_weights(value_network(spec.network, team.observations), 1.0, rng)
    zeros = np.zeros(sum(array.size for array in (*actor.weights.values(), *value.values())), np.float32)
    return PolicyState(actor, value, zeros, zeros, 0, RunningMoments.empty(), spec.ppo.kl_initial_penalty)


def new_state(spec: TrainSpec, teams: dict[str, Team]) -> TrainingState:
    rng = np.random.default_rng(spec.seed)
    agents = {agent: name for name, team in teams.items() for agent in team.agents}
    return TrainingState(0, {name: _new_policy(spec, team, rng) for name, team in teams.items()}, agents)


def _outline(state: PolicyState) -> dict[str, object]:
    design = state.actor.design
    return {
        "observation": design.observations.shapes(),
        "action": (design.distribution, design.actions.sizes or design.actions.dimensions),
        "policy network": [(layer.kind, layer.outputs, layer.activation) for layer in design.network.layers],
        "value network": {name: array.shape for name, array in state.value.items() if array.ndim > 1},
        "normalised parts": list(state.actor.normalizers),
    }


def taken_over(new: TrainingState, stored: TrainingState, everything: bool, field: str) -> TrainingState:
    """`stored`'s weights and normalisers in `new`'s place. With `everything`, also its optimiser and step."""
    policies = {}
    for name, fresh in new.policies.items():
        if name not in stored.policies:
            raise InputError(f"{field}: the checkpoint has no policy {name!r}, only {', '.join(stored.policies)}.")
        old = stored.policies[name]
        for (aspect, was), now in zip(_outline(old).items(), _outline(fresh).values(), strict=True):
            if was != now:
                raise InputError(
                    f"{field}: the checkpoint's {aspect} is {was}, but this run's is {now}. "
                    "The spaces and the `network` settings must be the same."
                )
        actor = replace(old.actor, design=fresh.actor.design)
        policies[name] = replace(old if everything else fresh, actor=actor, value=old.value)
    return TrainingState(stored.step if everything else 0, policies, new.agents)
