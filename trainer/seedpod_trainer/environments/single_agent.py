"""A `SequentialBatch` of Gymnasium environments that spares most steps the bookkeeping of several agents."""

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.environments.batch import SOLE_AGENT
from seedpod_trainer.environments.episode_numbers import checked_reward
from seedpod_trainer.environments.parallel_api import as_sole_agents
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.environments.team_buffer import TeamBuffer


class SingleAgentBatch(SequentialBatch):
    """Its environments are `SingleAgentAdapter`s. An episode's first and last steps take the general path."""

    def _step_env(self, index: int, actions: Arrays, buffers: dict[str, TeamBuffer]) -> None:
        policy, slot = self._slots[index][SOLE_AGENT]
        results = self._envs[index].env.step(actions[policy][slot])
        observation, reward, terminated, truncated, info = results
        episode = self._running[index]
        if terminated or truncated or not 0 < episode.length < self._time_limit - 1:
            self._record_step(index, as_sole_agents(results), buffers)
            return
        episode.length += 1
        buffer = buffers[policy]
        buffer.reward[slot] = reward = checked_reward(reward)
        episode.returns[SOLE_AGENT] += reward
        if info:
            episode.infos[SOLE_AGENT].add(info)
        buffer.set_observation(slot, observation, info or {})
