"""Git's pager, on a terminal that controls the command as a person's does."""

import fcntl
import json
import os
import pty
import select
import shutil
import struct
import subprocess
import termios

import pytest
from support import needs

MARKING = "sed s/^/paged:/"


class Terminal:
    def __init__(self, clone, *arguments, **env):
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 60, 0, 0))
        self.modes, self.shown = termios.tcgetattr(self.ours), ""
        options = {"cwd": clone.path, "env": clone.env | {"TERM": "xterm-256color"} | env}
        self.process = subprocess.Popen(["cairn", *arguments], preexec_fn=lambda: os.login_tty(theirs), **options)
        os.close(theirs)

    def until(self, wanted):
        while wanted is None or wanted not in self.shown:
            assert select.select([self.ours], [], [], 30)[0], self.shown
            try:
                chunk = os.read(self.ours, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                assert wanted is None, self.shown
                return
            self.shown += chunk.decode(errors="replace")

    def end(self):
        self.until(None)
        assert (self.process.wait(30), termios.tcgetattr(self.ours)) == (0, self.modes), self.shown
        os.close(self.ours)
        return self.shown


@pytest.fixture
def long_log(dev):
    """More than a pipe holds, so cairn is still writing while the pager shows the start."""
    lines = (json.dumps({"kind": "think", "text": f"thought {number} " + "word " * 70}) for number in range(250))
    dev.cairn("import", "events", dev.write("notes.jsonl", "\n".join(lines)))
    return dev


def test_the_pager_gets_what_the_terminal_would_and_warnings_follow(dev):
    dev.note("goal", "word " * 30)
    dev.git("config", "core.pager", f'echo "$LESS $LV"; {MARKING}')
    direct = Terminal(dev, "--no-pager", "recall", "context", "log").end()
    assert "\x1b[33m" in direct and direct.count("\n") > 3
    paged = Terminal(dev, "recall", "context", "log", PAGER="false").end()
    assert paged == "FRX -c\r\n" + "".join(f"paged:{line}" for line in direct.splitlines(keepends=True))

    dev.git("config", "pager.cairn", MARKING)
    assert Terminal(dev, "push", "--dry-run").end().startswith("paged:")
    dev.git("update-ref", "-d", "refs/cairn/context")  # which every reader warns of
    pages, _, warning = Terminal(dev, "resume", "--all", NO_COLOR="1").end().partition("warning:")
    assert pages.startswith("paged:") and warning and "paged:" not in warning


def test_no_pager_for_an_agent_a_write_or_when_git_says_so(dev):
    dev.git("config", "core.pager", MARKING)
    assert "paged" not in Terminal(dev, "capture", "goal", "refunds").end()
    assert "paged" not in Terminal(dev, "search", "refunds", CLAUDECODE="1").end()
    assert "paged" not in Terminal(dev, "search", "refunds", GIT_PAGER="").end()
    dev.git("config", "pager.cairn", "off")
    assert "paged" not in Terminal(dev, "search", "refunds", GIT_PAGER=MARKING).end()


def test_a_missing_pager_loses_nothing(long_log):
    shown = Terminal(long_log, "recall", "context", "log", PAGER="no-such-pager -R").end()
    assert "no-such-pager" in shown and shown.count("thought ") == 250


@pytest.mark.parametrize("line", ["less 'unclosed", "cat |", "cat --no-such-option"])
def test_a_pager_that_fails_loses_nothing(long_log, line):
    assert Terminal(long_log, "recall", "context", "log", PAGER=line).end().count("thought ") == 250


def test_a_person_interrupts_less_and_quits_early_while_others_write(long_log):
    needs(shutil.which("less"), "needs less")
    terminal = Terminal(long_log, "recall", "context", "log", PAGER="less; true")
    terminal.until("\n:")
    long_log.note("decision", "written while someone reads")
    descriptors = f"/proc/{terminal.process.pid}/fd"
    if os.path.isdir(descriptors):
        assert not [name for name in os.listdir(descriptors) if ".git" in os.readlink(f"{descriptors}/{name}")]
    terminal.shown = ""
    os.write(terminal.ours, b"\x03")
    terminal.until(":")
    assert terminal.process.poll() is None
    os.write(terminal.ours, b"q")
    assert "Traceback" not in terminal.end()
