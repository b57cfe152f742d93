"""The user's callables, named as `module:Callable`."""

import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.train import TrainSpec

ENVPOOL_PREFIX = "envpool:"
_BUILT_IN_ENTRY_POINTS = ("gymnasium.", "pybullet_envs_gymnasium.", "seedpod_trainer.")


def load_plugin(name: str, field: str) -> Callable[..., Any]:
    """Import `name`, which the setting `field` gave. The current folder is importable."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        plugin = pkgutil.resolve_name(name) if ":" in name else None
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{field}: {name} cannot be loaded: {error}. Check its spelling and the folder.") from None
    if not callable(plugin):
        raise InputError(f"{field}: {name} is not a class or function. Write it as module:Callable.")
    return plugin


def named_code(spec: TrainSpec) -> list[str]:
    """Each `module:Name` that making the run's environments would import."""
    wrappers = [wrapper.name for wrapper in (*spec.environment.wrappers, *(spec.evaluation.wrappers or ()))]
    task = [] if spec.task.startswith(ENVPOOL_PREFIX) else [spec.task]
    return [name for name in dict.fromkeys((*task, *wrappers, spec.evaluation.opponent)) if ":" in name]


def environment_code(spec: TrainSpec) -> list[str]:
    """`named_code`, and the entry point of a Gymnasium id that the user has registered in this process."""
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    entry_point = registry[spec.task].entry_point if spec.task in registry else None
    if callable(entry_point):
        entry_point = f"{getattr(entry_point, 'func', entry_point).__module__}:"  # `func` is that of a partial
    if entry_point is None or entry_point.startswith(_BUILT_IN_ENTRY_POINTS):
        return named_code(spec)
    return [entry_point, *named_code(spec)]


def learner_code(spec: TrainSpec) -> list[str]:
    """Each `module:Name` that only training imports. Playing a stored policy needs none of them."""
    encoder = [spec.network.custom.name] if spec.network.custom else []
    return [name for name in (spec.algorithm, *encoder) if ":" in name]


def user_code(spec: TrainSpec) -> list[str]:
    """Each `module:Name` that the run's results depend on."""
    return [*environment_code(spec), *learner_code(spec)]
