"""Builds the `train` block of each run from the study's spec and the presets that its ledger froze."""

from collections.abc import Iterable, Mapping
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.algorithm_checks import OWN_NOISE, PPO_ONLY_NETWORK_KEYS, unused_block_error
from seedpod_core.spec.algorithms import ALGORITHM_KEYS, DEFAULT_ALGORITHM, check_algorithm_name, settings_key
from seedpod_core.spec.presets import preset_for, resolve
from seedpod_core.spec.settings import canonical_key, flatten, merge, with_settings
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import TrainSpec

_RECORDED_FIELDS = {"train", "seeds", "search", "confirm", "retries", "render", "code", "redo"}
_BY_ALGORITHM = "byAlgorithm"

TrainedRun = tuple[TrainSpec, Mapping[str, Any]]
"""A run's settings, and the values that the search gave it."""


def recorded_spec(spec: StudySpec) -> dict[str, Any]:
    """What the ledger keeps of a spec. Pod settings stay out: they decide nothing, and may hold secrets."""
    return spec.model_dump(mode="json", exclude_unset=True, include=_RECORDED_FIELDS)


def tasks_of(spec: StudySpec) -> list[str]:
    """Every task that the study may train, as written."""
    searched = spec.search.parameters.get("task") if spec.search else None
    return [str(task) for task in searched] if isinstance(searched, list) else [spec.train.task]


def algorithms_of(spec: StudySpec, inherited: str = DEFAULT_ALGORITHM) -> list[str]:
    """Every algorithm that the study may train with. `inherited` is its parent's, which counts if it names none."""
    searched = spec.search.parameters.get("algorithm") if spec.search else None
    if searched is None:
        inherits = spec.train.init_from and spec.train.init_from.inherit
        return [inherited if inherits and "algorithm" not in spec.train.model_fields_set else spec.train.algorithm]
    if not isinstance(searched, list) or not all(isinstance(name, str) for name in searched):
        raise InputError("search.parameters.algorithm: give a list of algorithms, such as [ppo, sac].")
    try:
        return [check_algorithm_name(name) for name in searched]
    except ValueError as error:
        raise InputError(f"search.parameters.algorithm: {error}") from None


def reads_setting(algorithm: str, key: str) -> bool:
    """Whether the dotted `key` means anything to `algorithm`."""
    block, _, rest = key.partition(".")
    if block in ALGORITHM_KEYS:
        return block == settings_key(algorithm)
    return not (algorithm != "ppo" and block == "network" and rest in PPO_ONLY_NETWORK_KEYS)


def freeze_presets(spec: StudySpec, trained: Iterable[TrainedRun] = ()) -> dict[str, dict[str, Any]]:
    """Each task's current preset and defaults. The ledger keeps them, so an upgrade cannot change a study half-way.

    A task has one whole `train` block, or with several algorithms, one for each under `byAlgorithm`. If the ledger
    has lost them, the runs that are already `trained` tell what they were.
    """
    runs = {(train.task, train.algorithm, parameters.get("task")): (train, parameters) for train, parameters in trained}
    searches_tasks = spec.search is not None and "task" in spec.search.parameters
    presets = {}
    for task in tasks_of(spec):
        blocks = {}
        for algorithm in algorithms_of(spec):
            current = resolve({"task": task, "algorithm": algorithm}).plain()
            run = runs.get((preset_for(task)["task"], algorithm, task if searches_tasks else None))
            blocks[algorithm] = _preset_of_run(current, spec, *run) if run else current
        presets[task] = {_BY_ALGORITHM: blocks} if len(blocks) > 1 else next(iter(blocks.values()))
    return presets


def _preset_of_run(
    current: dict[str, Any], spec: StudySpec, train: TrainSpec, parameters: Mapping[str, Any]
) -> dict[str, Any]:
    """The `current` preset, with the run's value for each setting that its study did not choose."""
    chosen = [*flatten(spec.train.given()), *map(canonical_key, parameters), "seed", "initFrom", "task"]
    from_preset = {
        key: value
        for key, value in flatten(train.plain()).items()
        if not any(f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.") for other in chosen)
    }
    return with_settings(current, from_preset)


def added_presets(frozen: Mapping[str, dict[str, Any]], spec: StudySpec) -> dict[str, dict[str, Any]]:
    """What `frozen` lacks for the tasks and algorithms that `spec` searches. Its own blocks stay as they are."""
    searched = spec.search.parameters if spec.search else {}
    added = {}
    for task in tasks_of(spec) if "task" in searched else frozen:
        known = _presets_by_algorithm(frozen[task]) if task in frozen else {}
        algorithms = algorithms_of(spec) if "algorithm" in searched or not known else known
        new = {name: resolve({"task": task, "algorithm": name}).plain() for name in algorithms if name not in known}
        if new:
            added[task] = {_BY_ALGORITHM: known | new}
    return added


def _presets_by_algorithm(frozen: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return frozen.get(_BY_ALGORITHM) or {frozen.get("algorithm", DEFAULT_ALGORITHM): frozen}


def _read_by(algorithm: str, given: dict[str, Any]) -> dict[str, Any]:
    """The part of the study's `train` block that applies to one of its algorithms."""
    block = {key: value for key, value in given.items() if key != "algorithm" and reads_setting(algorithm, key)}
    if "network" in block:
        network = block["network"]
        block["network"] = {key: network[key] for key in network if reads_setting(algorithm, f"network.{key}")}
    return block


class TrainBlocks:
    """Merges three layers: a frozen preset, then the study's `train` block, then a configuration's values.

    The configuration's task and algorithm choose the preset.
    """

    def __init__(self, spec: StudySpec, presets: Mapping[str, dict[str, Any]]) -> None:
        given = spec.train.given()
        self.tasks = list(presets)
        self.algorithms = algorithms_of(spec, next(iter(_presets_by_algorithm(presets[self.tasks[0]]))))
        self._blocks = {}
        for task, frozen in presets.items():
            for algorithm, preset in _presets_by_algorithm(frozen).items():
                self._blocks[task, algorithm] = {**merge(preset, _read_by(algorithm, given)), "task": preset["task"]}

    def block(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The whole block, not yet validated."""
        task = parameters.get("task", self.tasks[0])
        algorithm = parameters.get("algorithm", self.algorithms[0])
        settings = {key: value for key, value in parameters.items() if key not in ("task", "algorithm")}
        return with_settings(self._blocks[task, algorithm], settings)

    def readers_of(self, key: str) -> list[str]:
        """The study's algorithms that read the dotted `key`. Raises InputError if none does."""
        readers = [algorithm for algorithm in self.algorithms if reads_setting(algorithm, key)]
        if readers:
            return readers
        block = key.partition(".")[0]
        if block in ALGORITHM_KEYS:
            raise unused_block_error(block, self.algorithms)
        raise InputError(f"{key}: {OWN_NOISE}")

    def train(self, parameters: Mapping[str, Any], **changes: Any) -> TrainSpec:
        """The validated block, with top-level `changes` such as the seed."""
        return TrainSpec.parse(self.block(parameters) | changes)

    def checked(self, parameters: Mapping[str, Any]) -> TrainSpec:
        """The validated block, after the slower checks between its settings."""
        return resolve(self.block(parameters))
