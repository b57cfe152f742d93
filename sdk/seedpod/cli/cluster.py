"""Commands that talk to a cluster."""

import typer

app = typer.Typer()
