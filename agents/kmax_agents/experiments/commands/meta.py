"""The meta commands."""

import typer

app = typer.Typer()
