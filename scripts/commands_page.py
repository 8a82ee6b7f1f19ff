"""Write docs/commands.md from the commands' own help: `python scripts/commands_page.py [FILE]`."""

import sys
import textwrap
from pathlib import Path

import help_texts

from cairn.cli.apps import SHORT_FORMS

OPENING = """\
<!-- Written by scripts/regenerate. Change a command's help, not this page. -->

# Commands

Every command, with its options and an example. `cairn COMMAND --help` and `man cairn` say the same, and
[Tab completes](configuration.md#shell-completion) the words. `git cairn` works in place of `cairn`."""


def link(command, label):
    return f"[`{label}`](#{command.name.replace(' ', '-')})"


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (heads, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(heads) + "|", *(f"| {line} |" for line in lines[1:])])


def index(command):
    rows = [(link(child, child.name.removeprefix("cairn ")), child.summary) for child in command.children]
    return table(("Command", "What it does"), rows)


def wrapped(paragraph):
    return textwrap.fill(paragraph, 120, break_long_words=False, break_on_hyphens=False)


def section(command):
    yield f"{'##' if len(command.name.split()) <= 2 else '###'} {command.name}"
    yield f"`{command.usage}`"
    yield from map(wrapped, command.paragraphs)
    if command.parameters:
        yield table(("Takes", "Meaning"), [(f"`{each.spelling}`", each.help) for each in command.parameters])
    yield "\n".join(["```sh", *command.examples, "```"])


def page():
    root = help_texts.root()
    short_forms = ", ".join(f"`cairn {name}` for `cairn {whole}`" for name, whole in SHORT_FORMS.items())
    blocks = [OPENING, index(root), wrapped(f"The short forms are {short_forms}.")]
    for command in root.walk():
        blocks += section(command)
        if command.children and command is not root:
            blocks.append(index(command))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    destination = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "docs/commands.md")
    destination.write_text(page(), encoding="utf-8")
