"""The `seedpod` command: its groups of commands."""

import io
import logging
import sys
from typing import Annotated

import typer

from seedpod.cli import cluster, policies, reports, runs, studies, tensorboard
from seedpod_core import __version__

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (runs, policies, studies, reports, tensorboard, cluster):
    app.add_typer(group.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"seedpod {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train PPO over many seeds and settings, on this machine or on Kubernetes."""
    import seedpod.pvc_scheme  # noqa: F401 - lets every command open pvc://, and is too slow for --help


def run_command() -> None:
    """Carry out the command in `sys.argv`."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("seedpod")
    logger.addHandler(handler)
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # for text that the terminal's encoding lacks
    app(prog_name="seedpod")
