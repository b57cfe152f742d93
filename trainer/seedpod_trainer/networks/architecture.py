"""The layers of the networks that suit a task's spaces and the `network` settings."""

from dataclasses import replace
from typing import NamedTuple

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.network import NORMALIZED_RELU, Layer, Network
from seedpod_core.policy.observations import ObservationLayout, is_image
from seedpod_core.spec.train import NetworkSpec

IMAGE_FEATURES = 128


class _Convolution(NamedTuple):
    filters: int
    kernel: int
    stride: int


def policy_design(spec: NetworkSpec, observations: ObservationLayout, actions: ActionLayout) -> PolicyDesign:
    """PPO's policy."""
    return build_policy(spec, observations, actions, spec.noise, spec.tanh_mean)


def build_policy(
    spec: NetworkSpec, observations: ObservationLayout, actions: ActionLayout, noise: str, tanh: bool
) -> PolicyDesign:
    """A policy whose continuous actions, if it has any, explore with `noise`, and have `tanh` on their means."""
    head_activation = "tanh" if tanh and not actions.sizes else "linear"
    network = build_network(spec, observations.public(), spec.policy_layers, actions.outputs, head_activation)
    distribution = noise if actions.low else "categorical"
    return PolicyDesign(observations, actions, network, distribution, tanh_means=tanh and actions.is_mixed)


def value_network(spec: NetworkSpec, observations: ObservationLayout) -> Network:
    return build_network(spec, observations, spec.value_layers, 1)


def with_normalized_layers(network: Network) -> Network:
    """It has the same weights, and follows a moving target much faster than a plain network."""
    return replace(network, hidden=[replace(layer, activation=NORMALIZED_RELU) for layer in network.hidden])


def build_network(
    spec: NetworkSpec,
    observations: ObservationLayout,
    hidden_sizes: list[int] | None,
    outputs: int,
    head_activation: str = "linear",
) -> Network:
    """The user's encoder or one for each image, any memory, the hidden layers, and a head of `outputs` units."""
    encoders: dict[str, list[Layer]] = {}
    custom = None
    if spec.custom:
        from seedpod_trainer.networks.custom.encoder import CustomEncoder  # imports Keras, which takes seconds

        custom = CustomEncoder(spec, observations).graph()
        features = custom.features
    else:
        features = 0
        for part, shape in observations.shapes().items():
            encoders[part] = _image_encoder(part, shape) if is_image(part) else []
            features += IMAGE_FEATURES if is_image(part) else shape[0]

    memory = None
    width = features
    if spec.memory != "none":
        memory = Layer(spec.memory, "memory", features, spec.memory_size)
        width += spec.memory_size

    hidden = []
    for index, size in enumerate(hidden_sizes or _default_hidden_sizes(features)):
        hidden.append(Layer("dense", f"hidden{index}", width, size, spec.activation or "tanh"))
        width = size
    return Network(encoders, memory, hidden, Layer("dense", "head", width, outputs, head_activation), custom)


def _default_hidden_sizes(features: int) -> list[int]:
    if features <= 16:
        return [64, 64]
    return [128, 128] if features <= 128 else [256, 256]


def _convolutions(shorter_side: int) -> list[_Convolution]:
    if shorter_side >= 48:
        return [_Convolution(16, 8, 4), _Convolution(32, 4, 2), _Convolution(32, 3, 1)]
    last_stride = 2 if shorter_side >= 24 else 1
    return [_Convolution(16, 4, 2), _Convolution(16, 3, last_stride)]


def _image_encoder(part: str, shape: tuple[int, ...]) -> list[Layer]:
    height, width, channels = shape
    layers = []
    for index, (filters, kernel, stride) in enumerate(_convolutions(min(height, width))):
        layers.append(Layer("conv", f"{part}.conv{index}", channels, filters, "relu", kernel, stride))
        height = (height - kernel) // stride + 1
        width = (width - kernel) // stride + 1
        channels = filters
    return [*layers, Layer("dense", f"{part}.dense", height * width * channels, IMAGE_FEATURES, "relu")]
