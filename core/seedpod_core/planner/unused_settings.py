"""Refuses a study with settings that no configuration would use, or that its algorithms cannot work with."""

from collections.abc import Callable, Container, Iterator
from itertools import product
from typing import Any, NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.planner.space import NumericRange, SearchSpace, settings_under
from seedpod_core.planner.train_blocks import TrainBlocks, reads_setting
from seedpod_core.spec.algorithm_checks import check_algorithm_settings
from seedpod_core.spec.algorithms import ALGORITHM_KEYS
from seedpod_core.spec.settings import flatten, kind_of
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import NetworkSpec


class _Requirement(NamedTuple):
    """What another setting, `key`, must be for a setting to have an effect."""

    key: str
    is_met: Callable[[Any], bool]
    wording: str


_KL_OBJECTIVE = _Requirement("ppo.objective", lambda value: value == "kl", "kl")
_MEMORY = _Requirement("network.memory", lambda value: value != "none", "lstm or gru")
_REQUIREMENTS = {
    "ppo.clipRange": [_Requirement("ppo.objective", lambda value: value == "clip", "clip")],
    "ppo.klTarget": [_KL_OBJECTIVE],
    "ppo.klInitialPenalty": [_KL_OBJECTIVE],
    "ppo.klCutoffWeight": [_KL_OBJECTIVE],
    "ppo.klCutoffFactor": [_KL_OBJECTIVE, _Requirement("ppo.klCutoffWeight", lambda value: value > 0, "above 0")],
    "ppo.horizonGrowth": [_Requirement("ppo.discount", lambda value: value is None or value < 1, "below 1")],
    "ppo.sequenceLength": [_MEMORY],
    "network.memorySize": [_MEMORY],
    "network.noiseInterval": [_Requirement("network.noise", lambda value: value == "stateDependent", "stateDependent")],
}


def _choices_of(key: str, algorithm: str, blocks: TrainBlocks, space: SearchSpace) -> Iterator[dict[str, Any]]:
    """Parameters that between them give the setting `key` each of its values under `algorithm`, or a range's ends."""
    choices: list[dict[str, Any]] = [{}]
    for searched, dimension in space.dimensions.items():
        if f"{key}.".startswith(f"{searched}."):
            values = [dimension.low, dimension.high] if isinstance(dimension, NumericRange) else dimension
            choices = [{searched: value} for value in values]
    for task, choice in product(blocks.tasks, choices):
        yield {"task": task, "algorithm": algorithm, **choice}


def check_algorithms(spec: StudySpec, blocks: TrainBlocks, space: SearchSpace) -> None:
    """Raise an InputError for settings that no algorithm of the study reads, or memory that one cannot use."""
    given = spec.train.given()
    for key in ALGORITHM_KEYS:
        if given.get(key):
            blocks.readers_of(key)
    default_network = NetworkSpec().plain()
    for key, value in given.get("network", {}).items():
        if value not in (default_network.get(key), None):
            blocks.readers_of(f"network.{key}")
    for algorithm in blocks.algorithms:
        for parameters in _choices_of("network.memory", algorithm, blocks, space):
            check_algorithm_settings(blocks.train(parameters), given={})


def _why_no_effect(key: str, blocks: TrainBlocks, space: SearchSpace) -> str | None:
    if kind_of(key) == "operational":
        return f"{key} does not affect what is learned. Set one value in the train block."
    algorithms = [algorithm for algorithm in blocks.algorithms if reads_setting(algorithm, key)]
    for needed in _REQUIREMENTS.get(key, []):
        choices = (choice for algorithm in algorithms for choice in _choices_of(needed.key, algorithm, blocks, space))
        if not any(needed.is_met(flatten(blocks.block(choice))[needed.key]) for choice in choices):
            return f"{key} has an effect only if {needed.key} is {needed.wording}. Set that, or search something else."
    return None


def check_search_has_effect(blocks: TrainBlocks, space: SearchSpace, accepted: Container[str] = ()) -> None:
    """Raise an InputError for a searched key whose values would all train alike, unless it is `accepted` already."""
    for key, dimension in space.dimensions.items():
        if key in accepted or (not isinstance(dimension, NumericRange) and len(dimension) < 2):
            continue
        settings = [key] if isinstance(dimension, NumericRange) else settings_under(key, dimension)
        reasons = [_why_no_effect(setting, blocks, space) for setting in settings]
        if all(reasons):
            raise InputError(f"search.parameters.{key}: every value would give the same result. {reasons[0]}")
