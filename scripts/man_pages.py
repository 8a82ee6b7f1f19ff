"""Write the man pages from the commands' own help: `python scripts/man_pages.py [DIRECTORY]`."""

import inspect
import sys
from pathlib import Path

import typer

from cairn.cli.apps import SHORT_FORMS
from cairn.cli.main import app


def roff(text):
    escaped = text.replace("\\", "\\e").replace("-", "\\-")
    return "\n".join("\\&" + line if line.startswith((".", "'")) else line for line in escaped.splitlines())


def children(command):
    names = command.list_commands(None) if hasattr(command, "list_commands") else []
    return [(name, command.get_command(None, name)) for name in names]


def leaves(name, command):
    if not children(command):
        yield name, command
    for child_name, child in children(command):
        yield from leaves(f"{name} {child_name}", child)


def summary(command):
    return " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())


def describe(name, command):
    context = typer.Context(command, info_name=name)
    yield f".PP\n.B {roff(name)}\n{roff(' '.join(command.collect_usage_pieces(context)))}"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        verbatim = paragraph.startswith("\b\n")
        yield f".PP\n.nf\n{roff(paragraph[2:])}\n.fi" if verbatim else f".PP\n{roff(paragraph)}"
    for parameter in command.params:
        if parameter.help:
            is_option = parameter.param_type_name == "option"
            value = "" if is_option and parameter.is_flag else parameter.metavar or parameter.name.upper()
            spelling = ", ".join([*parameter.opts, *parameter.secondary_opts]) if is_option else ""
            yield f".TP\n.B {roff(f'{spelling} {value}'.strip())}\n{roff(parameter.help)}"


def page(name, command, body):
    head = [f'.TH {roff(name.upper())} 1 "" cairn "Cairn Manual"', ".SH NAME", roff(f"{name} - {summary(command)}")]
    return "\n".join([*head, ".SH DESCRIPTION", *body]) + "\n"


def pages():
    root = typer.main.get_command(app)
    verbs = [(name, verb) for name, verb in children(root) if name not in SHORT_FORMS]
    overview = [*describe("cairn", root), ".SH COMMANDS"]
    overview += [f".TP\n.BR cairn\\-{name} (1)\n{roff(summary(verb))}" for name, verb in verbs]
    overview += [".SH SHORT FORMS"]
    overview += [f".TP\n.B cairn {name}\nThe same as cairn {whole}." for name, whole in SHORT_FORMS.items()]
    overview += [".SH EXIT STATUS", "0 is success, 1 a failure with its cause and the next step, 2 wrong usage."]
    for name in ("cairn", "git-cairn"):
        yield name, page(name, root, overview)
    for name, verb in verbs:
        body = [
            line
            for path, leaf in leaves(f"cairn {name}", verb)
            for line in (f".SS {roff(path)}", *describe(path, leaf))
        ]
        yield f"cairn-{name}", page(f"cairn-{name}", verb, [*body, ".SH SEE ALSO", ".BR cairn (1)"])


if __name__ == "__main__":
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "man")
    directory.mkdir(exist_ok=True)
    for old in directory.glob("*.1"):
        old.unlink()
    for title, content in pages():
        (directory / f"{title}.1").write_text(content, encoding="utf-8")
