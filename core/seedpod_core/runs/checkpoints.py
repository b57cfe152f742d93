"""Saving, listing, loading and pruning the checkpoints of a run.

Each save makes a new *folder*, `checkpoints/STEP-ATTEMPT-SERIAL`, and never changes it. A step can have several
folders: it may be saved again once it has a score, or by a later attempt. A folder *counts* when

1. its manifest exists, which is written last and deleted first (see checkpoint_folders.py), and
2. it is in the lineage (see lineage.py) of the newest attempt that has saved a checkpoint.

Callers see one `Checkpoint` for each step, merged from the folders that count. Nothing points at the latest or the
best one: both are derived from the manifests, so there is no pointer that a kill could leave stale.
"""

import hashlib
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs.checkpoint_folders import (
    MANIFEST,
    MARKER,
    FolderName,
    delete_folder,
    delete_unfinished_folder,
    files_by_folder,
    has_lost_its_manifest,
    parse_folder_name,
    remove_marker,
    write_folder,
)
from seedpod_core.runs.lineage import AttemptHistory
from seedpod_core.runs.records import encode_record, read_record
from seedpod_core.runs.replay_chunks import CHUNK_PATTERN, prune_chunks
from seedpod_core.spec.base import Model
from seedpod_core.store.base import Store

Goal = Literal["maximize", "minimize"]

_PIN_NAME = re.compile(r"checkpoints/(?P<step>\d+)\.pin")
_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class Checkpoint:
    """A saved state of a run. It has a score if it was evaluated. A pinned one is never pruned."""

    step: int
    attempt: int
    score: float | None = None
    pinned: bool = False


class CheckpointManifest(Model):
    """The file that marks a checkpoint's folder as complete. `sha256` has the checksum of each other file."""

    score: float | None
    pinned: bool
    sha256: dict[Annotated[str, Field(pattern=r"^\w[-\w.]*$")], str]
    replay: list[Annotated[str, Field(pattern=CHUNK_PATTERN)]] = []
    """The replay chunks that the checkpoint needs. The key is left out if there are none."""

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


@dataclass(frozen=True)
class _CheckpointFolder:
    """A folder that has a readable manifest."""

    path: str
    checkpoint: Checkpoint
    sha256: Mapping[str, str]


def best_first(checkpoints: Iterable[Checkpoint], goal: Goal) -> list[Checkpoint]:
    """Sorted by score. Of two equal scores the later step comes first, and those without a score come last."""
    sign = 1 if goal == "maximize" else -1

    def merit(checkpoint: Checkpoint) -> tuple[bool, float, int]:
        return checkpoint.score is not None, sign * (checkpoint.score or 0), checkpoint.step

    return sorted(checkpoints, key=merit, reverse=True)


class RunCheckpoints:
    """The checkpoints of the run in `store`."""

    def __init__(self, store: Store, attempts: AttemptHistory) -> None:
        self._store = store
        self._attempts = attempts
        # By folder, as of the last listing. Manifests never change, so each is read once. None marks an unreadable one.
        self._manifests: dict[str, CheckpointManifest | None] = {}

    def current(self) -> list[Checkpoint]:
        """The checkpoints that count, one for each step, oldest first."""
        folders = self._read_folders(self._store.names("checkpoints/"))
        return _merge_by_step(self._that_count(folders))

    def without_manifest(self) -> list[FolderName]:
        """The folders that would count if their manifest were not lost or damaged, oldest first."""
        names = self._store.names("checkpoints/")
        newest_that_saved = max((folder.checkpoint.attempt for folder in self._read_folders(names)), default=0)
        lineage = self._attempts.lineage(newest_that_saved)
        return [
            folder
            for folder in self._unaccounted_for(names)
            if folder.attempt > newest_that_saved or lineage.counts(folder.attempt, folder.step)
        ]

    def save(self, checkpoint: Checkpoint, serial: int, files: Mapping[str, bytes], replay: Sequence[str] = ()) -> None:
        """Write a new folder. `serial` tells apart two saves of one step by one attempt."""
        folder = f"checkpoints/{checkpoint.step:012d}-{checkpoint.attempt:04d}-{serial}"
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        manifest = CheckpointManifest(
            score=checkpoint.score, pinned=checkpoint.pinned, sha256=checksums, replay=list(replay)
        )
        write_folder(self._store, folder, files, encode_record(manifest))
        self._manifests[folder] = manifest

    def pin(self, step: int) -> None:
        """Protect a saved step from pruning. The pin is a file of its own, because a manifest never changes."""
        self._store.create(f"checkpoints/{step:012d}.pin", b"Another run starts from this checkpoint.\n")

    def load(self, choice: str | int, goal: Goal, names: Sequence[str] | None) -> tuple[Checkpoint, dict[str, bytes]]:
        """The chosen checkpoint and its files. If the `latest` or `best` one is damaged, the runner-up is taken."""
        for checkpoint, folder in self._candidates(choice, goal):
            wanted = folder.sha256 if names is None else names
            try:
                return checkpoint, {name: self._read_verified(folder, name) for name in wanted}
            except (FileNotFoundError, ValueError) as error:
                if f"{folder.path}/{MANIFEST}" not in self._store.names(f"{folder.path}/"):
                    return self.load(choice, goal, names)  # a running trainer has just pruned it
                problem = f"{error} is missing" if isinstance(error, FileNotFoundError) else error
                _log.warning(
                    "The checkpoint at step %d is damaged, and is passed over: %s. Restore that file from a copy.",
                    checkpoint.step,
                    problem,
                )
        which = f"The checkpoint at step {choice}" if isinstance(choice, int) else "Every checkpoint"
        raise SeedpodError(f"{which} of {self._store.url} is damaged. Restore it from a copy, or train a new run.")

    def prune(self, attempt: int, keep: int, goal: Goal) -> None:
        """On behalf of `attempt`, delete all but the newest `keep` checkpoints, the best and the pinned.

        What kills left goes too. A folder whose manifest is lost or damaged stays: it may be the best, or pinned.
        """
        names = self._store.names("checkpoints/")
        # A later attempt's folders are left alone, since they may be waiting for their manifest.
        folders = [folder for folder in self._read_folders(names) if folder.checkpoint.attempt <= attempt]
        kept = self._folders_to_keep(folders, keep, goal)
        for folder, files in files_by_folder(names).items():
            if folder.attempt > attempt:
                continue
            manifest = self._manifests.get(folder.path)
            if manifest and folder.path not in kept:
                delete_folder(self._store, folder.path, manifest.sha256)
            elif MARKER in files and MANIFEST in files:
                remove_marker(self._store, folder.path)
            elif MARKER in files:
                delete_unfinished_folder(self._store, folder.path, files)

    def prune_replay(self, attempt: int) -> None:
        """On behalf of `attempt`, delete the replay chunks that no checkpoint of any attempt needs."""
        names = self._store.names("checkpoints/")
        self._read_folders(names)
        needed = {chunk for manifest in self._manifests.values() if manifest for chunk in manifest.replay}
        # A checkpoint without a readable manifest may need any chunk that was written before it.
        keep_until = max(((folder.attempt, folder.serial) for folder in self._unaccounted_for(names)), default=(0, 0))
        prune_chunks(self._store, attempt, needed, keep_until)

    def remove_leftovers(self, attempt: int) -> None:
        """Remove the drafts and empty folders that attempts before `attempt` left when they were killed."""
        for name in self._store.child("checkpoints").folders():
            folder = parse_folder_name(f"checkpoints/{name}")
            if folder and folder.attempt < attempt and folder.path not in self._manifests:
                self._store.child(folder.path).remove_drafts(older_than_seconds=0)

    def _read_folders(self, names: list[str]) -> list[_CheckpointFolder]:
        """The folders that have a readable manifest among the files `names`, by step and then in order of saving."""
        pinned_steps = {int(match["step"]) for match in map(_PIN_NAME.fullmatch, names) if match}
        known = self._manifests
        manifests = {}
        folders = []
        for (step, attempt, _, path), files in files_by_folder(names).items():
            if MANIFEST not in files:
                continue
            if path in known:
                manifest = known[path]
            else:
                manifest = read_record(self._store, f"{path}/{MANIFEST}", CheckpointManifest)
            manifests[path] = manifest
            if manifest:
                checkpoint = Checkpoint(step, attempt, manifest.score, manifest.pinned or step in pinned_steps)
                folders.append(_CheckpointFolder(path, checkpoint, manifest.sha256))
        self._manifests = manifests
        return folders

    def _unaccounted_for(self, names: list[str]) -> list[FolderName]:
        """The folders whose manifest is lost or damaged. `names` is the listing that `_read_folders` last had."""
        damaged = {path for path, manifest in self._manifests.items() if manifest is None}
        folders = files_by_folder(names)
        return [folder for folder, files in folders.items() if folder.path in damaged or has_lost_its_manifest(files)]

    def _that_count(self, folders: list[_CheckpointFolder]) -> list[_CheckpointFolder]:
        """An attempt replaces the later steps of the one before it only once it has saved something itself."""
        newest_that_saved = max((folder.checkpoint.attempt for folder in folders), default=0)
        lineage = self._attempts.lineage(newest_that_saved)
        return [folder for folder in folders if lineage.counts(folder.checkpoint.attempt, folder.checkpoint.step)]

    def _folders_to_keep(self, folders: list[_CheckpointFolder], keep: int, goal: Goal) -> set[str]:
        counting = self._that_count(folders)
        checkpoints = _merge_by_step(counting)
        newest = checkpoints[-keep:]
        best = best_first(checkpoints, goal)[:1]
        kept_steps = {checkpoint.step for checkpoint in newest + best}

        kept = {folder.path for folder in counting if folder.checkpoint.step in kept_steps}
        kept |= {folder.path for folder in folders if folder.checkpoint.pinned}
        return kept

    def _candidates(self, choice: str | int, goal: Goal) -> list[tuple[Checkpoint, _CheckpointFolder]]:
        """The folders that could serve `choice`, in the order to try them, each with its step's merged checkpoint."""
        folders = self._read_folders(self._store.names("checkpoints/"))
        counting = self._that_count(folders)
        checkpoints = _merge_by_step(counting)
        if not checkpoints:
            raise InputError(f"{self._store.url} has no checkpoint yet. Train it first, or wait for its first one.")

        if isinstance(choice, int):
            # A child run may have started from a checkpoint that a later attempt has taken out of the lineage.
            usable = _at_step(counting, choice) or _at_step(folders, choice)
            if not usable:
                steps = ", ".join(str(checkpoint.step) for checkpoint in checkpoints)
                raise InputError(f"{self._store.url} has no checkpoint at step {choice}. It has: {steps}.")
            [checkpoint] = _merge_by_step(usable)
            return [(checkpoint, folder) for folder in reversed(usable)]

        preferred_first = best_first(checkpoints, goal) if choice == "best" else checkpoints[::-1]
        return [
            (checkpoint, folder)
            for checkpoint in preferred_first
            for folder in reversed(_at_step(counting, checkpoint.step))
        ]

    def _read_verified(self, folder: _CheckpointFolder, name: str) -> bytes:
        """One file of a checkpoint. Raises ValueError if it is not what the manifest says."""
        if name not in folder.sha256:
            raise ValueError(f"its manifest lists no {name}")
        data = self._store.read(f"{folder.path}/{name}")
        if hashlib.sha256(data).hexdigest() != folder.sha256[name]:
            raise ValueError(f"{self._store.url}/{folder.path}/{name} does not match its checksum")
        return data


def _at_step(folders: Iterable[_CheckpointFolder], step: int) -> list[_CheckpointFolder]:
    return [folder for folder in folders if folder.checkpoint.step == step]


def _merge_by_step(folders: Iterable[_CheckpointFolder]) -> list[Checkpoint]:
    """One checkpoint for each step. Saving a step again loses neither its score nor its pin."""
    merged: dict[int, Checkpoint] = {}
    for folder in folders:
        later = folder.checkpoint
        earlier = merged.get(later.step, later)
        score = earlier.score if later.score is None else later.score
        merged[later.step] = replace(later, score=score, pinned=earlier.pinned or later.pinned)
    return list(merged.values())
