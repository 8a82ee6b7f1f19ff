import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest
from support import texts

import cairn


def on_terminal(clone, *arguments, typed=b"", env=None):
    """What an 80-column terminal is sent."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    environment = clone.env | {"TERM": "xterm-256color"} | (env or {})
    with subprocess.Popen(
        ["cairn", *arguments], cwd=clone.path, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_colour_and_wrapping_unless_told_not_to(dev):
    dev.note("goal", "[red]word[/red] \x1b[2J " * 12)
    assert "\x1b[1" in on_terminal(dev, "recall", "resume")
    plain = on_terminal(dev, "recall", "resume", env={"NO_COLOR": "1"})
    assert "\x1b" not in plain
    assert plain.count("[red]word[/red]") == 12
    assert max(map(len, plain.splitlines())) <= 80
    assert len(dev.cairn("recall", "resume").splitlines()[1]) > 200


@pytest.mark.parametrize(("answer", "content"), [(b"y\n", "good"), (b"n\n", "bad")])
def test_a_terminal_is_asked_for_consent(dev, answer, content):
    good = dev.snapshot({"a.md": "good"})
    dev.remember({"a.md": "bad"})
    assert "Go ahead?" in on_terminal(dev, "recall", "memory", "restore", good, typed=answer)
    assert dev.memory() == {"a.md": content}


def test_version_completion_and_wrong_usage(dev):
    assert dev.cairn("--version") == f"cairn {cairn.__version__}\n"
    completion = {"_CAIRN_COMPLETE": "complete_bash", "COMP_WORDS": "cairn recall memory re", "COMP_CWORD": "3"}
    assert dev.spawn("cairn", env=completion).stdout.split() == ["restore"]
    for arguments in (["nonsense"], ["capture", "goal"], ["capture", "checkpoint", "R1", "--status", "x"]):
        assert dev.run(*arguments).returncode == 2


def test_outside_a_repository(world):
    assert "not in a git repository" in world.person("lost").fails("recall", "resume")
    assert "No such file" in world.person("astray").fails("-C", "nowhere", "recall", "resume")


def test_no_commits_and_no_identity_are_ordinary(world):
    new = world.person("new")
    new.git("init", "-q")
    (new.home / ".gitconfig").unlink()
    new.cairn("init")
    new.note("goal", "begin")
    new.note("milestone", "first")
    new.snapshot({"a.md": "a"})
    assert new.resume()["goal"]["text"] == "begin"
    assert "no commits yet" in new.fails("recall", "resume", "--at", "HEAD")
    assert "no remote" in new.fails("push")
    assert "no commit" in new.fails("commit", "-m", "nothing")


def test_a_detached_head_keeps_its_notes_apart(dev):
    dev.git("switch", "-q", "--detach")
    assert "detached" in dev.run("capture", "todo", "look around").stderr
    assert (dev.resume()["branch"], texts(dev.resume()["open"]), dev.resume("main")["open"]) == (
        None,
        ["look around"],
        [],
    )
