"""The options and output conventions that commands have in common."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Allow running code that the run names or carries.")]


def answer(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    """Print a command's result, for programs or for people."""
    print(json.dumps(data, allow_nan=False) if as_json else text)
