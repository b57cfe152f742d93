"""The user's callables, named as `module:Callable`."""

import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.train import TrainSpec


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
    wrappers = [wrapper.name for wrapper in spec.environment.wrappers]
    return [name for name in (spec.task, *wrappers) if ":" in name]
