"""The commands' help, and the man pages and docs/commands.md that are written from it."""

import re
import shlex
import shutil
from functools import partial

import manual
import pytest
import typer
from support import PROJECT

from cairn.cli.apps import SHORT_FORMS
from cairn.cli.main import app


def walk(command, words=("cairn",)):
    yield words, command
    for word in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from walk(command.get_command(None, word), (*words, word))


COMMANDS = dict(walk(typer.main.get_command(app)))


@pytest.fixture
def parse(monkeypatch):
    """Gives the real parser a shell line, and returns the command that would have run."""
    root, reached = typer.main.get_command(app), []

    def note(words, /, **_):
        reached.append(words)

    for words, command in walk(root):
        monkeypatch.setattr(command, "callback", partial(note, words))

    def parsed(line):
        words = shlex.split(line, comments=True)
        words = words[words.index("cairn") + 1 :]
        end = next((place for place, word in enumerate(words) if word in ("|", ">")), len(words))
        root.main(words[:end], prog_name="cairn", standalone_mode=False)
        return reached[-1]

    return parsed


def examples(command):
    block = re.search(r"\x08\n *Examples?:\n((?:.+\n?)+)", command.help)
    return [line for line in block[1].splitlines() if "cairn" in line.split()] if block else []


def test_every_command_has_examples_that_parse_and_are_its_own(parse):
    assert len(COMMANDS) > 80
    for words, command in COMMANDS.items():
        own = ("cairn", *SHORT_FORMS[words[1]].split()) if words[1:] and words[1] in SHORT_FORMS else words
        named = [parse(line)[: len(own)] for line in examples(command)]
        assert named[:1] == [own], f"the first example of `{' '.join(words)}` must run it"


def test_the_manuals_examples_parse(parse):
    shown = [words for page in manual.PAGES for words in manual.commands(page) if words[0] == "cairn"]
    assert len(shown) > 200
    for words in shown:
        if not {"--help", "--install-completion", "--show-completion"} & set(words):  # these act while they are parsed
            assert parse(shlex.join(words)), words


@pytest.mark.parametrize("line", ["cairn pin", "cairn push --only code", "cairn unpause now", "cairn hook install"])
def test_a_wrong_example_would_be_noticed(parse, line):
    with pytest.raises(Exception, match=r"Missing|code|unexpected extra|No such command"):
        parse(line)


def test_help_is_whole_and_plain_on_a_narrow_terminal():
    for words, command in COMMANDS.items():
        shown = command.get_help(typer.Context(command, info_name=words[-1], terminal_width=78))
        assert not re.search(r"\.\.\.$", shown.partition("\nCommands:")[2], re.M), f"{shown}\nhas a summary cut short"
        assert not re.search(r"<[a-z]+|\{[A-Z]", shown), shown


def test_the_man_pages_and_the_commands_page_match_the_help(dev):
    for script, place in (("man_pages.py", "man"), ("commands_page.py", "commands.md")):
        result = dev.spawn("python", PROJECT / "scripts" / script, dev.home / place)
        assert result.returncode == 0, result.stderr
    generated, committed = (
        {path.name: path.read_text() for path in place.iterdir()} for place in (dev.home / "man", PROJECT / "man")
    )
    assert generated == committed, "run scripts/regenerate"
    page = (PROJECT / "docs/commands.md").read_text()
    assert (dev.home / "commands.md").read_text() == page, "run scripts/regenerate"
    whole = {" ".join(words) for words in COMMANDS if words[-1] not in SHORT_FORMS or len(words) > 2}
    assert set(re.findall(r"^#+ (cairn.*)", page, re.M)) == whole


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_pages_render_without_warnings(dev):
    result = dev.spawn("groff", "-man", "-Tutf8", "-ww", "-z", *sorted((PROJECT / "man").iterdir()))
    assert (result.returncode, result.stderr) == (0, "")
