"""Any Gymnasium or PettingZoo environments as a batch, stepped one after another."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from seedpod_core.policy.observations import MASK_KEY, Arrays, mask_in
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.batch import Episode, Feedback, Heartbeat, Team, View, take
from seedpod_trainer.environments.parallel_api import layers_of, time_limits
from seedpod_trainer.environments.teams import form_teams

PROGRESS_HOOK = "on_training_progress"
ENDLESS_EPISODE = 10_000
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


@dataclass
class _Tally:
    """The episode that one environment is in."""

    live: list[Any] = field(default_factory=list)
    returns: dict[Any, float] = field(default_factory=dict)
    infos: dict[Any, dict[str, Any]] = field(default_factory=dict)
    length: int = 0


class _Gathering:
    """One team's results of one step, filled in slot by slot."""

    def __init__(self, team: Team, environments: int, earlier: View | None) -> None:
        self.team, self.earlier = team, earlier
        slots = environments * len(team.agents)
        self.reward = np.zeros(slots)
        self.terminated, self.truncated = np.zeros(slots, bool), np.zeros(slots, bool)
        self.mask = np.ones((slots, team.actions.outputs), bool) if team.actions.sizes else None
        self.seen: dict[int, Any] = {}
        self.finals: dict[int, Arrays] = {}

    def see(self, slot: int, observation: Any, info: Mapping[str, Any]) -> None:
        self.seen[slot] = observation
        mask = info[MASK_KEY] if MASK_KEY in info else mask_in(observation)
        if mask is not None:
            flat = self.team.actions.flat_mask(mask)
            if self.mask is not None:
                self.mask[slot] = flat

    def cut(self, slot: int, observation: Any) -> None:
        # Encoded at once: the reset that follows may write into the same array.
        layout = self.team.observations
        self.truncated[slot] = True
        earlier = take(self.earlier.observation, [slot]) if self.earlier else None
        self.finals[slot] = layout.stack(earlier, layout.encode([observation]))

    def feedback(self) -> Feedback:
        finals = [self.finals[slot] for slot in sorted(self.finals)]
        final = {part: np.concatenate([one[part] for one in finals]) for part in finals[0]} if finals else None
        return Feedback(self.reward, self.terminated, self.truncated, final)

    def view(self) -> View:
        layout, slots = self.team.observations, sorted(self.seen)
        present = np.zeros(len(self.reward), bool)
        present[slots] = True
        frame = layout.encode([self.seen[slot] for slot in slots]) if slots else {}
        if len(slots) < len(present):
            filled = layout.blank(len(present))
            for part, array in frame.items():
                filled[part][slots] = array
            frame = filled
        if self.earlier is None or layout.frames == 1:
            return View(layout.stack(None, frame), present, self.mask)
        fresh = self.terminated | self.truncated | ~self.earlier.present
        return View(layout.stack(self.earlier.observation, frame, fresh), present, self.mask)


class WorldBatch:
    """Agents may join late and leave early. An episode ends when its environment has none left."""

    def __init__(self, worlds: list[Any], spec: EnvironmentSpec, heartbeat: Heartbeat) -> None:
        self._worlds, self._limit, self._heartbeat = worlds, spec.max_episode_steps or math.inf, heartbeat
        self.teams = form_teams(worlds[0], spec)
        self.views: dict[str, View] = {}
        self.episodes: list[Episode] = []
        self.fps = float(getattr(worlds[0], "metadata", {}).get("render_fps") or 30)
        agents = {str(agent): agent for agent in worlds[0].possible_agents}
        self._places = [
            {
                agents[agent]: (name, index * len(team.agents) + rank)
                for name, team in self.teams.items()
                for rank, agent in enumerate(team.agents)
            }
            for index in range(len(worlds))
        ]
        self._tallies = [_Tally() for _ in worlds]

    def _gatherings(self, views: dict[str, View]) -> dict[str, _Gathering]:
        return {name: _Gathering(team, len(self._worlds), views.get(name)) for name, team in self.teams.items()}

    def start(self, seeds: Sequence[int], repeat: bool) -> None:
        self._repeat = repeat
        # A deterministic policy can go round in circles for ever.
        self._endless = not repeat and self._limit == math.inf and not time_limits(self._worlds[0])
        self._limit = ENDLESS_EPISODE if self._endless else self._limit
        gatherings = self._gatherings({})
        for index, seed in enumerate(seeds):
            self._reset(index, seed, gatherings)
        self.views = {name: gathering.view() for name, gathering in gatherings.items()}

    def _reset(self, index: int, seed: int | None, gatherings: dict[str, _Gathering]) -> None:
        self._heartbeat()
        observations, infos = self._worlds[index].reset(seed=seed)
        self._tallies[index] = _Tally(list(self._worlds[index].agents))
        if not self._tallies[index].live:
            raise ValueError("the environment has no agents after reset()")
        self._show(index, observations, infos, gatherings)

    def _show(self, index: int, observations: Any, infos: Any, gatherings: dict[str, _Gathering]) -> None:
        for agent in self._tallies[index].live:
            name, slot = self._places[index][agent]
            gatherings[name].see(slot, observations[agent], infos.get(agent) or {})

    def step(self, actions: Arrays) -> dict[str, Feedback]:
        gatherings = self._gatherings(self.views)
        for index, tally in enumerate(self._tallies):
            if not tally.live:
                continue
            self._heartbeat()
            self._advance(index, actions, gatherings)
            if not tally.live:
                self.episodes.append(Episode(index, self._numbers(index)))
                if self._repeat:
                    self._reset(index, None, gatherings)
        self.views = {name: gathering.view() for name, gathering in gatherings.items()}
        return {name: gathering.feedback() for name, gathering in gatherings.items()}

    def _advance(self, index: int, actions: Arrays, gatherings: dict[str, _Gathering]) -> None:
        world, tally, places = self._worlds[index], self._tallies[index], self._places[index]
        moves = {agent: actions[places[agent][0]][places[agent][1]] for agent in tally.live}
        observations, rewards, terminations, truncations, infos = world.step(moves)
        tally.length += 1
        out_of_time = tally.length >= self._limit
        if out_of_time and self._endless:
            _warn_of_endless_episodes()
        remaining = [] if out_of_time else list(world.agents)
        for agent in tally.live:
            name, slot = places[agent]
            gatherings[name].reward[slot] = reward = _finite(rewards.get(agent, 0.0))
            tally.returns[agent] = tally.returns.get(agent, 0.0) + reward
            if infos.get(agent):
                tally.infos.setdefault(agent, {}).update(infos[agent])
            if (truncations.get(agent) or out_of_time) and not terminations.get(agent) and agent in observations:
                gatherings[name].cut(slot, observations[agent])
            elif terminations.get(agent) or agent not in remaining:
                gatherings[name].terminated[slot] = True
            else:
                continue
            remaining = [other for other in remaining if other != agent]
        tally.live = remaining
        self._show(index, observations, infos, gatherings)

    def _numbers(self, index: int) -> dict[str, float]:
        """Each number is a mean over the agents that have it."""
        tally = self._tallies[index]
        values: dict[str, list[float]] = {}
        for info in tally.infos.values():
            for key, value in info.items():
                if isinstance(value, _NUMBERS) and math.isfinite(value):
                    values.setdefault(str(key), []).append(float(value))
        values |= {"return": list(tally.returns.values()), "length": [tally.length]}
        for agent, total in tally.returns.items() if len(self.teams) > 1 else ():
            values.setdefault(f"return/{self._places[index][agent][0]}", []).append(total)
        return {key: sum(numbers) / len(numbers) for key, numbers in values.items()}

    def tell_progress(self, step: int, steps: int) -> None:
        for world in self._worlds:
            for layer in layers_of(world):
                if hasattr(type(layer), PROGRESS_HOOK):
                    getattr(layer, PROGRESS_HOOK)(step, steps)

    def render(self) -> list[np.ndarray]:
        *_, innermost = layers_of(self._worlds[0])
        return [*getattr(innermost, "skipped_frames", ()), self._worlds[0].render()]

    def close(self) -> None:
        for world in self._worlds:
            world.close()


@cache
def _warn_of_endless_episodes() -> None:
    logging.getLogger("seedpod").warning(
        "an evaluation episode was cut off after %s steps, as the task has no time limit. "
        "Choose one with environment.maxEpisodeSteps.",
        f"{ENDLESS_EPISODE:,}",
    )


def _finite(reward: Any) -> float:
    if not isinstance(reward, _NUMBERS):
        if np.size(reward) != 1:
            raise ValueError(f"the reward has shape {np.shape(reward)}, but must be one number")
        reward = np.asarray(reward).item()
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}; NaN and infinity cannot be learned from")
    return float(reward)
