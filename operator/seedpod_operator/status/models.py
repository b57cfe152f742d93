"""The status of a Study and of a Render. The CRDs are made from these models, docstrings included."""

from enum import StrEnum
from typing import Literal

from seedpod_core.spec.backend_names import BackendName
from seedpod_core.spec.base import Model
from seedpod_operator.workloads.job_series import JobSeries

LISTED_RUNS = 50

Phase = Literal["Pending", "Running", "Stalled", "Suspended", "Succeeded", "Failed", "Invalid"]


class Condition(StrEnum):
    """The types of condition that every status has."""

    ACCEPTED = "Accepted"
    STALLED = "Stalled"
    SUSPENDED = "Suspended"
    COMPLETE = "Complete"
    FAILED = "Failed"


class StatusCondition(Model):
    """One aspect of the resource's state."""

    type: str
    """Accepted, Stalled, Suspended, Complete or Failed."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """The cause, as one word."""
    message: str = ""
    """The cause, in a sentence."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: str
    """When `status` last changed."""


class RunCounts(Model):
    """How many runs are in each state."""

    total: int = 0
    """Runs planned so far."""
    waiting: int = 0
    """Runs that wait for a turn, or for a queue to admit them."""
    running: int = 0
    """Runs whose workload is admitted, or that are between tries."""
    succeeded: int = 0
    """Runs that trained to the end."""
    stopped: int = 0
    """Runs that the search ended early."""
    failed: int = 0
    """Runs that will not be tried again."""


class RunStatus(Model):
    """One run."""

    name: str
    """Its folder under the output's `runs/`."""
    state: str
    """Waiting, Starting, Running, Retrying, Paused, Suspended, Succeeded, Stopped or Failed."""
    step: int = 0
    """The step of its latest result. The pod's log has the live one."""
    score: float | None = None
    """The score of its latest result."""
    failures: int = 0
    """The program's own failures, which count against `retries.failures`."""
    disruptions: int = 0
    """Evictions and other interruptions, which do not."""
    workload: str | None = None
    """The name of its workload, while it has one."""
    message: str | None = None
    """Why it waits, or its last error."""


class Status(Model):
    """What the operator last saw."""

    observed_generation: int = 0
    """The generation of the spec that this describes."""
    phase: Phase = "Pending"
    """The conditions, in one word."""
    message: str = ""
    """What is happening, or what is wrong, in a sentence."""
    conditions: list[StatusCondition] = []
    """Wait for `Complete` or `Failed`. `Stalled` says why pods cannot start or keep running."""


class StudyStatus(Status):
    """What the operator last saw."""

    backend: BackendName | None = None
    """The kind of workload that trains the runs."""
    progress: str = ""
    """Runs that have ended, out of all."""
    counts: RunCounts = RunCounts()
    """How many runs are in each state."""
    best: RunStatus | None = None
    """The best score among the runs that trained to the end. `seedpod report` compares configurations."""
    runs: list[RunStatus] = []
    """Up to 50 runs, active and failed ones first. The ledger has them all."""
    tensorboard: str | None = None
    """The Service that serves TensorBoard, on port 6006."""
    stored_entries: int = 0
    """How many entries of the ledger are also in the output."""
    ledger_jobs: JobSeries = JobSeries()
    """The jobs that claim the output and store the ledger there."""
    settings: str = ""
    """A hash of `pods` and `retries`. When they change, failed runs are tried again."""


class FailedVideo(Model):
    """A run whose video failed."""

    run: str
    """The run, as `runs` has it."""
    error: str | None = None
    """Why. Only the first 50 have it."""
    invalid: bool = False
    """Whether the cause is bad input, which no retry can fix."""
    given_up: bool = False
    """Whether it will not be tried again until the spec is edited."""


class RenderStatus(Status):
    """What the operator last saw."""

    runs: list[str] = []
    """The runs being rendered, fixed when the Render starts: names with `study`, else URLs."""
    rendered: int = 0
    """How many of them are done."""
    failed: list[FailedVideo] = []
    """Those whose video failed."""
    jobs: JobSeries = JobSeries()
    """The jobs that render."""
