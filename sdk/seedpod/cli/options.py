"""The options that commands share, and how a command prints its result."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from seedpod_core.errors import SeedpodError

STUDY_FILE_ARGUMENT = typer.Argument(metavar="STUDY.yaml", help="A file that holds a Study.")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Allow running code that the run names or carries.")]
Task = Annotated[str, typer.Argument(help="A preset, a Gymnasium id, module:Callable, module:EnvId or a YAML file.")]
Run = Annotated[str, typer.Argument(help="A run's folder or URL.")]
Checkpoint = Annotated[str, typer.Option(metavar="latest|best|STEP", help="Which checkpoint to use.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A key of the train block. May be repeated.")
]
RunOrStudy = Annotated[str, typer.Argument(metavar="RUN|STUDY_OUTPUT", help="A folder or URL.")]
EpisodeSeed = Annotated[
    int | None, typer.Option("--seed", metavar="S", help="The first episode's seed. By default, the evaluation's.")
]
StudyFile = Annotated[Path, STUDY_FILE_ARGUMENT]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="By default $SEEDPOD_NAMESPACE, then the kubeconfig's.")
]
Context = Annotated[str | None, typer.Option(help="A context of the kubeconfig, in place of the current one.")]


def print_result(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    """Print a command's result, for programs or for people."""
    try:
        print(json.dumps(data, allow_nan=False) if as_json else text, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries the same write again as it exits
        raise SeedpodError(f"cannot write to standard output: {error.strerror}. What it got is cut off.") from None
