"""The check of a task with many copies: a vector environment, or a `seedpod.Batch` and its rules."""

from contextlib import closing
from copy import deepcopy
from typing import Any, Literal

import numpy as np

from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.environments.copies import Copies, reset_mode
from seedpod_trainer.environments.episode_numbers import checked_reward
from seedpod_trainer.environments.global_streams import GlobalStream
from seedpod_trainer.environments.parallel_api import make_wrapped
from seedpod_trainer.environments.random_actions import random_action
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.environments.vector_setup import time_limit_to_apply
from seedpod_trainer.evaluation.random_play import all_close
from seedpod_trainer.tasks.user_batch import BatchEnv

_STEPS = 40
_DISTURBED_STEP = 5
_ALONE = [1]
_TOGETHER = [2, 1, 3]  # seeds. The copy that is watched has the seed 1


def check_copies(spec: TrainSpec) -> tuple[Literal["ok", "warning", "failed"], str]:
    """Step several copies. A batch's copy must play as it does alone, whatever the others do."""
    with closing(make_wrapped(spec.task, spec.environment, None, len(_TOGETHER))) as env:
        time_limit_to_apply(spec.task, spec.environment, env)
        if not isinstance(env.unwrapped, BatchEnv):
            _trace(env, range(1, env.num_envs + 1))
            return "ok", f"a vector environment, in the reset mode {reset_mode(env).name}"
    if "num_envs" in spec.environment.args:
        return "warning", "num_envs is in environment.args, so its rules are not tested. Use environment.count"

    def play(seeds: list[int], disturbed: bool = False) -> list[Any]:
        with closing(make_wrapped(spec.task, spec.environment, None, len(seeds))) as env:
            return _trace(env, seeds, disturbed)

    alone = play(_ALONE)
    together = play(_TOGETHER)
    if not all_close(alone, play(_ALONE)):
        return "warning", "one copy does not repeat itself. Draw all that is random from the seed that reset() gets"
    if not all_close(alone, together):
        return "failed", (
            "a copy's episode changes when there are other copies. Look for a shared random generator or simulation, "
            "a sum over the wrong axis, or a row that is not `index`"
        )
    if not all_close(alone, play(_TOGETHER, disturbed=True)):
        return "failed", "resetting one copy changed another's episode. Let reset() change only the row `index`"
    return "ok", "each copy plays as it does alone, also when the others are reset"


def _trace(env: Any, seeds: Any, disturbed: bool = False) -> list[Any]:
    """What the copy with the seed 1 sees under random actions. With `disturbed`, the others are reset once."""
    GlobalStream(0).activate()
    watched = list(seeds).index(1)
    observations = observation_layout(env.single_observation_space)
    actions = action_layout(env.single_action_space)
    generators = [np.random.default_rng(seed) for seed in seeds]
    copies = Copies(env, len(seeds))
    copies.reset(list(seeds))
    trace = []
    for step in range(_STEPS):
        if disturbed and step == _DISTURBED_STEP:
            copies.reset_some(np.arange(len(seeds)) != watched)
        views = [view or (None, {}) for view in copies.views]
        if any(copies.views):
            observations.encode([view.observation for view in copies.views if view])
        trace.append(deepcopy(views[watched][0]))
        outcomes = copies.step(
            [random_action(actions, *view, rng) for view, rng in zip(views, generators, strict=True)]
        )
        rewards = [checked_reward(outcome.reward) if outcome else 0 for outcome in outcomes]
        trace.append(rewards[watched])
    return trace
