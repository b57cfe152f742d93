"""Choosing which files of the user's folder are shipped, with a reason for each one that is not."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from seedpod_core.code.credentials import looks_like_credential
from seedpod_core.errors import InputError
from seedpod_core.runs.records import RUN_FILE, STUDY_FILE

# Reasons to leave a file out, as the user reads them.
CREDENTIAL = "looks like a credential"
OUTSIDE = "links outside the folder"
_IGNORED = "ignored by git"

_ALWAYS_SKIPPED = {".DS_Store", ".git", ".hg", ".ipynb_checkpoints", "__pycache__"}
_ALWAYS_SKIPPED |= {".mypy_cache", ".pytest_cache", ".ruff_cache"}
# A folder that holds one of these names is left out, for the reason given.
_NOT_CODE_MARKERS = {
    "pyvenv.cfg": "a virtual environment",
    "conda-meta": "a conda environment",
    RUN_FILE: "stored results",
    STUDY_FILE: "stored results",
}

# The patterns of each ignore file with the folder that they apply to, outermost first.
IgnoreRules = list[tuple[Path, GitIgnoreSpec]]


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
    walk = _FolderWalk(root, include)
    try:
        walk.visit(
            root, _rules_above(root), folder_reason=None, folder_included=root in walk.included, ancestors=(root,)
        )
    except OSError as error:
        raise InputError(f"code: cannot read {error.filename}: {error.strerror}. Add it to .gitignore.") from None
    if not walk.selection.files:
        raise InputError(f"code: {root} has no files to send. Use --include for files that .gitignore leaves out.")
    return walk.selection


def _read_rules(folder: Path, name: str = ".gitignore") -> IgnoreRules:
    """The rules in one ignore file, which apply from `folder` down. There are none if the file is missing."""
    if not (folder / name).is_file():
        return []
    patterns: list[Any] = []
    for line in (folder / name).read_text("utf-8-sig", errors="replace").splitlines():
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:  # git, too, skips a pattern that it cannot read
            continue
    return [(folder, GitIgnoreSpec(patterns))]


def _display_name(path: Path, base: Path) -> str:
    """`path` relative to `base` as git writes it: a folder ends in a slash."""
    name = path.relative_to(base).as_posix()
    return f"{name}/" if path.is_dir() else name


def _is_ignored(path: Path, rules: IgnoreRules) -> bool:
    """As in git, the innermost ignore file that has a pattern for `path` decides."""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(_display_name(path, folder)).include
        if verdict is not None:
            return verdict
    return False


def _rules_above(root: Path) -> IgnoreRules:
    """The rules of the repository around `root`, unless they ignore `root` itself, which the user asked for."""
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if repository is None:
        return []
    rules = _read_rules(repository, ".git/info/exclude")
    for folder in reversed(root.parents):
        if folder.is_relative_to(repository):
            rules += _read_rules(folder)
    if root != repository and _is_ignored(root, rules):
        return []
    return rules


class _FolderWalk:
    """Goes through the folder, and enters each file in `selection`, as one to send or one to leave out."""

    def __init__(self, root: Path, include: Sequence[str]) -> None:
        self.root = root
        self.selection = Selection(root)
        self.named_exactly = {Path(os.path.normpath(root / pattern)) for pattern in include}
        self.included = {path for pattern in include for path in self._expand(pattern)}
        self.parents_of_included = {parent for path in self.included for parent in path.parents}

    def visit(
        self,
        folder: Path,
        rules: IgnoreRules,
        folder_reason: str | None,
        folder_included: bool,
        ancestors: tuple[Path, ...],
    ) -> None:
        """Sort the contents of `folder`.

        `folder_reason` is why the folder itself is left out, if it is entered only for an include further down.
        `ancestors` are the real paths of the folders being visited, to catch links that lead back to one of them.
        """
        rules = rules + _read_rules(folder)
        for path in sorted(folder.iterdir()):
            if path.name in _ALWAYS_SKIPPED:
                continue
            name = _display_name(path, self.root)
            if path.is_dir() and path.resolve() in ancestors:
                self.selection.left_out[name] = "a link that leads in a circle"
                continue
            included = folder_included or path in self.included
            reason = self._reason_to_leave_out(path, rules, folder_reason, included)
            if path.is_dir() and (not reason or path in self.parents_of_included):
                self.visit(path, rules, reason, included and not reason, (*ancestors, path.resolve()))
            elif reason:
                self.selection.left_out[name] = reason
            else:
                self.selection.files[name] = path.stat().st_size

    def _expand(self, pattern: str) -> list[Path]:
        """The paths that an include matches. An existing name is taken literally, even if it looks like a glob."""
        is_literal = (self.root / pattern).exists()
        names = [pattern] if is_literal else glob.glob(pattern, root_dir=self.root, recursive=True)
        paths = [Path(os.path.normpath(self.root / name)) for name in names]
        if not paths or not all(path.is_relative_to(self.root) for path in paths):
            raise InputError(f"include: {pattern!r} matches nothing inside {self.root}. Give a path relative to it.")
        return paths

    def _reason_to_leave_out(
        self, path: Path, rules: IgnoreRules, folder_reason: str | None, included: bool
    ) -> str | None:
        if not path.is_dir() and not path.is_file():
            return "not a regular file"
        if not included:
            reason = folder_reason or self._reason_that_include_overrides(path, rules)
            if reason:
                return reason
        if path not in self.named_exactly and looks_like_credential(path):
            return CREDENTIAL
        return None

    def _reason_that_include_overrides(self, path: Path, rules: IgnoreRules) -> str | None:
        if _is_ignored(path, rules):
            return _IGNORED
        if path.is_symlink() and not path.resolve().is_relative_to(self.root):
            return OUTSIDE
        if path.is_dir():
            for marker, reason in _NOT_CODE_MARKERS.items():
                if (path / marker).exists():
                    return reason
        return None
