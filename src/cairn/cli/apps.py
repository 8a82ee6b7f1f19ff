"""Groups of commands. This is all that `cairn --version` needs, so it does not import the API."""

from typing import Any

import typer
from typer.core import TyperGroup

# Verbs that stand for a longer command.
SHORT_FORMS = {"resume": "recall resume", "search": "recall search", "why": "recall why"}


class Group(TyperGroup):
    """Answers an unknown command with the nearest ones, from any level."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = args[0]
        if not ctx.resilient_parsing and not name.startswith("-") and self.get_command(ctx, name) is None:
            from cairn.cli import suggestions

            ctx.fail(suggestions.for_unknown(ctx, name, SHORT_FORMS.values()))
        return super().resolve_command(ctx, args)


def new(**settings: Any) -> typer.Typer:
    # Plain help has no boxes to get in the way of a pipe, and needs no import of rich.
    defaults = {"rich_markup_mode": None, "no_args_is_help": True, "pretty_exceptions_enable": False}
    return typer.Typer(**{"cls": Group, "add_completion": False, **defaults, **settings})


def group(parent: typer.Typer, name: str, help: str) -> typer.Typer:
    child = new(help=help)
    parent.add_typer(child, name=name)
    return child
