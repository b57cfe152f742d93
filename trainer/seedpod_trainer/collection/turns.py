"""Trajectories from turn-based games, in which what a move led to is known only at the agent's next turn."""

from dataclasses import replace

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.collection.trajectories import Trajectories

_KNOWN_AT_THE_MOVE = ("action", "log_probability", "distribution", "mask", "state")


class MoveJoiner:
    """Joins each of one team's moves with its results, and keeps the moves that are still open for the next rollout.

    A slot's finished moves become consecutive rows, and padding follows them. So if its game goes on, the last of them
    is marked as truncated, and its value is estimated from the next turn's observation.
    """

    def __init__(self) -> None:
        self._open: Arrays = {}  # each [1, slots, ...]
        self._open_observation: Arrays = {}

    def join(self, turns: Trajectories, moves_next: np.ndarray) -> Trajectories:
        """`turns` has a row for each step, with a `state` for each. `moves_next` [slots] is who moves after them."""
        steps, slot_count = turns.valid.shape
        slots = np.arange(slot_count)
        # Row 0 is the open move of the rollout before.
        rows = _after(self._open, {name: getattr(turns, name) for name in (*_KNOWN_AT_THE_MOVE, "valid", "reward")})
        observation = _after(self._open_observation, turns.observation)
        moved = rows["valid"]
        reward_before = np.cumsum([np.zeros(slot_count), *rows["reward"]], axis=0)

        # A move is finished by the first step that ends its agent's game, or after which the agent moves again.
        finishes = turns.terminated | turns.truncated | np.concatenate([turns.valid[1:], moves_next[None]])
        finishing_steps = np.where(finishes, np.arange(steps)[:, None], steps)
        next_finish = np.minimum.accumulate(finishing_steps[::-1])[::-1]
        next_finish = np.concatenate([next_finish[:1], next_finish])
        is_finished = moved & (next_finish < steps)

        is_open = moved & ~is_finished
        open_row = is_open.argmax(axis=0)[None]
        self._open = {name: rows[name][open_row, slots] for name in _KNOWN_AT_THE_MOVE}
        self._open["valid"] = is_open.any(axis=0)[None]
        self._open["reward"] = reward_before[-1] - reward_before[open_row, slots]
        self._open_observation = {part: array[open_row, slots] for part, array in observation.items()}

        order = np.argsort(~is_finished, axis=0, kind="stable")
        move = (order[:-1], slots)
        finish = (np.minimum(next_finish[move], steps - 1), slots)
        valid = is_finished[move]
        is_last = ~is_finished[order[1:], slots]
        terminated = valid & turns.terminated[finish]
        truncated = valid & ~terminated & (turns.truncated[finish] | is_last)
        led_to = {part: array[finish] for part, array in turns.next_observation().items()}
        return replace(
            turns,
            observation={part: array[order, slots] for part, array in observation.items()},
            reward=valid * (reward_before[finish[0] + 2, slots] - reward_before[move]),
            terminated=terminated,
            truncated=truncated,
            valid=valid,
            final={part: array[truncated] for part, array in led_to.items()},
            terminal={part: array[terminated] for part, array in led_to.items()},
            next_mask=turns.next_mask[finish],
            **{name: rows[name][move] for name in _KNOWN_AT_THE_MOVE},
        )


def _after(first_rows: Arrays, arrays: Arrays) -> Arrays:
    """Each array with its row of `first_rows` in front. Before the first rollout there are none, and zeros stand in."""
    return {
        name: np.concatenate([first_rows.get(name, np.zeros_like(array[:1])), array]) for name, array in arrays.items()
    }
