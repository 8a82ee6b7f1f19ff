"""Groups of commands. This is all that `cairn --version` needs, so it does not import the API."""

from typing import Any

import typer


def new(**settings: Any) -> typer.Typer:
    # Plain help has no boxes to get in the way of a pipe, and needs no import of rich.
    defaults = {"rich_markup_mode": None, "no_args_is_help": True, "pretty_exceptions_enable": False}
    return typer.Typer(**{"add_completion": False, **defaults, **settings})


def group(parent: typer.Typer, name: str, help: str) -> typer.Typer:
    child = new(help=help)
    parent.add_typer(child, name=name)
    return child
