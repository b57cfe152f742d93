"""The `TeamBatch` for Gymnasium and parallel PettingZoo tasks: separate environments, stepped one after another."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Episode, Heartbeat, PolicyInput, StepResult
from seedpod_trainer.environments.curriculum import Layer, layers_of
from seedpod_trainer.environments.encoding_loss import WATCHED_STEPS, EncodingLossDetector
from seedpod_trainer.environments.episode_numbers import EpisodeInfo, checked_reward, info_numbers, means
from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.parallel_api import has_time_limit, wrapper_chain
from seedpod_trainer.environments.team_buffer import TeamBuffer
from seedpod_trainer.environments.teams import form_teams

FALLBACK_TIME_LIMIT = 10_000  # steps, for evaluating a task that has no limit of its own


@dataclass
class _RunningEpisode:
    """The episode that one environment is in. `returns` and `infos` are by agent."""

    active_agents: list[Any] = field(default_factory=list)
    returns: dict[Any, float] = field(default_factory=dict)
    infos: dict[Any, EpisodeInfo] = field(default_factory=dict)
    length: int = 0


class SequentialBatch:
    """A batch of parallel environments. Agents may join late and leave early; an episode ends when none is left."""

    takes_turns = False

    def __init__(
        self, envs: list[Any], spec: EnvironmentSpec, heartbeat: Heartbeat, trained: Snapshot | None = None
    ) -> None:
        self._envs = envs
        self._time_limit = spec.max_episode_steps or math.inf
        self._info_metrics = spec.info_metrics
        self._heartbeat = heartbeat
        self.teams = form_teams(envs[0], spec, trained)
        self.inputs: dict[str, PolicyInput] = {}
        self.episodes: list[Episode] = []
        metadata = getattr(envs[0], "metadata", {})
        self.fps = float(metadata.get("render_fps") or 30)
        self._slots = [self._slots_of(index) for index in range(len(envs))]
        self._running = [_RunningEpisode() for _ in envs]
        self._detectors = {policy: EncodingLossDetector(team.observations) for policy, team in self.teams.items()}
        self._streams: dict[int, GlobalStream] = {}
        self._shared_stream: GlobalStream | None = None
        self._steps = 0

    def _slots_of(self, index: int) -> dict[Any, tuple[str, int]]:
        """The policy and the slot of each agent of environment `index`."""
        agent_by_name = {str(agent): agent for agent in self._envs[0].possible_agents}
        slots = {}
        for policy, team in self.teams.items():
            first_slot = index * len(team.agents)
            for slot, name in enumerate(team.agents, first_slot):
                slots[agent_by_name[name]] = (policy, slot)
        return slots

    def _new_buffers(self, previous: dict[str, PolicyInput]) -> dict[str, TeamBuffer]:
        return {policy: TeamBuffer(team, len(self._envs), previous.get(policy)) for policy, team in self.teams.items()}

    def start(self, seeds: Sequence[int | None], auto_reset: bool) -> None:
        self._auto_reset = auto_reset
        # An evaluation waits for every episode to end, and a deterministic policy can loop for ever.
        unlimited = self._time_limit == math.inf and not has_time_limit(self._envs[0])
        self._uses_fallback_limit = unlimited and not auto_reset
        if self._uses_fallback_limit:
            self._time_limit = FALLBACK_TIME_LIMIT
        buffers = self._new_buffers({})
        for index, seed in enumerate(seeds):
            if seed is not None:
                self._streams[index] = GlobalStream(seed)
                self._streams[index].activate()
                self._reset_env(index, seed, buffers)
        self.inputs = {policy: buffer.policy_input() for policy, buffer in buffers.items()}

    def step(self, actions: Arrays) -> dict[str, StepResult]:
        buffers = self._new_buffers(self.inputs)
        if self._shared_stream:
            self._shared_stream.activate()
        for index, episode in enumerate(self._running):
            if not episode.active_agents:
                continue
            self._heartbeat()
            if not self._shared_stream:
                self._streams[index].activate()
            self._step_env(index, actions, buffers)
            if not episode.active_agents:
                self.episodes.append(self._finished_episode(index))
                if self._auto_reset:
                    self._reset_env(index, None, buffers)
        self.inputs = {policy: buffer.policy_input() for policy, buffer in buffers.items()}
        if self._auto_reset:
            self._watch(buffers)
        return {policy: buffer.step_result() for policy, buffer in buffers.items()}

    def _watch(self, buffers: dict[str, TeamBuffer]) -> None:
        """The checks of training that are too slow to make at every step."""
        self._steps += 1
        # Changing streams takes as long as a cheap environment's step, so those that show no need of it share one.
        if self._steps == WATCHED_STEPS and not any(stream.was_used() for stream in self._streams.values()):
            self._shared_stream = self._streams[0]
        for policy, buffer in buffers.items():
            self._detectors[policy].watch(self._steps, buffer.raw_observations)

    def _reset_env(self, index: int, seed: int | None, buffers: dict[str, TeamBuffer]) -> None:
        self._heartbeat()
        env = self._envs[index]
        observations, infos = env.reset(seed=seed)
        agents = list(env.agents)
        if not agents:
            raise ValueError("the environment has no agents after reset()")
        self._running[index] = _RunningEpisode(agents)
        self._record_observations(index, observations, infos, buffers)

    def _step_env(self, index: int, actions: Arrays, buffers: dict[str, TeamBuffer]) -> None:
        agent_actions = {}
        for agent in self._running[index].active_agents:
            policy, slot = self._slots[index][agent]
            agent_actions[agent] = actions[policy][slot]
        self._record_step(index, self._envs[index].step(agent_actions), buffers)

    def _record_step(self, index: int, results: Sequence[Any], buffers: dict[str, TeamBuffer]) -> None:
        observations, rewards, terminations, truncations, infos = results
        env = self._envs[index]
        episode = self._running[index]
        slots = self._slots[index]
        episode.length += 1
        out_of_time = self._is_out_of_time(episode.length)
        remaining = [] if out_of_time else list(env.agents)
        for agent in episode.active_agents:
            policy, slot = slots[agent]
            buffer = buffers[policy]
            reward = checked_reward(rewards.get(agent, 0.0))
            buffer.reward[slot] = reward
            episode.returns[agent] = episode.returns.get(agent, 0.0) + reward
            self._record_info(episode, agent, infos.get(agent))

            terminated = terminations.get(agent)
            truncated = truncations.get(agent) or out_of_time
            # A truncation is bootstrapped from its last observation. Without one it must count as a termination.
            if truncated and not terminated and agent in observations:
                buffer.set_truncated(slot, observations[agent], infos.get(agent) or {})
            elif terminated or agent not in remaining:
                buffer.set_terminated(slot, observations.get(agent))
            else:
                continue
            remaining = [other for other in remaining if other != agent]
        episode.active_agents = remaining
        self._record_observations(index, observations, infos, buffers)

    def _record_info(self, episode: _RunningEpisode, agent: Any, info: dict[str, Any] | None) -> None:
        if agent not in episode.infos:
            episode.infos[agent] = EpisodeInfo(self._info_metrics)
        if info:
            episode.infos[agent].add(info)

    def _is_out_of_time(self, length: int) -> bool:
        if length >= self._time_limit and self._uses_fallback_limit:
            _warn_of_fallback_limit()
        return length >= self._time_limit

    def _record_observations(self, index: int, observations: Any, infos: Any, buffers: dict[str, TeamBuffer]) -> None:
        for agent in self._running[index].active_agents:
            policy, slot = self._slots[index][agent]
            buffers[policy].set_observation(slot, observations[agent], infos.get(agent) or {})

    def _finished_episode(self, index: int) -> Episode:
        """The episode that has just ended. Each of its numbers is a mean over the agents that have it."""
        episode = self._running[index]
        totals: dict[str, list[float]] = {"return": list(episode.returns.values()), "length": [episode.length]}
        if len(self.teams) > 1:
            for agent, total in episode.returns.items():
                policy, _ = self._slots[index][agent]
                totals.setdefault(f"return/{policy}", []).append(total)
        return Episode.of(index, means(totals), info_numbers(info.numbers() for info in episode.infos.values()))

    def curriculum_layers(self) -> Iterator[Layer]:
        for index, env in enumerate(self._envs):
            yield from layers_of(wrapper_chain(env), index, partial(self._activate_stream, index))

    def _activate_stream(self, index: int) -> None:
        if self._streams:
            (self._shared_stream or self._streams[index]).activate()

    def render(self) -> list[np.ndarray]:
        env = self._envs[0]
        *_, innermost = wrapper_chain(env)
        return [*getattr(innermost, "skipped_frames", ()), env.render()]

    def close(self) -> None:
        for env in self._envs:
            env.close()


@cache  # once in each process
def _warn_of_fallback_limit() -> None:
    logging.getLogger("seedpod").warning(
        "an evaluation episode was cut off after %s steps, as the task has no time limit. "
        "Choose one with environment.maxEpisodeSteps.",
        f"{FALLBACK_TIME_LIMIT:,}",
    )
