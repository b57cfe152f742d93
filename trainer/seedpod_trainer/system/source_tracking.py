"""Collecting the user's source files that a run loads, in this process and in its simulator processes."""

import ast
import importlib.util
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system import user_files
from seedpod_trainer.system.plugins import environment_code, learner_code, user_code
from seedpod_trainer.system.user_files import FileContent

_log = logging.getLogger("seedpod")


@dataclass(frozen=True)
class LoadedFile:
    """A version of a user's file. `name` is its module's path, such as `my_arm/rewards.py`."""

    name: str
    path: str
    content: FileContent


@dataclass(frozen=True)
class LoadedFiles:
    """Files on their way from a simulator process to the learner."""

    files: list[LoadedFile]


class SourceTracker:
    """Gathers the files that are loaded during `tracking`.

    A long-lived process, such as a notebook, may have imported some of them before. Those are found by following
    imports from the modules that the run names, so that the notebook's other modules do not count.
    """

    def __init__(self) -> None:
        self.is_paused = False
        self._root_modules: set[str] = set()
        self._local_paths: set[str] = set()
        self._unnamed_loads: list[tuple[str, FileContent]] = []
        self._scanned_paths: set[str] = set()
        self._mentioned_modules: set[str] = set()
        self._module_count = 0
        self._new_files: list[LoadedFile] = []
        self._known_versions: set[tuple[str, str]] = set()

    def take_new(self) -> list[LoadedFile]:
        """The files that no earlier call has returned. It is cheap when nothing has been imported meanwhile."""
        may_use_earlier_imports = self._root_modules and len(sys.modules) != self._module_count
        if self._unnamed_loads or may_use_earlier_imports:
            self._module_count = len(sys.modules)
            modules = _user_modules()
            self._add_earlier_imports(modules)
            module_names = {path: name for name, (path, _) in reversed(modules.items())}
            loads, self._unnamed_loads = self._unnamed_loads, []
            self.add(LoadedFile(_file_name(path, module_names.get(path)), path, content) for path, content in loads)
        files, self._new_files = self._new_files, []
        return files

    def add(self, files: Iterable[LoadedFile]) -> None:
        for file in files:
            version = (file.name, file.content.digest)
            if version not in self._known_versions:
                self._known_versions.add(version)
                self._new_files.append(file)

    def add_roots(self, code: Iterable[str]) -> None:
        """Say that this process uses `code`, each a `module:Name`."""
        self._root_modules.update(name.partition(":")[0] for name in code)
        self._module_count = 0

    def on_load(self, path: str, module: Any = None) -> None:
        content = user_files.loaded_content(path, module)
        if content and not self.is_paused:
            self._local_paths.add(path)
            self._unnamed_loads.append((path, content))

    def _add_earlier_imports(self, modules: dict[str, tuple[str, Any]]) -> None:
        """Add the `modules` that the run imports, though Python does not load them again."""
        earlier = {name: found for name, found in modules.items() if found[0] not in self._local_paths}
        if "__main__" not in self._root_modules:
            earlier.pop("__main__", None)
        if not earlier:
            return
        packages = {path: vars(module).get("__package__") for path, module in modules.values()}
        self._mentioned_modules |= _with_parents(self._root_modules)
        while True:
            for path in self._local_paths - self._scanned_paths:
                self._scanned_paths.add(path)
                self._mentioned_modules |= _modules_mentioned(path, packages.get(path))
            used = sorted(earlier.keys() & self._mentioned_modules)
            if not used:
                return
            for name in used:
                path, module = earlier.pop(name)
                self.on_load(path, module)
                _warn_if_stale(path, name)


_active_trackers: list[SourceTracker] = []


@contextmanager
def tracking(spec: TrainSpec, trains: bool = False) -> Iterator[SourceTracker]:
    """Track the source that is loaded inside. `trains` says that this process runs the algorithm."""
    tracker = SourceTracker()
    if not user_code(spec):
        yield tracker
        return
    user_files.watch_loads()
    if trains:
        tracker.add_roots(learner_code(spec))
    _active_trackers.append(tracker)
    user_files.load_listeners.append(tracker.on_load)
    try:
        yield tracker
    finally:
        user_files.load_listeners.remove(tracker.on_load)
        _active_trackers.remove(tracker)


@contextmanager
def not_tracking() -> Iterator[None]:
    """Leave out what is loaded inside, because no result depends on it."""
    for tracker in _active_trackers:
        tracker.is_paused = True
    try:
        yield
    finally:
        for tracker in _active_trackers:
            tracker.is_paused = False


def note_environments_made_here(spec: TrainSpec) -> None:
    """Count this process's own copies of the environment's modules, which do not matter if workers load theirs."""
    for tracker in _active_trackers:
        tracker.add_roots(environment_code(spec))


def note_loaded_elsewhere(loaded: LoadedFiles) -> None:
    """Count the files that a simulator process has loaded."""
    for tracker in _active_trackers:
        tracker.add(loaded.files)


def _user_modules() -> dict[str, tuple[str, Any]]:
    """The path and the module of each loaded module that is the user's, by its name."""
    modules = {}
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__")  # reading it in the usual way would load a lazy module
        if isinstance(path, str) and user_files.is_user_file(path):
            modules[name] = (os.path.abspath(path), module)
    return modules


def _warn_if_stale(path: str, module: str) -> None:
    if user_files.loaded_content(path) != user_files.read_content(path):
        _log.warning(
            "%s has changed since this Python process imported it, so the earlier version is what runs. "
            "Restart the process, or reload the module, to use the new one.",
            _file_name(path, module),
        )


def _file_name(path: str, module: str | None) -> str:
    """A name that stays the same when the user's folder moves."""
    file = Path(path)
    if module:
        depth = module.count(".") + (2 if file.stem == "__init__" else 1)
        return "/".join(file.parts[1:][-depth:])
    if file.is_relative_to(os.getcwd()):
        return file.relative_to(os.getcwd()).as_posix()
    return f"{file.parent.name}/{file.name}"


def _with_parents(modules: Iterable[str]) -> set[str]:
    """The modules, and the packages that importing them loads first."""
    return {module.rsplit(".", depth)[0] for module in modules for depth in range(module.count(".") + 1)}


def _modules_mentioned(path: str, package: str | None) -> set[str]:
    """The modules that a file may import, anywhere in it. A string may name one too, as an entry point does."""
    loaded = user_files.loaded_content(path)
    content = loaded if loaded and loaded.text else user_files.read_content(path)
    if content is None or content.text is None:
        return set()
    try:
        tree = ast.parse(content.text)
    except (SyntaxError, ValueError):
        return set()
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append(node.value.partition(":")[0])
    return _with_parents(name for name in names if name.replace(".", "_").removesuffix("*").isidentifier())
