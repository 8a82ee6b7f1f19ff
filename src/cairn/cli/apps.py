"""Groups of commands. This is all that `cairn --version` needs, so it does not import the API."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

# Verbs that stand for a longer command.
SHORT_FORMS = {"resume": "recall resume", "search": "recall search", "why": "recall why"}


class Command(TyperCommand):
    """Names arguments as a man page does. Typer's own help says `{ID}` and `PATH <list[str]>`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = [self.options_metavar] if self.options_metavar else []
        for argument in self._arguments():
            name = argument.metavar if argument.required else f"[{argument.metavar}]"
            pieces.append(name if argument.nargs == 1 else f"{name}...")
        return pieces

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [each.get_help_record(ctx) for each in self.get_params(ctx) if each.param_type_name == "option"]
        sections = {
            "Arguments": [(argument.metavar, argument.help) for argument in self._arguments()],
            "Options": [record for record in options if record],
        }
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def _arguments(self) -> list[Any]:
        return [each for each in self.params if each.param_type_name == "argument"]


class _App(typer.Typer):
    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, **{"cls": Command, **settings})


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
    return _App(**{"cls": Group, "add_completion": False, **defaults, **settings})


def group(parent: typer.Typer, name: str, help: str) -> typer.Typer:
    child = new(help=help)
    parent.add_typer(child, name=name)
    return child
