"""What a run stores about the user's source files that it loaded, and how two runs' sources are compared.

A file is known by its module's path, such as `my_arm/rewards.py`, so that a moved folder changes nothing. Only files
that both sides loaded are compared, since one run may never reach an import that another does.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from seedpod_core.runs.lineage import AttemptHistory
from seedpod_core.runs.records import read_record
from seedpod_core.spec.base import Model
from seedpod_core.store.base import Store

SOURCE_FOLDER = "source/"
_RECORDS_FOLDER = f"{SOURCE_FOLDER}attempts/"
_RECORD_NAME = re.compile(re.escape(_RECORDS_FOLDER) + r"(?P<attempt>\d+)-\d+\.json")
_COPY_PATH = re.compile(f"/{SOURCE_FOLDER}[0-9a-f]{{16}}/")


class SourceFile(Model):
    """One version of one file."""

    name: str
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    """The SHA-256 of its content, with LF line endings."""
    copied: bool
    """Whether the run holds a copy. It has none of a large file, a binary or a credential."""

    @property
    def copy_name(self) -> str:
        """Where the copy is stored in the run."""
        return f"{SOURCE_FOLDER}{self.digest[:16]}/{self.name}"


class SourceRecord(Model):
    """The files that an attempt has loaded since its last record.

    An attempt begins with an empty record, which tells it from an attempt that stored only a `sourceHash`.
    """

    step: int
    """The first step whose checkpoint or score depends on these files."""
    files: list[SourceFile] = []


def source_record_name(attempt: int, serial: int) -> str:
    """Where a `SourceRecord` is stored in its run."""
    return f"{_RECORDS_FOLDER}{attempt:04d}-{serial:04d}.json"


def is_stored_copy(path: Path) -> bool:
    """Whether it is a run's copy of a file. Users do keep runs inside their own packages."""
    return _COPY_PATH.search(path.as_posix()) is not None


@dataclass(frozen=True)
class FileVersion:
    """A version of a file that a run trained on."""

    name: str
    digest: str
    resumed_from: int
    """The step at which the attempt that loaded it began."""
    copy: str | None
    """The path or URL of the run's copy."""

    @classmethod
    def of(cls, file: SourceFile, run_url: str, resumed_from: int) -> "FileVersion":
        return cls(file.name, file.digest, resumed_from, f"{run_url}/{file.copy_name}" if file.copied else None)


@dataclass(frozen=True)
class PackageHash:
    """An attempt's `sourceHash`: one hash over the top-level modules and packages of all its `code`, loaded or not."""

    code: tuple[str, ...]
    """The task and the wrappers."""
    digest: str
    has_files: bool
    """Whether the attempt has records of single files too."""

    @classmethod
    def of(cls, train: Mapping[str, Any], digest: str, has_files: bool) -> "PackageHash":
        """The hash of an attempt whose settings were the block `train`."""
        wrappers = train.get("environment", {}).get("wrappers", [])
        code = (train.get("task", ""), *(wrapper["name"] for wrapper in wrappers))
        return cls(code, digest, has_files)

    def shows_change_from(self, other: "PackageHash") -> bool:
        """The hash also covers files that are never loaded, so it decides only where there is nothing better."""
        if self.has_files and other.has_files:
            return False
        return self.code == other.code and self.digest != other.digest


@dataclass
class RunSource:
    """The source behind the steps of a run that count, oldest first."""

    files: list[FileVersion] = field(default_factory=list)
    hashes: list[PackageHash] = field(default_factory=list)

    def changed_files(self, loaded: Iterable[tuple[str, str]]) -> list[FileVersion]:
        """The run's versions of files that differ from those `loaded`, which are each a name and a digest."""
        digests: dict[str, set[str]] = {}
        for name, digest in loaded:
            digests.setdefault(name, set()).add(digest)
        changed: dict[tuple[str, str], FileVersion] = {}
        for file in self.files:
            if digests.get(file.name, set()) - {file.digest}:
                changed.setdefault((file.name, file.digest), file)
        return sorted(changed.values(), key=lambda file: file.name)


def read_run_source(run: Store, until: float = math.inf) -> RunSource:
    """The source that trained the run up to step `until`. Attempts whose steps were trained again are left out."""
    record_names: dict[int, list[str]] = {}
    for name in run.names(_RECORDS_FOLDER):
        if match := _RECORD_NAME.fullmatch(name):
            record_names.setdefault(int(match["attempt"]), []).append(name)

    source = RunSource()
    history = AttemptHistory(run)
    newest = max([history.newest(), *record_names])  # the attempt's own record may be lost
    for number, last_counted_step in sorted(history.lineage(newest).last_steps.items()):
        attempt = history.record(number)
        resumed_from = attempt.resumed_from if attempt else 0
        last_step = min(last_counted_step, until)
        records = [read_record(run, name, SourceRecord) for name in record_names.get(number, [])]
        files = [file for record in records if record and record.step <= last_step for file in record.files]
        source.files += [FileVersion.of(file, run.url, resumed_from) for file in files]

        has_trained = bool(files) if records else resumed_from < last_step
        if attempt and has_trained and attempt.provenance.get("sourceHash"):
            source.hashes.append(PackageHash.of(attempt.train, attempt.provenance["sourceHash"], bool(records)))
    return source
