"""Refuses settings that a run's algorithm would ignore, or cannot work with."""

from collections.abc import Mapping
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.algorithms import ALGORITHM_KEYS, BUILT_IN_ALGORITHMS, USER_ALGORITHM_KEY, settings_key
from seedpod_core.spec.train import NetworkSpec, TrainSpec

# These describe the Gaussian around a PPO policy's mean. SAC learns its noise, and always squashes with tanh.
PPO_ONLY_NETWORK_KEYS = ("noise", "initialLogStd", "noiseInterval", "tanhMean")
OWN_NOISE = "only ppo reads this. Other algorithms choose their own noise, and would ignore it. Remove it."


def check_algorithm_settings(spec: TrainSpec, given: Mapping[str, Any]) -> None:
    """`given` is the part of the `train` block that the user wrote."""
    for key in ALGORITHM_KEYS:
        if given.get(key) and key != settings_key(spec.algorithm):
            raise unused_block_error(key, [spec.algorithm])
    _check_demonstrations(spec)
    if spec.algorithm != "ppo" and spec.network.memory != "none":
        raise InputError(
            f"network.memory: {spec.algorithm} is given single transitions, not the sequences that a recurrent layer "
            "learns from. Use environment.frameStack, or algorithm: ppo."
        )
    if spec.algorithm != "ppo":
        network, defaults = spec.network.plain(), NetworkSpec().plain()
        for key in PPO_ONLY_NETWORK_KEYS:
            if network.get(key) not in (defaults.get(key), None):
                raise InputError(f"network.{key}: {OWN_NOISE}")


def _check_demonstrations(spec: TrainSpec) -> None:
    if spec.demonstrations is None:
        if spec.steps == 0:
            raise InputError("steps: 0 is behaviour cloning alone. Give demonstrations.data, or at least 1 step.")
        return
    if spec.algorithm not in BUILT_IN_ALGORITHMS:
        raise InputError(
            f"demonstrations: only {' and '.join(BUILT_IN_ALGORITHMS)} learn from them, and {spec.algorithm} would "
            "ignore them. Remove them, or change the algorithm."
        )
    if len(set(spec.environment.policies.values())) > 1:
        raise InputError(
            "demonstrations: a Minari dataset holds the episodes of one policy, and environment.policies names "
            "several. Let the agents share one, or remove the demonstrations."
        )
    if spec.init_from and spec.init_from.keep == "weights":
        raise InputError("demonstrations: cloning them would replace the weights of initFrom. Remove one of the two.")


def check_sharing(algorithm: str, sharing: str, pod_count: int) -> None:
    if sharing == "gradients" and pod_count > 1 and algorithm != "ppo":
        raise InputError(
            f"pods.sharing: only ppo can add up gradients over pods. With {algorithm}, one pod holds the learner and "
            "its replay buffer. Use sharing: experience."
        )


def unused_block_error(key: str, algorithms: list[str]) -> InputError:
    """For settings under `key` that none of `algorithms` reads."""
    owner = "module:Class" if key == USER_ALGORITHM_KEY else key
    return InputError(
        f"{key}: these settings would be ignored, because the algorithm is {' or '.join(algorithms)}. "
        f"Remove them, or set algorithm: {owner}."
    )
