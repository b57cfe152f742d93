"""Writing a file whole or not at all. The data goes into a temporary file, the *draft*, which is synced and renamed."""

import errno
import io
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seedpod_core.errors import InputError

DRAFT_PREFIX = ".seedpod-draft-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# The folder may not be changed, or the file is a mount point, as when a container is given a single file.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def write_file(file: str | os.PathLike[str], data: bytes) -> Path:
    """Create or replace a file that the user has named, and the folders that lead to it.

    A failure leaves an earlier file as it was. As with a plain write, links are followed, the file keeps its
    permissions, and a pipe or a device is written to.
    """
    path = Path(file).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if _is_stream(path):
            path.write_bytes(data)
        else:
            _write_whole(Path(os.path.realpath(path)), data)
    except OSError as error:
        fix = "Free some space, or choose" if error.errno in _NO_ROOM else "Choose"
        raise InputError(f"cannot write {path}: {error.strerror}. {fix} another place for it.") from None
    return path


@contextmanager
def draft_of(path: Path, data: bytes, replaced: os.stat_result | None = None) -> Iterator[Path]:
    """A synced temporary file beside `path` that holds `data`. It is removed on leaving, unless it was renamed.

    It takes the owner and the permissions of the file that is to be `replaced`, as far as that is allowed.
    """
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(8))
    try:
        with draft.open("xb") as file:
            if replaced:
                _copy_permissions(replaced, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
        _sync_folder(path.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_stream(path: Path) -> bool:
    """Whether the path stands for a pipe, a device or an open descriptor, none of which a rename would reach."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return True
    except FileNotFoundError:
        return False
    # /dev/stdout leads to a regular file when the shell has redirected it to one.
    while not path.parent.resolve().is_relative_to("/proc") and path.parent.resolve() != Path("/dev/fd"):
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def _write_whole(path: Path, data: bytes) -> None:
    earlier = path.stat() if path.exists() else None
    if earlier:
        os.close(os.open(path, os.O_WRONLY))  # a rename alone would also replace a read-only file
    if earlier and earlier.st_nlink > 1:  # a rename would leave the old contents under the file's other names
        _overwrite(path, data)
        return
    try:
        with draft_of(path, data, earlier) as draft:
            draft.replace(path)
    except OSError as error:
        if earlier is None or error.errno not in _CANNOT_REPLACE:
            raise
        _overwrite(path, data)


def _overwrite(path: Path, data: bytes) -> None:
    """Write in place, and put the old contents back on failure. They keep their space until the new ones are in."""
    with path.open("r+b", buffering=0) as file:
        earlier = file.readall()
        try:
            _write_from_start(file, data)
        except BaseException:
            file.truncate(len(earlier))
            _write_from_start(file, earlier)
            raise


def _write_from_start(file: io.FileIO, data: bytes) -> None:
    file.seek(0)
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[file.write(remaining) :]
    os.fsync(file.fileno())
    file.truncate()


def _copy_permissions(source: os.stat_result, descriptor: int) -> None:
    # One by one: only root may give a file away, and some file systems have neither owners nor modes.
    with suppress(OSError):
        os.fchown(descriptor, -1, source.st_gid)
    with suppress(OSError):
        os.fchown(descriptor, source.st_uid, -1)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(source.st_mode))


def _sync_folder(folder: Path) -> None:
    """Make a new name in `folder` survive a power cut."""
    with suppress(OSError):  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
