"""A trained policy as users call it: one raw observation in, one action out."""

from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays, mask_in
from seedpod_core.policy.snapshot import Snapshot


class Policy:
    """A deterministic policy. It keeps each agent's memory and stacked frames until `reset`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._pasts: dict[str, tuple[Arrays, np.ndarray]] = {}

    @property
    def step(self) -> int:
        """How many steps it was trained for."""
        return self.snapshot.step

    def reset(self, agent: Any = None) -> None:
        """Forget the episode so far, of every agent or of one. Call it whenever the environment is reset."""
        if agent is None:
            self._pasts.clear()
        else:
            self._pasts.pop(str(agent), None)

    def act(self, observation: Any, mask: Any = None, agent: Any = None) -> Any:
        """The action for `env.step`.

        `mask` marks the allowed options, and defaults to the observation's `action_mask`. `agent` is needed only
        where there are several.
        """
        agents = self.snapshot.agents
        agent = next(iter(agents)) if agent is None and len(agents) == 1 else str(agent)
        if agent not in agents:
            raise ValueError(f"agent must be one of {', '.join(agents)}, not {agent}")
        actor = self.snapshot.actors[agents[agent]]
        layout, actions = actor.design.observations.public(), actor.design.actions
        earlier, state = self._pasts.get(agent) or (None, actor.initial_state(1))
        frames = layout.stack(earlier, layout.encode([observation]))
        mask = mask_in(observation) if mask is None else mask
        output, _, state = actor.forward(frames, state, None if mask is None else actions.flat_mask(mask))
        self._pasts[agent] = frames, state
        return actions.decode(actor.likeliest(output))[0]

    def __repr__(self) -> str:
        return f"<Policy after {self.step:,} steps>"
