"""Reading a run, and beginning an attempt at it. The package's docstring shows the layout."""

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
from seedpod_core.runs.attempt import EVENTS, LOG, METRICS, Attempt
from seedpod_core.runs.checkpoint_folders import MANIFEST
from seedpod_core.runs.checkpoints import Checkpoint, Goal, RunCheckpoints
from seedpod_core.runs.lineage import AttemptHistory, attempt_record_name
from seedpod_core.runs.metrics_files import StoredMetrics
from seedpod_core.runs.records import (
    FORMAT,
    LEDGER_FILE,
    RUN_FILE,
    STUDY_FILE,
    AttemptRecord,
    Parent,
    RunRecord,
    encode_record,
    read_record,
)
from seedpod_core.spec.base import number
from seedpod_core.spec.train import TrainSpec
from seedpod_core.store.locations import Location, open_store

_ABANDONED_DRAFT_SECONDS = 600  # a younger draft may belong to a trainer that is still running
_RESULT_NAME = re.compile(r"results/(?P<until>\d+)-(?P<attempt>\d+)\.json")
_VIDEO_EVENTS_NAME = re.compile(re.escape(EVENTS.format("video-")) + r"\d+")
_VIDEO_NAME = re.compile(r"renders/[^./][^/]*\.mp4")  # not the hidden files that file browsers add
_START_AGAIN = "move the run's folder elsewhere and train it again from the start"
_log = logging.getLogger("seedpod")


def lost_study_file_error(url: str) -> InputError:
    """The error for a study's output that has lost only the file that marks it as one."""
    return InputError(
        f"{url}/{STUDY_FILE} is missing, though the study's other files are there. Restore it from a copy, or use "
        "`seedpod run` with the study's file to write it again."
    )


class RunStore:
    """Reads a run, and lets a trainer begin an attempt at it. Reading executes nothing that the run holds."""

    def __init__(self, location: Location) -> None:
        self.files = open_store(location)
        self.url = self.files.url
        self._attempts = AttemptHistory(self.files)
        self._checkpoints = RunCheckpoints(self.files, self._attempts)

    def exists(self) -> bool:
        """Whether a run has been created here."""
        return self.files.has(RUN_FILE)

    def has_files(self) -> bool:
        """Whether any of a run's files is here, though `run.json` may be lost."""
        return self.exists() or self._attempts.highest_in_use() > 0

    def check_nothing_is_lost(self) -> None:
        """Raise an InputError if training here would start again from step 0 only because files are lost."""
        if not self.has_files():
            return
        self.first_record()
        if not self.checkpoints():
            self._check_no_checkpoint_is_lost()
            self._warn_of_lost_manifests()

    def create(
        self, train: TrainSpec, labels: RunLabels | None = None, code: Code | None = None, parent: Parent | None = None
    ) -> None:
        """Write the run's record. If there is one already, it stays."""
        if self.files.has(STUDY_FILE) or self.files.has(LEDGER_FILE):
            raise InputError(f"{self.url} is a study's output. Give the run a place of its own.")
        self.files.create(RUN_FILE, encode_record(RunRecord(train=train, labels=labels, code=code, parent=parent)))

    def record(self) -> RunRecord:
        """What the run is, with the settings and provenance of its latest attempt."""
        return self.updated_record(self.first_record())

    def updated_record(self, first: RunRecord) -> RunRecord:
        """As `record`, for a caller that has read `first_record` already."""
        latest = self._attempts.newest_record()
        if latest is None or (latest.train, latest.provenance) == (first.train.plain(), first.provenance):
            return first
        return self._parse_record(first.plain() | {"train": latest.train, "provenance": latest.provenance})

    def first_record(self) -> RunRecord:
        """run.json as it was created, or an InputError that says why it cannot be read."""
        url = self.url
        try:
            data = json.loads(self.files.read(RUN_FILE))
            if data["format"] <= FORMAT:
                return self._parse_record(data)
        except FileNotFoundError:
            raise self._not_a_run_error() from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{url}/{RUN_FILE} is damaged, or is not seedpod's: {error}. Restore it from a copy, or {_START_AGAIN}."
            ) from None
        raise InputError(
            f"{url} is stored in format {data['format']}, and seedpod {__version__} reads formats up to {FORMAT}. "
            "Upgrade seedpod to open it."
        )

    def identity(self) -> str:
        """A random name that the run gets with its first attempt. A new run at the same location gets another."""
        first = self._attempts.record(1)
        return first.token if first else hashlib.sha256(self.url.encode()).hexdigest()[:16]

    def checkpoints(self) -> list[Checkpoint]:
        """One for each saved step, oldest first."""
        return self._checkpoints.current()

    def has_checkpoint_at(self, step: int) -> bool:
        """Whether a folder of that step has a manifest. This reads no file."""
        return any(name.endswith(f"/{MANIFEST}") for name in self.files.names(f"checkpoints/{step:012d}-"))

    def load(self, choice: str | int, names: Sequence[str] | None = None) -> tuple[Checkpoint, dict[str, bytes]]:
        """The `latest` or `best` checkpoint, or that of a step, with all its files or those in `names`."""
        choice = number(choice)
        if choice not in ("latest", "best") and not isinstance(choice, int):
            raise InputError(f"checkpoint: {choice!r} is not latest, best or a step.")
        goal = self.first_record().train.evaluation.goal
        trained_to = max((outcome.step for outcome in self.results().values()), default=0)
        saved = self.checkpoints()
        if not saved:
            self._check_no_checkpoint_is_lost()
        self._warn_of_lost_manifests()
        if saved and saved[-1].step < trained_to:
            _log.warning(
                "%s/checkpoints has lost step %d, and ends at step %d. Restore it from a copy, or train the run again.",
                self.url,
                trained_to,
                saved[-1].step,
            )
        checkpoint, files = self._checkpoints.load(choice, goal, names)
        if choice == "best" and saved:
            self._warn_if_best_is_lost(checkpoint, goal, saved[-1].step)
        return checkpoint, files

    def pin(self, step: int) -> None:
        """Keep that checkpoint for ever, because another run starts from it."""
        self._checkpoints.pin(step)

    def metrics(self, having: str | None = None) -> list[dict[str, Any]]:
        """One row for each step at which anything was measured, in order.

        With `having`, only what was reported together with that key. The rest is not even parsed.
        """
        return self.read_metrics(having).rows

    def read_metrics(self, having: str | None = None) -> StoredMetrics:
        """As `metrics`, but the result also tells where rows are lost."""
        newest = self._attempts.newest()
        chunks = self._chunks_that_count(METRICS, newest)
        lineage = self._attempts.lineage(newest)
        records = [self._attempts.record(attempt) for attempt in lineage.last_steps]
        metrics = StoredMetrics([record.resumed_from for record in records if record], having)
        for (name, last_step), data in zip(chunks.items(), self.files.read_many(list(chunks)), strict=True):
            metrics.add_chunk(f"{self.url}/{name}", data, last_step)
        return metrics

    def events(self) -> dict[str, float]:
        """The names of the TensorBoard event files to show, in order, each with the last of its steps that counts."""
        videos = filter(_VIDEO_EVENTS_NAME.fullmatch, self.files.names(EVENTS.format("video-")))
        return self._chunks_that_count(EVENTS, self._attempts.newest()) | dict.fromkeys(videos, float("inf"))

    def save_video_events(self, step: int, data: bytes) -> None:
        """Add the events of a video, which belong to no attempt."""
        self.files.write(EVENTS.format(f"video-{step:012d}"), data)

    def result(self, until: int) -> Outcome | None:
        """How the segment that ends at `until` went, if it has ended."""
        return self.results().get(until)

    def results(self) -> dict[int, Outcome]:
        """The outcome of each finished segment, by the step that it was asked to reach."""
        matches = [match for match in map(_RESULT_NAME.fullmatch, self.files.names("results/")) if match]
        if not matches:
            return {}
        # An attempt that has stored neither a result nor a checkpoint has replaced nothing yet.
        attempts = [int(match["attempt"]) for match in matches]
        attempts += [checkpoint.attempt for checkpoint in self.checkpoints()]
        lineage = self._attempts.lineage(max(attempts))
        outcomes = {}
        for match in matches:
            outcome = read_record(self.files, match.string, Outcome)
            if outcome and lineage.counts(int(match["attempt"]), outcome.step):
                outcomes[int(match["until"])] = outcome
        return outcomes

    def logs(self) -> str:
        """The logs of all attempts, one after another."""
        chunks = self.files.read_many([name for _, _, name in self._chunks(LOG)])
        return b"".join(chunks).decode(errors="replace")

    def save_render(self, name: str, data: bytes) -> str:
        """Store a video, and return its path or URL."""
        self.files.write(f"renders/{name}", data)
        return f"{self.url}/renders/{name}"

    def renders(self) -> list[str]:
        """The stored videos, as names for `files.read`."""
        return list(filter(_VIDEO_NAME.fullmatch, self.files.names("renders/")))

    def begin_attempt(self, train: TrainSpec, resumed_from: int, provenance: Mapping[str, Any]) -> Attempt:
        """Take the next attempt's number, which also proves that the store can be written."""
        self.first_record()
        self.files.remove_drafts(older_than_seconds=_ABANDONED_DRAFT_SECONDS)
        # Later steps are accepted too: an old trainer that is still running may have pruned that very checkpoint.
        sources = [checkpoint for checkpoint in self.checkpoints() if checkpoint.step >= resumed_from]
        record = AttemptRecord(
            resumed_from=resumed_from,
            continues=sources[0].attempt if sources else None,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            token=secrets.token_hex(8),
            train=train.plain(),
            provenance=dict(provenance),
        )
        attempt = self._attempts.highest_in_use() + 1
        while not self.files.create(attempt_record_name(attempt), encode_record(record)):
            attempt += 1
        return Attempt(self.files, attempt, train)

    def _check_no_checkpoint_is_lost(self) -> None:
        """For a run that has no checkpoint: raise an InputError if its other files show that it once had."""
        folders = self._checkpoints.without_manifest()
        # An earlier release marked no folder as unfinished, so a lone one may be an attempt's first save, cut short.
        saved_twice = len({folder.attempt for folder in folders}) < len(folders)
        newest = self._attempts.newest_record()
        was_resumed = newest is not None and newest.continues is not None
        has_result = any(map(_RESULT_NAME.fullmatch, self.files.names("results/")))
        if not (saved_twice or was_resumed or has_result):
            return
        if not folders:
            raise InputError(f"{self.url}/checkpoints has lost its files. Restore them from a copy, or {_START_AGAIN}.")
        latest = f"{self.url}/{folders[-1].path}"
        raise InputError(
            f"{latest}/{MANIFEST} is missing or damaged, and the run has no other whole checkpoint. Restore the "
            f"manifests from a copy, or {_START_AGAIN}. `seedpod.load_policy` still opens {latest}/policy.npz."
        )

    def _warn_of_lost_manifests(self) -> None:
        for folder in self._checkpoints.without_manifest():
            name = f"{folder.path}/{MANIFEST}"
            if not self.files.has(name):  # a damaged one has had its warning
                _log.warning(
                    "%s/%s is missing, so that checkpoint is passed over. Restore it from a copy.", self.url, name
                )

    def _warn_if_best_is_lost(self, chosen: Checkpoint, goal: Goal, last_saved_step: int) -> None:
        """The metrics remember every score. The checkpoint of one after `last_saved_step` may still be on its way."""
        sign = 1 if goal == "maximize" else -1
        rows = [row for row in self.metrics(having="eval/score") if row["step"] <= last_saved_step]
        best = max(rows, key=lambda row: sign * row["eval/score"], default=None)
        if best and (chosen.score is None or sign * best["eval/score"] > sign * chosen.score):
            _log.warning(
                "%s/checkpoints has lost step %d, which scored best, so step %d is used. Restore it from a copy.",
                self.url,
                best["step"],
                chosen.step,
            )

    def _chunks_that_count(self, stream: str, newest_recorded: int) -> dict[str, float]:
        """The names of a stream's chunks in the order written, each with the last of its steps that counts."""
        chunks = self._chunks(stream)
        # The chunks show an attempt whose record is lost.
        newest = max([newest_recorded, *(attempt for attempt, _, _ in chunks)])
        last_steps = self._attempts.lineage(newest).last_steps
        return {name: last_steps[attempt] for attempt, _, name in chunks if attempt in last_steps}

    def _chunks(self, stream: str) -> list[tuple[int, int, str]]:
        """The attempt, serial and name of each of a stream's chunks, in the order written."""
        prefix, _, suffix = stream.partition("{}")
        pattern = re.compile(re.escape(prefix) + r"(?P<attempt>\d{1,5})-(?P<serial>\d+)" + re.escape(suffix))
        chunks = []
        for name in self.files.names(prefix):
            if match := pattern.fullmatch(name):
                chunks.append((int(match["attempt"]), int(match["serial"]), name))
        return sorted(chunks)

    def _parse_record(self, record: Mapping[str, Any]) -> RunRecord:
        try:
            return RunRecord.parse(record)
        except InputError as error:
            raise InputError(
                f"The record of {self.url} is damaged, or is from a seedpod newer than {__version__}. {error}"
            ) from None

    def _not_a_run_error(self) -> InputError:
        url = self.url
        if self.files.has(STUDY_FILE):
            runs = self.files.child("runs").folders() or ["NAME"]
            return InputError(f"{url} is a study's output. Give one of its runs, as in {url}/runs/{runs[0]}.")
        if self.files.has(LEDGER_FILE) or self.files.names("ledger/"):
            return lost_study_file_error(url)
        # Listing also raises if what is missing is the whole bucket.
        if self._attempts.highest_in_use():
            return InputError(
                f"{url}/{RUN_FILE} is missing, though the run's other files are there. Restore it from a copy, or "
                f"{_START_AGAIN}. `seedpod.load_policy` still opens the policy.npz of each checkpoint."
            )
        return InputError(f"{url} is not a run: it has no {RUN_FILE}. Give the `--out` of `seedpod train`.")
