"""The entries of a ledger: a study's decisions and results, in order. None is ever taken back."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from seedpod_core.spec.base import Model

_ERROR_LENGTH = 400


def _brief(error: str | None) -> str | None:
    """Both ends of a long error: the cause of a traceback is its last line. The run's log has all of it."""
    if error is None or len(error) <= _ERROR_LENGTH:
        return error
    return f"{error[: _ERROR_LENGTH // 2 - 3]} ... {error[2 - _ERROR_LENGTH // 2 :]}"


class Opened(Model):
    """The first entry."""

    kind: Literal["opened"] = "opened"
    spec: dict[str, Any]
    """The parts of the spec that decide which runs there are."""
    presets: dict[str, dict[str, Any]]
    """Each task as it was written, with its whole `train` block of that day."""
    at: float = 0.0


class Edited(Model):
    """The spec changed in a way that mixes no results."""

    kind: Literal["edited"] = "edited"
    spec: dict[str, Any]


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
    """A segment is owed until it has `Ended`. `run` and `number` identify it for good."""

    kind: Literal["started"] = "started"
    run: str
    number: int
    """Counts from 1 over all of the run's segments and retries."""
    until: int


class Ended(Model):
    """How a segment ended. An entry for a segment that is not owed is ignored, so repeating one is harmless."""

    kind: Literal["ended"] = "ended"
    run: str
    number: int
    status: Literal["complete", "interrupted", "failed", "invalid", "lost"] = "complete"
    """`failed` uses up a retry, and `invalid` fails the run at once. `interrupted` is a disruption, which is free.
    `lost` is a job that ended well but whose outcome is gone: it is repeated a few times."""
    step: int = 0
    score: float | None = None
    error: str | None = None
    at: float = 0.0

    @classmethod
    def of(cls, segment: Started, outcome: Outcome | None, now: float) -> Self:
        """The entry for a job's outcome, or for a lost one."""
        if outcome is None:
            return cls(run=segment.run, number=segment.number, status="lost", at=round(now, 1))
        return cls(
            run=segment.run,
            number=segment.number,
            status=outcome.status,
            step=outcome.step,
            score=outcome.score,
            error=_brief(outcome.error),
            at=round(now, 1),
        )


class RenderStarted(Model):
    """A render job is owed until it is `RenderEnded`."""

    kind: Literal["filming"] = "filming"
    number: int
    """Counts from 1 over the study."""
    runs: list[str]
    step: int | None = None
    """The checkpoint of a video on the way. None is for the videos at the end."""


class RenderEnded(Model):
    """A render job ended. A failed one is reported, not repeated."""

    kind: Literal["filmed"] = "filmed"
    number: int
    error: str | None = None

    @classmethod
    def of(cls, film: RenderStarted, outcome: Outcome) -> Self:
        """The entry for a job's outcome. An interrupted job needs none: start it again."""
        error = None if outcome.status == "complete" else _brief(outcome.error or f"the job ended as {outcome.status}")
        return cls(number=film.number, error=error)


class Retried(Model):
    """The user asked for what failed to be tried again, with a new budget."""

    kind: Literal["retried"] = "retried"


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
    | Finished
)
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


def encode(entries: Iterable[Entry]) -> str:
    """One line of JSON for each entry."""
    bodies = ((entry.kind, entry.model_dump_json(exclude_defaults=True)[1:]) for entry in entries)
    return "".join(f'{{"kind":"{kind}"{"" if body == "}" else ","}{body}\n' for kind, body in bodies)


def decode(text: str) -> list[Entry]:
    """The entries that `encode` wrote."""
    entries = []
    for number, line in enumerate(text.split("\n"), start=1):  # splitlines() would also cut at U+2028 in a message
        try:
            entries += [_ENTRY.validate_json(line)] if line else []
        except ValidationError as error:
            raise InputError(
                f"Line {number} of the ledger is damaged, or from a newer seedpod: {error.errors()[0]['msg']}"
            ) from None
    return entries
