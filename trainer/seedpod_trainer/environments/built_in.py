"""The `TeamBatch` for a built-in task that steps all its copies at once."""

from collections.abc import Sequence

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import SOLE_AGENT, Episode, PolicyInput, StepResult, Team, select_rows
from seedpod_trainer.environments.curriculum import Layer
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.environments.teams import policy_name_for
from seedpod_trainer.tasks.batched import BatchedTask


class BuiltInBatch:
    """Adds time limits, resets and episode totals to a task that steps all its copies at once."""

    takes_turns = False

    def __init__(self, task: BatchedTask, spec: EnvironmentSpec) -> None:
        self._task = task
        self._time_limit = spec.max_episode_steps or task.max_episode_steps
        self._policy = policy_name_for(SOLE_AGENT, spec.policies)
        self._layout = observation_layout(task.observation_space, spec.value_only, spec.frame_stack)
        self.teams = {self._policy: Team([SOLE_AGENT], self._layout, action_layout(task.action_space))}
        self.inputs: dict[str, PolicyInput] = {}
        self.episodes: list[Episode] = []
        self.fps = float(task.fps)

    def start(self, seeds: Sequence[int | None], auto_reset: bool) -> None:
        self._auto_reset = auto_reset
        self._returns = np.zeros(len(seeds))
        self._lengths = np.zeros(len(seeds), np.int64)
        present = np.array([seed is not None for seed in seeds])
        frame = self._layout.blank(len(seeds))
        for index in np.flatnonzero(present).tolist():
            frame["vector"][index] = self._task.reset(index, seeds[index])
        self.inputs = {self._policy: PolicyInput(self._layout.stack(None, frame), present, None)}

    def _step_task(self, actions: np.ndarray, present: np.ndarray) -> Sequence[np.ndarray]:
        """Observations, rewards and terminations. Environments that have finished are not stepped, and get zeros."""
        if self._auto_reset:
            return self._task.step(actions)
        results = self._task.step(actions[present], np.flatnonzero(present).tolist())
        padded = [np.zeros((len(present), *result.shape[1:]), result.dtype) for result in results]
        for array, result in zip(padded, results, strict=True):
            array[present] = result
        return padded

    def step(self, actions: Arrays) -> dict[str, StepResult]:
        previous = self.inputs[self._policy]
        present = previous.present
        observation, reward, terminated = self._step_task(actions[self._policy], present)
        self._returns += reward
        self._lengths += present
        truncated = (self._lengths >= self._time_limit) & ~terminated
        ended = terminated | truncated
        frame = {"vector": observation}
        final = terminal = None
        if ended.any():
            last = self._layout.stack(previous.observation, frame)  # before the resets overwrite these rows
            final = select_rows(last, truncated)
            # A simulation that blows up ends on NaN.
            terminal = {part: np.nan_to_num(rows) for part, rows in select_rows(last, terminated).items()}
            for index in np.flatnonzero(ended).tolist():
                self._record_episode(index)
                if self._auto_reset:
                    observation[index] = self._task.reset(index, None)
            if not self._auto_reset:
                present = present & ~ended
        stacked = self._layout.stack(previous.observation, frame, ended)
        self.inputs = {self._policy: PolicyInput(stacked, present, None)}
        return {self._policy: StepResult(reward, terminated, truncated, final, terminal)}

    def _record_episode(self, index: int) -> None:
        totals = {"return": float(self._returns[index]), "length": float(self._lengths[index])}
        self.episodes.append(Episode.of(index, totals, {}))
        self._returns[index] = 0
        self._lengths[index] = 0

    def curriculum_layers(self) -> list[Layer]:
        """The built-in tasks have no curriculum."""
        return []

    def render(self) -> list[np.ndarray]:
        return [self._task.render(0)]

    def close(self) -> None:
        self._task.close()
