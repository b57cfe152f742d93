"""Playing evaluation episodes on instances of the environment that are kept from one episode to the next.

An episode's result is defined as what a new instance gives for its seed, so that it does not depend on what was played
before. Most environments give the same when they are used again, but not all: PyBullet's build their scene in their
first reset. So the first episode is played again on a used instance, before any reuse and after each evaluation. If
it comes out differently, each episode gets a new instance.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from seedpod_core.errors import SeedpodError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.spec.settings import merge
from seedpod_core.spec.train import EnvironmentSpec, TrainSpec
from seedpod_trainer.collection.collector import BatchCollector
from seedpod_trainer.collection.evaluation_plans import SeedBatch
from seedpod_trainer.environments.batch import Episode, Heartbeat
from seedpod_trainer.environments.factory import batch_of, check_opponent, close_all, make_instance
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.environments.teams import check_spaces_match


class InstanceRefusedError(Exception):
    """A new instance raised while it was made or first reset, perhaps because too many exist. See its `__cause__`."""


class _Reference(NamedTuple):
    """The first episode that was played: how to play it again, and a digest of how it went."""

    snapshot: Snapshot
    seed: int
    slot: int
    slots: int
    digest: bytes


def training_environment(spec: TrainSpec) -> EnvironmentSpec:
    """The run's environment, which also works out the objective if that is such as `hit/sum`."""
    return spec.environment.model_copy(update={"info_metrics": spec.info_metrics})


def evaluation_environment(spec: TrainSpec) -> EnvironmentSpec:
    """The run's environment, with the evaluation's arguments and wrappers."""
    changes: dict[str, Any] = {"args": merge(spec.environment.args, spec.evaluation.args)}
    if spec.evaluation.wrappers is not None:
        changes["wrappers"] = spec.evaluation.wrappers
    return training_environment(spec).model_copy(update=changes)


class Evaluator:
    """Holds up to `width` instances. With `always_reuse`, none is ever replaced, even if that changes the results."""

    def __init__(self, spec: TrainSpec, heartbeat: Heartbeat, width: int, always_reuse: bool) -> None:
        self._spec = spec
        self._environment = evaluation_environment(spec)
        self._heartbeat = heartbeat
        self._width = width
        self._reuse: Literal["untested", "while it repeats", "never", "always"] = "untested"
        if always_reuse:
            self._reuse = "always"
        self._instances: list[Any] = []
        self._has_new_instance = False
        self._construction_is_random = False
        self._reference: _Reference | None = None

    def evaluate(self, snapshot: Snapshot, seed_batches: Sequence[SeedBatch]) -> list[Episode]:
        """One episode for each seed, in order."""
        episodes = [episode for seeds in seed_batches for episode in self._play_batch(snapshot, seeds)]
        if episodes and self._reuse == "while it repeats" and not self._repeats_reference():
            self._compare_with_new_instance()
            return self.evaluate(snapshot, seed_batches)
        return episodes

    def close(self) -> None:
        """Close the instances. A later evaluation makes new ones."""
        close_all(self._spec.task, self._instances)
        self._instances = []

    def _play_batch(self, snapshot: Snapshot, seeds: SeedBatch) -> list[Episode]:
        """Play `width` of the seeds at a time.

        The policy is always given a row for every seed, as the rounding of a matrix product depends on its size.
        """
        episodes = []
        own = [(slot, seed) for slot, seed in enumerate(seeds) if seed is not None]
        for first in range(0, len(own), self._width):
            playing = dict(own[first : first + self._width])
            self._provide_instances(list(playing.values()))
            slot_seeds = [playing.get(slot) for slot in range(len(seeds))]
            played, digest = self._play(snapshot, slot_seeds, with_digest=self._reference is None)
            first_slot, first_seed = own[first]
            self._reference = self._reference or _Reference(snapshot, first_seed, first_slot, len(seeds), digest)
            episodes += played
        return episodes

    def _provide_instances(self, seeds: Sequence[int]) -> None:
        if self._instances and self._reuse == "untested":
            self._test_reuse()
        if self._reuse == "never":
            self.close()
        for seed in seeds[len(self._instances) :]:
            self._add_instance(seed)

    def _add_instance(self, seed: int) -> None:
        self._heartbeat()
        self._has_new_instance = True
        with self._reporting_refusal():
            instance, drew = make_instance(self._spec.task, self._environment, seed)
        self._instances.append(instance)
        self._construction_is_random |= drew

    @contextmanager
    def _reporting_refusal(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, SeedpodError) or not self._has_new_instance:
                raise
            raise InstanceRefusedError from error

    def _play(self, snapshot: Snapshot, seeds: SeedBatch, with_digest: bool) -> tuple[list[Episode], bytes]:
        """The episodes of the slots that have a seed and, if asked for, a digest of the first one."""
        playing = [slot for slot, seed in enumerate(seeds) if seed is not None]
        envs = [self._instances[playing.index(slot) if slot in playing else 0] for slot in range(len(seeds))]
        opponent = self._spec.evaluation.opponent
        batch = batch_of(envs, self._environment, self._heartbeat, snapshot, opponent)
        check_opponent(self._spec.task, opponent, batch.takes_turns)
        check_spaces_match(snapshot, batch.teams)
        with self._reporting_refusal():  # many simulators connect in their first reset
            batch.start(seeds, auto_reset=False)
        self._has_new_instance = False
        digest = hashlib.sha256()
        collector = BatchCollector(batch, self._heartbeat)
        for _ in collector.play(snapshot):
            if with_digest:
                digest.update(_observations_of(batch, playing[0]))
        episodes = sorted(collector.take_episodes(), key=lambda episode: episode.environment)
        # Of `info` only the objective counts, since the rest may hold such things as timings.
        objective = self._spec.evaluation.objective.removeprefix("info/")
        digest.update(repr((episodes[0].totals, episodes[0].info.get(objective))).encode())
        return episodes, digest.digest()

    def _repeats_reference(self) -> bool:
        """Whether the first instance, which has played the most, gives the first episode again."""
        assert self._reference
        snapshot, seed, own_slot, slots, expected = self._reference
        seeds = [seed if slot == own_slot else None for slot in range(slots)]
        _, digest = self._play(snapshot, seeds, with_digest=True)
        return digest == expected

    def _test_reuse(self) -> None:
        assert self._reference
        # What a constructor draws may be part of the episode, so the test needs another instance than the reference's.
        self._instances.reverse()
        repeats = self._repeats_reference()
        if repeats and self._construction_is_random and len(self._instances) == 1:
            self.close()
            self._add_instance(self._reference.seed + 1)
            repeats = self._repeats_reference()
        if repeats:
            self._reuse = "while it repeats"
        else:
            self._compare_with_new_instance()

    def _compare_with_new_instance(self) -> None:
        """A used instance gave another result. New ones are worth their cost only if they do better."""
        assert self._reference
        self.close()
        self._add_instance(self._reference.seed)
        if self._repeats_reference():
            self._reuse = "never"
            return
        self._reuse = "always"
        logging.getLogger("seedpod").warning(
            "%s gives different episodes for the same seed, so its scores will not repeat exactly. "
            "`seedpod check` says more.",
            self._spec.task,
        )


def _observations_of(batch: SequentialBatch, environment: int) -> bytes:
    """What the agents of one of the batch's environments see."""
    pieces = []
    for policy, policy_input in batch.inputs.items():
        agents = len(batch.teams[policy].agents)
        rows = slice(environment * agents, (environment + 1) * agents)
        present = policy_input.present[rows]
        pieces += [part[rows][present].tobytes() for part in policy_input.observation.values()]
    return b"".join(pieces)
