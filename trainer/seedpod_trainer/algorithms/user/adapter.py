"""A user's algorithm as the training loop sees it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.observations import Arrays
from seedpod_trainer.algorithms.base import AlgorithmState, Metrics, StatefulAlgorithm
from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError, describe_policy, require_same
from seedpod_trainer.algorithms.replay.buffer import RowBuffer
from seedpod_trainer.algorithms.setup import AlgorithmSetup
from seedpod_trainer.algorithms.user.checks import UserClass
from seedpod_trainer.algorithms.user.interface import Algorithm, Setup
from seedpod_trainer.algorithms.user.normalizer import SharedNormalizer
from seedpod_trainer.algorithms.user.plain_data import decode, encode
from seedpod_trainer.algorithms.user.state import InstanceState, variables_of
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.global_streams import GlobalStream, global_generators_restored
from seedpod_trainer.networks.initializers import initial_normalizers
from seedpod_trainer.networks.runtime import device_name, tf


class UserAlgorithm(StatefulAlgorithm):
    """Runs one instance of the user's class, and keeps its state for it. Unlike the others, it loads TensorFlow."""

    def __init__(self, setup: AlgorithmSetup) -> None:
        spec = setup.spec
        if setup.team.actions.is_mixed:
            raise InputError(
                f"algorithm: the task's actions mix continuous and discrete parts, and the policy of {spec.algorithm}, "
                "like that of any class of your own, is of one kind. Use ppo or sac, or convert parts in a wrapper."
            )
        self._run = setup
        self._device = device_name(spec.device)
        self._seed = int(setup.rng.integers(2**31))
        with global_generators_restored():  # importing Keras may draw from them
            self._class = UserClass(spec.algorithm)
        self._instance, self._setup = self._construct(spec.algorithm_args)
        with tf.device(self._device):
            self._state = InstanceState(self._instance, spec.algorithm)
        self.name = self._class.cls.__name__.lower()
        self.rollout_steps = self._class.checked_rollout_steps(self._instance)

    def start_learning(self, group: Group, environments: range) -> None:
        """The constructor has built everything."""

    def policy(self) -> Actor:
        with self._calling("policy"):
            policy = self._instance.policy()
        return self._class.checked_actor(policy, self._run.team)

    def update(self, trajectories: Trajectories, step: int) -> Metrics:
        with self._calling("update"):
            metrics = self._instance.update(trajectories, step)
        # Only afterwards, so that an on-policy update finds the network as it was when it acted.
        with tf.device(self._device):
            self._setup._normalizer.observe(trajectories)
        return self._class.checked_metrics(metrics)

    def replay_buffers(self) -> dict[str, RowBuffer]:
        return {path: each.value._buffer for path, each in self._state.initial.items() if each.kind == "buffer"}

    def state(self) -> AlgorithmState:
        arrays: Arrays = {}
        with tf.device(self._device):
            records = self._state.capture(arrays)
        for path, record in records.items():
            if record["kind"] == "network":
                self._class.require_finite(path, decode(record["variables"], arrays))
        moments = self._setup._normalizer.moments
        normalizer = {part: (each.count, each.mean, each.variance) for part, each in moments.items()}
        values = {
            "arguments": self._run.spec.plain().get("algorithmArgs", {}),
            "attributes": records,
            "normalizer": encode(normalizer, arrays),
            "rng": self._setup.rng.bit_generator.state,
        }
        return AlgorithmState(values, arrays)

    def restore(self, policy: Actor, state: AlgorithmState, weights_only: bool) -> None:
        own_policy = self.policy()
        # An algorithm may change how it explores as it goes.
        design = replace(policy.design, distribution=own_policy.design.distribution)
        require_same(describe_policy(replace(policy, design=design)), describe_policy(own_policy))

        values, arrays = state.values, state.arrays
        with tf.device(self._device):
            self._state.restore(values["attributes"], arrays, weights_only, self._reference(values["arguments"]))
            normalizer = decode(values["normalizer"], arrays)
            self._setup._normalizer.assign({part: RunningMoments(*each) for part, each in normalizer.items()})
        if not weights_only:
            self._setup.rng.bit_generator.state = values["rng"]

    def histograms(self) -> dict[str, Arrays]:
        with tf.device(self._device):
            weights = {
                f"{path.removeprefix('self.')}/{index}": variable.numpy()
                for path, attribute in self._state.current().items()
                if attribute.kind == "network"
                for index, variable in enumerate(variables_of(attribute))
            }
        return {"weights": weights}

    def _construct(self, arguments: Mapping[str, Any]) -> tuple[Algorithm, Setup]:
        """A new instance. Every call draws the same random numbers."""
        spec, team = self._run.spec, self._run.team
        self._class.check_arguments(arguments)
        self._stream = GlobalStream(self._seed)
        with tf.device(self._device):
            setup = Setup(
                steps=spec.steps,
                environments=spec.environment.count,
                observation_shapes=team.observations.shapes(),
                action_dimensions=team.actions.dimensions,
                action_options=list(team.actions.sizes or []),
                rng=np.random.default_rng(self._seed),
                _run=self._run,
                _normalizer=SharedNormalizer(initial_normalizers(spec.network, team.observations)),
            )
        with self._calling("__init__"):
            tf.random.set_seed(self._seed)
            if keras := sys.modules.get("keras"):
                keras.utils.set_random_seed(self._seed)
            return self._class.cls(setup, **deepcopy(arguments)), setup

    @contextmanager
    def _calling(self, method: str) -> Iterator[None]:
        """Run the user's `method` on the run's device, with global generators that follow from the run's seed."""
        with self._class.running(method), tf.device(self._device), global_generators_restored():
            self._stream.activate()
            yield

    def _reference(self, stored_arguments: Mapping[str, Any]) -> Algorithm | None:
        """A fresh instance with a parent's arguments, if they are not this run's. It shows which values they set."""
        if stored_arguments == self._run.spec.plain().get("algorithmArgs", {}):
            return None
        try:
            return self._construct(stored_arguments)[0]
        except InputError as error:
            raise CheckpointMismatchError(f"the class must also take the parent's algorithmArgs. {error}") from None
