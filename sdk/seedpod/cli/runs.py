"""Commands for one run."""

import typer

app = typer.Typer()
