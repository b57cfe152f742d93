"""The `TeamBatch` that trains on Gymnasium vector environments, and so on EnvPool and `seedpod.Batch` too."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from seedpod_core.policy.observations import Arrays
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Episode, PolicyInput, StepResult
from seedpod_trainer.environments.copies import Copies, Outcome
from seedpod_trainer.environments.curriculum import HOOKS, Layer, layers_of
from seedpod_trainer.environments.encoding_loss import EncodingLossDetector
from seedpod_trainer.environments.episode_numbers import EpisodeInfo, checked_reward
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
        self._info_metrics = spec.info_metrics
        self._count = sum(group.used for group in groups)
        self.teams = form_teams(as_parallel_env(groups[0].env), spec, trained)
        ((self._policy, self._team),) = self.teams.items()
        self.inputs: dict[str, PolicyInput] = {}
        self.episodes: list[Episode] = []
        self.fps = float(groups[0].env.metadata.get("render_fps") or 30)
        self._detector = EncodingLossDetector(self._team.observations)
        self._stream = GlobalStream(0)

    def start(self, seeds: Sequence[Any], auto_reset: bool) -> None:
        assert auto_reset, "single episodes are played on a SingleCopy"
        self._stream = GlobalStream(seeds[0])
        self._stream.activate()
        self._returns = [0.0] * self._count
        self._lengths = [0] * self._count
        self._infos = [EpisodeInfo(self._info_metrics) for _ in range(self._count)]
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
        self._infos[slot].add(outcome.view.info)
        if outcome.terminated:
            buffer.set_terminated(slot, outcome.view.observation)
        elif outcome.truncated:
            buffer.set_truncated(slot, *outcome.view)
        else:
            return
        totals = {"return": self._returns[slot], "length": float(self._lengths[slot])}
        self.episodes.append(Episode.of(slot, totals, self._infos[slot].numbers()))
        self._returns[slot] = 0.0
        self._lengths[slot] = 0
        self._infos[slot] = EpisodeInfo(self._info_metrics)

    def _observe(self, buffer: TeamBuffer) -> None:
        views = [view for group in self._groups for view in group.views[: group.used]]
        for slot, view in enumerate(views):
            if view:
                buffer.set_observation(slot, *view)
        self.inputs = {self._policy: buffer.policy_input()}

    def curriculum_layers(self) -> Iterator[Layer]:
        first = 0
        for group in self._groups:
            chain = [layer for layer in wrapper_chain(group.env) if isinstance(layer, VectorEnv | Batch)]
            yield from layers_of(chain, first, self._activate_stream)
            inner = group.env.unwrapped
            # An unused copy needs its calls too, and shares the last used one's state.
            copies = [first + min(index, group.used - 1) for index in range(group.env.num_envs)]
            if isinstance(inner, SyncVectorEnv):
                for env, copy in zip(inner.envs, copies, strict=True):
                    yield from layers_of(wrapper_chain(env), copy, self._activate_stream)
            elif isinstance(inner, AsyncVectorEnv):
                yield from _layers_in_processes(inner, copies)
            first += group.used

    def _activate_stream(self) -> None:
        self._stream.activate()

    def render(self) -> list[np.ndarray]:
        raise NotImplementedError("videos are played on a SingleCopy")

    def close(self) -> None:
        for group in self._groups:
            group.env.close()


def _layers_in_processes(env: AsyncVectorEnv, copies: list[int]) -> Iterator[Layer]:
    """One for each copy. Of its wrappers, only the outermost that has a hook can be reached."""
    hooks = [hook for hook in HOOKS if all(env.call("has_wrapper_attr", hook))]
    for position, copy in enumerate(copies if hooks else []):
        yield Layer(copy, "AsyncVectorEnv", {hook: partial(_call_one_copy, env, position, hook) for hook in hooks})


def _call_one_copy(env: AsyncVectorEnv, position: int, method: str, *arguments: Any) -> Any:
    """`env.call` would give every copy the same arguments."""
    pipe = env.parent_pipes[position]
    pipe.send(("_call", (method, arguments, {})))
    result, succeeded = pipe.recv()
    if not succeeded:
        pipe.close()  # its process has ended, and `env.close` must not wait for it
        _, _, error, trace = env.error_queue.get()
        error.add_note(trace)
        raise error
    return result
