"""How a replay buffer holds its experience.

It is a ring of *rows*. Each row is one observation together with the step that led to it: the action, the reward and
the row of the observation before. An episode's first observation gets a row with no step. So each observation is kept
once, the last one of an episode too, and a row never changes after it is added. That is what lets a checkpoint store
only the rows that are new.

A row's *number* counts all rows ever added. Its place in the ring is that number modulo the capacity.
"""

import math
from typing import NamedTuple

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.archive import add_prefix
from seedpod_core.policy.observations import Arrays, is_image
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.environments.batch import Team

NO_ROW = -1


class Transitions(NamedTuple):
    """N transitions. The target of a value is `reward + discount * value(next_observation)`."""

    observation: Arrays
    """Each part [N, ...], not normalised."""
    mask: np.ndarray
    """[N, options]: the options that were allowed. For Box actions it has no columns."""
    action: np.ndarray
    """[N, dimensions], raw: Box actions scaled to between -1 and 1, then the index of each choice."""
    reward: np.ndarray
    """[N]: the discounted sum of the rewards on the way to `next_observation`."""
    discount: np.ndarray
    """[N]: gamma to the power of the steps taken, or 0 if the episode really ended. A time limit does not zero it."""
    next_observation: Arrays
    next_mask: np.ndarray


class ReplayRows:
    """The ring of one policy's rows."""

    def __init__(self, team: Team, capacity: int) -> None:
        self.capacity = capacity
        self.end = 0
        """The number that the next row will get."""
        self._first = 0
        self._parts = list(team.observations.shapes())
        self._layout = _row_layout(team)
        self._columns: Arrays = {}
        self._successor = np.empty(0, np.int64)
        self._latest_row: np.ndarray | None = None

    @property
    def start(self) -> int:
        """The number of the oldest row that is still there."""
        return max(self._first, self.end - self.capacity)

    @property
    def bytes_per_row(self) -> int:
        stored = sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in self._layout.values())
        return stored + self._successor.itemsize

    def get(self, column: str, rows: np.ndarray) -> np.ndarray:
        return self._columns[column].take(rows % self.capacity, axis=0)

    def observations(self, rows: np.ndarray) -> Arrays:
        return {part: self.get(f"observation/{part}", rows) for part in self._parts}

    def read(self, start: int, end: int) -> Arrays:
        """A copy of every column of the rows from `start` up to `end`."""
        rows = np.arange(start, end)
        return {column: self.get(column, rows) for column in self._layout}

    def load(self, start: int, columns: Arrays) -> None:
        """Add what `read` gave. After a gap in the numbers, the rows before the gap are forgotten."""
        if start != self.end:
            self._first = self.end = start
        self._append(columns)

    def add(self, trajectories: Trajectories) -> None:
        """Add a rollout. Each slot's episode goes on from the rollout before, if it begins where that one ended."""
        valid = trajectories.valid
        continues = trajectories.continues
        latest_row = self._rows_continued_by(trajectories)

        # Each step makes a row for the observation that it led to, and one more if it is its episode's first.
        continued = np.concatenate([[latest_row != NO_ROW], continues[:-1]])
        is_first = valid & ~continued
        is_row = np.stack([is_first, valid], axis=1)  # [T, 2, S]
        numbers = self.end - 1 + np.cumsum(is_row).reshape(is_row.shape)
        first_row, next_row = numbers[:, 0], numbers[:, 1]
        previous_row = np.where(is_first, first_row, np.concatenate([[latest_row], next_row[:-1]]))

        def interleave(at_first_row: np.ndarray | int, at_next_row: np.ndarray) -> np.ndarray:
            return np.stack(np.broadcast_arrays(at_first_row, at_next_row), axis=1)[is_row]

        next_observation = trajectories.next_observation()
        observation = {
            part: interleave(trajectories.observation[part][:-1], next_observation[part]) for part in self._parts
        }
        columns = add_prefix("observation", observation) | {
            "mask": interleave(trajectories.mask, trajectories.next_mask),
            "action": interleave(0, trajectories.action),
            "reward": interleave(0, trajectories.reward),
            "terminated": interleave(False, trajectories.terminated),
            "ended": interleave(False, ~continues),
            "previous": interleave(NO_ROW, previous_row),
            "episode": interleave(first_row, self._episodes(is_first, first_row, latest_row)),
        }
        self._append(columns)
        self._latest_row = np.where(continues[-1], next_row[-1], NO_ROW)

    def draw_paths(self, count: int, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows [steps, count] of random stretches of experience, and which of them are real.

        A path stops at its episode's end or at the newest row, and repeats its last row from there on.
        """
        if self.end == self.start:
            raise InputError("The replay buffer is empty. Add a rollout before drawing from it.")
        rows = rng.integers(self.start, self.end, count)
        # A row with no step, or whose first observation is gone, is drawn again.
        unusable = np.flatnonzero(self.get("previous", rows) < self.start)
        while len(unusable):
            rows[unusable] = rng.integers(self.start, self.end, len(unusable))
            unusable = unusable[self.get("previous", rows[unusable]) < self.start]

        path = [rows]
        is_real = [np.ones(count, bool)]
        for _ in range(1, steps):
            successor = self._successor[path[-1] % self.capacity]
            is_real.append(successor != NO_ROW)
            path.append(np.where(is_real[-1], successor, path[-1]))
        return np.array(path), np.array(is_real)

    def transitions(
        self, path: np.ndarray, is_real: np.ndarray, reward: np.ndarray, terminated: np.ndarray, discount: float
    ) -> Transitions:
        """Each path as one transition. All arrays are [steps, N], and a path ends at its first termination."""
        ended_before = np.cumsum(terminated, axis=0) > terminated
        is_real = is_real & ~ended_before
        steps_taken = is_real.sum(axis=0)
        powers = (discount ** np.arange(len(path) + 1)).astype(np.float32)
        last = (steps_taken - 1, np.arange(path.shape[1]))
        first_rows = self.get("previous", path[0])
        last_rows = path[last]
        return Transitions(
            observation=self.observations(first_rows),
            mask=self.get("mask", first_rows),
            action=self.get("action", path[0]),
            reward=(reward * is_real * powers[:-1, None]).sum(axis=0, dtype=np.float32),
            discount=powers[steps_taken] * ~terminated[last],
            next_observation=self.observations(last_rows),
            next_mask=self.get("mask", last_rows),
        )

    def _rows_continued_by(self, trajectories: Trajectories) -> np.ndarray:
        """[S]: the row of each slot's first observation, or NO_ROW if that is a new one."""
        slots = trajectories.valid.shape[1]
        if self._latest_row is None or len(self._latest_row) != slots:
            return np.full(slots, NO_ROW)
        # A simulator that had to be restarted, or a rollout that was skipped, leaves a jump with no ending.
        is_same = self._latest_row >= self.start
        for part, latest in self.observations(self._latest_row).items():
            is_same &= (latest == trajectories.observation[part][0]).reshape(slots, -1).all(axis=1)
        return np.where(is_same, self._latest_row, NO_ROW)

    def _episodes(self, is_first: np.ndarray, first_row: np.ndarray, latest_row: np.ndarray) -> np.ndarray:
        """[T, S]: each step's episode, which is named by the number of its first row."""
        episodes = np.where(is_first, first_row, NO_ROW)
        under_way = latest_row != NO_ROW
        if under_way.any():
            episodes[0, under_way] = self.get("episode", latest_row[under_way])
        return np.maximum.accumulate(episodes)

    def _append(self, columns: Arrays) -> None:
        if not self._columns:  # only the pod that learns ever gets here
            self._columns = {
                name: np.zeros((self.capacity, *shape), dtype) for name, (shape, dtype) in self._layout.items()
            }
            self._successor = np.zeros(self.capacity, np.int64)
        rows = np.arange(self.end, self.end + len(columns["previous"]))
        self.end += len(rows)
        kept = slice(-self.capacity, None)
        places = rows[kept] % self.capacity
        for name, column in self._columns.items():
            column[places] = columns[name][kept]
        self._successor[places] = NO_ROW
        has_previous = columns["previous"] >= self.start
        self._successor[columns["previous"][has_previous] % self.capacity] = rows[has_previous]


def _row_layout(team: Team) -> dict[str, tuple[tuple[int, ...], type]]:
    """The shape and type of each column of one row."""
    layout: dict[str, tuple[tuple[int, ...], type]] = {}
    for part, shape in team.observations.shapes().items():
        layout[f"observation/{part}"] = (shape, np.uint8 if is_image(part) else np.float32)
    return layout | {
        "mask": ((team.actions.options,), np.bool_),
        "action": ((team.actions.dimensions,), np.float32 if team.actions.low else np.int32),
        "reward": ((), np.float32),
        "terminated": ((), np.bool_),
        "ended": ((), np.bool_),
        "previous": ((), np.int64),
        "episode": ((), np.int64),
    }
