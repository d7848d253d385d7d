"""The data commands."""

import typer

app = typer.Typer()
