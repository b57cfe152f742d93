"""The JSON files that say what a run is, and which of its attempts count."""

import json
import logging
import math
import re
from typing import Any, TypeVar

from seedpod_core.orders import Code, RunLabels
from seedpod_core.spec.base import Model
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.base import Store

FORMAT = 1
RUN_FILE, STUDY_FILE = "run.json", "study.json"  # what marks a place as a run, or as a study's output

_ATTEMPT = re.compile(r"attempts/(\d+)\.json")
_M = TypeVar("_M", bound=Model)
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
    continues: int | None
    """The attempt whose checkpoint it resumed from."""
    started: str
    token: str
    """Random, so that two trainers never write the same bytes and both take the number for theirs."""
    train: dict[str, Any]
    """Not validated here, so that a setting of a later release cannot make the whole record unreadable."""
    provenance: dict[str, Any]


def encode(record: Model) -> bytes:
    """A record as JSON that people can read."""
    return json.dumps(record.plain(), indent=1).encode() + b"\n"


def read_record(place: Store, name: str, model: type[_M]) -> _M | None:
    """A stored record. None if it is gone, and None with a warning if it is damaged."""
    try:
        return model.model_validate_json(place.read(name))
    except FileNotFoundError:
        return None
    except ValueError:
        _log.warning("%s/%s is damaged, and is left out.", place.url, name)
        return None


class Attempts:
    """The attempts of one run. Their files never change, so each is read once."""

    def __init__(self, place: Store) -> None:
        self._place = place
        self._known: dict[int, AttemptRecord | None] = {}

    @staticmethod
    def name(number: int) -> str:
        return f"attempts/{number:04d}.json"

    def newest(self) -> int:
        """The highest number so far, or 0."""
        matches = map(_ATTEMPT.fullmatch, self._place.names("attempts/"))
        return max((int(match[1]) for match in matches if match), default=0)

    def get(self, number: int) -> AttemptRecord | None:
        if number not in self._known:
            self._known[number] = read_record(self._place, self.name(number), AttemptRecord)
        return self._known[number]

    def lineage(self, head: int) -> dict[int, float]:
        """The attempts that led to `head`, each with the last of its steps that counts.

        What an attempt wrote beyond the checkpoint that its successor resumed from was done again, and does not count.
        This holds whenever it was written, which is why a pod that lingers cannot corrupt the run.
        """
        limits: dict[int, float] = {}
        number, limit = head, math.inf
        while number > 0:
            limits[number] = limit
            if record := self.get(number):
                number, limit = min(record.continues or 0, number - 1), min(limit, record.resumed_from)
            else:  # with its record lost, the guess that loses nothing is that it went on from the one before
                number -= 1
        return limits
