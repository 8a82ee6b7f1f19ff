"""Write the man pages from the commands' own help: `python scripts/man_pages.py [DIRECTORY]`."""

import re
import sys
from pathlib import Path

import help_texts

from cairn import __version__
from cairn.cli.apps import SHORT_FORMS

PROJECT = Path(__file__).parent.parent


def roff(text):
    escaped = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("~", "\\(ti")
    emphasised = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", escaped)
    return "\\&" + emphasised if emphasised.startswith(".") else emphasised


def release_date():
    heading = re.search(rf"^## {re.escape(__version__)} \((.+)\)$", (PROJECT / "CHANGELOG.md").read_text("utf-8"), re.M)
    if not heading:
        sys.exit(f"CHANGELOG.md needs the heading `## {__version__} (DATE)`")
    return heading[1]


def configuration_table(heading):
    """The first table under a heading of docs/configuration.md, as its rows' first and last cells."""
    section = (PROJECT / "docs/configuration.md").read_text("utf-8").split(f"\n## {heading}\n")[1]
    table = re.search(r"^\|---.*\n((?:\|.*\n)+)", section, re.M)[1]
    for row in re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", table).splitlines():
        cells = [cell.strip() for cell in row.strip("|").split("|")]
        yield cells[0], cells[-1]


def entries(pairs):
    for term, meaning in pairs:
        yield f".TP\n\\fB{roff(term.replace('`', ''))}\\fR\n{roff(meaning)}"


def prose(paragraphs):
    return [f".PP\n{roff(paragraph)}" for paragraph in paragraphs]


def examples(command):
    return [".RS 2\n.nf", *map(roff, command.examples), ".fi\n.RE"]


def synopsis(command):
    return f"\\fB{roff(command.name)}\\fR{roff(command.usage.removeprefix(command.name))}"


def subsection(command):
    yield from (f".SS {roff(command.name)}", synopsis(command), *prose(command.paragraphs))
    yield from entries(command.parameters)
    yield from (".PP\nExamples:" if len(command.examples) > 1 else ".PP\nExample:", *examples(command))


def page(title, command, sections):
    """`sections` follow the options, by heading."""
    whole = {
        "NAME": [roff(f"{title} - {command.summary.replace('`', '')}")],
        "SYNOPSIS": [synopsis(command)],
        "DESCRIPTION": prose(command.paragraphs),
        "OPTIONS": list(entries(command.parameters)),
        "EXAMPLES": examples(command),
        **sections,
    }
    lines = [f'.TH {roff(title.upper())} 1 {release_date()} "cairn {__version__}" "Cairn Manual"', ".nh\n.ad l"]
    for heading, body in whole.items():
        lines += [f".SH {heading}", "\n".join(body).removeprefix(".PP\n")] if body else []
    return "\n".join(lines) + "\n"


def title_of(verb):
    return verb.name.replace(" ", "-")


def overview(root):
    return {
        "COMMANDS": [f".TP\n.BR {roff(title_of(verb))} (1)\n{roff(verb.summary)}" for verb in root.children],
        "SHORT FORMS": list(
            entries((f"cairn {name}", f"The same as `cairn {whole}`.") for name, whole in SHORT_FORMS.items())
        ),
        "EXIT STATUS": list(
            entries([("0", "Success."), ("1", "A failure, with its cause and the next step."), ("2", "Wrong usage.")])
        ),
        "ENVIRONMENT": list(entries(configuration_table("Environment variables"))),
        "FILES": list(entries(configuration_table("Files"))),
        "SEE ALSO": [
            ".BR git (1),\n.BR githooks (5)",
            *prose(["The manual is `README.md` and `docs/` in cairn's source. `cairn demo` plays a short tour."]),
        ],
    }


def pages():
    root = help_texts.root()
    for title in ("cairn", "git-cairn"):
        yield title, page(title, root, overview(root))
    for verb in root.children:
        sections = {
            "COMMANDS": [line for child in verb.children for each in child.walk() for line in subsection(each)],
            "SETTINGS": list(entries(configuration_table("Settings"))) if verb.name == "cairn config" else [],
            "SEE ALSO": [".BR cairn (1)"],
        }
        yield title_of(verb), page(title_of(verb), verb, sections)
    by_name = {command.name: command for command in root.walk()}
    for name, whole in SHORT_FORMS.items():
        command = by_name[f"cairn {whole}"]
        both = [synopsis(command).replace(roff(whole), name, 1), ".br", synopsis(command)]
        yield f"cairn-{name}", page(f"cairn-{name}", command, {"SYNOPSIS": both, "SEE ALSO": [".BR cairn (1)"]})


if __name__ == "__main__":
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else PROJECT / "man")
    written = dict(pages())
    directory.mkdir(exist_ok=True)
    for old in directory.glob("*.1"):
        old.unlink()
    for title, content in written.items():
        (directory / f"{title}.1").write_text(content, encoding="utf-8")
