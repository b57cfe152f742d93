"""The writers of a run: the two built-in ones, and those that `logging.writers` names."""

import logging
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.runs import Attempt, RunRecord, RunStore
from seedpod_core.spec.settings import flatten
from seedpod_core.spec.train import Plugin
from seedpod_trainer.reporting.writers.base import RunInfo, Writer
from seedpod_trainer.reporting.writers.built_in import JsonLinesWriter, TensorBoardWriter
from seedpod_trainer.system.plugins import load_plugin

_WANDB = "seedpod_trainer.reporting.writers.weights_and_biases:WandbWriter"
_log = logging.getLogger("seedpod")


def open_writers(store: RunStore, attempt: Attempt, record: RunRecord, resumed_from: int) -> list[Writer]:
    """Open every writer. This imports the modules that the run names, so the run's code must be trusted."""
    labels = record.labels
    run = RunInfo(
        id=store.identity(),
        name=labels.run if labels else store.url.rpartition("/")[2],
        url=store.url,
        study=labels.study if labels else None,
        configuration=labels.configuration if labels else None,
        settings=flatten(record.train.plain()),
        parameters=labels.parameters if labels else {},
        attempt=attempt.number,
        resumed_from=resumed_from,
    )
    plugins = [_GuardedWriter(plugin.name, _open_plugin(plugin, run)) for plugin in record.train.logging.writers]
    return [JsonLinesWriter(attempt), TensorBoardWriter(attempt, run), *plugins]


def _open_plugin(plugin: Plugin, run: RunInfo) -> Any:
    setting = f"logging.writers: {plugin.name}"
    if plugin.name == "wandb" and find_spec("wandb") is None:
        raise InputError(f"{setting} is not installed. Install it with `pip install 'seedpod[wandb]'`.")
    if plugin.name != "wandb" and ":" not in plugin.name:
        raise InputError(f"{setting} is not a writer. Write wandb, or module:Callable for your own.")
    factory = load_plugin(_WANDB if plugin.name == "wandb" else plugin.name, "logging.writers")
    try:
        writer = factory(run, **plugin.args)
    except Exception as error:
        raise InputError(f"{setting} could not be opened: {type(error).__name__}: {error}") from error
    if not hasattr(writer, "scalars"):
        raise InputError(f"{setting} has no method scalars(step, values). Add one.")
    return writer


class _GuardedWriter:
    """A plug-in whose errors do not end the run, since the metrics are in the run's store anyway."""

    def __init__(self, name: str, writer: Any) -> None:
        self._name = name
        self._writer = writer
        self._warned = False

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self._call("scalars", step, dict(values))

    def histograms(self, step: int, arrays: Mapping[str, np.ndarray]) -> None:
        self._call("histograms", step, arrays)

    def close(self) -> None:
        self._call("close")

    def _call(self, method: str, *arguments: Any) -> None:
        try:
            if hasattr(self._writer, method):
                getattr(self._writer, method)(*arguments)
        except Exception:
            if not self._warned:
                _log.warning(
                    "The writer %s failed. Training goes on, and it is not reported again.", self._name, exc_info=True
                )
            self._warned = True
