"""Whether a checkpoint's networks can take the place of a run's new ones."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict

from seedpod_core.errors import InputError
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.graph import CUSTOM, Graph
from seedpod_core.policy.observations import Arrays, is_image


class CheckpointMismatchError(InputError):
    """The checkpoint was made for other agents, spaces or networks."""


def describe_policy(actor: Actor) -> dict[str, object]:
    """The aspects in which two policies must agree to share weights."""
    design = actor.design
    return {
        "observation": design.observations.shapes(),
        "action": (design.distribution, design.actions.outline),
        "network.custom": describe_encoder(design.network.custom),
        "policy network": [(layer.kind, layer.outputs, layer.activation) for layer in design.network.layers],
        "tanh on the means of mixed actions": design.tanh_means,
        # A background is not compared: it goes with the weights, which may have been trained without one.
        "normalised parts": [part for part in actor.normalizers if not is_image(part)],
    }


def describe_encoder(graph: Graph | None) -> str:
    """A user's encoder in brief. Its function may have been edited, so the whole graph counts."""
    if graph is None:
        return "not set"
    weights = sum(math.prod(shape) for shape in graph.shapes().values())
    digest = hashlib.sha256(json.dumps(asdict(graph), sort_keys=True).encode()).hexdigest()
    return f"a model of {weights:,} weights (fingerprint {digest[:8]})"


def matrix_shapes(weights: Arrays) -> dict[str, tuple[int, ...]]:
    """A network's shape in brief: its biases follow from its matrices, except in a user's encoder."""
    return {name: array.shape for name, array in weights.items() if array.ndim > 1 or name.startswith(CUSTOM)}


def require_same(stored: Mapping[str, object], new: Mapping[str, object]) -> None:
    """Refuse a checkpoint at the first aspect in which its description differs from the run's."""
    for aspect in new:
        if stored[aspect] != new[aspect]:
            raise CheckpointMismatchError(
                f"the checkpoint's {aspect} is {stored[aspect]}, but this run's is {new[aspect]}. "
                "The spaces and the `network` settings must be the same."
            )
