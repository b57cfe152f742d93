"""Checkpoints: written once, checked when read, and pruned."""

import hashlib
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs.records import Attempts, encode, read_record
from seedpod_core.spec.base import Model
from seedpod_core.store.base import Store

Goal = Literal["maximize", "minimize"]

_FILE = re.compile(r"(checkpoints/(\d{1,15})-(\d{1,5})-(\d{1,9}))/([^/]+)")
_PIN = re.compile(r"checkpoints/(\d+)\.pin")
_MANIFEST = "manifest.json"
_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class Checkpoint:
    """A saved state of a run. It has a score if it was evaluated. A pinned one is never pruned."""

    step: int
    attempt: int
    score: float | None = None
    pinned: bool = False


class Manifest(Model):
    """The file that makes a checkpoint count. It is written last and deleted first."""

    score: float | None
    pinned: bool
    sha256: dict[Annotated[str, Field(pattern=r"^\w[-\w.]*$")], str]


@dataclass(frozen=True)
class _Copy:
    """One folder under checkpoints/. A step may have been saved more than once."""

    folder: str
    checkpoint: Checkpoint
    sha256: Mapping[str, str]


def ranked(checkpoints: Iterable[Checkpoint], goal: Goal) -> list[Checkpoint]:
    """Best first, the later of two equals before the earlier, and those without a score last."""
    sign = 1 if goal == "maximize" else -1
    return sorted(checkpoints, key=lambda c: (c.score is not None, sign * (c.score or 0), c.step), reverse=True)


class Checkpoints:
    """The checkpoints of one run. Nothing points at the latest or the best: both are derived from the manifests."""

    def __init__(self, place: Store, attempts: Attempts) -> None:
        self._place = place
        self._attempts = attempts
        self._manifests: dict[str, Manifest | None] = {}

    def standing(self) -> list[Checkpoint]:
        """Those that count, one for each step, oldest first."""
        return _by_step(self._standing(self._copies(self._place.names("checkpoints/"))))

    def save(self, checkpoint: Checkpoint, serial: int, files: Mapping[str, bytes]) -> None:
        folder = f"checkpoints/{checkpoint.step:012d}-{checkpoint.attempt:04d}-{serial}"
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        manifest = Manifest(score=checkpoint.score, pinned=checkpoint.pinned, sha256=sums)
        for name, data in files.items():
            self._place.write(f"{folder}/{name}", data)
        self._place.write(f"{folder}/{_MANIFEST}", encode(manifest))
        self._manifests[folder] = manifest

    def pin(self, step: int) -> None:
        self._place.create(f"checkpoints/{step:012d}.pin", b"Another run starts from this checkpoint.\n")

    def load(self, choice: str | int, goal: Goal, names: Sequence[str] | None) -> tuple[Checkpoint, dict[str, bytes]]:
        """The chosen checkpoint and its files. For `latest` and `best`, the next in line if it is damaged."""
        listing = self._place.names("checkpoints/")
        copies = self._copies(listing)
        for checkpoint, copy in self._in_line(copies, choice, goal):
            try:
                wanted = copy.sha256 if names is None else names
                return checkpoint, {name: self._verified(copy, name) for name in wanted}
            except (FileNotFoundError, ValueError) as fault:
                if f"{copy.folder}/{_MANIFEST}" not in self._place.names(f"{copy.folder}/"):
                    return self.load(choice, goal, names)  # a live trainer has just pruned it
                problem = f"{fault} is missing" if isinstance(fault, FileNotFoundError) else fault
                _log.warning("The checkpoint at step %d is damaged, and is passed over: %s.", checkpoint.step, problem)
        which = f"The checkpoint at step {choice}" if isinstance(choice, int) else "Every checkpoint"
        raise SeedpodError(f"{which} of {self._place.url} is damaged. Restore it from a copy, or train a new run.")

    def prune(self, attempt: int, keep: int, goal: Goal) -> None:
        """Remove all but the newest `keep`, the best and the pinned.

        The files of a later attempt are left alone, since they may be waiting for their manifest.
        """
        listing = [
            n for n in self._place.names("checkpoints/") if not (m := _FILE.fullmatch(n)) or int(m[3]) <= attempt
        ]
        copies = self._copies(listing)
        standing = self._standing(copies)
        checkpoints = _by_step(standing)
        steps = {c.step for c in checkpoints[-keep:] + ranked(checkpoints, goal)[:1]}
        kept = {copy.folder for copy in standing if copy.checkpoint.step in steps}
        kept |= {copy.folder for copy in copies if copy.checkpoint.pinned}
        # A manifest that cannot be read may be that of the best or of a segment's last, so its files stay.
        kept |= {folder for folder, manifest in self._manifests.items() if manifest is None}
        doomed = [name for name in listing if (match := _FILE.fullmatch(name)) and match[1] not in kept]
        for name in sorted(doomed, key=lambda name: not name.endswith(_MANIFEST)):
            self._place.delete(name)

    def sweep(self, attempt: int) -> None:
        """Remove the drafts and empty folders that attempts before `attempt` left when they were killed."""
        for name in self._place.child("checkpoints").folders():
            folder = f"checkpoints/{name}"
            match = _FILE.fullmatch(f"{folder}/{_MANIFEST}")
            if match and int(match[3]) < attempt and folder not in self._manifests:
                self._place.child(folder).sweep(0)

    def _copies(self, listing: list[str]) -> list[_Copy]:
        pins = {int(match[1]) for match in map(_PIN.fullmatch, listing) if match}
        matches = [match for match in map(_FILE.fullmatch, listing) if match and match[5] == _MANIFEST]
        known = self._manifests
        self._manifests = manifests = {
            match[1]: known[match[1]] if match[1] in known else read_record(self._place, match[0], Manifest)
            for match in matches
        }
        copies = []
        for match in sorted(matches, key=lambda match: tuple(map(int, match.group(2, 3, 4)))):
            if manifest := manifests[match[1]]:
                step, attempt = int(match[2]), int(match[3])
                checkpoint = Checkpoint(step, attempt, manifest.score, manifest.pinned or step in pins)
                copies.append(_Copy(match[1], checkpoint, manifest.sha256))
        return copies

    def _standing(self, copies: list[_Copy]) -> list[_Copy]:
        """An attempt replaces the later steps of its forerunner only once it has saved something itself."""
        limits = self._attempts.lineage(max((copy.checkpoint.attempt for copy in copies), default=0))
        return [copy for copy in copies if copy.checkpoint.step <= limits.get(copy.checkpoint.attempt, -1)]

    def _in_line(self, copies: list[_Copy], choice: str | int, goal: Goal) -> list[tuple[Checkpoint, _Copy]]:
        standing = self._standing(copies)
        checkpoints = _by_step(standing)
        if not checkpoints:
            raise InputError(f"{self._place.url} has no checkpoint yet. Train it first, or wait for its first one.")
        if isinstance(choice, int):
            # A child run may have started from a checkpoint that has been replaced since.
            usable = standing if any(c.step == choice for c in checkpoints) else copies
            usable = [copy for copy in usable if copy.checkpoint.step == choice]
            if not usable:
                steps = ", ".join(str(checkpoint.step) for checkpoint in checkpoints)
                raise InputError(f"{self._place.url} has no checkpoint at step {choice}. It has: {steps}.")
            return [(_by_step(usable)[0], copy) for copy in reversed(usable)]
        order = ranked(checkpoints, goal) if choice == "best" else checkpoints[::-1]
        return [(c, copy) for c in order for copy in reversed(standing) if copy.checkpoint.step == c.step]

    def _verified(self, copy: _Copy, name: str) -> bytes:
        if name not in copy.sha256:
            raise ValueError(f"its manifest lists no {name}")
        data = self._place.read(f"{copy.folder}/{name}")
        if hashlib.sha256(data).hexdigest() != copy.sha256[name]:
            raise ValueError(f"{self._place.url}/{copy.folder}/{name} does not match its checksum")
        return data


def _by_step(copies: Iterable[_Copy]) -> list[Checkpoint]:
    merged: dict[int, Checkpoint] = {}
    for new in (copy.checkpoint for copy in copies):
        old = merged.get(new.step, new)
        score = old.score if new.score is None else new.score
        merged[new.step] = replace(new, score=score, pinned=old.pinned or new.pinned)
    return list(merged.values())
