"""The one-word causes that conditions, events, metrics and the ledger's errors give."""

from enum import StrEnum


class Reason(StrEnum):
    """The values are stored, and users' scripts wait for them."""

    # The state of a Study or a Render
    VALID = "Valid"
    INVALID_SPEC = "InvalidSpec"
    OUTPUT_REFUSED = "OutputRefused"
    OUTPUT_UNREACHABLE = "OutputUnreachable"
    LEDGER_DAMAGED = "LedgerDamaged"
    PROGRESSING = "Progressing"
    SUSPENDED = "Suspended"
    SUSPENDING = "Suspending"
    SUCCEEDED = "Succeeded"
    RUNS_FAILED = "RunsFailed"
    RENDER_FAILED = "RenderFailed"
    NOTHING_TO_RENDER = "NothingToRender"
    OPERATOR_ERROR = "OperatorError"

    # Why a workload has not started
    STARTING = "Starting"
    QUEUED = "Queued"
    IMAGE_PULL = "ImagePullFailed"
    UNSCHEDULABLE = "Unschedulable"
    MISSING_SECRET = "MissingSecret"
    MISSING_CLAIM = "MissingClaim"
    MOUNT_FAILED = "MountFailed"
    BAD_CONTAINER = "ContainerNotCreated"
    QUOTA = "QuotaExceeded"
    POD_REFUSED = "PodRefused"
    WORKLOAD_REFUSED = "WorkloadRefused"
    NO_CONTROLLER = "NoPods"

    # How a workload ended
    FINISHED = "Finished"
    DISRUPTED = "Disrupted"
    CRASHED = "Crashed"
    OUT_OF_MEMORY = "OOMKilled"
    OUT_OF_DISK = "EphemeralStorageExceeded"
    NO_PROGRESS = "NoProgress"
    BAD_SETTINGS = "BadSettings"
    RESULT_LOST = "ResultLost"
    START_DEADLINE = "StartDeadlineExceeded"


def reason_of_error(error: str | None) -> Reason | None:
    """The reason that an error starts with. That is how the ledger, which stores only the text, keeps it."""
    for reason in Reason:
        if error and error.startswith(f"{reason}: "):
            return reason
    return None
