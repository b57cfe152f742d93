"""Playing a policy's episodes, and keeping them as the environment gave them: not encoded, stacked or scaled."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.policy.observations import MASK_KEY
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EvaluationSpec, Plugin, TrainSpec
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.parallel_api import as_parallel_env
from seedpod_trainer.environments.turn_adapter import TurnAdapter


@dataclass
class RawEpisode:
    """One agent's episode of T steps. It has T + 1 observations, each with the action mask of its `info` or None."""

    seed: int | None
    observation_space: Any
    action_space: Any
    observations: list[Any] = field(default_factory=list)
    masks: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    terminated: bool = False

    def observe(self, observation: Any, info: Mapping[str, Any] | None) -> None:
        """Copies are kept, since an environment may write into its arrays. With no observation, the last repeats."""
        self.observations.append(self.observations[-1] if observation is None else deepcopy(observation))
        self.masks.append(deepcopy((info or {}).get(MASK_KEY)))


class EpisodeRecorder:
    """The outermost wrapper. It is a parallel environment, and appends each agent's episode to `episodes`."""

    def __init__(self, env: Any, episodes: list[RawEpisode]) -> None:
        self.env = as_parallel_env(env)
        if isinstance(self.env, TurnAdapter):
            raise InputError("task: turn-based games cannot be recorded. Write their dataset from a script.")
        self._episodes = episodes
        self._running: dict[Any, RawEpisode] = {}
        self._seed: int | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        observations, infos = self.env.reset(seed=seed)
        self._seed = seed
        self._running = {}
        self._begin_new_agents(observations, infos)
        return observations, infos

    def step(self, actions: dict[Any, Any]) -> Any:
        for agent, action in actions.items():
            self._running[agent].actions.append(deepcopy(action))
        result = self.env.step(actions)
        observations, rewards, terminations, truncations, infos = result
        for agent in actions:
            episode = self._running[agent]
            episode.observe(observations.get(agent), infos.get(agent))
            episode.rewards.append(rewards.get(agent, 0.0))
            is_truncated = truncations.get(agent) and agent in observations
            has_left = agent not in self.env.agents
            episode.terminated = bool(terminations.get(agent) or (has_left and not is_truncated))
            if has_left:
                del self._running[agent]
        self._begin_new_agents(observations, infos)
        return result

    def _begin_new_agents(self, observations: Any, infos: Any) -> None:
        for agent in self.env.agents:
            if agent not in self._running:
                episode = RawEpisode(self._seed, self.env.observation_space(agent), self.env.action_space(agent))
                episode.observe(observations[agent], infos.get(agent))
                self._running[agent] = episode
                self._episodes.append(episode)


def play_episodes(spec: TrainSpec, snapshot: Snapshot, seeds: Sequence[int]) -> Iterator[RawEpisode]:
    """Deterministic episodes in the environment that the run trained in: one for each seed and agent."""
    for seed in seeds:
        episodes: list[RawEpisode] = []
        recorder = Plugin(name=f"{__name__}:{EpisodeRecorder.__name__}", args={"episodes": episodes})
        environment = spec.environment.model_copy(update={"wrappers": [*spec.environment.wrappers, recorder]})
        recorded_spec = spec.model_copy(update={"environment": environment, "evaluation": EvaluationSpec()})
        simulator = Simulator(recorded_spec, lambda: None)
        with reporting_environment_errors(spec.task), simulator.evaluation_collector(snapshot, [seed]) as collector:
            for _ in collector.play(snapshot):
                pass
        yield from (episode for episode in episodes if episode.rewards)
