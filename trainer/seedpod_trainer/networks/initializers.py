"""The weights and normalisers that a network starts with."""

import math

import numpy as np

from seedpod_core.policy.actor import LOG_STD, PolicyDesign
from seedpod_core.policy.background import Background
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Layer, Network
from seedpod_core.policy.observations import Arrays, ObservationLayout, is_image
from seedpod_core.spec.train import NetworkSpec


def initial_weights(network: Network, head_gain: float, rng: np.random.Generator) -> Arrays:
    """Orthogonal matrices and zero biases. A user's encoder gets its own from `custom_weights`."""
    weights = {}
    for layer in network.layers:
        if layer is network.head:
            gain = head_gain
        elif layer is network.memory:
            gain = 1.0
        else:
            gain = math.sqrt(2)
        for name, shape in layer.shapes().items():
            is_bias = len(shape) == 1
            weights[name] = np.zeros(shape, np.float32) if is_bias else _orthogonal(shape, gain, rng)
    if network.memory:
        _initialize_memory(network.memory, weights)
    return weights


def custom_weights(
    spec: NetworkSpec, observations: ObservationLayout, network: Network, rng: np.random.Generator
) -> Arrays:
    """The first weights of the user's encoder, if the network, which sees `observations`, has one."""
    if not network.custom:
        return {}
    from seedpod_trainer.networks.custom.encoder import CustomEncoder  # imports Keras, which takes seconds

    return CustomEncoder(spec, observations).initial_weights(network.custom, int(rng.integers(2**31)))


def initial_policy_weights(spec: NetworkSpec, design: PolicyDesign, rng: np.random.Generator) -> Arrays:
    """Weights whose actions start out near the middle of their range, or evenly spread over the options."""
    weights = initial_weights(design.network, 0.01, rng)
    weights |= custom_weights(spec, design.observations.public(), design.network, rng)
    noise_shape = design.shapes().get(LOG_STD)
    if noise_shape:
        weights[LOG_STD] = np.full(noise_shape, _initial_log_std(spec, design), np.float32)
    return weights


def initial_normalizers(spec: NetworkSpec, observations: ObservationLayout) -> dict[str, RunningMoments]:
    """Empty statistics for each part of the observation that is standardised: all but the images."""
    if not spec.normalize_observations:
        return {}
    return {part: RunningMoments.empty(*shape) for part, shape in observations.shapes().items() if not is_image(part)}


def initial_backgrounds(spec: NetworkSpec, observations: ObservationLayout) -> dict[str, Background]:
    """An empty background for each image. A user's encoder is given the images as they are."""
    if spec.custom or not spec.normalize_observations:
        return {}
    return {part: Background.empty(*shape) for part, shape in observations.shapes().items() if is_image(part)}


def _initial_log_std(spec: NetworkSpec, design: PolicyDesign) -> float:
    if spec.initial_log_std is not None:
        return spec.initial_log_std
    if design.distribution == "gaussian":
        # The noise of all actions together is no longer than 1, or a robot with many joints would only flail.
        return min(-0.5, -0.5 * math.log(design.actions.box_dimensions))
    # State-dependent noise adds up over the last hidden layer, so a wider layer needs less of it for each unit.
    return -0.2 - 0.5 * math.log(design.network.head.inputs)


def _orthogonal(shape: tuple[int, ...], gain: float, rng: np.random.Generator) -> np.ndarray:
    rows, columns = math.prod(shape[:-1]), shape[-1]
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    q *= gain * np.sign(np.diag(r))
    matrix = q if rows >= columns else q.T
    return matrix.reshape(shape).astype(np.float32)


def _initialize_memory(memory: Layer, weights: Arrays) -> None:
    # The bias of an LSTM's forget gate, or a GRU's update gate, sets how long a unit remembers. The units start with
    # time scales from one step, for velocities, to thirty, for cues.
    gate_start = memory.outputs if memory.kind == "lstm" else 0
    weights["memory.b"][gate_start : gate_start + memory.outputs] = np.linspace(-3.5, 3.5, memory.outputs)
    # The gates' inputs get unit variance, however few features there are.
    weights["memory.w"] /= weights["memory.w"].std() * math.sqrt(memory.inputs)
