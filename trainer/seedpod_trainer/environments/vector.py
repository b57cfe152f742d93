"""The `TeamBatch` that trains on Gymnasium vector environments, and so on EnvPool and `seedpod.Batch` too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import PROGRESS_HOOK, Episode, PolicyInput, StepResult
from seedpod_trainer.environments.copies import Copies, Outcome
from seedpod_trainer.environments.encoding_loss import EncodingLossDetector
from seedpod_trainer.environments.episode_numbers import checked_reward, info_numbers
from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.parallel_api import as_parallel_env, wrapper_chain
from seedpod_trainer.environments.team_buffer import TeamBuffer
from seedpod_trainer.environments.teams import form_teams
from seedpod_trainer.tasks.user_batch import Batch


class VectorBatch:
    """The copies of one vector environment or, if the task fixes its size, of several. They always reset themselves.

    A copy whose step only resets it is absent from that step, so nothing is learned from it.
    """

    takes_turns = False

    def __init__(self, groups: list[Copies], spec: EnvironmentSpec, trained: Snapshot | None = None) -> None:
        self._groups = groups
        self._count = sum(group.used for group in groups)
        self.teams = form_teams(as_parallel_env(groups[0].env), spec, trained)
        ((self._policy, self._team),) = self.teams.items()
        self.inputs: dict[str, PolicyInput] = {}
        self.episodes: list[Episode] = []
        self.fps = float(groups[0].env.metadata.get("render_fps") or 30)
        self._detector = EncodingLossDetector(self._team.observations)
        self._stream = GlobalStream(0)

    def start(self, seeds: Sequence[int], auto_reset: bool) -> None:
        assert auto_reset, "single episodes are played on a SingleCopy"
        self._stream = GlobalStream(seeds[0])
        self._stream.activate()
        self._returns = [0.0] * self._count
        self._lengths = [0] * self._count
        self._infos: list[dict[str, Any]] = [{} for _ in range(self._count)]
        self._steps = 0
        for group, share in self._shares(list(seeds)):
            group.reset(share)
        self._observe(TeamBuffer(self._team, self._count, None))

    def step(self, actions: Arrays) -> dict[str, StepResult]:
        self._stream.activate()
        buffer = TeamBuffer(self._team, self._count, self.inputs[self._policy])
        outcomes = [outcome for group, share in self._shares(actions[self._policy]) for outcome in group.step(share)]
        for slot, outcome in enumerate(outcomes):
            if outcome:
                self._record(slot, outcome, buffer)
        self._observe(buffer)
        self._steps += 1
        self._detector.watch(self._steps, buffer.raw_observations)
        return {self._policy: buffer.step_result()}

    def _shares(self, rows: Any) -> list[tuple[Copies, Any]]:
        size = self._groups[0].used
        return [(group, rows[number * size : (number + 1) * size]) for number, group in enumerate(self._groups)]

    def _record(self, slot: int, outcome: Outcome, buffer: TeamBuffer) -> None:
        reward = checked_reward(outcome.reward)
        buffer.reward[slot] = reward
        self._returns[slot] += reward
        self._lengths[slot] += 1
        self._infos[slot].update(outcome.view.info)
        if outcome.terminated:
            buffer.set_terminated(slot, outcome.view.observation)
        elif outcome.truncated:
            buffer.set_truncated(slot, *outcome.view)
        else:
            return
        totals = {"return": self._returns[slot], "length": float(self._lengths[slot])}
        self.episodes.append(Episode.of(slot, totals, info_numbers([self._infos[slot]])))
        self._returns[slot] = 0.0
        self._lengths[slot] = 0
        self._infos[slot] = {}

    def _observe(self, buffer: TeamBuffer) -> None:
        views = [view for group in self._groups for view in group.views[: group.used]]
        for slot, view in enumerate(views):
            if view:
                buffer.set_observation(slot, *view)
        self.inputs = {self._policy: buffer.policy_input()}

    def set_progress(self, step: int, steps: int) -> None:
        self._stream.activate()
        for group in self._groups:
            for layer in wrapper_chain(group.env):
                if isinstance(layer, VectorEnv | Batch) and hasattr(type(layer), PROGRESS_HOOK):
                    getattr(layer, PROGRESS_HOOK)(step, steps)
            inner = group.env.unwrapped
            if isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and all(inner.call("has_wrapper_attr", PROGRESS_HOOK)):
                inner.call(PROGRESS_HOOK, step, steps)

    def render(self) -> list[np.ndarray]:
        raise NotImplementedError("videos are played on a SingleCopy")

    def close(self) -> None:
        for group in self._groups:
            group.env.close()
