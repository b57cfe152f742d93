"""Studies on a cluster, from a laptop or from inside a pod.

Every function takes `namespace` and `context`. The namespace defaults to $SEEDPOD_NAMESPACE, then to the kubeconfig's
or, in a pod, the pod's own.
"""

import seedpod.claims  # noqa: F401
from seedpod.cluster.checkup import Check, doctor
from seedpod.cluster.control import delete, get, output, resume, suspend, workloads
from seedpod.cluster.forwarding import tensorboard
from seedpod.cluster.renders import render
from seedpod.cluster.run_logs import logs
from seedpod.cluster.states import RunState, StudyState
from seedpod.cluster.submission import Submission, manifests, submit
from seedpod.cluster.watching import status, studies, wait

__all__ = [
    "Check",
    "RunState",
    "StudyState",
    "Submission",
    "delete",
    "doctor",
    "get",
    "logs",
    "manifests",
    "output",
    "render",
    "resume",
    "status",
    "studies",
    "submit",
    "suspend",
    "tensorboard",
    "wait",
    "workloads",
]
