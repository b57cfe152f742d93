"""A folder of the user's on its way to a study's output."""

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
class Shipment:
    selection: Selection
    archive: Archive
    code: Code

    def send(self, output: Store) -> None:
        """The name is the content's hash, so an archive that is there already is not sent again."""
        name = archive_name(self.archive.digest)
        if name not in output.names(name):
            output.write(name, self.archive.data)


def _lines(requirements: Requirements) -> list[str]:
    """Each is a requirement, or a requirements file."""
    given = [os.fspath(requirements)] if isinstance(requirements, str | os.PathLike) else map(os.fspath, requirements)
    return [line for each in given for line in (read_text(each).splitlines() if each.endswith(".txt") else [each])]


def prepare(
    folder: str | os.PathLike[str] | None, include: Sequence[str], requirements: Requirements
) -> Shipment | None:
    if folder is None:
        if include or requirements:
            raise InputError("include and requirements belong to shipped code. Give its folder too, as in --code .")
        return None
    wanted = pip.check(_lines(requirements))
    selection = select(folder, [include] if isinstance(include, str) else include)
    for name, reason in selection.left_out.items():
        if reason in (CREDENTIAL, OUTSIDE):  # the user has not asked for this, as with .gitignore
            _log.warning("%s is not sent: it %s. To send it, name it with --include.", name, reason)
    if not wanted and "requirements.txt" in selection.files:
        file = Path(folder) / "requirements.txt"
        _log.warning("The packages in requirements.txt are not installed. For that, add --requirement %s.", file)
    archive = pack(selection)
    return Shipment(selection, archive, Code(digest=archive.digest, requirements=wanted))
