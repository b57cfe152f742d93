"""The archive of a folder: the same files give the same bytes, and so the same name."""

import gzip
import hashlib
import io
import os
import shutil
import stat
import tarfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from seedpod_core.code.selection import Selection
from seedpod_core.errors import InputError, SeedpodError

MEGABYTE = 1_000_000
SIZE_LIMIT = 200 * MEGABYTE  # every pod downloads the archive and holds it in memory while unpacking
FILE_LIMIT = 20_000


@dataclass(frozen=True)
class Archive:
    """A gzipped tar and its SHA-256."""

    digest: str
    data: bytes = field(repr=False)


def archive_name(digest: str) -> str:
    """Where an archive is stored in a study's output."""
    return f"code/{digest}.tar.gz"


def _check_size(selection: Selection) -> None:
    if selection.size <= SIZE_LIMIT and len(selection.files) <= FILE_LIMIT:
        return
    top_level_sizes: Counter[str] = Counter()
    for name, size in selection.files.items():
        top_level_sizes[name.partition("/")[0]] += size
    largest = ", ".join(f"{name} ({size / MEGABYTE:,.0f} MB)" for name, size in top_level_sizes.most_common(3))
    raise InputError(
        f"code: {selection.folder} has {len(selection.files):,} files of {selection.size / MEGABYTE:,.0f} MB, and the "
        f"limit is {FILE_LIMIT:,} files and {SIZE_LIMIT // MEGABYTE} MB. The largest parts are {largest}. "
        "Add what is not needed to .gitignore, or put large assets in a volume (pods.volumes)."
    )


def pack(selection: Selection) -> Archive:
    """Archive the selected files, with no times or owners."""
    _check_size(selection)
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as tar,
    ):
        for name in sorted(selection.files):
            path = selection.folder / name
            content = path.read_bytes()
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.mode = _file_mode(executable=os.access(path, os.X_OK))
            tar.addfile(member, io.BytesIO(content))
    data = buffer.getvalue()
    return Archive(hashlib.sha256(data).hexdigest(), data)


def unpack(archive: Archive, folder: Path) -> None:
    """Write the files into `folder`, if the checksum holds and the archive has only what `pack` would put there."""
    if hashlib.sha256(archive.data).hexdigest() != archive.digest:
        raise SeedpodError(f"{archive_name(archive.digest)} does not match its checksum. Submit the same folder again.")
    try:
        with tarfile.open(fileobj=io.BytesIO(archive.data), mode="r:gz") as tar:
            _extract(tar, folder)
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{archive_name(archive.digest)} is refused: {error}. Send code with --code.") from None


def _extract(tar: tarfile.TarFile, folder: Path) -> None:
    """Stricter than `extractall` with its "data" filter, which allows links and absolute names, and any size."""
    total_size = 0
    for count, member in enumerate(tar, 1):
        name = PurePosixPath(member.name)
        source = tar.extractfile(member) if member.isreg() else None
        if source is None or name.is_absolute() or ".." in name.parts:
            raise tarfile.TarError(f"{member.name!r} is not a plain file inside the folder")
        total_size += member.size
        if total_size > SIZE_LIMIT or count > FILE_LIMIT:
            raise tarfile.TarError("it is over the size limit")
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as target:
            shutil.copyfileobj(source, target)
        path.chmod(_file_mode(executable=bool(member.mode & stat.S_IXUSR)))


def _file_mode(executable: bool) -> int:
    return 0o755 if executable else 0o644
