"""One policy: its design, weights and normaliser, and the action distribution that they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Network, forward
from seedpod_core.policy.observations import Arrays, ObservationLayout

LOG_STD = "log_std"
FORBIDDEN = -1e9  # the logit of a masked option: finite, so that 0 x its logarithm is 0
VARIANCE_FLOOR = 1e-6


@dataclass(frozen=True)
class PolicyDesign:
    """What is fixed about a policy. `distribution` is `categorical`, `gaussian` or `stateDependent`."""

    observations: ObservationLayout
    actions: ActionLayout
    network: Network
    distribution: str

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each weight."""
        shapes = {name: shape for layer in self.network.layers for name, shape in layer.shapes().items()}
        if self.distribution != "categorical":
            per_feature = (self.network.head.inputs,) if self.distribution == "stateDependent" else ()
            shapes[LOG_STD] = (*per_feature, self.actions.dimensions)
        return shapes


@dataclass(frozen=True)
class Actor:
    """A design with its weights, and the statistics of each normalised part."""

    design: PolicyDesign
    weights: Arrays
    normalizers: dict[str, RunningMoments]

    @cached_property
    def noise_scale(self) -> np.ndarray:
        return np.exp(self.weights[LOG_STD])

    def initial_state(self, rows: int) -> np.ndarray:
        return np.zeros((rows, self.design.network.state_size), np.float32)

    def normalize(self, observation: Arrays) -> Arrays:
        known = self.normalizers
        return {part: known[part].normalize(x) if part in known else x for part, x in observation.items()}

    def forward(
        self, observation: Arrays, state: np.ndarray, mask: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The means or masked logits [B, outputs], the last hidden layer, and the next state."""
        output, hidden, state = forward(self.design.network, self.weights, self.normalize(observation), state)
        return output if mask is None else np.where(mask, output, np.float32(FORBIDDEN)), hidden, state

    def likeliest(self, output: np.ndarray) -> np.ndarray:
        """The raw action [B, dimensions] at the peak of the distribution."""
        groups = self.design.actions.groups
        return np.stack([output[:, group].argmax(axis=1) for group in groups], axis=1) if groups else output
