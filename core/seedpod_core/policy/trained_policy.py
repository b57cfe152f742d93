"""A trained policy as users call it: one raw observation in, one action out."""

from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays, mask_in
from seedpod_core.policy.snapshot import Snapshot


class Policy:
    """A deterministic policy. It keeps each agent's memory and stacked frames until `reset`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        # By agent: the stacked frames, and the recurrent state.
        self._histories: dict[str, tuple[Arrays, np.ndarray]] = {}

    @property
    def step(self) -> int:
        """How many steps it was trained for."""
        return self.snapshot.step

    def reset(self, agent: Any = None) -> None:
        """Forget the episode so far, of every agent or of one. Call it whenever the environment is reset."""
        if agent is None:
            self._histories.clear()
        else:
            self._histories.pop(str(agent), None)

    def act(self, observation: Any, mask: Any = None, agent: Any = None) -> Any:
        """The action for `env.step`.

        `mask` marks the allowed options, and defaults to the observation's `action_mask`. `agent` is needed only
        where there are several.
        """
        name = self._agent_name(agent)
        actor = self.snapshot.actors[self.snapshot.agents[name]]
        layout = actor.design.observations.public()
        actions = actor.design.actions
        earlier_frames, state = self._histories.get(name) or (None, actor.initial_state(1))
        frames = layout.stack(earlier_frames, layout.encode([observation]))
        if mask is None:
            mask = mask_in(observation)
        if mask is not None:
            mask = actions.flat_mask(mask)
        output, _, next_state = actor.forward(frames, state, mask)
        self._histories[name] = (frames, next_state)
        return actions.decode(actor.mode(output))[0]

    def _agent_name(self, agent: Any) -> str:
        agents = self.snapshot.agents
        if agent is None and len(agents) == 1:
            return next(iter(agents))
        if str(agent) not in agents:
            raise ValueError(f"agent must be one of {', '.join(agents)}, not {agent!s}")
        return str(agent)

    def __repr__(self) -> str:
        return f"<Policy after {self.step:,} steps>"
