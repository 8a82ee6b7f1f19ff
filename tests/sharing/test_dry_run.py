"""A dry run writes nothing, and still tells what the real exchange would do."""

import os

import pytest
from support import topic

pytestmark = pytest.mark.slow

COMMANDS = ["pull", "push"]


def traces(clone):
    """Every file of the person's, but for objects and the index, which any reader may bring up to date."""
    files = (path for path in clone.home.rglob("*") if path.is_file())
    kept = (path for path in files if "objects" not in path.parts and not path.name.startswith("index.sqlite"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in kept if path.suffix != ".lock"}


def publish_news(clone, text="mind the tax"):
    clone.note("message", text)
    clone.snapshot({"news.md": f"{text}\n"})
    clone.cairn("push")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--filter=blob:none",)])
def test_a_clone_that_never_used_cairn_gets_no_trace_of_it(world, dev, command, options):
    publish_news(dev)
    guest = world.clone("guest", *options)
    guest.remember({"own.md": "mine <private>secret</private>\n", "me.md": topic("mine", "user")})
    before, listing = traces(guest), sorted(os.listdir(guest.path / ".git"))
    shown = guest.cairn(command, "--dry-run")
    assert "mind the tax" in shown and "news.md" in shown
    assert traces(guest) == before and sorted(os.listdir(guest.path / ".git")) == listing
    assert not (guest.path / ".git/refs/cairn").exists() and not list(guest.home.rglob("*.lock"))
    guest.fsck()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_clone_in_use_keeps_its_refs_and_state(dev, mate, command):
    publish_news(mate)
    dev.remember({"me.md": topic("mine", "user")})
    dev.note("think", "mine")
    before = traces(dev)
    assert "mind the tax" in dev.cairn(command, "--dry-run")
    assert traces(dev) == before


def test_a_remote_may_be_named_by_a_relative_path(world, dev, mate):
    publish_news(mate)
    dev.git("remote", "set-url", "origin", os.path.relpath(world.origin.path, dev.path).removesuffix(".git"))
    assert "mind the tax" in dev.cairn("pull", "--dry-run")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("unpack_limit", ["1", "1000"])
def test_what_was_purged_here_does_not_come_back(dev, mate, command, unpack_limit):
    note = dev.note("decision", "LEAKED in a note")
    dev.snapshot({"keys.md": "LEAKED in a file\n"})
    dev.cairn("push")
    dev.cairn("forget", note, "--purge", "--yes")
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    mate.cairn("pull")
    publish_news(mate)
    dev.git("config", "fetch.unpackLimit", unpack_limit)
    assert "mind the tax" in dev.cairn(command, "--dry-run")
    assert "LEAKED" not in dev.everything()
    dev.cairn("push")
    dev.fsck()


def test_an_earlier_clones_patterns_hold_without_being_stored(world, dev):
    dev.cairn("config", "private", "diary*")
    dev.snapshot({"open.md": "open\n"})
    dev.cairn("push")
    dev.clone_again(world.origin)
    dev.remember({"diary.md": "dear diary\n"})
    before = traces(dev)
    planned = dev.json("push", "--dry-run")["pushed"]["memory"][0]
    assert list(planned["held"]) == ["diary.md"] and traces(dev) == before


def test_a_new_file_unlike_the_teams_is_held_by_both_runs(world, dev, mate):
    dev.snapshot({"notes.md": topic("Harmless.", "personal"), "a.md": "a"})
    dev.cairn("release", "notes.md", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    dev.remember({"notes.md": None})
    dev.cairn("push")
    mate.remember({"notes.md": topic("Harmless. Edited.", "personal")})
    mate.cairn("push")
    dev.remember({"notes.md": topic("HIDDEN diary", "personal")})
    assert "Held back: notes.md" in dev.cairn("push", "--dry-run")
    assert "Held back: notes.md" in dev.cairn("push")
    assert "HIDDEN" not in world.origin.everything()


def test_holds_are_judged_by_what_was_just_fetched(dev, mate):
    files = {"adr.md": topic("One.", "decision"), "a.md": "a"}
    dev.snapshot(files)
    dev.cairn("release", "adr.md", "--yes")
    dev.cairn("push")
    mate.remember(files)
    assert "Held back" not in mate.cairn("push", "--dry-run") + mate.cairn("push")


def test_a_purge_of_memory_is_shown_when_only_the_log_is_asked_for(dev, mate):
    dev.snapshot({"keys.md": "LEAKED", "a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.cairn("push")
    before = traces(mate)
    assert "keys.md" in mate.cairn("pull", "--dry-run", "--only", "context")
    assert traces(mate) == before


def test_a_short_file_that_a_dry_run_fetched_goes_with_a_later_purge(dev, mate):
    dev.snapshot({"sub/keys.md": "LEAKED", "a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull", "--dry-run")
    dev.cairn("forget", "--memory", "sub/keys.md", "--purge", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    assert "LEAKED" not in mate.everything()
    mate.fsck()


def test_a_dry_run_names_the_notes_that_arrive_with_their_closing_or_pin(dev, mate):
    dev.cairn("capture", "done", dev.note("todo", "mend the refunds"))
    dev.cairn("pin", dev.note("decision", "round once"))
    dev.cairn("push")
    named = {item["kind"]: item["text"] for item in mate.json("pull", "--dry-run")["pulled"]["items"]}
    assert (named["done"], named["pin"]) == ("mend the refunds", "round once")
