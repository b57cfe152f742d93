"""Which agents share a policy."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SHARED_POLICY, Team
from seedpod_trainer.environments.spaces import action_layout, observation_layout


def policy_of(agent: str, policies: Mapping[str, str]) -> str:
    """The longest matching pattern decides, since a stored map keeps no order."""
    if not policies:
        return SHARED_POLICY
    matching = [pattern for pattern in sorted(policies) if fnmatchcase(agent, pattern)]
    if not matching:
        raise InputError(f"environment.policies: no entry matches the agent {agent!r}. Add one, or '*' for the rest.")
    return policies[agent if agent in policies else max(matching, key=len)]


def form_teams(world: Any, spec: EnvironmentSpec) -> dict[str, Team]:
    """The teams of a PettingZoo-style environment, by policy name."""
    teams: dict[str, Team] = {}
    for agent in world.possible_agents:
        observations = observation_layout(world.observation_space(agent), spec.value_only, spec.frame_stack)
        actions = action_layout(world.action_space(agent))
        team = teams.setdefault(policy_of(str(agent), spec.policies), Team([], observations, actions))
        if (team.observations, team.actions) != (observations, actions):
            raise InputError(
                f"environment.policies: {team.agents[0]!r} and {agent!r} have different spaces, so they cannot share "
                f"a policy. Give each its own, as in {{'{team.agents[0]}': first, '{agent}': second}}."
            )
        team.agents.append(str(agent))
    return teams
