"""The JSON files that describe a run and its attempts."""

import json
import logging
from typing import Any, TypeVar

from seedpod_core.orders import Code, RunLabels
from seedpod_core.spec.base import Model
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.base import Store

FORMAT = 1  # of stored runs and studies. A release opens every format up to its own.
RUN_FILE = "run.json"  # marks a store as a run
STUDY_FILE = "study.json"  # marks a store as a study's output
LEDGER_FILE = "ledger.jsonl"

_Record = TypeVar("_Record", bound=Model)
_log = logging.getLogger("seedpod")


class Parent(Model):
    """The checkpoint of another run that this one started from."""

    run: str
    step: int


class RunRecord(Model):
    """What a run is. `train` and `provenance` are those of its latest attempt."""

    format: int = FORMAT
    train: TrainSpec
    labels: RunLabels | None = None
    code: Code | None = None
    parent: Parent | None = None
    provenance: dict[str, Any] = {}


class AttemptRecord(Model):
    """One start of a trainer. Creating this file is what allocates the attempt's number."""

    resumed_from: int
    """The step of the checkpoint that it started from, or 0."""
    continues: int | None
    """The attempt whose checkpoint it resumed from."""
    started: str
    token: str
    """Random, so that two trainers never write the same bytes and both take the number for theirs."""
    train: dict[str, Any]
    """Not validated here, so that a setting of a later release cannot make the whole record unreadable."""
    provenance: dict[str, Any]


def encode_record(record: Model) -> bytes:
    """A record as JSON that people can read."""
    return json.dumps(record.plain(), indent=1).encode() + b"\n"


def read_record(store: Store, name: str, model: type[_Record]) -> _Record | None:
    """A stored record. None if it is gone, and None with a warning if it is damaged."""
    try:
        return model.model_validate_json(store.read(name))
    except FileNotFoundError:
        return None
    except ValueError:
        _log.warning("%s/%s is damaged, and is left out. Restore it from a copy, if you have one.", store.url, name)
        return None
