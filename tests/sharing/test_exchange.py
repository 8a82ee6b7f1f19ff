import shutil

from support import codes, texts


def test_two_clones_that_both_wrote_converge(dev, mate):
    for clone, name in ((dev, "a"), (mate, "b")):
        clone.note("goal", f"goal {name}")
        clone.snapshot({f"{name}.md": name, "MEMORY.md": f"- [{name}]({name}.md)\n"})
    config = (dev.path / ".git/config").read_text()
    dev.cairn("push")
    mate.cairn("share", "push")
    dev.cairn("share", "pull")
    assert dev.cairn("export") == mate.cairn("export")
    assert dev.memory() == mate.memory() == {"a.md": "a", "b.md": "b", "MEMORY.md": "- [a](a.md)\n- [b](b.md)\n"}
    assert "concurrent-goals" in codes(dev.resume())
    dev.note("goal", "agreed")
    assert dev.resume()["concurrent_goals"] == []
    assert (dev.path / ".git/config").read_text() == config


def test_syncing_again_changes_nothing(world, dev, mate):
    dev.note("think", "one")
    dev.snapshot({"a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    before = world.origin.refs(), dev.refs(), mate.refs()
    for clone in (dev, mate):
        assert "Nothing to push" in clone.cairn("push")
        assert "up to date" in clone.cairn("pull")
    assert (world.origin.refs(), dev.refs(), mate.refs()) == before


def test_a_wrong_clock_cannot_bring_back_a_replaced_goal(dev):
    dev.cairn(
        "import", "events", "-", stdin='{"kind": "goal", "text": "from the future", "time": "2090-01-01T00:00:00Z"}'
    )
    dev.note("goal", "newer")
    assert (dev.resume()["goal"]["text"], dev.resume()["concurrent_goals"]) == ("newer", [])


def test_only_sends_one_part(world, dev):
    dev.note("think", "one")
    dev.snapshot({"a.md": "a"})
    dev.cairn("share", "memory", "push")
    assert world.origin.refs().split()[2::3] == ["refs/cairn/shared/memory/claude"]
    dev.cairn("push", "--only", "context")
    assert len(world.origin.refs().splitlines()) == 2


def test_an_unreachable_or_rejecting_remote_loses_nothing(world, dev, mate):
    dev.note("think", "one")
    assert "cannot fetch" in dev.fails("push", "nowhere")
    hook = world.origin.write("hooks/pre-receive", "#!/bin/sh\necho closed for audit\nexit 1\n")
    hook.chmod(0o755)
    assert "closed for audit" in dev.fails("push")
    assert "unpushed-notes" in codes(dev.resume())
    hook.unlink()
    dev.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n").chmod(0o755)
    dev.cairn("push")
    mate.cairn("pull")
    assert texts(mate.log()) == ["one"]
    assert "unpushed-notes" not in codes(dev.resume())


def test_a_wiped_remote_deletes_nothing_and_is_filled_again(world, dev, mate):
    dev.note("think", "one")
    dev.snapshot({"a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    shutil.rmtree(world.origin.path / "refs/cairn")
    stranger = world.clone("stranger")
    stranger.snapshot({"b.md": "b"})
    stranger.cairn("push")
    mate.cairn("push")
    stranger.cairn("pull")
    assert texts(stranger.log()) == ["one"]
    assert stranger.memory() == mate.memory() == {"a.md": "a", "b.md": "b"}
