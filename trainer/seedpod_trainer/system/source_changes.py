"""Telling the user how the loaded source differs from the one that a run trained on."""

from collections.abc import Iterable

from seedpod_core.code.source_records import PackageHash, RunSource
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system.source_tracking import LoadedFile

_MAX_LISTED_FILES = 10


def describe_change(
    trained_on: RunSource, spec: TrainSpec, loaded: Iterable[LoadedFile], source_hash: str | None
) -> str | None:
    """Sentences that name the changed files and where their old versions are, or None if nothing has changed."""
    changed = trained_on.changed_files((file.name, file.content.digest) for file in loaded)
    if changed:
        names = list(dict.fromkeys(file.name for file in changed))
        copies = [file.copy for file in changed if file.copy]
        text = f"Changed: {_listed(names)}."
        if copies:
            text += f" To go back, copy the old source from {_listed(copies)}."
        return "".join(char if char.isprintable() else "?" for char in text)  # the names come from a stored run
    if source_hash is None:
        return None
    current = PackageHash.of(spec.plain(), source_hash, has_files=True)
    if any(current.shows_change_from(stored) for stored in trained_on.hashes):
        return "That run has only a hash of its source, and perhaps a commit, in attempts/, so no file can be named."
    return None


def _listed(items: list[str]) -> str:
    text = ", ".join(items[:_MAX_LISTED_FILES])
    left_out = len(items) - _MAX_LISTED_FILES
    return f"{text} and {left_out} more" if left_out > 0 else text
