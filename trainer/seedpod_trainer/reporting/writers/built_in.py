"""The two writers that every run has. Both write into the run's own store."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb

from seedpod_core.runs import Attempt
from seedpod_core.spec.algorithms import DEFAULT_ALGORITHM
from seedpod_core.spec.settings import kind_of
from seedpod_trainer.reporting.writers.base import RunInfo
from seedpod_trainer.reporting.writers.event_records import record, restart

_BUCKETS = 30


class JsonLinesWriter:
    """The metrics that reports are made of."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self._attempt.add_metrics({"step": step, **values})

    def histograms(self, step: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Reports show none."""

    def close(self) -> None:
        """The attempt stores what is left when it closes."""


class TensorBoardWriter:
    """Events for TensorBoard, made without TensorFlow."""

    def __init__(self, attempt: Attempt, run: RunInfo) -> None:
        self._attempt = attempt
        settings = {"algorithm": DEFAULT_ALGORITHM, **run.settings}  # a block leaves the default out
        hparams = {key: _hparam(value) for key, value in settings.items() if kind_of(key) != "operational"}
        hparams_record = record(0, summary=hparams_pb(hparams, trial_id=run.name))
        attempt.add_events(restart(run.resumed_from + 1) + hparams_record)

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        scalars = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in values.items() if tag != "step"]
        self._add(step, scalars)

    def histograms(self, step: int, arrays: Mapping[str, np.ndarray]) -> None:
        finite = {tag: np.asarray(array, np.float64)[np.isfinite(array)] for tag, array in arrays.items()}
        histograms = [Summary.Value(tag=tag, histo=_histogram(array)) for tag, array in finite.items() if array.size]
        self._add(step, histograms)

    def close(self) -> None:
        """The attempt stores what is left when it closes."""

    def _add(self, step: int, values: list[Summary.Value]) -> None:
        self._attempt.add_events(record(step, summary=Summary(value=values)))


def _hparam(value: Any) -> bool | int | float | str:
    return value if isinstance(value, bool | int | float | str) else json.dumps(value, ensure_ascii=False)


def _histogram(values: np.ndarray) -> HistogramProto:
    low, high = values.min(), values.max()
    buckets = _BUCKETS if high > low else 1
    counts, edges = np.histogram(values, np.linspace(low, high, buckets + 1))
    return HistogramProto(
        min=low,
        max=high,
        num=values.size,
        sum=values.sum(),
        sum_squares=np.square(values).sum(),
        bucket_limit=edges[1:].tolist(),
        bucket=counts.tolist(),
    )
