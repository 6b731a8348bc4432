"""Results on standard output, and everything else on standard error."""

import json
from typing import Any

import click


def emit(document: Any, text: str, as_json: bool) -> None:
    """Prints a command's result in the form that was asked for."""
    click.echo(json.dumps(document, allow_nan=False) if as_json else text)


def tell(message: str) -> None:
    click.echo(message, err=True)
