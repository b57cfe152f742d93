"""The labels, annotations and names by which the operator finds its children.

They are stored in clusters: an operator that changed one would lose track of the studies that are running.
"""

import hashlib
import re
from enum import StrEnum

CONTAINER = "tensorflow"  # TFJob's controller insists on this name, so every pod uses it
COLLECTIVE_PORT = 2222
TENSORBOARD_PORT = 6006
LONGEST_CHILD_NAME = 52  # leaves room in 63 characters for a pod's suffix, such as "-worker-255"

# Whole labels
MANAGED = {"app.kubernetes.io/managed-by": "seedpod"}
OPERATOR = {"app.kubernetes.io/name": "seedpod-operator"}

# Keys of labels
OWNER = "seedpod.dev/owner"  # the uid of the Study or Render
STUDY = "seedpod.dev/study"  # label_value() of its name
RENDER = "seedpod.dev/render"  # label_value() of its name
ROLE = "seedpod.dev/role"
RUN = "seedpod.dev/run"  # label_value() of its name; the annotation of this key has the whole name
WORKLOAD = "seedpod.dev/workload"  # the workload's name, on itself and on its pods
KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"

# Keys of a workload's annotations
POD_COUNT = "seedpod.dev/pods"
PACK = "seedpod.dev/pack"  # in place of RUN, on its pod too: the runs that share the pod, as a JSON list
SETTINGS_DIGEST = "seedpod.dev/settings"  # a hash of the pod settings that it was made with

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DIGEST_LENGTH = 10
_SHORTEST_OWNER_PART = 16


class Role(StrEnum):
    """What a child is for: the value of the `ROLE` label."""

    TRAIN = "train"
    RENDER = "render"
    LEDGER = "ledger"
    TENSORBOARD = "tensorboard"


def digest(*parts: object) -> str:
    """A short hash that is the same in every process."""
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def label_value(name: str) -> str:
    """`name` itself where it is a legal label value, else a cut prefix and a hash."""
    if _LABEL_VALUE.fullmatch(name):
        return name
    prefix = re.sub(r"[^A-Za-z0-9]+", "-", name)[:52].strip("-")
    return f"{prefix}-{digest(name)}".lstrip("-")


def _dns_label(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def child_name(owner: str, uid: str, purpose: str, *identity: object, longest: int = LONGEST_CHILD_NAME) -> str:
    """`OWNER-PURPOSE-HASH`, cut so that it is legal for a Service, a workload and a host, whatever it is made of.

    `identity` goes only into the hash. So does the owner's uid: a Study that is deleted and made again never meets the
    children of the one before.
    """
    owner_part = _dns_label(owner)
    if not owner_part[:1].isalpha():  # a Service's name starts with a letter
        owner_part = f"s{owner_part}"

    room = longest - _DIGEST_LENGTH - len("--")
    purpose_room = room - min(len(owner_part), _SHORTEST_OWNER_PART)
    purpose_part = _dns_label(purpose)[-purpose_room:].strip("-")  # the end has the seed and the segment's number
    owner_part = owner_part[: room - len(purpose_part)].strip("-")

    parts = (owner_part, purpose_part, digest(owner, uid, purpose, *identity))
    return "-".join(part for part in parts if part)


def hash_in(child_name: str) -> str:
    """The part of a child's name that is the same however far the name was cut."""
    return child_name[-_DIGEST_LENGTH:]
