"""What cairn cannot read is not a deletion, stops nothing else, and is never passed over in silence."""

import os
import shutil

import pytest
from sessions_support import Session
from support import codes, texts, topic

pytestmark = pytest.mark.slow

BODY = "one\n\ntwo\n\nthree"
FILES = {"sub/tax.md": topic(BODY), "other.md": "other\n", "MEMORY.md": "- [Tax](sub/tax.md)\n- [Other](other.md)\n"}


def link(dev, name):
    (dev.memory_dir / name).symlink_to(shutil.move(dev.memory_dir / name, dev.home / "dotfile"))


def unlink(dev, name):
    (dev.memory_dir / name).unlink()
    shutil.move(dev.home / "dotfile", dev.memory_dir / name)


SPOILERS = {
    "is a link": lambda dev: link(dev, "sub/tax.md"),
    "is under sub, which is a link": lambda dev: link(dev, "sub"),
    "is over the limit of 10 MiB": lambda dev: os.truncate(dev.memory_dir / "sub/tax.md", 11 * 2**20),
    "has broken frontmatter": lambda dev: dev.remember({"sub/tax.md": "---\ntype: project\n" + BODY}),
    "has a <private> tag that is never closed": lambda dev: dev.remember({"sub/tax.md": topic("<private>" + BODY)}),
    "cannot be scanned": lambda dev: dev.remember({"sub/tax.md": topic("é" + BODY).encode("cp1252")}),
}


@pytest.fixture
def shared(dev, mate):
    dev.snapshot(FILES)
    dev.cairn("push")
    mate.cairn("pull")


@pytest.mark.parametrize("reason", SPOILERS)
def test_the_rest_goes_on_and_nothing_is_lost_once_it_is_mended(shared, dev, mate, reason):
    SPOILERS[reason](dev)
    assert f"Held back: sub/tax.md, which {reason}" in dev.cairn("push")
    dev.remember({"other.md": "changed\n"})
    dev.note("todo", "a note")
    theirs = {"sub/tax.md": topic(BODY + "\nfour"), "sub/new.md": "new\n"}
    theirs["MEMORY.md"] = FILES["MEMORY.md"].replace("[Tax]", "[Taxes]") + "- [New](sub/new.md)\n"
    mate.snapshot(theirs)
    mate.cairn("push")
    assert f"Not written: sub/tax.md, because yours {reason}" in dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == theirs | {"other.md": "changed\n"} and texts(mate.log()) == ["a note"]

    if "link" in reason:
        unlink(dev, "sub" if "under" in reason else "sub/tax.md")
    dev.remember({"sub/tax.md": topic(BODY)})
    dev.cairn("push")
    mate.cairn("pull")
    assert dev.memory() == mate.memory() and dev.memory().keys() == FILES.keys() | theirs.keys()
    assert dev.memory()["sub/tax.md"] == theirs["sub/tax.md"]
    assert set(theirs["MEMORY.md"].splitlines()) <= set(dev.memory()["MEMORY.md"].splitlines())


def test_an_edit_made_while_the_frontmatter_was_broken_goes_out_without_a_conflict(shared, dev, mate):
    dev.snapshot({"sub/tax.md": "---\n" + BODY, "other.md": "changed\n"})
    dev.cairn("push")
    dev.snapshot({"sub/tax.md": topic("rewritten")})
    dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == FILES | {"sub/tax.md": topic("rewritten"), "other.md": "changed\n"}


def test_a_linked_index_keeps_the_teams_lines_through_a_purge(shared, dev, mate):
    link(dev, "MEMORY.md")
    mate.snapshot({"new.md": "new\n", "MEMORY.md": FILES["MEMORY.md"] + "- [New](new.md)\n"})
    mate.cairn("push")
    dev.cairn("pull")
    assert "so it was not purged" in dev.run("forget", "--memory", "other.md", "--purge", "--yes").stderr
    unlink(dev, "MEMORY.md")
    dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory()["MEMORY.md"] == "- [Tax](sub/tax.md)\n- [New](new.md)\n"


def test_the_agent_is_told_what_snapshots_leave_out_and_when_they_stop(world, dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.remember({"a.md": "a", "big.log": ""})
    os.truncate(dev.memory_dir / "big.log", 11 * 2**20)
    assert "big.log is over the limit of 10 MiB" in Session(dev).start()
    assert "memory-vanished" not in codes(dev.resume()) and dev.resume()["memory"]["files"] == 1

    for number in range(21):
        dev.remember({f"{number}.log": ""})
        os.truncate(dev.memory_dir / f"{number}.log", 10 * 2**20)
    assert "snapshots of claude's memory have stopped: the memory is over the limit of 200 MiB" in Session(dev).start()
    dev.note("todo", "still shared")
    assert "memory was not exchanged" in dev.fails("push")
    assert "still shared" in world.origin.everything()


@pytest.mark.parametrize(
    "field",
    [
        "description: Rule: keep cents",
        "description: `make test` first",
        "description: @team [wip] *now*",
        "name: a: b: c",
    ],
)
@pytest.mark.parametrize("kind", ["project", "user"])
def test_frontmatter_is_read_as_the_host_reads_it(dev, field, kind):
    dev.snapshot({"a.md": f"---\r\n{field}\r\nmetadata:\r\n  type: {kind}\r\n---\r\nbody"})
    assert dev.held() == ({"a.md": "is of type user"} if kind == "user" else {})


def test_a_mention_of_the_tag_is_shared_and_a_cut_is_announced(dev, mate):
    mention = "wrap names in `<private>` tags, and never log cards"
    assert dev.run("capture", "decision", mention).stderr == ""
    assert "never closed" in dev.run("capture", "think", "first <private> second").stderr
    assert "left out" in dev.run("capture", "rejected", "x", "--why", "<private>y</private>").stderr
    dev.snapshot({"a.md": mention})
    dev.cairn("push")
    mate.cairn("pull")
    assert (texts(mate.log("decision")), mate.memory()) == ([mention], {"a.md": mention})


@pytest.mark.parametrize("damage", ["rewound", "deleted"])
def test_pull_says_when_the_remote_was_rewritten(shared, world, dev, mate, damage):
    ref = "refs/cairn/shared/memory/claude"
    dev.snapshot({"new.md": "new\n"})
    dev.cairn("push")
    world.origin.git("update-ref", *([ref, f"{ref}~"] if damage == "rewound" else ["-d", ref]))
    assert dev.json("pull", "--dry-run")["pulled"]["rewritten"] == ["memory/claude"]
    assert "origin was rewritten" in dev.cairn("pull") and "rewritten" not in dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == dev.memory() == FILES | {"new.md": "new\n"}


def test_a_purged_name_can_be_released_while_the_index_is_a_link(dev, mate):
    dev.snapshot({"keys.md": topic("LEAKED"), "a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    mate.remember({"MEMORY.md": "- k\n"})
    link(mate, "MEMORY.md")
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    dev.snapshot({"keys.md": topic("In the vault.")})
    dev.cairn("push")
    mate.cairn("pull")
    mate.cairn("release", "keys.md", "--yes")
    mate.cairn("pull")
    assert mate.memory()["keys.md"] == topic("In the vault.")
