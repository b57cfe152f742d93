"""A built-in batched task as a batch of environments."""

from collections.abc import Sequence

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SOLE_AGENT, Episode, Feedback, Team, View, take
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.environments.teams import policy_of
from seedpod_trainer.tasks import NativeBatch


class BuiltInBatch:
    """Adds time limits, resets and episode totals to a task that steps all its copies at once."""

    def __init__(self, task: NativeBatch, spec: EnvironmentSpec) -> None:
        self._task = task
        self._limit = spec.max_episode_steps or task.max_episode_steps
        self._policy = policy_of(SOLE_AGENT, spec.policies)
        self._layout = observation_layout(task.observation_space, spec.value_only, spec.frame_stack)
        self.teams = {self._policy: Team([SOLE_AGENT], self._layout, action_layout(task.action_space))}
        self.views: dict[str, View] = {}
        self.episodes: list[Episode] = []
        self.fps = float(task.fps)

    def start(self, seeds: Sequence[int], repeat: bool) -> None:
        self._repeat = repeat
        self._returns, self._lengths = np.zeros(len(seeds)), np.zeros(len(seeds), np.int64)
        frame = self._layout.encode([self._task.reset(index, seed) for index, seed in enumerate(seeds)])
        self.views = {self._policy: View(self._layout.stack(None, frame), np.ones(len(seeds), bool), None)}

    def _advance(self, actions: np.ndarray, present: np.ndarray) -> Sequence[np.ndarray]:
        if self._repeat:
            return self._task.step(actions)
        results = self._task.step(actions[present], np.flatnonzero(present).tolist())
        filled = [np.zeros((len(present), *result.shape[1:]), result.dtype) for result in results]
        for array, result in zip(filled, results, strict=True):
            array[present] = result
        return filled

    def step(self, actions: Arrays) -> dict[str, Feedback]:
        view = self.views[self._policy]
        observation, reward, terminated = self._advance(actions[self._policy], view.present)
        self._returns += reward
        self._lengths += view.present
        truncated = (self._lengths >= self._limit) & ~terminated
        ended = terminated | truncated
        frame, final, present = {"vector": observation}, None, view.present
        if ended.any():
            final = take(self._layout.stack(view.observation, frame), truncated) if truncated.any() else None
            present = present if self._repeat else present & ~ended
            for index in np.flatnonzero(ended).tolist():
                numbers = {"return": float(self._returns[index]), "length": float(self._lengths[index])}
                self.episodes.append(Episode(index, numbers))
                self._returns[index] = self._lengths[index] = 0
                if self._repeat:
                    observation[index] = self._task.reset(index, None)
        self.views = {self._policy: View(self._layout.stack(view.observation, frame, ended), present, None)}
        return {self._policy: Feedback(reward, terminated, truncated, final)}

    def tell_progress(self, step: int, steps: int) -> None:
        """The built-in tasks have no curriculum."""

    def render(self) -> list[np.ndarray]:
        return [self._task.render(0)]

    def close(self) -> None:
        self._task.close()
