"""Running with the code that a run was trained with."""

import importlib
import os
import site
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType

from seedpod_core.code import requirements
from seedpod_core.code.archive import Archive, archive_name, unpack
from seedpod_core.errors import InputError
from seedpod_core.orders import Code
from seedpod_core.store import Store, open_store


@contextmanager
def activated(
    run: str | os.PathLike[str] | Store, code: Code | None, beat: Callable[[], None] = lambda: None
) -> Iterator[Path | None]:
    """Make `code`, from the study's output above `run`, the working directory and importable, in child processes too.

    It yields the folder, and undoes everything on leaving. With no code it does nothing. Relative paths change their
    meaning inside, so open them first. `beat` is called every second while pip works.
    """
    if code is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="seedpod-code-") as scratch, ExitStack() as stack:
        folder = Path(scratch).resolve() / "code"
        folder.mkdir()
        unpack(_fetch(open_store(run), code.digest), folder)
        paths = [folder]
        if code.requirements:
            paths.append(requirements.install(code.requirements, folder.parent / "packages", folder, beat))
        stack.enter_context(chdir(folder))
        stack.enter_context(_importable(paths))
        yield folder


def _fetch(run: Store, digest: str) -> Archive:
    output = run.url.rstrip("/").rsplit("/", 2)[0]  # a run lies at OUTPUT/runs/NAME
    try:
        return Archive(digest, open_store(output).read(archive_name(digest)))
    except FileNotFoundError:
        raise InputError(
            f"The code of {run.url} is missing: it belongs at {output}/{archive_name(digest)}. "
            "Send it with `seedpod submit --code`, and copy a study's output as a whole."
        ) from None


def _loaded_from(module: ModuleType, folders: Sequence[Path]) -> bool:
    attributes = getattr(module, "__dict__", {})  # a lazy module would load on any other look
    file = attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), None)
    return isinstance(file, str) and any(Path(file).is_relative_to(folder) for folder in folders)


def _namesakes(folder: Path) -> dict[str, ModuleType]:
    """The user's own loaded modules that would hide the shipped ones, such as an edited copy in a notebook."""
    shipped = {path.name.removesuffix(".py") for path in folder.iterdir()} - {"__main__", *sys.stdlib_module_names}
    installed = [Path(sys.prefix), Path(sys.base_prefix)]
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in shipped and not name.startswith("seedpod") and not _loaded_from(module, installed)
    }


@contextmanager
def _importable(paths: Sequence[Path]) -> Iterator[None]:
    search_path, variable = list(sys.path), os.environ.get("PYTHONPATH")
    hidden = _namesakes(paths[0])
    for name in hidden:
        del sys.modules[name]
    sys.path[:0] = map(str, paths)
    for packages in paths[1:]:
        site.addsitedir(str(packages))
    os.environ["PYTHONPATH"] = os.pathsep.join([*map(str, paths), *filter(None, [variable])])
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in [name for name, module in list(sys.modules.items()) if _loaded_from(module, paths[:1])]:
            del sys.modules[name]
        sys.modules.update(hidden)
        sys.path[:] = search_path
        if variable is None:
            del os.environ["PYTHONPATH"]
        else:
            os.environ["PYTHONPATH"] = variable
