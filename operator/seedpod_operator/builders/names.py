"""Labels, reasons and the names of children, in one place."""

import hashlib
import re
from enum import StrEnum

CONTAINER = "tensorflow"  # TFJob insists on this name, so every pod uses it
COLLECTIVE_PORT = 2222
TENSORBOARD_PORT = 6006

MANAGED = {"app.kubernetes.io/managed-by": "seedpod"}
OPERATOR = {"app.kubernetes.io/name": "seedpod-operator"}
OWNER = "seedpod.dev/owner"  # the uid of the Study or Render
STUDY = "seedpod.dev/study"  # label_value() of its name
RENDER = "seedpod.dev/render"  # label_value() of its name
ROLE = "seedpod.dev/role"
RUN = "seedpod.dev/run"  # label_value() of its name; the annotation of this key has the whole name
WORKLOAD = "seedpod.dev/workload"  # the name of the Job or TFJob
REPLICA = "seedpod.dev/replica"  # chief or worker, on the pods of a TFJob
COUNT = "seedpod.dev/pods"  # annotation: how many pods the workload has
SETTINGS = "seedpod.dev/settings"  # annotation: a hash of the pod settings that it was made with
JOB_INDEX = "batch.kubernetes.io/job-completion-index"
QUEUE = "kueue.x-k8s.io/queue-name"

_LONGEST_CHILD = 52  # leaves room for TFJob's "-worker-255" in 63 characters


class Role(StrEnum):
    TRAIN = "train"
    RENDER = "render"
    LEDGER = "ledger"
    TENSORBOARD = "tensorboard"


class Condition(StrEnum):
    ACCEPTED = "Accepted"
    STALLED = "Stalled"
    SUSPENDED = "Suspended"
    COMPLETE = "Complete"
    FAILED = "Failed"


class Reason(StrEnum):
    VALID = "Valid"
    INVALID_SPEC = "InvalidSpec"
    OUTPUT_REFUSED = "OutputRefused"
    OUTPUT_UNREACHABLE = "OutputUnreachable"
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
    NO_PROGRESS = "NoProgress"
    BAD_SETTINGS = "BadSettings"
    RESULT_LOST = "ResultLost"
    START_DEADLINE = "StartDeadlineExceeded"


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:10]


def label_value(name: str) -> str:
    """`name` itself where it is a legal label value, else a cut prefix and a hash."""
    if re.fullmatch(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[:52].strip('-')}-{digest(name)}".lstrip("-")


def child_name(owner: str, uid: str, what: str, *identity: object) -> str:
    """A fixed name that is legal for a Service, a Job and a host, whatever it is made of.

    The owner's uid is in the hash, so a Study made again never meets the children of the one before.
    """
    owner_part, what_part = (re.sub(r"[^a-z0-9]+", "-", part.lower()).strip("-") for part in (owner, what))
    if not owner_part[:1].isalpha():
        owner_part = f"s{owner_part}"
    room = _LONGEST_CHILD - 12
    what_part = what_part[-(room - min(len(owner_part), 16)) :].strip("-")
    owner_part = owner_part[: room - len(what_part)].strip("-")
    return "-".join(filter(None, (owner_part, what_part, digest(owner, uid, what, *identity))))


def is_chief(pod: dict) -> bool:
    """Whether this pod's log has the run's progress, and its termination message the result."""
    metadata = pod["metadata"]
    index = metadata.get("annotations", {}).get(JOB_INDEX, "0")
    return index == "0" and metadata.get("labels", {}).get(REPLICA, "chief") == "chief"
