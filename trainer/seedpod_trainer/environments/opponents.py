"""Who plays the other sides when a turn-based game is scored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.spec.train import RANDOM_OPPONENT
from seedpod_trainer.environments.random_actions import action_mask, random_action
from seedpod_trainer.system.plugins import load_plugin


class Opponent:
    """Plays one game for every agent but the `scored` one. Seeds take the sides in turn."""

    def __init__(self, name: str, agents: list[Any], seed: int) -> None:
        self.name = name
        self.scored = agents[seed % len(agents)]
        self._rng = np.random.default_rng([seed, len(agents)])  # not the game's own stream, which the seed alone gives
        self._choose = None if name == RANDOM_OPPONENT else load_plugin(name, "evaluation.opponent")

    def act(self, layout: ActionLayout, observation: Any, info: Mapping[str, Any]) -> Any:
        if self._choose:
            return self._choose(observation, action_mask(observation, info))
        return random_action(layout, observation, info, self._rng)

    def outcome(self, returns: Mapping[Any, float]) -> dict[str, float]:
        """Whether the scored agent's return beat all the others', in all and for its side."""
        own = returns.get(self.scored, 0.0)
        best_other = max((total for agent, total in returns.items() if agent != self.scored), default=0.0)
        outcome = {"win": own > best_other, "draw": own == best_other, "loss": own < best_other}
        return {f"{key}{side}": float(value) for side in ("", f"/{self.scored}") for key, value in outcome.items()}
