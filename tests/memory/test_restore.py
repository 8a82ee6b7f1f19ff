import os

import pytest


def test_restore_is_previewed_and_needs_consent(dev):
    good = dev.snapshot({"a.md": "good\n"})
    dev.remember({"a.md": "bad\n"})
    refs = dev.refs()
    assert "-bad\n+good" in dev.cairn("recall", "memory", "restore", good, "--dry-run")
    assert "--yes" in dev.fails("recall", "memory", "restore", good)
    assert (dev.memory(), dev.refs()) == ({"a.md": "bad\n"}, refs)


def test_restore_can_be_undone_even_for_unsaved_work(dev):
    good = dev.snapshot({"a.md": "good", "x": "file"})
    dev.remember({"a.md": "bad", "x": None, "x/y.md": "folder"})
    before = dev.memory()
    undo = dev.cairn("recall", "memory", "restore", good, "--yes").split("To undo: cairn ")[1].split()
    assert dev.memory() == {"a.md": "good", "x": "file"}
    dev.cairn(*undo, "--yes")
    assert dev.memory() == before


def test_restore_by_file_keeps_its_age_and_the_other_files(dev):
    dev.remember({"a.md": "good", "b.md": "old"})
    os.utime(dev.memory_dir / "a.md", (1_600_000_000, 1_600_000_000))
    dev.snapshot()
    good = dev.snapshot({"b.md": "newer"})
    dev.snapshot({"a.md": "bad", "b.md": "newest"})
    dev.cairn("recall", "memory", "restore", good, "a.md", "--yes")
    assert dev.memory() == {"a.md": "good", "b.md": "newest"}
    assert (dev.memory_dir / "a.md").stat().st_mtime == 1_600_000_000
    assert "neither" in dev.fails("recall", "memory", "restore", good, "../../x", "--yes")


@pytest.mark.parametrize("hooks", [True, False])
def test_restore_takes_a_code_revision(dev, hooks):
    if hooks:
        dev.cairn("hook", "setup")
        dev.remember({"a.md": "then"})
    else:
        dev.snapshot({"a.md": "then"})
    dev.commit("Then")
    dev.snapshot({"a.md": "now"})
    dev.commit("Now")
    dev.cairn("recall", "memory", "restore", "HEAD~1", "--yes")
    assert dev.memory() == {"a.md": "then"}


def test_restore_does_not_write_through_a_link(dev):
    good = dev.snapshot({"a.md": "a", "sub/b.md": "b"})
    (dev.memory_dir / "sub").rename(dev.home / "outside")
    (dev.home / "outside/b.md").write_text("theirs")
    (dev.memory_dir / "sub").symlink_to(dev.home / "outside")
    dev.remember({"a.md": "bad"})
    assert (
        "not restored: sub/b.md is under sub, which is a link"
        in dev.run("recall", "memory", "restore", good, "--yes").stderr
    )
    assert dev.memory()["a.md"] == "a"
    assert (dev.home / "outside/b.md").read_text() == "theirs"


# Runs the real restore, and does ACTION just before its Nth file operation in the memory directory.
INTERRUPTED = """
import os, sys
from cairn.cli.main import main
left, action, memory = int(sys.argv.pop(1)), sys.argv.pop(1), sys.argv.pop(1)
def audit(event, arguments):
    global left
    if event in ("os.rename", "os.link", "shutil.rmtree") and str(arguments[0]).startswith(memory):
        left -= 1
        if left == 0:
            exec(action)
sys.addaudithook(audit)
main()
"""


def interrupted(dev, step, action, target):
    return dev.spawn(
        "python", "-c", INTERRUPTED, step, action, dev.memory_dir, "recall", "memory", "restore", target, "-y"
    )


@pytest.mark.parametrize("step", range(1, 6))
def test_a_killed_restore_is_finished_by_the_next_command(dev, step):
    good = dev.snapshot({"a.md": "good", "b.md": "good"})
    bad = dev.snapshot({"a.md": "bad", "b.md": None, "c.md": "bad"})
    assert interrupted(dev, step, "os.kill(os.getpid(), 9)", good).returncode == -9
    log = dev.json("recall", "memory", "log")
    assert dev.memory() == {"a.md": "good", "b.md": "good"}
    assert [each["id"] for each in log[1:]] == [bad, good]


def test_what_the_agent_writes_during_a_restore_is_kept(dev):
    good = dev.snapshot({"a.md": "good"})
    dev.snapshot({"a.md": "bad"})
    assert interrupted(dev, 1, "open(memory + '/a.md', 'w').write('late')", good).returncode == 0
    assert dev.memory() == {"a.md": "good"}
    assert dev.cairn("recall", "memory", "show", dev.json("recall", "memory", "log")[1]["id"], "a.md") == "late"


def test_a_restore_into_a_new_directory_does_what_it_previews(dev):
    good = dev.snapshot({"k.md": "k", "x.md": "x"})
    place = dev.write("../new/new.md", "new").parent
    dev.cairn("config", "memory_dir.claude", place)
    preview = dev.json("recall", "memory", "restore", good, "k.md", "--dry-run")["changes"]
    result = dev.json("recall", "memory", "restore", good, "k.md", "--yes")
    assert sorted(path.name for path in place.iterdir()) == sorted(["new.md", *(each["path"] for each in preview)])
    dev.cairn("recall", "memory", "restore", result["undo"], "--yes")
    assert [path.name for path in place.iterdir()] == ["new.md"]


def test_an_obstacle_stops_a_restore_before_anything_moves(dev):
    good = dev.snapshot({"n": "file", "a.md": "old"})
    dev.remember({"n": None, "n/x.md": "x", "a.md": "new"})
    (dev.memory_dir / "n/link").symlink_to("nowhere")
    before = dev.memory()
    assert "in the way" in dev.fails("recall", "memory", "restore", good, "--yes")
    assert dev.memory() == before
