"""Train PPO or SAC over many seeds and settings, on a laptop or on Kubernetes."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from seedpod_core import __version__
from seedpod_core.errors import InputError, SeedpodError

if TYPE_CHECKING:
    from seedpod import cluster
    from seedpod.checking import check
    from seedpod.cluster import delete, doctor, logs, manifests, resume, status, submit, suspend, wait
    from seedpod.collecting import Collector
    from seedpod.curves import tensorboard
    from seedpod.environments import make_environment
    from seedpod.evaluating import StudyEvaluation, evaluate
    from seedpod.exports import export
    from seedpod.local import run, validate
    from seedpod.recording import Recording, record
    from seedpod.reports import Results, list_outputs, report
    from seedpod.runs import Evaluation, TrainResult, load_policy, render, train
    from seedpod.study import Study
    from seedpod.videos import Video
    from seedpod_core.policy.trained_policy import Policy
    from seedpod_core.spec.presets import PRESETS
    from seedpod_trainer.algorithms.replay.rows import Transitions
    from seedpod_trainer.algorithms.user.interface import Algorithm, Setup
    from seedpod_trainer.algorithms.user.networks import PolicyNetwork, ValueNetwork
    from seedpod_trainer.algorithms.user.replay import ReplayBuffer
    from seedpod_trainer.collection.trajectories import Trajectories
    from seedpod_trainer.reporting.writers import RunInfo
    from seedpod_trainer.tasks.user_batch import Batch

# Each name is imported on first use, so that loading a policy never pays for a cluster client or a plotting library.
# None may be a submodule's name too, or importing that submodule would replace it.
_NAMES_BY_MODULE = {
    "seedpod.checking": ["check"],
    "seedpod.cluster": ["delete", "doctor", "logs", "manifests", "resume", "status", "submit", "suspend", "wait"],
    "seedpod.collecting": ["Collector"],
    "seedpod.curves": ["tensorboard"],
    "seedpod.environments": ["make_environment"],
    "seedpod.evaluating": ["StudyEvaluation", "evaluate"],
    "seedpod.exports": ["export"],
    "seedpod.local": ["run", "validate"],
    "seedpod.recording": ["Recording", "record"],
    "seedpod.reports": ["Results", "list_outputs", "report"],
    "seedpod.runs": ["Evaluation", "TrainResult", "load_policy", "render", "train"],
    "seedpod.study": ["Study"],
    "seedpod.videos": ["Video"],
    "seedpod_core.policy.trained_policy": ["Policy"],
    "seedpod_core.spec.presets": ["PRESETS"],
    "seedpod_trainer.algorithms.replay.rows": ["Transitions"],
    "seedpod_trainer.algorithms.user.interface": ["Algorithm", "Setup"],
    "seedpod_trainer.algorithms.user.networks": ["PolicyNetwork", "ValueNetwork"],
    "seedpod_trainer.algorithms.user.replay": ["ReplayBuffer"],
    "seedpod_trainer.collection.trajectories": ["Trajectories"],
    "seedpod_trainer.reporting.writers": ["RunInfo"],
    "seedpod_trainer.tasks.user_batch": ["Batch"],
}
_MODULE_OF_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = [
    "PRESETS",
    "Algorithm",
    "Batch",
    "Collector",
    "Evaluation",
    "InputError",
    "Policy",
    "PolicyNetwork",
    "Recording",
    "ReplayBuffer",
    "Results",
    "RunInfo",
    "SeedpodError",
    "Setup",
    "Study",
    "StudyEvaluation",
    "TrainResult",
    "Trajectories",
    "Transitions",
    "ValueNetwork",
    "Video",
    "__version__",
    "check",
    "cluster",
    "delete",
    "doctor",
    "evaluate",
    "export",
    "list_outputs",
    "load_policy",
    "logs",
    "make_environment",
    "manifests",
    "record",
    "render",
    "report",
    "resume",
    "run",
    "status",
    "submit",
    "suspend",
    "tensorboard",
    "train",
    "validate",
    "wait",
]

if "gymnasium" in sys.modules:  # then registering the built-in tasks costs next to nothing
    import_module("seedpod.environments")


def __getattr__(name: str) -> Any:
    if name == "cluster":
        return import_module("seedpod.cluster")
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'seedpod' has no attribute {name!r}")
    import_module("seedpod.pvc_scheme")  # every function that takes a location can then open pvc://
    return getattr(import_module(_MODULE_OF_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
