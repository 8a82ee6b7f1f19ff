"""Each `cairn ...` that a message, a help text or a template names is a command, with options that it has."""

import ast
import re

import pytest
import typer
from support import PROJECT

from cairn.cli.main import app

SOURCE = PROJECT / "src/cairn"
ROOT = typer.main.get_command(app)
VALUE = "VALUE"
MENTION = re.compile(
    r"`cairn ([^`]+)`"
    r"|<code>cairn ([^<]+)</code>"
    r"|^(?: {2}| {6})(?:cairn|\{cairn\}) ([a-z].*?)(?:  |$)"  # an example
    rf"|(?:^|[:|] )cairn ((?:{'|'.join(ROOT.list_commands(None))}) .*)",  # the verb tells it from prose
    re.MULTILINE,
)


def strings(node):
    """Each string in a module. What is filled in at run time stands as VALUE."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else f" {VALUE} " for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def mentions():
    for path in sorted(SOURCE.rglob("*")):
        if path.suffix in (".py", ".md", ".html", ".js", ".sh"):
            content = path.read_text()
            for string in strings(ast.parse(content)) if path.suffix == ".py" else [content]:
                string = string.replace(f"  {VALUE}", f" {VALUE}").replace(f"{VALUE}  ", f"{VALUE} ")
                for groups in MENTION.findall(string):
                    yield path.relative_to(SOURCE), "".join(groups)


def mistake(line):
    words = re.sub(r'"[^"]*"', VALUE, line).partition(" | ")[0].split()
    command = ROOT
    while words and hasattr(command, "list_commands") and not words[0].startswith("-"):
        word = words.pop(0)
        if word == VALUE:
            return None
        command = command.get_command(None, word)
        if command is None:
            return f"there is no command {word}"
    if command.name == "commit":
        return None  # its options are git's
    options = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    unknown = [word for word in words if re.match(r"--?[a-z]", word) and word.partition("=")[0] not in options]
    return f"there is no option {unknown[0]}" if unknown else None


def test_every_command_that_the_source_names_exists():
    found = list(mentions())
    assert len(found) > 150
    assert [(str(path), line, mistake(line)) for path, line in found if mistake(line)] == []


@pytest.mark.parametrize("line", ["init --shared", "hook install", "recall memory log VALUE --yes"])
def test_a_wrong_command_would_be_noticed(line):
    assert mistake(line)
