"""Extra pip requirements, installed beside the running Python and never into it."""

import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError

# The running process has these loaded or relies on their exact versions, so a requirement may not replace them.
_HELD = ("gymnasium", "numpy", "protobuf", "pydantic", "tensorflow", "tensorflow-cpu")
_PIP_SECONDS = 1800


def check(requirements: Iterable[str]) -> list[str]:
    """The requirements without blanks and comments. Each is one word to pip, so none may be an option."""
    lines = [text for line in requirements if (text := f" {line}".partition(" #")[0].strip())]
    for line in lines:
        if line.startswith("-"):
            raise InputError(
                f"requirements: {line!r} is an option of pip. Give names, versions, URLs or paths inside the folder, "
                "and set options as variables, such as PIP_INDEX_URL in pods.env."
            )
    return lines


def _held_versions() -> Iterable[str]:
    for name in _HELD:
        try:
            yield f"{name}=={metadata.version(name)}\n"
        except metadata.PackageNotFoundError:
            continue


def _layer(folder: Path) -> Path:
    """A virtual environment that also sees this Python's packages: pip then fetches only what is missing."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    inherited = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    (packages / "inherited.pth").write_text("\n".join(inherited))
    return packages


def install(requirements: Sequence[str], folder: Path, cwd: Path, beat: Callable[[], None]) -> Path:
    """Install into `folder`, calling `beat` every second, and return the folder to import from."""
    packages = _layer(folder)
    (folder / "held.txt").write_text("".join(_held_versions()))
    command = [str(folder / "bin" / "python"), "-P", "-m", "pip", "install", "--quiet", "--no-input", "--no-cache-dir"]
    command += ["--disable-pip-version-check", "--constraint", str(folder / "held.txt"), *check(requirements)]
    print(f"Installing {', '.join(requirements)}", file=sys.stderr)
    with (folder / "pip.log").open("w") as log, subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log) as pip:
        try:
            _wait(pip, beat)
        finally:
            pip.kill()
    if pip.returncode:
        said = (folder / "pip.log").read_text(errors="replace").strip()
        may_pass = pip.returncode < 0 or "Retrying" in said
        raise (SeedpodError if may_pass else InputError)(f"pip could not install code.requirements: {said[-1500:]}")
    (packages / "inherited.pth").unlink()
    return packages


def _wait(pip: subprocess.Popen[bytes], beat: Callable[[], None]) -> None:
    for _ in range(_PIP_SECONDS):
        beat()
        try:
            pip.wait(1)
            return
        except subprocess.TimeoutExpired:
            continue
