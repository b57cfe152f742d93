"""Studies on a cluster, from a laptop or from inside a pod.

Every function takes `namespace` and `context`. The namespace defaults to $SEEDPOD_NAMESPACE, then to the kubeconfig's
or, in a pod, the pod's own.
"""

from seedpod.cluster.check import Check
from seedpod.cluster.control import delete, get, output, resume, suspend, workloads
from seedpod.cluster.diagnostics import doctor
from seedpod.cluster.renders import render
from seedpod.cluster.run_logs import logs
from seedpod.cluster.study_loading import manifests
from seedpod.cluster.study_status import status, studies, wait
from seedpod.cluster.submission import Submission, submit
from seedpod.cluster.tensorboard_proxy import tensorboard
from seedpod.progress.state import RunState, StudyState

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
