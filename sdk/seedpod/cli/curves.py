"""The command that opens TensorBoard."""

import typer

app = typer.Typer()
