import os
import shutil

import pytest


def test_a_snapshot_is_exact_and_git_can_read_it(dev):
    files = {"MEMORY.md": b"a\r\n", "deep/er/b.bin": b"\0\xff", "sp ace/né\nw": b"", os.fsdecode(b"\xff.md"): b"x"}
    dev.remember(files)
    (dev.memory_dir / "MEMORY.md").chmod(0o755)
    before, first = dev.memory(), dev.snapshot()
    assert dev.git("show", "refs/cairn/memory/claude:deep/er/b.bin") == "\0\udcff"
    assert dev.cairn("recall", "memory", "show", first[:5], "MEMORY.md") == "a\r\n"
    shutil.rmtree(dev.memory_dir)
    dev.cairn("recall", "memory", "restore", first, "--yes")
    assert dev.memory() == before
    assert os.access(dev.memory_dir / "MEMORY.md", os.X_OK)


def test_unchanged_memory_makes_no_snapshot_unless_labelled(dev):
    first = dev.snapshot({"a.md": "a"})
    assert dev.snapshot() == first
    labelled = dev.snapshot({}, "-m", "good\n\nSnapshot-Id: forged")
    log = dev.json("recall", "memory", "log")
    assert [(each["id"], each["message"]) for each in log] == [(labelled, "good\n\nSnapshot-Id: forged"), (first, "")]
    assert (log[0]["agent"], log[0]["files"], log[0]["commit"]) == ("claude", 1, dev.head())


def test_with_hooks_catch_up_does_not_take_the_labelled_snapshots_place(dev):
    dev.cairn("hook", "setup")
    dev.snapshot({"a.md": "a"}, "-m", "mine")
    assert [each["message"] for each in dev.json("recall", "memory", "log")] == ["mine"]


def test_a_missing_or_empty_directory_is_never_a_snapshot(dev):
    assert "does not exist" in dev.fails("capture", "memory")
    first = dev.snapshot({"a.md": "a"})
    dev.remember({"a.md": None})
    assert "is empty" in dev.fails("capture", "memory", "-m", "label")
    assert [each["id"] for each in dev.json("recall", "memory", "log")] == [first]


def test_a_new_directory_with_one_file_deletes_nothing(dev):
    dev.snapshot({"a.md": "a", "MEMORY.md": "- [A](a.md)\n"})
    dev.path = dev.root = dev.path.rename(dev.home / "renamed")
    dev.snapshot({"b.md": "b", "MEMORY.md": "- [B](b.md)\n"})
    assert dev.memory() == {"a.md": "a", "b.md": "b", "MEMORY.md": "- [A](a.md)\n- [B](b.md)\n"}


def test_links_are_reported_and_not_followed(dev):
    dev.remember({"a.md": "a"})
    (dev.memory_dir / "key").symlink_to(dev.write("../secret", "hidden"))
    result = dev.run("capture", "memory")
    assert "key is a link" in result.stderr
    assert dev.git("ls-tree", "--name-only", "refs/cairn/memory/claude") == "a.md"


@pytest.mark.parametrize(
    ("sizes", "limit"),
    [
        ({"big": 10 * 2**20 + 1}, "10 MiB"),
        (dict.fromkeys(map(str, range(21)), 10 * 2**20), "200 MiB"),
        (dict.fromkeys(map(str, range(10_001)), 0), "10,000 files"),
        ({"d/" * 32 + "x": 0}, "limit of 32"),
    ],
)
def test_limits_are_named(dev, sizes, limit):
    dev.remember(dict.fromkeys(sizes, ""))
    for name, size in sizes.items():
        os.truncate(dev.memory_dir / name, size)
    assert limit in dev.fails("capture", "memory")
    assert dev.refs() == ""


def test_diff_says_what_it_compares(dev):
    first = dev.snapshot({"a.md": "one\n"})
    dev.remember({"a.md": "two\n"})
    assert f"from snapshot {first[:7]} to the live directory" in dev.cairn("recall", "memory", "diff")
    second = dev.snapshot()
    dev.snapshot({}, "-m", "only a label")
    shown = dev.cairn("recall", "memory", "diff")
    assert f"The last change, from snapshot {first[:7]} to snapshot {second[:7]}" in shown
    assert "-one\n+two\n" in shown
    assert dev.json("recall", "memory", "diff", second, first)["changes"][0]["patch"][1:] == ["-two", "+one"]


def test_another_directorys_snapshot_is_not_carried_into_the_agents_own(dev):
    old = dev.snapshot({"a.md": "old"})
    dev.snapshot({"a.md": "new"})
    dev.cairn("recall", "memory", "restore", old, "--path", dev.home / "peek", "--yes")
    dev.write("../other/b.md", "foreign")
    assert dev.json("capture", "memory", "--path", "../other")["files"] == 1
    dev.cairn("push")
    assert dev.memory() == {"a.md": "new"}


@pytest.mark.parametrize("seen_empty", [True, False])
def test_a_wiped_directory_that_starts_again_deletes_nothing(dev, seen_empty):
    dev.cairn("hook", "setup")
    names = ["a.md"] if seen_empty else ["a.md", "b.md", "c.md"]
    dev.snapshot({name: name for name in names})
    shutil.rmtree(dev.memory_dir)
    if seen_empty:
        assert "vanished" in dev.cairn("recall", "resume")
    dev.remember({"new.md": "new"})
    dev.commit("Work")
    assert sorted(dev.memory()) == [*names, "new.md"]


def test_an_absurd_modification_time_is_harmless(dev):
    dev.remember({"a.md": "a"})
    os.utime(dev.memory_dir / "a.md", (2**34, 2**34))
    assert [dev.snapshot()] == [each["id"] for each in dev.json("recall", "memory", "log")]
