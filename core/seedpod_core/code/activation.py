"""Making a run's shipped code importable, to train the run or to load it."""

import importlib
import os
import site
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType

from seedpod_core.code.archive import Archive, archive_name, unpack
from seedpod_core.code.requirements import install
from seedpod_core.errors import InputError
from seedpod_core.orders import Code
from seedpod_core.store import Location, Store, open_store


@contextmanager
def activated(run: Location, code: Code | None, heartbeat: Callable[[], None] = lambda: None) -> Iterator[Path | None]:
    """Unpack `code` into a temporary folder, and make that the working directory and importable.

    The archive comes from the study's output that holds `run`. Child processes can import the code too.
    It yields the folder, and undoes everything on leaving. With no code it does nothing. Relative paths change their
    meaning inside, so open them first. `heartbeat` is called every second while pip works.
    """
    if code is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="seedpod-code-") as scratch, ExitStack() as stack:
        folder = Path(scratch).resolve() / "code"
        folder.mkdir()
        unpack(_fetch_archive(open_store(run), code.digest), folder)
        packages_folder = None
        if code.requirements:
            packages_folder = install(code.requirements, folder.parent / "packages", folder, heartbeat)
        stack.enter_context(chdir(folder))
        stack.enter_context(_importable(folder, packages_folder))
        yield folder


def _fetch_archive(run: Store, digest: str) -> Archive:
    output = run.url.rstrip("/").rsplit("/", 2)[0]  # a run is stored at OUTPUT/runs/NAME
    try:
        return Archive(digest, open_store(output).read(archive_name(digest)))
    except FileNotFoundError:
        raise InputError(
            f"The code of {run.url} is missing: it belongs at {output}/{archive_name(digest)}. "
            "Send it with `seedpod submit --code`, and copy a study's output as a whole."
        ) from None


def _is_loaded_from(module: ModuleType, folders: Sequence[Path]) -> bool:
    attributes = getattr(module, "__dict__", {})  # reading an attribute in the usual way would load a lazy module
    location = attributes.get("__file__")
    if not location:  # a namespace package has only a search path
        location = next(iter(attributes.get("__path__") or ()), None)
    return isinstance(location, str) and any(Path(location).is_relative_to(folder) for folder in folders)


def _shadowing_modules(code_folder: Path) -> dict[str, ModuleType]:
    """The user's own loaded modules that would hide the shipped ones, such as an edited copy in a notebook."""
    shipped_names = {path.name.removesuffix(".py") for path in code_folder.iterdir()}
    shipped_names -= {"__main__", *sys.stdlib_module_names}
    installation = [Path(sys.prefix), Path(sys.base_prefix)]
    shadowing = {}
    for name, module in list(sys.modules.items()):
        has_shipped_name = name.partition(".")[0] in shipped_names and not name.startswith("seedpod")
        if has_shipped_name and not _is_loaded_from(module, installation):
            shadowing[name] = module
    return shadowing


@contextmanager
def _importable(code_folder: Path, packages_folder: Path | None) -> Iterator[None]:
    """Put the folders first on the import path, of child processes too. On leaving, unload the shipped modules."""
    old_sys_path = list(sys.path)
    old_variable = os.environ.get("PYTHONPATH")
    shadowing = _shadowing_modules(code_folder)
    for name in shadowing:
        del sys.modules[name]

    paths = [str(code_folder), str(packages_folder)] if packages_folder else [str(code_folder)]
    sys.path[:0] = paths
    if packages_folder:
        site.addsitedir(str(packages_folder))  # for the packages' .pth files
    os.environ["PYTHONPATH"] = os.pathsep.join([*paths, old_variable] if old_variable else paths)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        shipped = [name for name, module in list(sys.modules.items()) if _is_loaded_from(module, [code_folder])]
        for name in shipped:
            del sys.modules[name]
        sys.modules.update(shadowing)
        sys.path[:] = old_sys_path
        if old_variable is None:
            del os.environ["PYTHONPATH"]
        else:
            os.environ["PYTHONPATH"] = old_variable
