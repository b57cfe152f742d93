"""The `TeamBatch` for turn-based games. A step is one move in each game."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import SELF_OPPONENT, EnvironmentSpec
from seedpod_trainer.environments.batch import Episode, Heartbeat, PolicyInput, StepResult
from seedpod_trainer.environments.episode_numbers import EpisodeInfo, checked_reward
from seedpod_trainer.environments.opponents import Opponent
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.environments.team_buffer import TeamBuffer


class TurnBasedBatch(SequentialBatch):
    """Only the slot whose turn it is, is present. A reward or an ending in any slot belongs to its latest move.

    Against an `opponent`, the policy's choices count for one side of each game, and an episode's return is that side's.
    """

    takes_turns = True

    def __init__(
        self, envs: list[Any], spec: EnvironmentSpec, heartbeat: Heartbeat, trained: Snapshot | None, opponent: str
    ) -> None:
        super().__init__(envs, spec, heartbeat, trained)
        self._opponent_name = opponent if len(envs[0].possible_agents) > 1 else SELF_OPPONENT
        self._opponents: dict[int, Opponent] = {}
        self._have_moved: list[set[Any]] = [set() for _ in envs]
        self._turns: dict[int, tuple[Any, Any]] = {}  # the observation and `info` of each game's next move
        self._last_turns: dict[str, PolicyInput] = {}  # what each slot saw at its latest turn, for stacking frames

    def start(self, seeds: Sequence[int | None], auto_reset: bool) -> None:
        if self._opponent_name != SELF_OPPONENT:
            agents = list(self._envs[0].possible_agents)
            games = [(index, seed) for index, seed in enumerate(seeds) if seed is not None]
            self._opponents = {index: Opponent(self._opponent_name, agents, seed) for index, seed in games}
        self._last_turns = {}
        super().start(seeds, auto_reset)
        self._last_turns = self.inputs

    def step(self, actions: Arrays) -> dict[str, StepResult]:
        results = super().step(actions)
        self._last_turns = {
            policy: _latest(earlier, self.inputs[policy], results[policy])
            for policy, earlier in self._last_turns.items()
        }
        return results

    def _new_buffers(self, previous: dict[str, PolicyInput]) -> dict[str, TeamBuffer]:
        return super()._new_buffers(self._last_turns)

    def _step_env(self, index: int, actions: Arrays, buffers: dict[str, TeamBuffer]) -> None:
        env = self._envs[index]
        episode = self._running[index]
        have_moved = self._have_moved[index]
        (mover,) = episode.active_agents
        have_moved.add(mover)
        episode.length += 1
        move = {mover: self._move(index, mover, actions)}
        observations, rewards, terminations, truncations, infos = env.step(move, self._is_out_of_time(episode.length))

        for agent, raw_reward in rewards.items():
            reward = checked_reward(raw_reward)
            episode.returns[agent] = episode.returns.get(agent, 0.0) + reward
            self._record_info(episode, agent, infos[agent])
            if agent not in have_moved:  # then no action led to it
                continue
            policy, slot = self._slots[index][agent]
            buffers[policy].reward[slot] = reward
            if terminations[agent]:
                buffers[policy].set_terminated(slot, observations[agent])
            elif truncations[agent]:
                buffers[policy].set_truncated(slot, observations[agent], infos[agent] or {})
            if terminations[agent] or truncations[agent]:
                have_moved.remove(agent)
        episode.active_agents = list(env.agents)
        if have_moved and not env.agents:
            raise ValueError(f"the game is over, but {min(map(repr, have_moved))} never got its last turn")
        self._record_observations(index, observations, infos, buffers)

    def _move(self, index: int, mover: Any, actions: Arrays) -> Any:
        policy, slot = self._slots[index][mover]
        opponent = self._opponents.get(index)
        if opponent and mover != opponent.scored:
            return opponent.act(self.teams[policy].actions, *self._turns[index])
        return actions[policy][slot]

    def _record_observations(self, index: int, observations: Any, infos: Any, buffers: dict[str, TeamBuffer]) -> None:
        super()._record_observations(index, observations, infos, buffers)
        for mover in self._running[index].active_agents:
            self._turns[index] = (observations[mover], infos[mover] or {})

    def _finished_episode(self, index: int) -> Episode:
        opponent = self._opponents.get(index)
        if not opponent:
            return super()._finished_episode(index)
        episode = self._running[index]
        totals = {"return": episode.returns.get(opponent.scored, 0.0), "length": float(episode.length)}
        info = opponent.outcome(episode.returns) | episode.infos.get(opponent.scored, EpisodeInfo()).numbers()
        return replace(Episode.of(index, totals, info), opponent=opponent.name)


def _latest(earlier: PolicyInput, new: PolicyInput, result: StepResult) -> PolicyInput:
    """Each slot's latest observation. Here `present` says that it has had one in its current game."""
    observation = {}
    for part, rows in new.observation.items():
        is_new = new.present.reshape(-1, *[1] * (rows.ndim - 1))
        observation[part] = np.where(is_new, rows, earlier.observation[part])
    return PolicyInput(observation, new.present | (earlier.present & ~result.terminated & ~result.truncated), None)
