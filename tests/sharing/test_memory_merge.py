import pytest
from sessions_support import Session
from support import codes, topic

from cairn.memory.merge import merge_index

pytestmark = pytest.mark.slow

BODY = "one\n\ntwo\n\nthree"


@pytest.fixture(autouse=True)
def in_step(request):
    if "dev" in request.fixturenames:
        dev, mate = request.getfixturevalue("dev"), request.getfixturevalue("mate")
        dev.snapshot({"a.md": topic(BODY), "MEMORY.md": "- [A](a.md)\n"})
        dev.cairn("push")
        mate.cairn("pull")


def sync(dev, mate):
    mate.cairn("push")
    shown = dev.cairn("push")
    mate.cairn("pull")
    assert dev.memory() == mate.memory()
    return shown


def test_edits_to_different_parts_merge_and_the_later_stamp_wins(dev, mate):
    dev.snapshot({"a.md": topic(BODY.replace("one", "1"), stamp="2026-03-01T00:00:00Z")})
    mate.snapshot({"a.md": topic(BODY.replace("three", "3"), stamp="2026-02-01T00:00:00Z")})
    shown = sync(dev, mate)
    assert dev.memory()["a.md"] == topic("1\n\ntwo\n\n3", stamp="2026-03-01T00:00:00Z")
    assert "modified  a.md (Mate)" in shown
    dev.cairn(*shown.split("To undo: cairn ")[1].splitlines()[0].split(), "--yes")
    assert "three" in dev.memory()["a.md"]


def test_a_true_conflict_keeps_both_and_is_named(dev, mate):
    dev.snapshot({"a.md": topic("mine")})
    mate.snapshot({"a.md": topic("theirs")})
    assert "Conflict in a.md" in sync(dev, mate)
    assert sorted(dev.memory().values()) == sorted(["- [A](a.md)\n", topic("mine"), topic("theirs")])
    assert "memory-conflict" in codes(mate.resume())


def test_an_edit_beats_a_deletion(dev, mate):
    dev.snapshot({"a.md": None})
    mate.snapshot({"a.md": "edited"})
    sync(dev, mate)
    assert dev.memory()["a.md"] == "edited"


def test_names_that_cannot_stand_together_both_survive(dev, mate):
    dev.snapshot({"Notes.md": "mine", "x": "a file"})
    mate.snapshot({"notes.md": "theirs", "x/y.md": "in a folder"})
    sync(dev, mate)
    assert {"mine", "theirs", "a file", "in a folder"} < set(dev.memory().values())
    assert len({path.lower() for path in dev.memory()}) == 6


def test_deleting_or_rolling_back_anothers_work_needs_consent(dev, mate):
    first = mate.json("recall", "memory", "log")[0]["id"]
    dev.snapshot({"a.md": "newer", "b.md": "b"})
    dev.cairn("push")
    mate.cairn("pull")
    mate.cairn("recall", "memory", "restore", first, "--yes")
    result = mate.run("push")
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("rolls back a.md", "deletes b.md", "Dev", "--yes"))
    mate.cairn("push", "--yes")
    dev.cairn("pull")
    assert dev.memory() == mate.memory()


def test_a_dry_run_shows_what_would_reach_the_agent_and_changes_nothing(dev, mate):
    mate.note("message", "mind the tax")
    mate.snapshot({"b.md": "learned"})
    mate.cairn("push")
    dev.remember({"unsaved.md": "x"})
    before = dev.refs(), dev.memory()
    shown = dev.cairn("pull", "--dry-run")
    assert "mind the tax" in shown and "b.md (Mate)" in shown and "+learned" in shown
    assert "unsaved.md" in dev.cairn("push", "--dry-run")
    assert (dev.refs(), dev.memory()) == before


def test_pull_warns_of_a_long_index_and_a_running_session(dev, mate):
    for clone, name in ((dev, "d"), (mate, "m")):
        clone.snapshot({"MEMORY.md": "- [A](a.md)\n" + "".join(f"- {name} {n}\n" for n in range(120))})
    mate.cairn("push")
    Session(dev).start()
    warnings = dev.run("pull").stderr
    assert "241 lines" in warnings and "session is running" in warnings


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("# A|[a](a)||# B|[b](b)", "# A|[a](a)|[x](x)||# B|[b](b)", "# A|[a](a)||# B|[b](b)|[y](y)",
         "# A|[a](a)|[x](x)||# B|[b](b)|[y](y)"),
        ("[a](a)|[b](b)", "[a](a) mine|[b](b)", "[a](a)|[b](b) theirs", "[a](a) mine|[b](b) theirs"),
        ("[a](a)", "[a](a) mine", "[a](a) theirs", "[a](a) theirs|[a](a) mine"),
        ("[a](a)|[b](b)", "[b](b)", "[a](a)|[b](b)|[c](c)", "[b](b)|[c](c)"),
        ("[a](a)|k", "k", "[a](a) edited|k", "[a](a) edited|k"),
        ("k", "k|[same](s)", "k|[same](s)", "k|[same](s)"),
    ],
)  # fmt: skip
def test_the_index_merges_by_entry(base, ours, theirs, merged):
    assert (
        merge_index(*(side.replace("|", "\n") + "\n" for side in (base, ours, theirs)))
        == merged.replace("|", "\n") + "\n"
    )
