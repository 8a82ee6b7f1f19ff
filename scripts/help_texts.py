"""The commands' own help, as data. The man pages and docs/commands.md are both written from it."""

import inspect
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import typer

from cairn.cli.apps import SHORT_FORMS
from cairn.cli.main import app

_VERBATIM = "\b\n"


class Parameter(NamedTuple):
    spelling: str
    help: str


class Command(NamedTuple):
    name: str  # all its words, from `cairn` on
    usage: str
    paragraphs: list[str]
    examples: list[str]
    parameters: list[Parameter]
    children: list["Command"]

    @property
    def summary(self) -> str:
        return self.paragraphs[0]

    def walk(self) -> Iterator["Command"]:
        yield self
        for child in self.children:
            yield from child.walk()


def root() -> Command:
    """Without the short forms, whose help is that of the long ones."""
    whole = _read("cairn", typer.main.get_command(app))
    return whole._replace(children=[verb for verb in whole.children if verb.name.split()[-1] not in SHORT_FORMS])


def _read(name, command) -> Command:
    context = typer.Context(command, info_name=name)
    paragraphs, examples = [], []
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith(_VERBATIM):
            _title, *lines = paragraph.removeprefix(_VERBATIM).splitlines()
            examples += [line.strip() for line in lines]
        else:
            paragraphs.append(" ".join(paragraph.split()))
    words = command.list_commands(context) if hasattr(command, "list_commands") else []
    return Command(
        name=name,
        usage=" ".join([name, *command.collect_usage_pieces(context)]),
        paragraphs=paragraphs,
        examples=examples,
        parameters=[_parameter(each) for each in command.params if not each.hidden],
        children=[_read(f"{name} {word}", command.get_command(context, word)) for word in words],
    )


def _parameter(parameter) -> Parameter:
    if parameter.param_type_name == "argument":
        return Parameter(parameter.metavar, parameter.help)
    spelling = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    if parameter.is_flag:
        return Parameter(spelling, parameter.help)
    default = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
    remark = " Required." if parameter.required else f" Default: {default}." if default else ""
    return Parameter(f"{spelling} {parameter.metavar}", parameter.help + remark)
