"""Which attempts of a run count, and up to which step.

Each attempt records the attempt that it continues, and the step that it resumed from. Following those links back from
one attempt gives its *lineage*. Suppose attempt 1 saves step 100, reports step 130 and is killed, and attempt 2 resumes
from step 100. In the lineage of attempt 2, attempt 1 counts up to step 100: its later steps were trained again.

That holds whenever a file was written, so an old trainer that is still running cannot corrupt the run.
"""

import math
import re

from seedpod_core.runs.records import AttemptRecord, read_record
from seedpod_core.store.base import Store

_RECORD_NAME = re.compile(r"attempts/(?P<number>\d+)\.json")
# For each folder of a run, where the names of its files have the number of the attempt that wrote them.
_ATTEMPT_IN_NAME = {
    "attempts/": _RECORD_NAME,
    "checkpoints/": re.compile(r"checkpoints/\d{12,15}-(?P<number>\d{4,5})-\d+/.+"),
    "results/": re.compile(r"results/\d{12,15}-(?P<number>\d{4,5})\.json"),
    "metrics/": re.compile(r"metrics/(?P<number>\d{4,5})-\d{7,}\.jsonl"),
    "events/": re.compile(r"events/events\.out\.tfevents\.(?P<number>\d{4,5})-\d{7,}"),
    "logs/": re.compile(r"logs/(?P<number>\d{4,5})-\d{7,}\.log"),
    "replay/": re.compile(r"replay/(?P<number>\d{4,5})-\d{7,}-\w+\.npz"),
}


def attempt_record_name(number: int) -> str:
    """Where an attempt's record is stored in its run."""
    return f"attempts/{number:04d}.json"


class Lineage:
    """A chain of attempts, each with the last of its steps that counts. No other attempt counts at all."""

    def __init__(self, last_steps: dict[int, float]) -> None:
        self.last_steps = last_steps

    def counts(self, attempt: int, step: int) -> bool:
        """Whether what `attempt` wrote at `step` is part of the run."""
        return attempt in self.last_steps and step <= self.last_steps[attempt]


class AttemptHistory:
    """Reads the records of a run's attempts. They never change, so each is read once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._records: dict[int, AttemptRecord | None] = {}

    def newest(self) -> int:
        """The highest attempt number so far, or 0."""
        matches = map(_RECORD_NAME.fullmatch, self._store.names("attempts/"))
        return max((int(match["number"]) for match in matches if match), default=0)

    def highest_in_use(self) -> int:
        """The highest attempt number in the name of any file, or 0. It is above `newest` if records are lost."""
        numbers = [0]
        for folder, pattern in _ATTEMPT_IN_NAME.items():
            numbers += [int(match["number"]) for match in map(pattern.fullmatch, self._store.names(folder)) if match]
        return max(numbers)

    def record(self, number: int) -> AttemptRecord | None:
        """That attempt's record, or None if it is missing or damaged."""
        if number not in self._records:
            self._records[number] = read_record(self._store, attempt_record_name(number), AttemptRecord)
        return self._records[number]

    def newest_record(self) -> AttemptRecord | None:
        """The record of the newest attempt that has a readable one."""
        for number in range(self.newest(), 0, -1):
            if record := self.record(number):
                return record
        return None

    def lineage(self, attempt: int) -> Lineage:
        """`attempt`, all of whose steps count, and the attempts that led to it."""
        last_steps: dict[int, float] = {}
        last_step = math.inf
        while attempt > 0:
            last_steps[attempt] = last_step
            record = self.record(attempt)
            if record is None:
                attempt -= 1  # the guess that loses nothing is that it continued the attempt before it
            else:
                last_step = min(last_step, record.resumed_from)
                attempt = min(record.continues or 0, attempt - 1)  # always downwards, even if the record is wrong
        return Lineage(last_steps)
