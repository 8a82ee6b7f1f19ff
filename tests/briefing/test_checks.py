import json

from support import codes, texts


def test_a_decision_whose_file_has_changed_is_flagged(dev):
    dev.write("cart.py", "as decided")
    dev.note("decision", "cents", "--file", "cart.py")
    dev.git("commit", "-qam", "Cents")
    assert dev.resume()["decisions"][0]["flags"] == []
    dev.write("cart.py", "different")
    assert dev.resume()["decisions"][0]["flags"] == ["files-changed"]
    assert "cart.py has changed since" in dev.cairn("recall", "resume")
    assert dev.resume("--at", "HEAD")["decisions"][0]["flags"] == []


def test_memory_and_sharing_warnings(dev):
    dev.snapshot({"a.md": "a", "MEMORY.md": "- line\n" * 201})
    dev.cairn("push")
    dev.remember({"a.md": None})
    state = dev.state_dir / "remote-origin.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"pulled_at": 1}))
    assert codes(dev.resume()) == ["memory-vanished", "memory-index-too-long", "last-pull"]


def test_since_you_were_last_here(dev, mate):
    mate.note("decision", "known before")
    mate.cairn("push")
    dev.cairn("pull")
    dev.note("think", "my last step")
    mate.note("decision", "use cents")
    mate.note("message", "for you", "--to", "Dev@example.com")
    mate.note("message", "for another", "--to", "other@example.com")
    mate.commit("Their commit")
    mate.snapshot({"tax.md": "new"})
    mate.git("push", "-q")
    mate.cairn("push")
    dev.git("pull", "-q")
    dev.cairn("pull")
    briefing = dev.resume()
    assert texts(briefing["news"]) == ["tax.md", "for you", "use cents", "Their commit"]
    assert texts(briefing["messages"]) == ["for you"]
    shown = dev.cairn("recall", "resume")
    assert "Since you were last here just now: 2 notes, 1 commit, 1 memory update from Mate (1 message to you)" in shown
    dev.note("done", briefing["messages"][0]["id"])
    assert (dev.resume()["news"], dev.resume()["messages"]) == ([], [])


def test_a_remembered_search_for_reverts_follows_the_branch(dev):
    old = dev.commit("Old")
    line = {"id": "a" * 32, "kind": "milestone", "text": "old", "branch": "main", "head": old, "time": "2020-01-01"}
    dev.cairn("import", "events", "-", stdin=json.dumps(line))
    flags = [dev.resume()["done"][0]["flags"]]
    for command in (("revert", "--no-edit", old), ("commit", "--allow-empty", "-m", "Later"), ("reset", "--hard", old)):
        dev.git(*command)
        flags.append(dev.resume()["done"][0]["flags"])
    assert flags == [[], ["reverted"], ["reverted"], []]
