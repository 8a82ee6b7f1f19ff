"""The one-word commands, what an agent may run unasked, and what an unknown command is answered with."""

import sys

import pytest
import typer
from sessions_support import Session
from support import texts

from cairn.cli.main import app
from cairn.hosts.contract import AGENT_COMMANDS


@pytest.mark.parametrize(
    "line",
    [
        ["resume", "main", "--format", "markdown", "--budget", "900"],
        ["search", "cents", "-h", "--kind", "decision"],
        ["why", "cart.py:1", "--json"],
    ],
)
def test_a_short_form_prints_what_the_long_one_does(dev, line):
    dev.note("decision", "prices are cents", "--file", "cart.py")
    assert "cents" in dev.cairn(*line)
    assert dev.cairn(*line) == dev.cairn("recall", *line)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("serach", "`cairn search`"),
        ("SHOW", "`cairn show`"),
        ("related", "`cairn recall related`"),
        ("knowledge", "`cairn recall knowledge`"),
        ("pack", "`cairn recall pack`"),
        ("decision", "`cairn capture decision`"),
        ("recall serach", "`cairn recall search`"),
        ("recall show", "`cairn show` or `cairn recall memory show`"),
        ("recall memory lg", "`cairn recall memory log`"),
        ("capture resume", "`cairn resume`"),
        ("status", "`cairn resume`, `cairn doctor` or `cairn harness status`"),
        ("xyzzy", None),
    ],
)
def test_an_unknown_command_suggests_the_near_one(dev, typed, meant):
    result = dev.run(*typed.split())
    suggestion = f" Did you mean {meant}?" if meant else ""
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1] == f"Error: No such command '{typed.split()[-1]}'.{suggestion}"


def test_a_verb_loads_only_its_own_modules(dev):
    probe = "import sys; from cairn.cli.main import app; app(['resume'], standalone_mode=False); print(*sys.modules)"
    loaded = set(dev.spawn(sys.executable, "-c", probe).stdout.split())
    assert "cairn.cli.recall_resume" in loaded
    assert loaded.isdisjoint({"cairn.cli.recall", "cairn.cli.show", "cairn.cli.suggestions", "cairn.recall.show"})


def test_no_command_that_runs_unasked_is_a_group_or_writes_a_file():
    assert {"show", "resume", "search", "why", "recall related", "recall knowledge"} <= set(AGENT_COMMANDS)
    for line in AGENT_COMMANDS:
        command = typer.main.get_command(app)
        for word in line.split():
            command = command.get_command(None, word)
        assert not hasattr(command, "list_commands"), line
        assert {"--output", "--yes", "--path"}.isdisjoint(name for each in command.params for name in each.opts), line


def test_an_agents_reading_is_not_captured_back(dev):
    session = Session(dev).ask("Look into the rounding of the cart's totals")
    for line in ("cairn show abc", "cairn search raise", "cairn -C . why cart.py", "git cairn resume", "git show HEAD"):
        session.shell(line)
    session.read()
    assert texts(dev.log("act")) == ["ran git show HEAD"]
