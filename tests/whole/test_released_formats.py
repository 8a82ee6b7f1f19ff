"""What a release stored opens whole in every later one. Never regenerate a fixture: each release adds its own."""

import json
import shutil

import pytest
import releases
import surface
from support import FIXTURES, texts, topic

FORMAT_1 = FIXTURES / "format-1"
WORDED = ("remarks", "reason", "summary", "intent")


def test_format_1_opens_whole_and_can_be_built_on(world):
    dev, bundle = world.person("dev"), FORMAT_1 / "repository.bundle"
    dev.git("clone", "-q", "-b", "discounts", bundle, ".")
    dev.git("fetch", "-q", bundle, "refs/cairn/*:refs/cairn/*")
    stored = (FORMAT_1 / "events.jsonl").read_text(encoding="utf-8")
    assert list(map(json.loads, dev.cairn("export").splitlines())) == list(map(json.loads, stored.splitlines()))
    snapshots = json.loads((FORMAT_1 / "snapshots.json").read_text())
    assert [each["id"] for each in dev.json("recall", "memory", "log")] == [each["id"] for each in snapshots]
    for expected in snapshots:
        shown = dev.json("recall", "memory", "show", expected["id"])
        shown["paths"] = [each["path"] for each in shown["paths"]]
        assert {key: shown[key] for key in expected} == expected

    briefing = dev.resume()
    assert {
        name: texts(briefing[name]) for name in ("open", "done", "decisions", "patterns", "rejected", "messages")
    } == {
        "open": ["refunds", "R42: ask finance"],
        "done": ["totals take a discount", "finished task", "page"],
        "decisions": ["prices are cents"],
        "patterns": ["a private habit"],
        "rejected": ["round each line"],
        "messages": ["mind the tax"],
    }
    assert (briefing["goal"]["text"], briefing["done"][0]["commit"]) == ("apply discounts before tax", dev.head())
    assert (briefing["last_session"]["summary"], briefing["tests"]["verdict"]) == ("Added.", "failed")
    assert [each["state"] for each in dev.json("feature", "list")] == ["verified", "failing"]
    dev.cairn("recall", "memory", "restore", "HEAD", "--yes")
    assert (dev.memory()["money.md"], dev.memory()["sub/b.bin"]) == (topic("Cents."), "\0\udcff")
    assert dev.cairn("recall", "memory", "show", dev.snapshot({"leak.md": "purged"})).count("leak.md") == 0

    remote = world.bare("remote")
    dev.cairn("push", remote.path)
    assert "apply discounts" in remote.everything() and "private habit" not in remote.everything()
    dev.fsck()


@pytest.fixture(params=sorted(releases.FOLDER.glob("*.tar.gz")), ids=lambda path: path.name)
def released(request, world):
    return releases.unpack(request.param, world.root)


def clone_of(remote, person):
    person.git("clone", "-q", remote.path.as_uri(), ".")
    return person


def cut_to(stored, given):
    """Without the keys that were added since, nor those whose wording is cairn's own."""
    if isinstance(stored, dict):
        return {key: cut_to(value, given[key]) for key, value in stored.items() if key not in WORDED}
    if isinstance(stored, list) and len(stored) == len(given):
        return list(map(cut_to, stored, given))
    return given


def test_a_released_clone_opens_whole(released):
    dev, _, expected = released
    assert [json.loads(line) for line in dev.cairn("export").splitlines()] == expected["events"]
    snapshots = [dev.json("recall", "memory", "show", each["id"]) for each in dev.json("recall", "memory", "log")]
    assert len(snapshots) == len(expected["snapshots"])
    for shown, stored in zip(snapshots, expected["snapshots"], strict=True):
        assert {key: shown[key] for key in stored} == stored
    assert dev.memory() == expected["memory"]
    for arguments, answer in expected.get("answers", ()):
        assert cut_to(answer, dev.json(*arguments)) == cut_to(answer, answer), arguments
    assert dev.json("doctor")["ok"]
    assert dev.commit("With the hooks that the release installed") == dev.log("commit")[0]["commit"]
    dev.fsck()


def test_a_released_clone_still_syncs(world, released):
    dev, remote, expected = released
    dev.cairn("capture", "session", "--all")  # which brings back no paused or forgotten session
    assert "PERSONAL letter" not in dev.cairn("export")
    assert dev.run("push").stderr == ""
    assert dev.memory() == expected["memory"] | {"tax.md": topic("Tax comes last.\nNot pulled yet.")}
    newcomer = clone_of(remote, world.person("newcomer"))
    newcomer.cairn("pull")
    assert sorted(newcomer.memory()) == ["MEMORY.md", "later.md", "money.md", "tax.md"]
    assert texts(newcomer.resume()["open"]) == ["not pulled yet", "not pushed yet"]
    newcomer.snapshot({"money.md": newcomer.memory()["money.md"].replace("Cents.", "Whole cents.")})
    newcomer.cairn("push")
    dev.cairn("pull")
    assert dev.memory()["money.md"] == expected["memory"]["money.md"].replace("Cents.", "Whole cents.")
    published = remote.everything("--all")
    assert [word for word in ("PERSONAL", "PURGED", releases.SECRET) if word in published] == []


def test_a_released_clones_backup_can_be_adopted(released):
    dev, remote, expected = released
    shutil.rmtree(dev.path)
    dev.path.mkdir()
    clone_of(remote, dev).cairn("import", "backup")
    assert [json.loads(line) for line in dev.cairn("export").splitlines()] == expected["events"]
    assert dev.memory() == expected["memory"]


@pytest.mark.parametrize("listed", sorted(releases.FOLDER.glob("*.surface.txt")), ids=lambda path: path.name)
def test_every_name_that_a_release_made_public_is_still_there(listed):
    assert set(listed.read_text().splitlines()) - set(surface.lines()) == set()
