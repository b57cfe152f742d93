"""The options and output conventions that commands have in common."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Allow running code that the run names or carries.")]
Task = Annotated[str, typer.Argument(help="A preset, a Gymnasium id, module:Callable, module:EnvId or a YAML file.")]
Run = Annotated[str, typer.Argument(help="A run's folder or URL.")]
Checkpoint = Annotated[str, typer.Option(metavar="latest|best|STEP", help="Which checkpoint to use.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A key of the train block. May be repeated.")
]


def answer(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    """Print a command's result, for programs or for people."""
    print(json.dumps(data, allow_nan=False) if as_json else text)
