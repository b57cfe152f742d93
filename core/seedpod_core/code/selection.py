"""Which files of a folder are sent, and why the others are not."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from seedpod_core.code.credentials import looks_secret
from seedpod_core.errors import InputError
from seedpod_core.runs.records import RUN_FILE, STUDY_FILE

CREDENTIAL = "looks like a credential"
OUTSIDE = "links outside the folder"
_IGNORED = "ignored by git"
_CLUTTER = {".DS_Store", ".git", ".hg", ".ipynb_checkpoints", "__pycache__"}
_CLUTTER |= {".mypy_cache", ".pytest_cache", ".ruff_cache"}
_MARKERS = {
    "pyvenv.cfg": "a virtual environment",
    "conda-meta": "a conda environment",
    RUN_FILE: "stored results",
    STUDY_FILE: "stored results",
}

Rules = list[tuple[Path, GitIgnoreSpec]]


@dataclass
class Selection:
    """The files to send with their sizes, and what is left out with the reason. Paths are relative to `folder`."""

    folder: Path
    files: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """Bytes before compression."""
        return sum(self.files.values())


def select(folder: str | os.PathLike[str], include: Sequence[str] = ()) -> Selection:
    """Choose as git would. `include` has paths or globs, relative to `folder`, to send in any case.

    A file that looks like a credential is sent only if `include` names that very file.
    """
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"code: {folder} is not a folder. Give the folder that holds your modules.")
    walk = _Walk(root, include)
    try:
        walk.visit(root, _rules_above(root), inherited=None, forced=root in walk.included, trail=(root,))
    except OSError as error:
        raise InputError(f"code: cannot read {error.filename}: {error.strerror}. Add it to .gitignore.") from None
    if not walk.selection.files:
        raise InputError(f"code: {root} has no files to send. Use --include for files that .gitignore leaves out.")
    return walk.selection


def _read_rules(folder: Path, name: str = ".gitignore") -> Rules:
    if not (folder / name).is_file():
        return []
    patterns: list[Any] = []
    for line in (folder / name).read_text("utf-8-sig", errors="replace").splitlines():
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:  # git, too, skips a pattern that it cannot read
            continue
    return [(folder, GitIgnoreSpec(patterns))]


def _ignored(path: Path, rules: Rules) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * path.is_dir()).include
        if verdict is not None:
            return verdict
    return False


def _rules_above(root: Path) -> Rules:
    """The rules of the repository around `root`, unless they ignore `root` itself, which the user asked for."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if top is None:
        return []
    rules = _read_rules(top, ".git/info/exclude")
    for folder in reversed(root.parents):
        if folder.is_relative_to(top):
            rules += _read_rules(folder)
    return [] if root != top and _ignored(root, rules) else rules


class _Walk:
    def __init__(self, root: Path, include: Sequence[str]) -> None:
        self.root = root
        self.selection = Selection(root)
        self.named = {Path(os.path.normpath(root / pattern)) for pattern in include}
        self.included = {path for pattern in include for path in self._matches(pattern)}
        self.on_the_way = {parent for path in self.included for parent in path.parents}

    def _matches(self, pattern: str) -> list[Path]:
        literal = (self.root / pattern).exists()
        found = [pattern] if literal else glob.glob(pattern, root_dir=self.root, recursive=True)
        paths = [Path(os.path.normpath(self.root / name)) for name in found]
        if not paths or not all(path.is_relative_to(self.root) for path in paths):
            raise InputError(f"include: {pattern!r} matches nothing inside {self.root}. Give a path relative to it.")
        return paths

    def visit(self, folder: Path, rules: Rules, inherited: str | None, forced: bool, trail: tuple[Path, ...]) -> None:
        """`inherited` is why `folder` itself is left out, when it is entered only for an include further down."""
        rules = rules + _read_rules(folder)
        for path in sorted(folder.iterdir()):
            if path.name in _CLUTTER:
                continue
            wanted = forced or path in self.included
            reason = self._never(path, trail) or (None if wanted else inherited or self._unless_included(path, rules))
            if not reason and path not in self.named and looks_secret(path):
                reason = CREDENTIAL
            name = path.relative_to(self.root).as_posix()
            if path.is_dir() and path.resolve() not in trail and (not reason or path in self.on_the_way):
                self.visit(path, rules, reason, wanted and not reason, (*trail, path.resolve()))
            elif reason:
                self.selection.left_out[name + "/" * path.is_dir()] = reason
            else:
                self.selection.files[name] = path.stat().st_size

    @staticmethod
    def _never(path: Path, trail: tuple[Path, ...]) -> str | None:
        if path.is_dir():
            return "a link that leads in a circle" if path.resolve() in trail else None
        return None if path.is_file() else "not a regular file"

    def _unless_included(self, path: Path, rules: Rules) -> str | None:
        if _ignored(path, rules):
            return _IGNORED
        if path.is_symlink() and not path.resolve().is_relative_to(self.root):
            return OUTSIDE
        markers = _MARKERS.items() if path.is_dir() else ()
        return next((reason for marker, reason in markers if (path / marker).exists()), None)
