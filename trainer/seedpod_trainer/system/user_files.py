"""Which files are the user's own source, and what each held when this process loaded it.

A file is read at the moment that `import`, `importlib` or `runpy` loads it, since it may be edited before anyone asks.
"""

import codecs
import hashlib
import importlib.util
import marshal
import os
import runpy
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, SourceFileLoader
from pathlib import Path
from typing import Any

_INSTALLATION_FOLDERS = {"site-packages", "dist-packages"}
OWN_PACKAGES = ("seedpod", "seedpod_core", "seedpod_operator", "seedpod_trainer")
_GENERATED_PREFIX = "__autograph_generated"  # TensorFlow's temporary files
_PYC_HEADER_BYTES = 16


@dataclass(frozen=True)
class FileContent:
    """What a file held. `text` is None for a binary, and for a version of which only the bytecode is left."""

    digest: str
    text: bytes | None = field(repr=False)


load_listeners: list[Callable[[str], None]] = []
"""Each is called with the path of a user's file that is being loaded."""

_contents: dict[str, FileContent] = {}


@cache
def _excluded_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")]
    for package in OWN_PACKAGES:
        found = importlib.util.find_spec(package)
        if found and found.submodule_search_locations:
            folders += found.submodule_search_locations
    return [Path(folder).resolve() for folder in folders]


@cache
def _is_user_folder(folder: str) -> bool:
    path = Path(folder).resolve()
    if _INSTALLATION_FOLDERS.intersection(path.parts):
        return False
    return not any(path.is_relative_to(excluded) for excluded in _excluded_folders())


def is_user_file(path: str) -> bool:
    """Whether it lies outside the installed packages, the standard library and seedpod. An editable install does."""
    folder, name = os.path.split(os.path.abspath(path))
    return not name.startswith(_GENERATED_PREFIX) and _is_user_folder(folder)


def read_content(path: str) -> FileContent | None:
    """What the file holds now, whichever line endings an editor or git gave it. None if it cannot be read."""
    try:
        data = Path(path).read_bytes()
    except OSError:
        return None
    if path.endswith((*EXTENSION_SUFFIXES, ".pyc")):
        return FileContent(hashlib.sha256(data).hexdigest(), None)
    text = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return FileContent(hashlib.sha256(text).hexdigest(), text)


def loaded_content(path: str, module: Any = None) -> FileContent | None:
    """What the file held when it was last loaded. Give its `module` if that may have been before `watch_loads`."""
    if path not in _contents:
        content = read_content(path)
        if content is None:
            return None
        _contents[path] = _earlier_version(module, content) or content
    return _contents[path]


def _earlier_version(module: Any, on_disk: FileContent) -> FileContent | None:
    """The version that `module` runs, if the bytecode that its import left is not that of today's file."""
    spec = getattr(module, "__spec__", None)
    if spec is None or type(spec.loader) is not SourceFileLoader or not spec.cached or on_disk.text is None:
        return None
    if sys.dont_write_bytecode or not os.access(os.path.dirname(spec.cached), os.W_OK):
        return None  # then the bytecode may be older than the import
    try:
        if os.path.getmtime(spec.origin) <= os.path.getmtime(spec.cached):
            return None
        bytecode = Path(spec.cached).read_bytes()[_PYC_HEADER_BYTES:]
    except OSError:
        return None
    try:
        is_same = marshal.loads(bytecode) == compile(on_disk.text, spec.origin, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, EOFError):
        is_same = False
    return None if is_same else FileContent(hashlib.sha256(bytecode).hexdigest(), None)


@cache
def watch_loads() -> None:
    """From here on, remember each user's file that is loaded, also by a reload between two runs.

    This wraps Python's loaders. An audit hook would see the same, but halves the speed of `copy.deepcopy`.
    """
    _excluded_folders()  # not later, when an import is under way
    _report_loads(SourceFileLoader, "get_code", lambda loader, *_, **__: loader.path)
    _report_loads(ExtensionFileLoader, "create_module", lambda loader, *_, **__: loader.path)
    _report_loads(runpy, "run_path", lambda path_name, *_, **__: path_name)


def _report_loads(owner: Any, name: str, path_of: Callable[..., Any]) -> None:
    """Have the function `name` of `owner` first report its file, which `path_of` finds among its arguments."""
    load = getattr(owner, name)

    @wraps(load)
    def report_and_load(*args: Any, **kwargs: Any) -> Any:
        _on_load(os.path.abspath(os.fsdecode(path_of(*args, **kwargs))))
        return load(*args, **kwargs)

    setattr(owner, name, report_and_load)


def _on_load(path: str) -> None:
    content = read_content(path) if is_user_file(path) else None
    if content:
        _contents[path] = content
        for listener in load_listeners:
            listener(path)
