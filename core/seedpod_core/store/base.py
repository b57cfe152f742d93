"""The `Store` interface: the few operations that every kind of storage offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from seedpod_core.errors import InputError, SeedpodError


class UnavailableError(SeedpodError):
    """The storage does not answer just now. Trying again later may work."""


def is_safe_name(name: str) -> bool:
    """Whether `name` is a relative path that stays inside its store, on any system."""
    if "\\" in name or not name.isprintable():
        return False
    return all(part not in ("", ".", "..") for part in name.split("/"))


def require_safe_name(name: str) -> str:
    """`name`, or an InputError if it could lead outside its store."""
    if not is_safe_name(name):
        raise InputError(f"{name!r} is not a plain relative path, so it cannot name a stored file.")
    return name


class Store(ABC):
    """A tree of files, named by relative paths with `/`. A file appears whole or not at all."""

    url: str
    """Its URL or absolute path, which `open_store` accepts."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """The file's contents. Raises FileNotFoundError if there is none."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Create or replace the file."""

    @abstractmethod
    def create(self, name: str, data: bytes) -> bool:
        """Write the file only if it is absent. Of several callers at once, just one gets True."""

    @abstractmethod
    def names(self, prefix: str = "") -> list[str]:
        """The sorted names of all files, at any depth, that start with `prefix`."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Remove the file, if it is there."""

    @abstractmethod
    def child(self, name: str) -> "Store":
        """The store at a subfolder, which need not exist yet."""

    def has(self, name: str) -> bool:
        """Whether the file exists. This reads it, so it is for small files."""
        try:
            self.read(name)
        except FileNotFoundError:
            return False
        return True

    def folders(self) -> list[str]:
        """The sorted names of the immediate subfolders."""
        return sorted({name.partition("/")[0] for name in self.names() if "/" in name})

    def read_many(self, names: Sequence[str]) -> list[bytes]:
        """The contents of several files, in order."""
        return [self.read(name) for name in names]

    def remove_drafts(self, older_than_seconds: float) -> None:
        """Remove the half-written files that killed writers left. Only a folder can hold such files."""
        return

    def __repr__(self) -> str:
        return f"<Store {self.url}>"
