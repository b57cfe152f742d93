"""One run's folder."""

import hashlib
import json
import logging
import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from seedpod_core import __version__
from seedpod_core.errors import InputError
from seedpod_core.orders import Code, Outcome, RunLabels
from seedpod_core.runs.attempt import EVENTS, METRICS, Attempt
from seedpod_core.runs.checkpoints import Checkpoint, Checkpoints
from seedpod_core.runs.records import (
    FORMAT,
    RUN_FILE,
    STUDY_FILE,
    AttemptRecord,
    Attempts,
    Parent,
    RunRecord,
    encode,
    read_record,
)
from seedpod_core.spec.base import number
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.locations import Location, open_store

_ABANDONED_SECONDS = 600
_RESULT = re.compile(r"results/(\d+)-(\d+)\.json")
_log = logging.getLogger("seedpod")


class RunStore:
    """Reads a run, and lets a trainer begin an attempt at it. Reading executes nothing that the run holds."""

    def __init__(self, location: Location) -> None:
        self.files = open_store(location)
        self.url = self.files.url
        self._attempts = Attempts(self.files)
        self._checkpoints = Checkpoints(self.files, self._attempts)

    def exists(self) -> bool:
        return self.files.has(RUN_FILE)

    def create(
        self, train: TrainSpec, labels: RunLabels | None = None, code: Code | None = None, parent: Parent | None = None
    ) -> None:
        """Make this place a run. If it has become one meanwhile, the first record stays."""
        if self.files.has(STUDY_FILE):
            raise InputError(f"{self.url} is a study's output. Give the run a place of its own.")
        self.files.create(RUN_FILE, encode(RunRecord(train=train, labels=labels, code=code, parent=parent)))

    def record(self) -> RunRecord:
        """What the run is, with the settings and provenance of its latest attempt."""
        first = self._first_record()
        attempts = map(self._attempts.get, range(self._attempts.newest(), 0, -1))
        latest = next(filter(None, attempts), None)
        return (
            self._parsed(first.plain() | {"train": latest.train, "provenance": latest.provenance}) if latest else first
        )

    def identity(self) -> str:
        """A random name that the run gets with its first attempt. A new run in the same place gets another."""
        first = self._attempts.get(1)
        return first.token if first else hashlib.sha256(self.url.encode()).hexdigest()[:16]

    def checkpoints(self) -> list[Checkpoint]:
        """One for each saved step, oldest first."""
        return self._checkpoints.standing()

    def load(self, choice: str | int, names: Sequence[str] | None = None) -> tuple[Checkpoint, dict[str, bytes]]:
        """The `latest` or `best` checkpoint, or that of a step, with all its files or those in `names`."""
        choice = number(choice)
        if choice not in ("latest", "best") and not isinstance(choice, int):
            raise InputError(f"checkpoint: {choice!r} is not latest, best or a step.")
        return self._checkpoints.load(choice, self._first_record().train.evaluation.goal, names)

    def pin(self, step: int) -> None:
        """Keep that checkpoint for ever, because another run starts from it."""
        self._checkpoints.pin(step)

    def metrics(self, having: str | None = None) -> list[dict[str, Any]]:
        """One row for each step at which anything was measured, in order.

        With `having`, only what was reported together with that key. The rest is not even parsed.
        """
        key = b"" if having is None else json.dumps(having).encode() + b":"
        chunks = self._chunks(METRICS)
        rows: dict[int, dict[str, Any]] = {}
        for (name, limit), data in zip(chunks.items(), self.files.read_many(list(chunks)), strict=True):
            try:
                for row in (json.loads(line) for line in data.splitlines() if key in line):
                    if row["step"] <= limit:
                        rows.setdefault(row["step"], {}).update(row)
            except (ValueError, KeyError, TypeError, RecursionError):
                _log.warning("%s/%s is damaged, so some metrics are missing.", self.url, name)
        return [rows[step] for step in sorted(rows)]

    def events(self) -> dict[str, float]:
        """The names of the TensorBoard event chunks that count, in order, each with its last step that does."""
        videos = self.files.names(EVENTS.format("video-"))
        return self._chunks(EVENTS) | dict.fromkeys(videos, float("inf"))

    def save_video_events(self, step: int, data: bytes) -> None:
        """Add the events of a video, which belong to no attempt."""
        self.files.write(EVENTS.format(f"video-{step:012d}"), data)

    def result(self, until: int) -> Outcome | None:
        """How the segment that ends at `until` went, if it has ended."""
        return self.results().get(until)

    def results(self) -> dict[int, Outcome]:
        """The outcome of each finished segment, by the step that it was asked to reach."""
        matches = [match for match in map(_RESULT.fullmatch, self.files.names("results/")) if match]
        if not matches:
            return {}
        head = max([int(match[2]) for match in matches] + [checkpoint.attempt for checkpoint in self.checkpoints()])
        limits = self._attempts.lineage(head)
        outcomes = ((match, read_record(self.files, match[0], Outcome)) for match in matches)
        return {int(m[1]): outcome for m, outcome in outcomes if outcome and outcome.step <= limits.get(int(m[2]), -1)}

    def logs(self) -> str:
        """The logs of all attempts, one after another."""
        return b"".join(self.files.read_many(self.files.names("logs/"))).decode(errors="replace")

    def save_render(self, name: str, data: bytes) -> str:
        """Store a video, and return its path or URL."""
        self.files.write(f"renders/{name}", data)
        return f"{self.url}/renders/{name}"

    def renders(self) -> list[str]:
        """The stored videos, as names for `place.read`."""
        return self.files.names("renders/")

    def begin_attempt(self, train: TrainSpec, resumed_from: int, provenance: Mapping[str, Any]) -> Attempt:
        """Take the next attempt's number, which also proves that the place can be written."""
        self._first_record()
        self.files.sweep(_ABANDONED_SECONDS)
        # Not only at that very step: a trainer that lingers may have pruned it since it was loaded.
        source = next((c.attempt for c in self.checkpoints() if c.step >= resumed_from), None)
        record = AttemptRecord(
            resumed_from=resumed_from,
            continues=source,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            token=secrets.token_hex(8),
            train=train.plain(),
            provenance=dict(provenance),
        )
        attempt = self._attempts.newest() + 1
        while not self.files.create(Attempts.name(attempt), encode(record)):
            attempt += 1
        return Attempt(self.files, attempt, train)

    def _chunks(self, stream: str) -> dict[str, float]:
        pattern = re.compile(re.escape(stream).replace(r"\{\}", r"(\d{1,5})-(\d+)"))
        matches = [match for match in map(pattern.fullmatch, self.files.names(stream.partition("{")[0])) if match]
        matches.sort(key=lambda match: (int(match[1]), int(match[2])))
        limits = self._attempts.lineage(self._attempts.newest())
        return {match[0]: limits[int(match[1])] for match in matches if int(match[1]) in limits}

    def _first_record(self) -> RunRecord:
        url = self.url
        try:
            data = json.loads(self.files.read(RUN_FILE))
            if data["format"] <= FORMAT:
                return self._parsed(data)
        except FileNotFoundError:
            raise self._not_a_run() from None
        except (ValueError, KeyError, TypeError, RecursionError) as fault:
            raise InputError(f"{url}/{RUN_FILE} is damaged, or is not seedpod's: {fault}") from None
        raise InputError(
            f"{url} is stored in format {data['format']}, and seedpod {__version__} reads formats up to {FORMAT}. "
            "Upgrade seedpod to open it."
        )

    def _parsed(self, record: Mapping[str, Any]) -> RunRecord:
        try:
            return RunRecord.parse(record)
        except InputError as fault:
            raise InputError(
                f"The record of {self.url} is damaged, or is from a seedpod newer than {__version__}. {fault}"
            ) from None

    def _not_a_run(self) -> InputError:
        url = self.url
        if self.files.has(STUDY_FILE):
            runs = self.files.child("runs").folders() or ["NAME"]
            return InputError(f"{url} is a study's output. Give one of its runs, as in {url}/runs/{runs[0]}.")
        self.files.names(RUN_FILE)  # raises if what is missing is the whole bucket
        return InputError(f"{url} is not a run: it has no {RUN_FILE}. Give the `--out` of `seedpod train`.")
