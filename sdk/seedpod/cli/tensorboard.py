"""The command that opens TensorBoard."""

import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated

import typer

from seedpod.cli.options import Context, Json, Namespace, print_result
from seedpod_core.errors import InputError, SeedpodError

app = typer.Typer()

_STUDY_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")


@app.command()
def tensorboard(
    target: Annotated[
        str, typer.Argument(metavar="RUN|STUDY_OUTPUT|NAME", help="A folder, a URL, or a study in the cluster.")
    ],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "localhost",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default a free one.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Start even if nothing is stored in that place yet.")] = False,
    namespace: Namespace = None,
    context: Context = None,
    as_json: Json = False,
) -> None:
    """Show the curves, settings and videos of a run or a study in TensorBoard, live."""
    from seedpod import curves

    signal.signal(signal.SIGTERM, _exit_on_signal)
    with ExitStack() as stack:
        is_study_name = _STUDY_NAME.fullmatch(target) and not wait and not os.path.exists(target)
        if is_study_name:
            url, block = _serve_study(stack, target, host, port, namespace, context)
        else:
            board = stack.enter_context(curves.tensorboard(target, host=host, port=port, wait=wait))
            url, block = board.url, board.wait
        print_result(as_json, {"url": url}, f"TensorBoard is at {url} (Ctrl-C stops it)")
        sys.stdout.flush()
        block()


def _serve_study(
    stack: ExitStack, name: str, host: str, port: int | None, namespace: str | None, context: str | None
) -> tuple[str, Callable[[], object]]:
    """The URL of a TensorBoard for a submitted study, and a function that blocks while it is served.

    It is the study's own if it has one, since that needs no credentials for the bucket, and else a local one.
    """
    from seedpod import cluster, curves

    try:
        study = cluster.get(name, namespace=namespace, context=context)
    except SeedpodError as error:
        raise InputError(f"There is no folder {name}, so it was taken for a study's name. {error}") from None
    if study.spec.tensorboard and host == "localhost":
        forwarded = cluster.tensorboard(name, port or 0, namespace=namespace, context=context)
        return stack.enter_context(forwarded), threading.Event().wait
    output = cluster.output(name, namespace=namespace, context=context)
    board = stack.enter_context(curves.tensorboard(output, host=host, port=port, wait=True))
    return board.url, board.wait


def _exit_on_signal(number: int, _frame: object) -> None:
    """Exit through an exception, so that TensorBoard is stopped and its files are removed."""
    raise SystemExit(128 + number)
