import os
import pty
import subprocess
import sys
from contextlib import suppress

from cairn import Cairn

AT_ONCE = "import cairn.cli.bars as bars; bars.LONG_SECONDS = 0"
SEARCH = ("recall", "search", "one", "--json")


def run(clone, setup, *arguments):
    """Stdout through a pipe, and what a terminal on stderr is sent."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", f"{setup}\nfrom cairn.cli.main import main\nmain()", *arguments]
    environment = clone.env | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=clone.path, env=environment, stdout=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        return child.stdout.read().decode(), shown.decode()


def test_a_rebuild_shows_a_bar_only_on_a_terminal_and_only_when_long(dev):
    dev.note("think", "one")
    index = dev.path / ".git/cairn/index.sqlite"
    index.unlink()
    printed, shown = run(dev, AT_ONCE, *SEARCH)
    assert '"one"' in printed
    assert "Indexing the log" in shown
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l")  # the cursor is back
    index.unlink()
    assert run(dev, AT_ONCE.replace("= 0", "= 3600"), *SEARCH) == (printed, "")
    index.unlink()
    piped = dev.spawn(sys.executable, "-c", f"{AT_ONCE}\nfrom cairn.cli.main import main\nmain()", *SEARCH)
    assert (piped.stdout, piped.stderr) == (printed, "")


def test_each_step_of_a_push_and_a_pull_is_reported_to_its_end(world):
    steps = {}
    for name, verb in (("ann", Cairn.push), ("bob", Cairn.pull)):
        clone = world.clone(name)
        clone.note("think", name)
        verb(Cairn.open(clone.path, on_progress=lambda what, done, total: steps.update({what: total - done})))
    assert steps == {
        "Choosing what to publish": 0,
        "Checking the remote's log": 0,
        "Reading the remote's log": 0,
        "Indexing the log": 0,
    }
