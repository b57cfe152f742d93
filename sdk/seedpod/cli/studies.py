"""Commands for studies on this machine, and their reports."""

import typer

app = typer.Typer()
