"""Hindsight experience replay (Andrychowicz et al. 2017), with the "future" strategy.

A transition is relabelled as it is drawn: its goal becomes one that its episode reached later, and its reward and
termination become those that the environment would have given for that goal. Only finished episodes are relabelled.
"""

import logging
import math
from typing import Any

import numpy as np

from seedpod_core.errors import InputError
from seedpod_trainer.algorithms.replay.goals import ACHIEVED, DESIRED, GoalColumns, GoalFunction, find_goal, find_method
from seedpod_trainer.algorithms.replay.rows import NO_ROW, ReplayRows, Transitions
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.factory import close_all, make_instance
from seedpod_trainer.environments.global_streams import global_generators_restored

RELABELLED_SHARE = 0.8
_log = logging.getLogger("seedpod")


class FinishedEpisodes:
    """An index from each row of a finished episode to the rows that follow it."""

    def __init__(self, rows: ReplayRows) -> None:
        self._rows = rows
        # The finished episodes' rows, one episode after another. Episodes do not finish in the order in which they
        # began, so this ring is twice as long as the buffer's.
        self._ordered = np.zeros(2 * rows.capacity, np.int64)
        self._ordered_count = 0
        # For each row, its own position in that order, and the end of its episode there (0 while it is unfinished).
        self._position = np.zeros(rows.capacity, np.int64)
        self._episode_end = np.zeros(rows.capacity, np.int64)

    def add(self, new_rows: np.ndarray) -> None:
        rows = self._rows
        self._episode_end[new_rows % rows.capacity] = 0
        finished = rows.get("episode", new_rows[rows.get("ended", new_rows)])
        if not len(finished):
            return
        candidates = np.arange(max(rows.start, finished.min()), rows.end)
        members = candidates[np.isin(rows.get("episode", candidates), finished)]
        members = members[np.argsort(rows.get("episode", members), kind="stable")]
        episodes = rows.get("episode", members)

        positions = self._ordered_count + np.arange(len(members))
        self._ordered[positions % len(self._ordered)] = members
        self._position[members % rows.capacity] = positions
        self._episode_end[members % rows.capacity] = self._ordered_count + np.searchsorted(episodes, episodes, "right")
        self._ordered_count += len(members)

    def draw_future(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, itself or a later one of its episode. NO_ROW if the episode is unfinished."""
        places = rows % self._rows.capacity
        first, end = self._position[places], self._episode_end[places]
        drawn = first + (rng.random(len(rows)) * (end - first)).astype(np.int64)
        return np.where(end > 0, self._ordered[drawn % len(self._ordered)], NO_ROW)


class Hindsight:
    """Draws relabelled transitions from `rows`. `env` is used only to compute rewards and terminations."""

    def __init__(self, task: str, env: Any, rows: ReplayRows, achieved: GoalColumns, desired: GoalColumns) -> None:
        self._task = task
        self._env = env
        self._rows = rows
        self._achieved = achieved
        self._desired = desired
        self._compute_reward = GoalFunction(task, find_method(env, "compute_reward"), desired.shape)
        terminated_method = find_method(env, "compute_terminated")
        self._compute_terminated = GoalFunction(task, terminated_method, desired.shape) if terminated_method else None
        self._episodes = FinishedEpisodes(rows)
        self._rows_seen = 0
        self._has_warned = False
        self._best_ongoing_reward = -math.inf
        self._best_terminal_reward = -math.inf

    def sample(self, count: int, rng: np.random.Generator, discount: float, steps: int) -> Transitions:
        """As `RowBuffer.sample`, with most of the transitions relabelled."""
        self._take_in_new_rows()
        rows = self._rows
        path, is_real = rows.draw_paths(count, steps, rng)
        reward = rows.get("reward", path)
        terminated = rows.get("terminated", path)

        future = self._episodes.draw_future(path[0], rng)
        chosen = (future != NO_ROW) & (rng.random(count) < RELABELLED_SHARE)
        if not chosen.any():
            return rows.transitions(path, is_real, reward, terminated, discount)
        goals = self._goal_at(self._achieved, future[chosen])
        new_reward, new_terminated = self._outcomes(path[:, chosen].ravel(), np.tile(goals, (steps, 1)))
        reward[:, chosen] = new_reward.reshape(steps, -1)
        terminated[:, chosen] = new_terminated.reshape(steps, -1)

        transitions = rows.transitions(path, is_real, reward, terminated, discount)
        self._desired.overwrite(transitions.observation, chosen, goals)
        self._desired.overwrite(transitions.next_observation, chosen, goals)
        return transitions

    def for_rows(self, rows: ReplayRows) -> "Hindsight":
        """Relabelling for other rows, with the same environment."""
        return Hindsight(self._task, self._env, rows, self._achieved, self._desired)

    def close(self) -> None:
        close_all(self._task, [self._env])

    def _goal_at(self, goal: GoalColumns, rows: np.ndarray) -> np.ndarray:
        return goal.read({goal.part: self._rows.get(f"observation/{goal.part}", rows)})

    def _outcomes(self, rows: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward and the termination of the step into each row, had `goals` been asked for."""
        achieved = self._goal_at(self._achieved, rows)
        reward = self._compute_reward(achieved, goals)
        if self._compute_terminated:
            return reward, self._compute_terminated(achieved, goals)
        # Without that method, the experience tells: if episodes end on a reward above any on which one has gone on,
        # they end on reaching the goal. Other endings, such as a fall, do not depend on the goal.
        threshold = self._best_ongoing_reward
        ends_at_goal = self._best_terminal_reward > threshold
        ended_otherwise = self._rows.get("terminated", rows) & (self._rows.get("reward", rows) <= threshold)
        return reward, ended_otherwise | (ends_at_goal & (reward > threshold))

    def _take_in_new_rows(self) -> None:
        rows = self._rows
        new_rows = np.arange(max(self._rows_seen, rows.start), rows.end)
        self._rows_seen = rows.end
        self._episodes.add(new_rows)
        steps = new_rows[rows.get("previous", new_rows) != NO_ROW]
        if not len(steps):
            return
        reward = rows.get("reward", steps)
        terminated = rows.get("terminated", steps)
        self._best_ongoing_reward = reward[~terminated].max(initial=self._best_ongoing_reward)
        self._best_terminal_reward = reward[terminated].max(initial=self._best_terminal_reward)
        self._warn_of_other_rewards(steps, reward)

    def _warn_of_other_rewards(self, steps: np.ndarray, reward: np.ndarray) -> None:
        """Relabelled rewards would be on another scale than real ones if a wrapper, say, changes the reward."""
        if self._has_warned:
            return
        recomputed = self._compute_reward(self._goal_at(self._achieved, steps), self._goal_at(self._desired, steps))
        differs = ~np.isclose(recomputed, reward, rtol=1e-3, atol=1e-4)
        if differs.mean() > 0.1:  # a few may differ by rounding at the edge of the goal
            self._has_warned = True
            _log.warning(
                "sac.hindsight: a step of %s paid %g, but compute_reward gives %g for its goals. Relabelled steps get "
                "only what compute_reward gives. Make the two agree, or set sac.hindsight: false.",
                self._task,
                reward[differs][0],
                recomputed[differs][0],
            )


def open_hindsight(setup: AlgorithmSetup, rows: ReplayRows) -> Hindsight | None:
    """Relabelling for `rows`, if `sac.hindsight` asks for it, or is `auto` and the task is a goal environment."""
    spec = setup.spec
    if spec.sac.hindsight is False:
        return None
    achieved = find_goal(setup.team.observations, ACHIEVED)
    desired = find_goal(setup.team.observations, DESIRED)
    if achieved and desired and achieved.shape == desired.shape:
        with reporting_environment_errors(spec.task), global_generators_restored():
            env, _ = make_instance(spec.task, spec.environment, spec.seed)
        if find_method(env, "compute_reward"):
            return Hindsight(spec.task, env, rows, achieved, desired)
        close_all(spec.task, [env])
        problem = "it has no method compute_reward(achieved_goal, desired_goal, info)"
    else:
        problem = f"its observation is not a Dict whose {ACHIEVED} and {DESIRED} are Boxes of one shape"
    if spec.sac.hindsight is True:
        raise InputError(f"sac.hindsight: {spec.task} is not a goal environment, because {problem}.")
    if any(leaf.path[:1] == [DESIRED] for leaf in setup.team.observations.leaves):
        _log.warning("%s has goals, but trains without hindsight, because %s.", spec.task, problem)
    return None
