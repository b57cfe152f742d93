"""Builds the `train` block of each run from the study's spec and the presets that its ledger froze."""

from collections.abc import Mapping
from typing import Any

from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import merge, with_settings
from seedpod_core.spec.study import StudySpec
from seedpod_core.spec.train import TrainSpec

_RECORDED_FIELDS = {"train", "seeds", "search", "confirm", "retries", "render", "code"}


def recorded(spec: StudySpec) -> dict[str, Any]:
    """What the ledger keeps of a spec. Pod settings stay out: they decide nothing, and may hold secrets."""
    return spec.model_dump(mode="json", exclude_unset=True, include=_RECORDED_FIELDS)


def tasks_of(spec: StudySpec) -> list[str]:
    """Every task that the study may train, as written."""
    searched = spec.search.parameters.get("task") if spec.search else None
    return [str(task) for task in searched] if isinstance(searched, list) else [spec.train.task]


def freeze_presets(spec: StudySpec) -> dict[str, dict[str, Any]]:
    """Each task's current preset and defaults. The ledger keeps them, so an upgrade cannot change a study half-way."""
    return {task: resolve({"task": task}).plain() for task in tasks_of(spec)}


class TrainBlocks:
    """Merges three layers: the task's frozen preset, then the study's `train` block, then a configuration's values."""

    def __init__(self, spec: StudySpec, presets: Mapping[str, dict[str, Any]]) -> None:
        given = spec.train.given()
        self._default_task = next(iter(presets))
        self._blocks = {task: {**merge(preset, given), "task": preset["task"]} for task, preset in presets.items()}

    def block(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The whole block, not yet validated."""
        block = self._blocks[parameters.get("task", self._default_task)]
        settings = {key: value for key, value in parameters.items() if key != "task"}
        return with_settings(block, settings)

    def train(self, parameters: Mapping[str, Any], **changes: Any) -> TrainSpec:
        """The validated block, with top-level `changes` such as the seed."""
        return TrainSpec.parse(self.block(parameters) | changes)

    def checked(self, parameters: Mapping[str, Any]) -> TrainSpec:
        """The validated block, after the slower checks between its settings."""
        return resolve(self.block(parameters))
