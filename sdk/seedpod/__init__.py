"""Train PPO over many seeds and settings, on a laptop or on Kubernetes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seedpod_core import __version__
from seedpod_core.errors import InputError, SeedpodError

if TYPE_CHECKING:
    pass

# Each name is imported on first use, so that loading a policy never pays for a cluster client or a plotting library.
_HOMES: dict[str, str] = {}

__all__ = [
    "InputError",
    "SeedpodError",
    "__version__",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seedpod' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
