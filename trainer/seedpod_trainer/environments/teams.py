"""Which agents share a policy."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SHARED_POLICY, Team
from seedpod_trainer.environments.spaces import action_layout, observation_layout


def policy_name_for(agent: str, policies: Mapping[str, str]) -> str:
    """The policy that `environment.policies` gives an agent: its own entry, or else the longest matching pattern's.

    Length decides, not position, because a stored map keeps no order.
    """
    if not policies:
        return SHARED_POLICY
    if agent in policies:
        return policies[agent]
    matching = [pattern for pattern in sorted(policies) if fnmatchcase(agent, pattern)]
    if not matching:
        raise InputError(f"environment.policies: no entry matches the agent {agent!r}. Add one, or '*' for the rest.")
    return policies[max(matching, key=len)]


def form_teams(env: Any, spec: EnvironmentSpec, trained: Snapshot | None = None) -> dict[str, Team]:
    """The teams of a parallel environment, by policy name. Images are scaled as the `trained` policies had them."""
    teams: dict[str, Team] = {}
    for agent in env.possible_agents:
        observations = observation_layout(env.observation_space(agent), spec.value_only, spec.frame_stack)
        actions = action_layout(env.action_space(agent))
        policy = policy_name_for(str(agent), spec.policies)
        if trained and policy in trained.actors:
            observations = observations.scaled_like(trained.actors[policy].design.observations)
        team = teams.setdefault(policy, Team([], observations, actions))
        if team.observations != observations or team.actions != actions:
            raise InputError(
                f"environment.policies: {team.agents[0]!r} and {agent!r} have different spaces, so they cannot share "
                f"a policy. Give each its own, as in {{'{team.agents[0]}': first, '{agent}': second}}."
            )
        team.agents.append(str(agent))
    return teams


def check_spaces_match(snapshot: Snapshot, teams: dict[str, Team]) -> None:
    """Refuse a snapshot that was trained on other spaces."""
    for name, team in teams.items():
        actor = snapshot.actors.get(name)
        matches = (
            actor is not None
            and actor.design.observations == team.observations
            and actor.design.actions.outline == team.actions.outline
        )
        if not matches:
            raise InputError(
                f"environment: the spaces of {team.agents[0]!r} are not the ones that the policy {name!r} was trained "
                "on. Change only settings that leave the spaces as they are, and keep a wrapper that changes them in "
                "evaluation.wrappers."
            )
