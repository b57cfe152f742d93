"""A store in a folder of the file system."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store.base import Store, is_safe_name, require_safe_name
from seedpod_core.writing import DRAFT_PREFIX, draft_of

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_UNUSABLE_PATH = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ENAMETOOLONG)


class FolderStore(Store):
    """Writes atomically: the data goes into a temporary file, the *draft*, which is synced and then renamed."""

    def __init__(self, root: str | os.PathLike[str], *, _real_root: str | None = None) -> None:
        self.url = os.path.abspath(os.path.expanduser(root))
        self._root = Path(_real_root or os.path.realpath(self.url))
        self._path_prefix = os.path.join(self._root, "")  # as text, since a large report makes many thousands of paths

    def read(self, name: str) -> bytes:
        with self._translate_errors("read", name):
            path = self._path(name)
            if path.is_file():  # a pipe or a device would block or never end
                with suppress(FileNotFoundError):
                    return path.read_bytes()
        raise FileNotFoundError(f"{self.url}/{name}")

    def write(self, name: str, data: bytes) -> None:
        with self._translate_errors("write", name):
            path = self._path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_of(path, data) as draft:
                draft.replace(path)

    def create(self, name: str, data: bytes) -> bool:
        with self._translate_errors("write", name):
            path = self._path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_of(path, data) as draft:
                try:
                    _publish_if_absent(draft, path)
                except FileExistsError:
                    return False
        return True

    def names(self, prefix: str = "") -> list[str]:
        subfolder = prefix.rpartition("/")[0]
        with self._translate_errors("list", subfolder):
            names = [path.removeprefix(self._path_prefix) for path in self._walk(subfolder)]
        return sorted(
            name for name in names if name.startswith(prefix) and DRAFT_PREFIX not in name and is_safe_name(name)
        )

    def delete(self, name: str) -> None:
        with self._translate_errors("delete", name):
            path = self._path(name)
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
        # A top-level folder stays, because another writer may be about to put a file into it.
        if name.count("/") > 1:
            with suppress(OSError):
                path.parent.rmdir()

    def child(self, name: str) -> "FolderStore":
        return FolderStore(f"{self.url}/{name}", _real_root=self._real_path(name))

    def folders(self) -> list[str]:
        with self._translate_errors("list", ""):
            if not self._root.is_dir():
                return []
            names = [path.name for path in self._root.iterdir() if path.is_dir() and not path.is_symlink()]
        return sorted(filter(is_safe_name, names))

    def remove_drafts(self, older_than_seconds: float) -> None:
        for path in map(Path, self._walk("")):
            with suppress(OSError):
                if path.name.startswith(DRAFT_PREFIX) and path.stat().st_mtime <= time.time() - older_than_seconds:
                    path.unlink()
        with suppress(OSError):
            self._root.rmdir()  # succeeds only if nothing else was in it

    def _walk(self, subfolder: str) -> Iterator[str]:
        """Every file under `subfolder`, at any depth, drafts included."""
        start = self._path(subfolder) if subfolder else self._root
        for folder, _, files in os.walk(start, onerror=_raise_unless_missing):
            yield from (os.path.join(folder, file) for file in files)

    def _path(self, name: str) -> Path:
        """The path of `name`, or an InputError if the name or a symbolic link leads out of the store."""
        self._real_path(name)
        return Path(self._path_prefix + name)

    def _real_path(self, name: str) -> str:
        """As `_path`, with links followed. The root's own were followed once, so only `name` can hold any."""
        path = self._path_prefix + require_safe_name(name)
        if not any(os.path.islink(self._path_prefix + part) for part in accumulate(name.split("/"), "{}/{}".format)):
            return path
        real_path = os.path.realpath(path)
        if not os.path.join(real_path, "").startswith(self._path_prefix):
            raise InputError(f"{self.url}/{name} is a link that leads out of {self.url}. Replace it with a copy.")
        return real_path

    @contextmanager
    def _translate_errors(self, verb: str, name: str) -> Iterator[None]:
        """Turn an OSError into an error that names the file and the fix."""
        try:
            yield
        except OSError as error:
            what = f"Cannot {verb} {self.url}/{name}"
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise SeedpodError(
                    f"{what}: the disk is full. What was saved before is intact. Free some space and run this again."
                ) from error
            if error.errno in _UNUSABLE_PATH:
                raise InputError(f"{what}: {error.strerror}. Choose a folder that you may {verb}.") from error
            raise SeedpodError(f"{what}: {error.strerror or error}.") from error


# The transfer pod's program imports this name, and its client and its image may be of different releases.
FolderPlace = FolderStore


def _raise_unless_missing(error: OSError) -> None:
    """An unreadable folder must not pass for an empty one, or a run would start again from nothing."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


def _publish_if_absent(draft: Path, path: Path) -> None:
    """Give the draft the name `path`, or raise FileExistsError. A hard link does that atomically."""
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        # FAT and bucket mounts have no links. The name is still taken by one caller only, but is empty for a moment.
        path.touch(exist_ok=False)
        draft.replace(path)
