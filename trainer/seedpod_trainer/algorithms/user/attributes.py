"""Finding what a user's algorithm holds: its attributes, and what is in their lists, dicts and objects."""

import sys
from collections import deque
from collections.abc import Collection, Iterator, MutableMapping, MutableSequence
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np

from seedpod_trainer.algorithms.user.interface import Setup
from seedpod_trainer.algorithms.user.networks import TrainableNetwork
from seedpod_trainer.algorithms.user.plain_data import is_plain
from seedpod_trainer.algorithms.user.replay import ReplayBuffer
from seedpod_trainer.networks.runtime import tf
from seedpod_trainer.system.user_errors import is_users_file

Kind = Literal["data", "variable", "network", "optimizer", "generator", "buffer", "container", "code", "unknown"]
_MODULE_BOOKKEEPING = ("_self_", "_name", "_scope_name", "_tf_api_names")


@dataclass(frozen=True)
class Attribute:
    """One thing that an instance holds. It is `holder[key]`, where an object's holder is its `vars`."""

    kind: Kind
    value: Any
    holder: Any
    key: Any
    holder_path: str

    def replace(self, value: Any) -> None:
        if isinstance(self.holder, MutableMapping | MutableSequence):
            self.holder[self.key] = value


def find_attributes(instance: object, containers: Collection[str] | None = None) -> dict[str, Attribute]:
    """Each thing by its path, such as `self.critics[0]`. Given `containers`, only those paths are looked into.

    A container that holds only plain data is one thing. Anything else that is held twice is found once.
    """
    found: dict[str, Attribute] = {}
    seen = {id(instance)}

    def look_into(container: Any, container_path: str) -> None:
        holder = holder_of(container)
        for key, path in _paths(container, container_path):
            value = holder[key]
            kind = _kind_of(value, type(instance))
            if kind != "data" and id(value) in seen:
                continue
            seen.add(id(value))
            found[path] = Attribute(kind, value, holder, key, container_path)
            if kind == "container" and (containers is None or path in containers):
                look_into(value, path)
            elif kind == "network" and (optimizer := getattr(value, "optimizer", None)) and id(optimizer) not in seen:
                seen.add(id(optimizer))  # that of a compiled Keras model, which is not among its variables
                optimizer_kind = _kind_of(optimizer, type(instance))
                found[f"{path}.optimizer"] = Attribute(optimizer_kind, optimizer, None, None, path)

    look_into(instance, "self")
    return found


def holder_of(container: Any) -> Any:
    return container if isinstance(container, dict | list | tuple | deque) else vars(container)


def _paths(container: Any, path: str) -> Iterator[tuple[Any, str]]:
    if isinstance(container, dict):
        return ((key, f"{path}[{key!r}]") for key in container)
    if isinstance(container, list | tuple | deque):
        return ((index, f"{path}[{index}]") for index in range(len(container)))
    names = list(vars(container))
    if isinstance(container, tf.Module):
        names = [name for name in names if not name.startswith(_MODULE_BOOKKEEPING)]
    return ((name, f"{path}.{name}") for name in names)


def _kind_of(value: Any, algorithm: type) -> Kind:
    if is_plain(value):
        return "data"
    for classes, kind in _known_classes():
        if isinstance(value, classes):
            return kind
    if _is_users_object(value, algorithm):
        return "container"
    return "code" if callable(value) else "unknown"


def _known_classes() -> list[tuple[Any, Kind]]:
    known: list[tuple[Any, Kind]] = []
    if keras := sys.modules.get("keras"):  # it takes seconds to import, and only the user has a use for it
        known += [
            (keras.optimizers.Optimizer, "optimizer"),
            ((keras.Layer, keras.Metric), "network"),
            (keras.Variable, "variable"),
        ]
    return [
        *known,
        (TrainableNetwork, "network"),
        (tf.Variable, "variable"),
        (np.random.Generator, "generator"),
        (ReplayBuffer, "buffer"),
        ((dict, list, tuple, deque, SimpleNamespace, tf.Module), "container"),
        ((Setup, ModuleType, type), "code"),
    ]


def _is_users_object(value: Any, algorithm: type) -> bool:
    """Whether it is of a class that the user wrote. A library's objects may hold anything, so they are not opened."""
    module = type(value).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_beside_algorithm = module.partition(".")[0] == algorithm.__module__.partition(".")[0]
    return hasattr(value, "__dict__") and (is_beside_algorithm or is_users_file(file))
