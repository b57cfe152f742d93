"""Finding the line of the user's own code that an error came from."""

import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import seedpod_core
import seedpod_trainer
from seedpod_core.errors import InputError
from seedpod_trainer.system.plugins import load_plugin

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *seedpod_core.__path__, *seedpod_trainer.__path__)


def is_users_file(file: str) -> bool:
    """Whether a source file belongs neither to Python, nor to seedpod, nor to an installed package."""
    path = Path(file)
    is_library = "site-packages" in path.parts or any(path.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
    is_generated = path.name.startswith("__autograph_generated")
    return path.suffix == ".py" and not is_library and not is_generated


def import_plugin(name: str, field: str) -> Callable[..., Any]:
    """`load_plugin`, where an error inside the module names its file and line."""
    try:
        return load_plugin(name, field)
    except (Exception, SystemExit) as error:
        cause = error.__context__ or error if isinstance(error, InputError) else error
        frames = traceback.extract_tb(cause.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames if frame.name == "<module>"]
        if isinstance(cause, SyntaxError):
            places = [(str(cause.filename), cause.lineno)]
        if not places:
            raise
        file, line = next((place for place in reversed(places) if is_users_file(place[0])), places[0])
        problem = f"importing it raised {type(cause).__name__}: {cause}"
        raise InputError(f"{field}: {name} ({file}, line {line}): {problem}") from cause
