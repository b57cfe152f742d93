"""One policy: its design, weights and normaliser, and the action distribution that they give."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.background import Background
from seedpod_core.policy.graph import RAW
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Network, forward
from seedpod_core.policy.observations import Arrays, ObservationLayout

LOG_STD = "log_std"
EPSILON = "epsilon"
FORBIDDEN = -1e9  # the logit of a masked option: finite, so that 0 x its logarithm is 0
VARIANCE_FLOOR = 1e-6
LOG_STD_RANGE = (-5.0, 1.0)  # of the `squashed` distribution

Normalizer = RunningMoments | Background


@dataclass(frozen=True)
class PolicyDesign:
    """What is fixed about a policy. `distribution` says how it explores, and plays no part in deterministic acting.

    - `categorical`: the outputs are logits.
    - `epsilonGreedy`: the outputs are action values, and with probability epsilon any allowed option is taken.
    - `gaussian` and `stateDependent`: noise is added to the outputs.
    - `squashed`: noise is added before the last layer's tanh, and a layer beside that one gives its size.

    Where actions mix continuous and discrete parts, it is that of the continuous ones, and the others are categorical.
    """

    observations: ObservationLayout
    actions: ActionLayout
    network: Network
    distribution: str
    tanh_means: bool = False
    """For mixed actions, whose last layer is linear for the logits' sake: the means then go through tanh."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each weight."""
        shapes = self.network.shapes()
        dimensions = self.actions.box_dimensions
        if self.distribution == "gaussian":
            shapes[LOG_STD] = (dimensions,)
        elif self.distribution == "epsilonGreedy":
            shapes[EPSILON] = ()
        elif self.distribution == "stateDependent":
            shapes[LOG_STD] = (self.network.head.inputs, dimensions)
        elif self.distribution == "squashed":
            shapes[f"{LOG_STD}.w"] = (self.network.head.inputs, dimensions)
            shapes[f"{LOG_STD}.b"] = (dimensions,)
        return shapes


@dataclass(frozen=True)
class Actor:
    """A design with its weights, and the statistics of each part of the observation that is normalised."""

    design: PolicyDesign
    weights: Arrays
    normalizers: Mapping[str, Normalizer]

    @cached_property
    def noise_scale(self) -> np.ndarray:
        return np.exp(self.weights[LOG_STD])

    def initial_state(self, rows: int) -> np.ndarray:
        """The recurrent state at the start of an episode. A feed-forward network's has no columns."""
        return np.zeros((rows, self.design.network.state_size), np.float32)

    def normalize(self, observation: Arrays) -> Arrays:
        normalizers = self.normalizers
        inputs = {part: normalizers[part].normalize(x) if part in normalizers else x for part, x in observation.items()}
        if self.design.network.custom:
            inputs |= {RAW + part: x for part, x in observation.items() if part in normalizers}
        return inputs

    def forward(
        self, observation: Arrays, state: np.ndarray, mask: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The means and masked logits [B, outputs], the last hidden layer, and the next state."""
        output, hidden, state = forward(self.design.network, self.weights, self.normalize(observation), state)
        first_logit = self.design.actions.box_dimensions
        if self.design.tanh_means:
            output[:, :first_logit] = np.tanh(output[:, :first_logit])
        if mask is not None:
            output[:, first_logit:] = np.where(mask, output[:, first_logit:], np.float32(FORBIDDEN))
        return output, hidden, state

    def mode(self, output: np.ndarray) -> np.ndarray:
        """The most likely raw action [B, dimensions]: the means, and the best option of each choice."""
        actions = self.design.actions
        if not actions.sizes:
            return output
        choices = self.best_options(output[:, actions.box_dimensions :])
        if not actions.is_mixed:
            return choices
        return np.concatenate([output[:, : actions.box_dimensions], choices], axis=1, dtype=np.float32)

    def best_options(self, logits: np.ndarray) -> np.ndarray:
        """[B, choices]: the index of each choice's highest logit."""
        return np.stack([logits[:, group].argmax(axis=1) for group in self.design.actions.groups], axis=1)
