"""The networks that suit a task, and their first weights."""

import math

import numpy as np

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import LOG_STD, PolicyDesign
from seedpod_core.policy.network import Layer, Network
from seedpod_core.policy.observations import Arrays, ObservationLayout, is_image
from seedpod_core.spec.train import NetworkSpec

IMAGE_FEATURES = 128


def _image_encoder(part: str, shape: tuple[int, ...]) -> list[Layer]:
    height, width, channels = shape
    side = min(height, width)
    # (filters, kernel, stride)
    stages = [(16, 8, 4), (32, 4, 2), (32, 3, 1)] if side >= 48 else [(16, 4, 2), (16, 3, 2 if side >= 24 else 1)]
    layers = []
    for index, (filters, kernel, stride) in enumerate(stages):
        layers.append(Layer("conv", f"{part}.conv{index}", channels, filters, "relu", kernel, stride))
        height, width, channels = (height - kernel) // stride + 1, (width - kernel) // stride + 1, filters
    return [*layers, Layer("dense", f"{part}.dense", height * width * channels, IMAGE_FEATURES, "relu")]


def _network(spec: NetworkSpec, seen: ObservationLayout, sizes: list[int] | None, outputs: int, last: str) -> Network:
    shapes = seen.shapes()
    encoders = {part: _image_encoder(part, shape) if is_image(part) else [] for part, shape in shapes.items()}
    width = sum(IMAGE_FEATURES if layers else shapes[part][0] for part, layers in encoders.items())
    memory = None if spec.memory == "none" else Layer(spec.memory, "memory", width, spec.memory_size)
    sizes = sizes or ([64, 64] if width <= 16 else [128, 128] if width <= 128 else [256, 256])
    widths = [width + (memory.outputs if memory else 0), *sizes]
    hidden = [Layer("dense", f"hidden{i}", widths[i], size, spec.activation) for i, size in enumerate(sizes)]
    return Network(encoders, memory, hidden, Layer("dense", "head", sizes[-1], outputs, last))


def policy_design(spec: NetworkSpec, observations: ObservationLayout, actions: ActionLayout) -> PolicyDesign:
    last = "tanh" if spec.tanh_mean and not actions.sizes else "linear"
    network = _network(spec, observations.public(), spec.policy_layers, actions.outputs, last)
    return PolicyDesign(observations, actions, network, "categorical" if actions.sizes else spec.noise)


def value_network(spec: NetworkSpec, observations: ObservationLayout) -> Network:
    return _network(spec, observations, spec.value_layers, 1, "linear")


def _orthogonal(shape: tuple[int, ...], gain: float, rng: np.random.Generator) -> np.ndarray:
    rows, columns = math.prod(shape[:-1]), shape[-1]
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    q *= gain * np.sign(np.diag(r))
    return (q if rows >= columns else q.T).reshape(shape).astype(np.float32)


def initial_weights(network: Network, head_gain: float, rng: np.random.Generator) -> Arrays:
    weights = {}
    for layer in network.layers:
        gain = head_gain if layer is network.head else 1.0 if layer is network.memory else math.sqrt(2)
        for name, shape in layer.shapes().items():
            weights[name] = np.zeros(shape, np.float32) if len(shape) == 1 else _orthogonal(shape, gain, rng)
    if memory := network.memory:
        # Units start out with time scales from one step, for velocities, to thirty, for cues.
        keeping = memory.outputs if memory.kind == "lstm" else 0
        weights["memory.b"][keeping : keeping + memory.outputs] = np.linspace(-3.5, 3.5, memory.outputs)
        weights["memory.w"] /= weights["memory.w"].std() * math.sqrt(memory.inputs)  # however few the inputs
    return weights


def initial_policy(spec: NetworkSpec, design: PolicyDesign, rng: np.random.Generator) -> Arrays:
    """Weights whose actions start out near the middle, or evenly spread over the options."""
    weights = initial_weights(design.network, 0.01, rng)
    if shape := design.shapes().get(LOG_STD):
        # State-dependent noise adds up over the last hidden layer, so a wider layer needs less of it per unit.
        default = -0.5 if design.distribution == "gaussian" else -0.2 - 0.5 * math.log(shape[0])
        weights[LOG_STD] = np.full(shape, default if spec.initial_log_std is None else spec.initial_log_std, np.float32)
    return weights
