"""Turn-based games."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Relay(AECEnv):
    """Three agents move in a random order, get rewards at any time, and leave one by one.

    An observation is (the agent's number, the move's number). `log` has what each move led to, by its observation.
    """

    metadata: ClassVar = {"name": "relay"}
    possible_agents: ClassVar = ["a", "b", "c"]
    log: ClassVar = {}

    def __init__(self):
        self.time = 0

    def observation_space(self, agent):
        return spaces.Box(0, np.inf, (2,))

    def action_space(self, agent):
        return spaces.Discrete(4)

    def observe(self, agent):
        return np.float32([self.possible_agents.index(agent), self.time])

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
            self.time = seed % 1000 * 1000
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.latest = {}
        self.choose_mover()

    def choose_mover(self):
        self.infos = {agent: {"action_mask": np.arange(4) != self.time % 4} for agent in self.agents}
        ended = [agent for agent in self.agents if self.terminations[agent] or self.truncations[agent]]
        if self.agents:
            self.agent_selection = ended[0] if ended else self.agents[self.rng.integers(len(self.agents))]

    def step(self, action):
        mover = self.agent_selection
        if action is None:
            self.agents.remove(mover)
            self.choose_mover()
            return
        assert self.infos[mover]["action_mask"][action]
        self.latest[mover] = self.log[tuple(self.observe(mover))] = {"action": action, "reward": 0, "ending": None}
        self._cumulative_rewards[mover] = 0
        self.time += 1
        for agent in self.agents:
            reward = self.rng.integers(-3, 4)
            ending = self.rng.choice([None, "terminated", "truncated"], p=[0.9, 0.05, 0.05])
            self._cumulative_rewards[agent] += reward
            self.terminations[agent] = ending == "terminated"
            self.truncations[agent] = ending == "truncated"
            if agent in self.latest:
                self.latest[agent]["reward"] += reward
                self.latest[agent]["ending"] = ending
        self.choose_mover()


def lowest_legal(observation, mask):
    return int(np.argmax(mask))
