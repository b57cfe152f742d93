"""Reporting an exception that an environment raised, with the task's name and the traceback."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from seedpod_core.errors import SeedpodError, out_of_memory
from seedpod_trainer.system.mujoco_gl import opengl_advice


@contextmanager
def reporting_environment_errors(task: str) -> Iterator[None]:
    """Turn whatever the environment raises, `sys.exit` included, into an error that holds its traceback."""
    try:
        yield
    except SeedpodError:
        raise
    except MemoryError as error:
        raise out_of_memory(error) from error
    except (Exception, SystemExit) as error:
        raise environment_error(task, error) from error


def environment_error(task: str, error: BaseException) -> SeedpodError:
    summary = f"the environment {task} failed with {type(error).__name__}: {error}"
    details = "".join(traceback.format_exception(error)).rstrip()
    if advice := opengl_advice(details):  # its traceback shows only MuJoCo's insides
        return SeedpodError(f"{summary.rstrip('.')}. {advice}.")
    return SeedpodError(f"{summary}\n{details}")
