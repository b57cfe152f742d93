"""Turning the results of single agents into the arrays of their team."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.environments.batch import PolicyInput, StepResult, Team, select_rows
from seedpod_trainer.environments.random_actions import action_mask


class TeamBuffer:
    """One team's results of one step, filled in slot by slot. `previous` is its input before that step."""

    def __init__(self, team: Team, environments: int, previous: PolicyInput | None) -> None:
        self._team = team
        self._previous = previous
        slots = environments * len(team.agents)
        self.reward = np.zeros(slots)
        self._terminated = np.zeros(slots, bool)
        self._truncated = np.zeros(slots, bool)
        self._mask = np.ones((slots, team.actions.options), bool) if team.actions.sizes else None
        self._observations: dict[int, Any] = {}
        self._final_observations: dict[int, Arrays] = {}
        self._final_masks: dict[int, np.ndarray] = {}
        self._terminal_observations: dict[int, Arrays] = {}

    def set_observation(self, slot: int, observation: Any, info: Mapping[str, Any]) -> None:
        """Record what a slot's agent sees next, and its action mask if `info` or the observation holds one."""
        self._observations[slot] = observation
        mask = action_mask(observation, info)
        if mask is not None:
            flat_mask = self._team.actions.flat_mask(mask)  # also refuses a mask for Box actions
            if self._mask is not None:
                self._mask[slot] = flat_mask

    def set_truncated(self, slot: int, observation: Any, info: Mapping[str, Any]) -> None:
        """Record that a slot's episode was cut off, and the observation and action mask that it ended on."""
        self._truncated[slot] = True
        self._final_observations[slot] = self._encode_last(slot, observation)
        mask = action_mask(observation, info)
        if mask is not None:
            with suppress(ValueError):  # no action follows, so an environment may well allow none
                self._final_masks[slot] = self._team.actions.flat_mask(mask)

    def set_terminated(self, slot: int, observation: Any) -> None:
        """Record that a slot's episode really ended, and on which observation."""
        self._terminated[slot] = True
        try:
            self._terminal_observations[slot] = self._encode_last(slot, observation)
        except (ValueError, OverflowError):
            # No value is estimated from it, so environments get away with None or NaN here. The one before stands in.
            assert self._previous
            self._terminal_observations[slot] = select_rows(self._previous.observation, [slot])

    def _encode_last(self, slot: int, observation: Any) -> Arrays:
        """An episode's last observation is encoded at once, as the reset that follows may write into its array."""
        layout = self._team.observations
        earlier_frames = select_rows(self._previous.observation, [slot]) if self._previous else None
        return layout.stack(earlier_frames, layout.encode([observation]))

    @property
    def raw_observations(self) -> list[Any]:
        return list(self._observations.values())

    def step_result(self) -> StepResult:
        final_mask = None
        if self._final_masks:
            everything = np.ones(self._team.actions.options, bool)
            final_mask = np.array(
                [self._final_masks.get(slot, everything) for slot in sorted(self._final_observations)]
            )
        final = _in_slot_order(self._final_observations)
        terminal = _in_slot_order(self._terminal_observations)
        return StepResult(self.reward, self._terminated, self._truncated, final, terminal, final_mask)

    def policy_input(self) -> PolicyInput:
        """The team's next input. Slots that got no observation are absent, and padded with zeros."""
        layout = self._team.observations
        slots = sorted(self._observations)
        present = np.array([slot in self._observations for slot in range(len(self.reward))])
        frame = layout.encode([self._observations[slot] for slot in slots]) if slots else {}
        if len(slots) < len(present):
            padded = layout.blank(len(present))
            for part, array in frame.items():
                padded[part][slots] = array
            frame = padded
        if self._previous is None or layout.frames == 1:
            return PolicyInput(layout.stack(None, frame), present, self._mask)
        new_episode = self._terminated | self._truncated | ~self._previous.present
        return PolicyInput(layout.stack(self._previous.observation, frame, new_episode), present, self._mask)


def _in_slot_order(observations: dict[int, Arrays]) -> Arrays | None:
    if not observations:
        return None
    rows = [observations[slot] for slot in sorted(observations)]
    return {part: np.concatenate([row[part] for row in rows]) for part in rows[0]}
