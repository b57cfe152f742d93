"""A place on a file system."""

import errno
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store.base import Store, checked, is_safe

_DRAFT = ".seedpod-draft-"
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_WRONG_PLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ENAMETOOLONG)


class FolderStore(Store):
    """Files are written under a draft's name, synced, and then given their own name in one step."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.url = os.path.abspath(os.path.expanduser(root))
        self._root = Path(os.path.realpath(self.url))

    def read(self, name: str) -> bytes:
        with self._explained("read", name):
            path = self._path(name)
            if path.is_file():  # a pipe or a device would block or never end
                with suppress(FileNotFoundError):
                    return path.read_bytes()
        raise FileNotFoundError(f"{self.url}/{name}")

    def write(self, name: str, data: bytes) -> None:
        with self._explained("write", name), _draft(path := self._path(name), data) as draft:
            draft.replace(path)

    def create(self, name: str, data: bytes) -> bool:
        with self._explained("write", name), _draft(path := self._path(name), data) as draft:
            try:
                _claim(draft, path)
            except FileExistsError:
                return False
        return True

    def names(self, prefix: str = "") -> list[str]:
        top = prefix.rpartition("/")[0]
        with self._explained("list", top):
            found = (path.relative_to(self._root).as_posix() for path in self._files(top))
            return sorted(name for name in found if name.startswith(prefix) and _DRAFT not in name and is_safe(name))

    def delete(self, name: str) -> None:
        with self._explained("delete", name):
            path = self._path(name)
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
        # A top-level folder stays, because another writer may be about to put a file into it.
        if name.count("/") > 1:
            with suppress(OSError):
                path.parent.rmdir()

    def child(self, name: str) -> "FolderStore":
        self._path(name)
        return FolderStore(f"{self.url}/{name}")

    def folders(self) -> list[str]:
        with self._explained("list", ""):
            paths = self._root.iterdir() if self._root.is_dir() else ()
            return sorted(path.name for path in paths if path.is_dir() and not path.is_symlink() and is_safe(path.name))

    def sweep(self, seconds: float) -> None:
        for path in self._files(""):
            with suppress(OSError):
                if path.name.startswith(_DRAFT) and path.stat().st_mtime <= time.time() - seconds:
                    path.unlink()
        with suppress(OSError):
            self._root.rmdir()  # if nothing else was in it

    def _files(self, top: str) -> Iterator[Path]:
        for folder, _, files in os.walk(self._path(top) if top else self._root, onerror=_unless_missing):
            yield from (Path(folder, file) for file in files)

    def _path(self, name: str) -> Path:
        path = self._root / checked(name)
        if not Path(os.path.realpath(path)).is_relative_to(self._root):
            raise InputError(f"{self.url}/{name} is a link that leads out of {self.url}. Replace it with a copy.")
        return path

    @contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            what = f"Cannot {verb} {self.url}/{name}"
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise SeedpodError(
                    f"{what}: the disk is full. What was saved before is intact. Free some space and run this again."
                ) from error
            if error.errno in _WRONG_PLACE:
                raise InputError(f"{what}: {error.strerror}. Choose a folder that you may {verb}.") from error
            raise SeedpodError(f"{what}: {error.strerror or error}.") from error


# The transfer pod's program imports this name, and its client and its image may be of different releases.
FolderPlace = FolderStore


def _unless_missing(error: OSError) -> None:
    """An unreadable folder must not pass for an empty one, or a run would start again from nothing."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_DRAFT + secrets.token_hex(8))
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
        _sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _claim(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # FAT and bucket mounts have no links. The name is still taken by one caller only, but is empty for a moment.
        path.touch(exist_ok=False)
        draft.replace(path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
