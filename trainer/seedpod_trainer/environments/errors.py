"""An environment's own failure, reported whole."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from seedpod_core.errors import SeedpodError


@contextmanager
def blamed_on(task: str) -> Iterator[None]:
    """Turn whatever the environment raises, `sys.exit` included, into an error that holds its traceback."""
    try:
        yield
    except SeedpodError:
        raise
    except (Exception, SystemExit) as error:
        summary = f"the environment {task} failed with {type(error).__name__}: {error}"
        raise SeedpodError(f"{summary}\n{traceback.format_exc().rstrip()}") from error
