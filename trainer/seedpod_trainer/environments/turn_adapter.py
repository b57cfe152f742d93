"""A turn-based game, with PettingZoo's AEC API, as a parallel environment in which one agent acts at a time."""

from typing import Any

# By agent: observations, rewards, terminations, truncations and infos.
Results = tuple[dict[Any, Any], ...]


class TurnAdapter:
    """`agents` holds only the agent whose turn it is, and nobody once the game is over.

    A step reports on that agent, and on any that have left. Each one's reward is all it got since it last moved.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self.possible_agents = env.possible_agents
        self.agents: list[Any] = []
        self.metadata = getattr(env, "metadata", {})
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.render = env.render
        self.close = env.close

    def reset(self, seed: int | None) -> tuple[dict[Any, Any], dict[Any, Any]]:
        self.env.reset(seed=seed)
        observations, *_, infos = self._until_next_turn()
        return observations, infos

    def step(self, actions: dict[Any, Any], out_of_time: bool = False) -> Results:
        """With `out_of_time`, the game is cut off after this move, for every agent that is still in it."""
        self.env.step(actions[self.agents[0]])
        results = self._until_next_turn()
        if out_of_time:
            game = self.env
            for agent in game.agents:
                last = (game.observe(agent), game._cumulative_rewards[agent], game.terminations[agent], True)
                _add(results, agent, (*last, game.infos[agent]))
            self.agents = []
        return results

    def _until_next_turn(self) -> Results:
        """An agent that has left gets one more turn, in which it must pass."""
        results: Results = ({}, {}, {}, {}, {})
        self.agents = []
        while self.env.agents and not self.agents:
            agent = self.env.agent_selection
            if agent in results[0]:
                raise ValueError(f"{agent!r} has ended, but step(None) did not remove it from `agents`")
            last = self.env.last()
            _add(results, agent, last)
            _, _, terminated, truncated, _ = last
            if terminated or truncated:
                self.env.step(None)
            else:
                self.agents = [agent]
        return results


def _add(results: Results, agent: Any, values: tuple[Any, ...]) -> None:
    for result, value in zip(results, values, strict=True):
        result[agent] = value
