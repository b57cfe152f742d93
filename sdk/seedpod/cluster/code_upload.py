"""Packing a folder of the user's code, and uploading it to a study's output, where the pods fetch it."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seedpod_core.code import Archive, Selection, archive_name, pack, select
from seedpod_core.code import requirements as pip
from seedpod_core.code.selection import CREDENTIAL, OUTSIDE
from seedpod_core.errors import InputError
from seedpod_core.orders import Code
from seedpod_core.spec.text import read_text
from seedpod_core.store import Store

Requirements = Sequence[str] | str | os.PathLike[str]

_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class CodeUpload:
    """The files that were selected, their archive, and the `code` block of the Study that refers to it."""

    selection: Selection
    archive: Archive
    code: Code

    def send(self, output: Store) -> None:
        """The name is the content's hash, so an archive that is there already is not sent again."""
        name = archive_name(self.archive.digest)
        if name not in output.names(name):
            output.write(name, self.archive.data)


def _requirement_lines(requirements: Requirements) -> list[str]:
    """pip's requirements, with each file that ends in .txt replaced by its lines."""
    given = [os.fspath(requirements)] if isinstance(requirements, str | os.PathLike) else requirements
    lines = []
    for requirement in map(os.fspath, given):
        if requirement.endswith(".txt"):
            lines += read_text(requirement).splitlines()
        else:
            lines.append(requirement)
    return lines


def prepare_upload(
    folder: str | os.PathLike[str] | None, include: Sequence[str], requirements: Requirements
) -> CodeUpload | None:
    """Select and pack the files of `folder`, and warn of those that a user may expect to be sent or installed."""
    if folder is None:
        if include or requirements:
            raise InputError("include and requirements belong to shipped code. Give its folder too, as in --code .")
        return None
    packages = pip.check(_requirement_lines(requirements))
    selection = select(folder, [include] if isinstance(include, str) else include)
    for name, reason in selection.left_out.items():
        if reason in (CREDENTIAL, OUTSIDE):  # unlike with .gitignore, the user did not ask to leave it out
            _log.warning("%s is not sent: it %s. To send it, name it with --include.", name, reason)
    if not packages and "requirements.txt" in selection.files:
        file = Path(folder) / "requirements.txt"
        _log.warning("The packages in requirements.txt are not installed. For that, add --requirement %s.", file)
    archive = pack(selection)
    return CodeUpload(selection, archive, Code(digest=archive.digest, requirements=packages))
