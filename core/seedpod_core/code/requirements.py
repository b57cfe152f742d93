"""Extra pip requirements, installed beside the running Python and never into it."""

import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError

# The running process has these loaded or relies on their exact versions, so a requirement may not replace them.
_PINNED_PACKAGES = ("gymnasium", "numpy", "protobuf", "pydantic", "tensorflow", "tensorflow-cpu")
_PIP_TIMEOUT_SECONDS = 1800


def check(requirements: Iterable[str]) -> list[str]:
    """The requirements without blanks and comments. Each becomes an argument of pip, so none may be an option."""
    lines = [_without_comment(line) for line in requirements]
    lines = [line for line in lines if line]
    for line in lines:
        if line.startswith("-"):
            raise InputError(
                f"requirements: {line!r} is an option of pip. Give names, versions, URLs or paths inside the folder, "
                "and set options as variables, such as PIP_INDEX_URL in pods.env."
            )
    return lines


def install(requirements: Sequence[str], folder: Path, cwd: Path, heartbeat: Callable[[], None]) -> Path:
    """Install into a new virtual environment in `folder`, and return its site-packages.

    Relative paths among the requirements start at `cwd`. `heartbeat` is called every second.
    """
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    # While pip runs, the environment also sees this Python's packages, so that pip fetches only what is missing.
    # `system_site_packages` would not do: it skips the virtual environment that this Python may be in.
    inherited = packages / "inherited.pth"
    inherited.write_text("\n".join(_own_site_folders()))
    constraints = folder / "held.txt"
    constraints.write_text(_pinned_versions())

    command = [str(folder / "bin" / "python"), "-P", "-m", "pip", "install", "--quiet", "--no-input", "--no-cache-dir"]
    command += ["--disable-pip-version-check", "--constraint", str(constraints), *check(requirements)]
    print(f"Installing {', '.join(requirements)}", file=sys.stderr)
    _run_pip(command, cwd, folder / "pip.log", heartbeat)
    inherited.unlink()
    return packages


def _without_comment(line: str) -> str:
    """A comment starts at a `#` that begins the line or follows a space. Any other belongs to a URL."""
    return f" {line}".partition(" #")[0].strip()


def _own_site_folders() -> list[str]:
    folders = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        return [*folders, site.getusersitepackages()]
    return folders


def _pinned_versions() -> str:
    """A constraints file that keeps each of `_PINNED_PACKAGES` at its installed version."""
    lines = []
    for name in _PINNED_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            lines.append(f"{name}=={metadata.version(name)}\n")
    return "".join(lines)


def _run_pip(command: list[str], cwd: Path, log_path: Path, heartbeat: Callable[[], None]) -> None:
    with log_path.open("w") as log, subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log) as pip:
        try:
            for _ in range(_PIP_TIMEOUT_SECONDS):
                heartbeat()
                with suppress(subprocess.TimeoutExpired):
                    pip.wait(timeout=1)
                    break
        finally:
            pip.kill()
    if pip.returncode == 0:
        return
    output = log_path.read_text(errors="replace").strip()
    message = f"pip could not install code.requirements: {output[-1500:]}"
    was_killed = pip.returncode < 0
    had_network_trouble = "Retrying" in output
    if was_killed or had_network_trouble:
        raise SeedpodError(message)  # another try may work, whereas bad input is never retried
    raise InputError(message)
