"""Storing a user's algorithm in a checkpoint, and restoring it, with no help from the user and no pickle.

A restore begins with an instance fresh from its constructor. Networks, variables, optimisers and generators are given
their stored values in place, and plain data is put back.
"""

import logging
from collections import deque
from typing import Any

import numpy as np

from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError
from seedpod_trainer.algorithms.user.attributes import Attribute, find_attributes, holder_of
from seedpod_trainer.algorithms.user.plain_data import are_equal, decode, encode, is_plain
from seedpod_trainer.networks.runtime import tf

_log = logging.getLogger("seedpod")

Records = dict[str, dict[str, Any]]
"""What is stored of each attribute, by its path. It is JSON, and names its arrays."""


class InstanceState:
    """The state of `instance`, which must be fresh from its constructor. `name` is for messages."""

    def __init__(self, instance: object, name: str) -> None:
        self._instance = instance
        self._name = name
        self.initial = find_attributes(instance)
        self._containers = {path for path, each in self.initial.items() if each.kind == "container"}
        self._initial_data = {
            path: encode(each.value, {}) for path, each in self.initial.items() if each.kind == "data"
        }
        self._warned: set[str] = set()

    def current(self) -> dict[str, Attribute]:
        return find_attributes(self._instance, self._containers)

    def capture(self, arrays: Arrays) -> Records:
        """A copy of the state. Its arrays are added to `arrays`."""
        attributes = self.current()
        variable_places = {
            id(variable): [path, index]
            for path, attribute in attributes.items()
            if attribute.kind in ("network", "variable")
            for index, variable in enumerate(variables_of(attribute))
        }
        records: Records = {}
        unstored = []
        for path, attribute in attributes.items():
            if not self._can_restore(path, attribute, variable_places):
                unstored.append(path)
            elif content := self._record(path, attribute, variable_places, arrays):
                records[path] = {"kind": attribute.kind} | content
        self._warn_once(unstored)
        return records

    def restore(self, records: Records, arrays: Arrays, weights_only: bool, reference: object | None) -> None:
        """Go on from what `capture` gave.

        If that was made with other arguments, `reference` is a fresh instance with those. Where it differs from this
        one, the value came from the arguments, and this one's stays.
        """
        references = {} if reference is None else find_attributes(reference)
        # Optimisers come last, since they are built on the variables of the others.
        for path, record in sorted(records.items(), key=lambda item: item[1]["kind"] == "optimizer"):
            is_weights = record["kind"] == "network" or record.get("trainable")
            if weights_only and not is_weights:
                continue
            own = self.initial.get(path)
            if record["kind"] == "data":
                self._restore_data(path, record, arrays, references.get(path))
            elif record["kind"] == "variable" and (own is None or own.kind == "data"):
                (value,) = decode(record["variables"], arrays)
                self._put(path, record, tf.Variable(value, trainable=record["trainable"]))
            elif own is None:
                continue  # the class has been edited, and does without it
            elif own.kind != record["kind"]:
                raise CheckpointMismatchError(f"the checkpoint's {path} is a {record['kind']}, but this run's is not.")
            elif own.kind == "generator":
                own.value.bit_generator.state = decode(record["state"], arrays)
            else:
                settings = _variables_from_arguments(own, references.get(path))
                self._build(own, record)
                _assign(path, variables_of(own), decode(record["variables"], arrays), settings)

    def _can_restore(self, path: str, attribute: Attribute, variable_places: dict[int, list[Any]]) -> bool:
        if attribute.kind in ("code", "unknown"):
            return attribute.kind == "code"
        if attribute.kind == "optimizer" and not all(id(each) in variable_places for each in _optimized(attribute)):
            return False
        initial = self.initial.get(path)
        if initial and initial.kind == attribute.kind:
            is_data_in_tuple = attribute.kind == "data" and isinstance(attribute.holder, tuple)
            must_stay = attribute.kind == "buffer" or is_data_in_tuple
            return attribute.value is initial.value or not must_stay
        # The constructor did not make it, so a restore would have to.
        has_place = initial.kind == "data" if initial else isinstance(attribute.holder, dict)
        return has_place and (attribute.kind == "data" or isinstance(attribute.value, tf.Variable))

    def _record(
        self, path: str, attribute: Attribute, variable_places: dict[int, list[Any]], arrays: Arrays
    ) -> dict[str, Any]:
        """What to store of one attribute. It is empty if there is no need."""
        kind, value = attribute.kind, attribute.value
        if kind == "generator":
            return {"state": encode(value.bit_generator.state, arrays)}
        if kind not in ("data", "variable", "network", "optimizer"):
            return {}
        record: dict[str, Any] = {}
        if path not in self.initial:
            record["place"] = [attribute.holder_path, attribute.key]
        if kind == "data":
            arrays_before = len(arrays)
            record["value"] = encode(value, arrays)
            # A constant is left to the constructor, so that it follows `steps`. An array may be a random draw.
            is_constant = len(arrays) == arrays_before and self._initial_data.get(path, ()) == record["value"]
            return {} if is_constant else record
        record["variables"] = encode([variable.numpy() for variable in variables_of(attribute)], arrays)
        if kind == "variable":
            record["trainable"] = bool(value.trainable) and tf.as_dtype(value.dtype).is_floating
        elif kind == "optimizer":
            record["optimizes"] = [variable_places[id(variable)] for variable in _optimized(attribute)]
        elif hasattr(value, "get_build_config") and is_plain(config := value.get_build_config()):
            record["build"] = encode(config, {})
        return record

    def _build(self, own: Attribute, record: dict[str, Any]) -> None:
        """Keras makes the variables of a model or optimiser at its first use, which a resumed run has yet to reach."""
        if getattr(own.value, "built", True):
            return
        if record.get("build"):
            own.value.build_from_config(decode(record["build"], {}))
        elif record.get("optimizes"):
            attributes = self.current()
            places = [(path, index) for path, index in record["optimizes"] if path in attributes]
            own.value.build([variables_of(attributes[path])[index] for path, index in places])

    def _restore_data(self, path: str, record: dict[str, Any], arrays: Arrays, reference: Attribute | None) -> None:
        value = decode(record["value"], arrays)
        own = self.initial.get(path)
        if own and reference and own.kind == reference.kind == "data":
            value = _keeping_arguments(value, own.value, reference.value)
        if not (own and _refill(own.value, value)):
            self._put(path, record, value)

    def _put(self, path: str, record: dict[str, Any], value: Any) -> None:
        if path in self.initial:
            self.initial[path].replace(value)
        elif "place" in record:
            holder_path, key = record["place"]
            key = tuple(key) if isinstance(key, list) else key  # JSON has no tuples
            if holder_path == "self":
                holder_of(self._instance)[key] = value
            elif holder_path in self._containers:
                holder_of(self.initial[holder_path].value)[key] = value

    def _warn_once(self, paths: list[str]) -> None:
        new_paths = [path for path in paths if path not in self._warned]
        if new_paths:
            self._warned.update(new_paths)
            _log.warning(
                "checkpoints of %s cannot store %s, so a resumed run has only what the constructor makes of it. They "
                "store plain data, and the networks, optimisers, generators and buffers that the constructor makes.",
                self._name,
                ", ".join(new_paths),
            )


def variables_of(attribute: Attribute) -> list[Any]:
    return [attribute.value] if attribute.kind == "variable" else list(attribute.value.variables)


def _optimized(optimizer: Attribute) -> list[Any]:
    """The variables that a Keras optimiser was built for. Keras has no public name for them."""
    return list(optimizer.value._trainable_variables)


def _variables_from_arguments(own: Attribute, reference: Attribute | None) -> set[int]:
    """The indices of variables that hold a setting, such as an optimiser's learning rate. Weights never do."""
    if reference is None or reference.kind != own.kind or own.kind == "network":
        return set()
    settings = set()
    for index, (variable, other) in enumerate(zip(variables_of(own), variables_of(reference), strict=False)):
        is_weights = variable.trainable and len(variable.shape) > 0
        if not is_weights and not np.array_equal(variable.numpy(), other.numpy()):
            settings.add(index)
    return settings


def _assign(path: str, variables: list[Any], values: list[Any], skipped: set[int]) -> None:
    if not values:
        return  # a Keras model that had not been called yet
    shapes = [tuple(variable.shape) for index, variable in enumerate(variables) if index not in skipped]
    stored_shapes = [np.shape(value) for index, value in enumerate(values) if index not in skipped]
    if shapes != stored_shapes:
        raise CheckpointMismatchError(
            f"the checkpoint's {path} has variables of the shapes {stored_shapes}, but this run's has {shapes}. "
            "The spaces, the `network` settings and the arguments that shape a network must be the same."
        )
    for index, (variable, value) in enumerate(zip(variables, values, strict=True)):
        if index not in skipped:
            variable.assign(value)


def _keeping_arguments(stored: Any, own: Any, reference: Any) -> Any:
    """`stored`, but with `own` wherever that differs from `reference`."""
    if are_equal(own, reference):
        return stored
    versions = (stored, own, reference)
    if all(isinstance(each, dict) for each in versions):
        shared = stored.keys() & own.keys() & reference.keys()
        learned = {key: item for key, item in stored.items() if key not in reference}
        merged = {key: _keeping_arguments(stored[key], own[key], reference[key]) for key in shared}
        return own | learned | merged
    if all(type(each) in (list, tuple) and len(each) == len(own) for each in versions):
        return type(own)(map(_keeping_arguments, *versions))
    if all(isinstance(each, deque) for each in versions) and not own:
        return deque(stored, own.maxlen)
    return own


def _refill(own: Any, value: Any) -> bool:
    """Give a container or array its new content in place, if it can be: it keeps its class, and others may hold it."""
    if own is value:
        return True
    if isinstance(own, np.ndarray) and isinstance(value, np.ndarray):
        fits = (own.shape, own.dtype) == (value.shape, value.dtype) and own.flags.writeable
        if fits:
            own[...] = value
        return bool(fits)
    if not (isinstance(own, dict | set | list | deque) and isinstance(own, type(value))):
        return False
    own.clear()
    if isinstance(own, dict | set):
        own.update(value)
    else:
        own.extend(value)
    return True
