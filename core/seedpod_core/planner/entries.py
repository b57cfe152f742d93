"""The entries of a ledger: a study's decisions and results, in order. They are only ever appended."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from seedpod_core.spec.base import Model

_MAX_ERROR_LENGTH = 400


def _shorten(error: str | None) -> str | None:
    """Both ends of a long error: the cause of a traceback is its last line. The run's log has all of it."""
    if error is None or len(error) <= _MAX_ERROR_LENGTH:
        return error
    half = _MAX_ERROR_LENGTH // 2
    start = error[: half - 3]
    end = error[-(half - 2) :]
    return f"{start} ... {end}"


class ParentRuns(Model):
    """The best configuration of the study in `initFrom`."""

    configuration: str
    run_prefix: str
    seeds: list[int]
    """Those that it had trained."""

    def name_of(self, seed: int) -> str:
        return f"{self.run_prefix}{seed}"


class Opened(Model):
    """The first entry."""

    kind: Literal["opened"] = "opened"
    spec: dict[str, Any]
    """The parts of the spec that decide which runs there are."""
    presets: dict[str, dict[str, Any]]
    """For each task, by its name in the spec, its preset and defaults at the time the study was opened."""
    parents: dict[str, ParentRuns] = {}
    """For each task, what its runs start from, if `initFrom` names a study."""
    at: float = 0.0


class Edited(Model):
    """The spec changed in a way that mixes no results."""

    kind: Literal["edited"] = "edited"
    spec: dict[str, Any]
    presets: dict[str, dict[str, Any]] = {}
    """As in `Opened`, for each task that is new or has gained an algorithm."""


class Proposed(Model):
    """A new configuration, with a run for each seed."""

    kind: Literal["proposed"] = "proposed"
    name: str
    parameters: dict[str, Any] = {}
    parent: str | None = None
    """In a population, the configuration whose checkpoints at `step` these runs go on from."""
    step: int = 0
    replaces: str | None = None
    """In a population, the configuration that stops to make room."""
    error: str | None = None
    """Why these values do not make a valid `train` block together."""


class Promoted(Model):
    """A configuration may train on past the rung or round at `step`."""

    kind: Literal["promoted"] = "promoted"
    name: str
    step: int


class Stopped(Model):
    """A configuration trains no further."""

    kind: Literal["stopped"] = "stopped"
    name: str


class Confirming(Model):
    """A configuration gets runs on fresh seeds."""

    kind: Literal["confirming"] = "confirming"
    name: str
    seeds: list[int]


class Started(Model):
    """A job is to train `run` up to step `until`, and is due until it has `Ended`. `run` and `number` identify it."""

    kind: Literal["started"] = "started"
    run: str
    number: int
    """Counts from 1 over all of the run's segments and retries."""
    until: int
    pack: int | None = None
    """Segments with the same value share one job. It is the position in the ledger of the first of them."""


class Ended(Model):
    """How a segment ended. An entry for a segment that has already ended is ignored, so a repeat is harmless."""

    kind: Literal["ended"] = "ended"
    run: str
    number: int
    status: Literal["complete", "interrupted", "failed", "invalid", "lost"] = "complete"
    """`failed` uses up a retry, and `invalid` fails the run at once. `interrupted` is a disruption, and uses none.
    `lost` is a job that ended well but whose outcome is gone: it is repeated a few times."""
    step: int = 0
    score: float | None = None
    error: str | None = None
    at: float = 0.0

    @classmethod
    def of(cls, segment: Started, outcome: Outcome | None, now: float) -> Self:
        """The entry for a job's outcome, or for a job whose outcome was lost."""
        if outcome is None:
            return cls(run=segment.run, number=segment.number, status="lost", at=round(now, 1))
        return cls(
            run=segment.run,
            number=segment.number,
            status=outcome.status,
            step=outcome.step,
            score=outcome.score,
            error=_shorten(outcome.error),
            at=round(now, 1),
        )


class RenderStarted(Model):
    """A job is to render videos of `runs`, and is due until its `RenderEnded`."""

    kind: Literal["filming"] = "filming"
    number: int
    """Counts from 1 over the study."""
    runs: list[str]
    step: int | None = None
    """The checkpoint of a progress video, or None for the final videos."""


class RenderEnded(Model):
    """A render job ended. A failed one is reported, not repeated."""

    kind: Literal["filmed"] = "filmed"
    number: int
    error: str | None = None
    run_errors: dict[str, str] = {}
    """The runs whose video failed, if the job told them apart. Otherwise `error` holds for all of its runs."""

    @classmethod
    def of(cls, job: RenderStarted, outcome: Outcome) -> Self:
        """The entry for a job's outcome. An interrupted job needs none: start it again."""
        if outcome.status == "complete":
            return cls(number=job.number, error=None)
        error = _shorten(outcome.error or f"the job ended as {outcome.status}")
        run_errors = {job.runs[failure.index]: _shorten(failure.error) or "" for failure in outcome.video_failures}
        return cls(number=job.number, error=error, run_errors=run_errors)


class Retried(Model):
    """The user asked for what failed to be tried again, with a new budget."""

    kind: Literal["retried"] = "retried"


class Reset(Model):
    """The files of `run` are gone, so it trains again from its start. The search's decisions stand."""

    kind: Literal["reset"] = "reset"
    run: str


class Redone(Model):
    """The user has asked for `run` to train again from its start. The rest is what it had come to before."""

    kind: Literal["redone"] = "redone"
    run: str
    reason: str
    step: int = 0
    score: float | None = None
    error: str | None = None


class Finished(Model):
    """Nothing is left to do, until the next edit."""

    kind: Literal["finished"] = "finished"
    at: float = 0.0


Entry = (
    Opened
    | Edited
    | Proposed
    | Promoted
    | Stopped
    | Confirming
    | Started
    | Ended
    | RenderStarted
    | RenderEnded
    | Retried
    | Reset
    | Redone
    | Finished
)
_ENTRY_ADAPTER: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


def _encode_entry(entry: Entry) -> str:
    # Defaults are left out to keep the ledger small. `kind` is always at its default, so it is put back in front.
    fields = entry.model_dump_json(exclude_defaults=True).removeprefix("{").removesuffix("}")
    kind = f'"kind":"{entry.kind}"'
    members = f"{kind},{fields}" if fields else kind
    return "{" + members + "}"


def encode(entries: Iterable[Entry]) -> str:
    """One line of JSON for each entry."""
    return "".join(_encode_entry(entry) + "\n" for entry in entries)


def decode_line(line: str) -> Entry | None:
    """None if the line is not JSON, as when it is cut. JSON that is no entry raises an InputError."""
    try:
        return _ENTRY_ADAPTER.validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return None
        raise InputError(first["msg"]) from None


def decode(text: str) -> list[Entry]:
    """The entries that `encode` wrote."""
    entries = []
    for number, line in enumerate(text.split("\n"), start=1):  # splitlines() would also cut at U+2028 in a message
        if not line.strip():
            continue
        try:
            entry = decode_line(line)
        except InputError as error:
            raise InputError(f"Line {number} of the ledger is damaged, or from a newer seedpod: {error}.") from None
        if entry is None:
            raise InputError(f"Line {number} of the ledger is damaged: it is cut or garbled.")
        entries.append(entry)
    return entries
