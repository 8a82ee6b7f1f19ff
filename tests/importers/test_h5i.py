import json
import sys
from pathlib import Path

import pytest
from h5i_support import H5i
from support import texts, token


def exported(clone, *kinds):
    return [event for event in map(json.loads, clone.cairn("export").splitlines()) if event["kind"] in kinds]


def counts(entries):
    return {entry["reason"].split(",")[0]: entry["count"] for entry in entries}


@pytest.fixture
def h5i(dev):
    return H5i(dev)


def test_notes_arrive_once_with_their_date_and_branch(dev, h5i, world):
    secret = token()
    h5i.goal("fix/rounding", "Round somewhere")
    h5i.note("main", "THINK", "Keep cents\n[09:00:00] ACT: not a note")
    h5i.fork("fix/rounding", "main")
    h5i.note("fix/rounding", "ACT", "edited cart.py")
    h5i.fork("a-fork", "fix/rounding")
    h5i.note("a-fork", "NOTE", f"TODO: rotate {secret}", keep=1)
    h5i.goal("fix/rounding", "Round once")
    h5i.commit("context/main", "h5i context trace (ephemeral)", {"ephemeral.md": "[09:00:00] THINK: scratch\n"})
    source = dev.git("for-each-ref", "refs/h5i")

    planned = dev.json("import", "h5i", "--dry-run")
    assert "Would import 5 records" in dev.cairn("import", "h5i", "--dry-run")
    assert not dev.refs() and not dev.state_dir.exists()
    assert dev.json("import", "h5i") == planned | {"dry_run": False}
    assert texts(planned["candidates"]) == ["TODO: rotate [masked:github-token]"]
    assert counts(planned["skipped"]) == {"scratch notes": 1}
    assert [(e["time"][:19], e["branch"], e["text"]) for e in exported(dev, "think", "act", "decision", "todo")] == [
        ("2026-03-02T09:02:00", "main", "Keep cents\n[09:00:00] ACT: not a note"),
        ("2026-03-02T09:03:00", "fix/rounding", "edited cart.py"),
        ("2026-03-02T09:04:00", "a-fork", "TODO: rotate [masked:github-token]"),
    ]
    briefing = dev.cairn("recall", "resume", "fix/rounding")
    assert "Round once" in briefing.splitlines()[1] and "Round somewhere" not in briefing
    assert secret not in dev.everything("--glob=refs/cairn/*")

    refs = dev.refs()
    assert dev.json("import", "h5i")["known"] == 5
    assert (dev.refs(), dev.git("for-each-ref", "refs/h5i")) == (refs, source)
    empty = world.person("empty")
    empty.git("init", "-q")
    empty.cairn("import", "events", "-", stdin=dev.cairn("export"))
    assert empty.cairn("export") == dev.cairn("export")


def test_only_deliberate_checkpoints_are_milestones(dev, h5i):
    h5i.note("tax", "ACT", "Reworked the tax table by hand")
    for summary in ("edited a.py; wrote b.py", "session ended (auto-checkpoint)", "Reworked the tax ta…"):
        h5i.checkpoint("tax", summary)
    h5i.checkpoint("tax", "added tests")
    h5i.checkpoint("tax", "Totals work", detail := "In cents.\n## Commit 00000001 — imitation")
    report = dev.json("import", "h5i")
    assert (counts(report["skipped"]), report["damaged"]) == ({"automatic checkpoints": 3}, [])
    found = [(each["branch"], each["text"], each.get("why")) for each in exported(dev, "milestone")]
    assert found == [("tax", "added tests", None), ("tax", "Totals work", detail)]


@pytest.mark.parametrize("backup", ["unmigrated", "kept", "missing"])
def test_the_single_ref_layout(dev, backup):
    old = H5i(dev, single=True)
    old.goal("fix/tax", "Fix the tax")
    old.note("fix/tax", "THINK", "Per line")
    old.checkpoint("fix/tax", "Tax works")
    if backup != "unmigrated":
        dev.git("update-ref", "-d", "refs/h5i/context")
        if backup == "kept":
            dev.git("update-ref", "refs/h5i/context-legacy", old.tips["context"])
        files = {path.rpartition("/")[2]: each for path, each in old.trees["context"].items() if "branches/" in path}
        old.commit("context/fix/tax", "h5i context migrate: branch fix/tax", files)
        old.commit("context/main", "h5i context migrate: project-wide state", {"git-goals/fix/tax.md": "Fix the tax"})
    report = dev.json("import", "h5i")
    found = [(e["time"][11:16], e["branch"], e["text"]) for e in exported(dev, "think", "milestone")]
    assert found == [("09:02", "fix/tax", "Per line"), ("09:03", "fix/tax", "Tax works")][backup == "missing" :]
    assert texts(exported(dev, "goal")) == ["Fix the tax"]
    assert len(report["skipped"]) == (backup == "missing")


def test_a_goal_set_in_cairn_stays_and_a_link_explains_its_commit(dev, h5i):
    dev.note("goal", "Mine")
    h5i.goal("main", "Theirs")
    h5i.note("main", "THINK", "Sum in cents")
    link = f"**Linked commit:** {dev.head()}\n**Timestamp:** 2026-03-02 09:03 UTC\n**Branch:** main\n"
    h5i.commit("context/main", "h5i context snapshot: 0", {"snapshots/0.md": link})
    h5i.note("main", "THINK", "Afterwards")
    dev.cairn("import", "h5i")
    assert texts(exported(dev, "goal")) == ["Mine"]
    assert texts(dev.json("recall", "why", "HEAD")["reasoning"]) == ["Sum in cents"]


def test_damage_is_counted(dev, h5i):
    h5i.note("main", "THINK", "First")
    trace = h5i.trees["context/main"]["trace.md"] + "[09:02:00] THINK: Rescued\n"
    h5i.commit("context/main", "h5i context trace", {"dag.json": "{broken", "trace.md": trace})
    h5i.commit("context/main", "h5i context trace", {"dag.json": '{"nodes":[7]}'})
    h5i.commit("context/main", "h5i context commit: Lost", {"commit.md": "nothing"})
    h5i.commit("context/main", "h5i context snapshot: 0", {"snapshots/0.md": "**Linked commit:** ../x\n"})
    h5i.note("other", "THINK", "Gone")
    h5i.note("other", "THINK", "Last")
    dev.write(".git/.h5i/memory/abc/_meta.json", "[")
    dev.write(".git/.h5i/claims/1.json", "{}")
    objects = {}
    for name in ("dag.json", "trace.md"):
        oid = dev.git("rev-parse", f"refs/h5i/context/other~:{name}")
        path = dev.path / ".git/objects" / oid[:2] / oid[2:]
        objects[path] = path.read_bytes()
        path.unlink()
        path.write_bytes(objects[path][:-12])
    report = dev.json("import", "h5i")
    for path, data in objects.items():
        path.write_bytes(data)
    assert sorted(entry["count"] for entry in report["damaged"]) == [1, 1, 1, 1, 2]
    assert texts(exported(dev, "think")) == ["First", "Rescued", "Last"]


def test_memory_history_is_restorable_and_leaves_the_present_alone(dev, h5i):
    now = {"MEMORY.md": "now\n", "new.md": "new\n"}
    dev.remember(now)
    both = h5i.sidecar(dev.head(), "2026-01-02", {"MEMORY.md": "second\n", "old.md": "old\n"})
    h5i.commit("memory", "h5i memory snapshot", both)
    manifest = json.dumps({"commit_oid": "HEAD~1", "timestamp": "2026-01-01T00:00:00Z"})
    h5i.commit("memory", "h5i memory snapshot", {"_meta.json": manifest, "MEMORY.md": "first\n"})
    h5i.sidecar("topic/empty", "2026-01-03", {})
    (dev.path / ".git/.h5i/memory" / dev.head() / "link.md").symlink_to(dev.path / "cart.py")

    report = dev.json("import", "h5i")
    assert (report["kinds"]["snapshot"]["added"], len(report["skipped"]), len(report["damaged"])) == (2, 1, 1)
    assert dev.memory() == now
    assert dev.git("ls-tree", "--name-only", "refs/cairn/memory/claude").split() == sorted(now)
    refs = dev.refs()
    assert dev.json("import", "h5i")["added"] == 0 and dev.refs() == refs

    dev.snapshot({"new.md": None})
    assert dev.memory() == {"MEMORY.md": "now\n"}
    first = next(each for each in dev.json("recall", "memory", "log") if each["time"].startswith("2026-01-01"))
    for name, content in ((first["id"], "first\n"), ("HEAD", "second\n")):
        dev.cairn("recall", "memory", "restore", name, "--yes")
        assert dev.memory() == {"MEMORY.md": content, "old.md": "old\n"}


def test_with_no_memory_the_newest_snapshot_is_the_present_and_is_masked_when_pushed(dev, h5i, world):
    h5i.sidecar("a", "2026-01-01", {"MEMORY.md": "first\n"})
    h5i.sidecar("b", "2026-01-02", {"MEMORY.md": f"deploy with {token()}\n"})
    dev.cairn("import", "h5i")
    assert dev.memory() == {"MEMORY.md": f"deploy with {token()}\n"}
    assert len(dev.json("recall", "memory", "log")) == 2
    dev.cairn("push", "--yes")
    assert "deploy with [masked:" in world.origin.everything() and token() not in world.origin.everything()


def test_forked_refs_share_no_note(dev):
    assert dev.spawn(sys.executable, Path(__file__).with_name("h5i_history.py"), 300, 30).returncode == 0
    dev.cairn("import", "h5i")
    found = [(each["text"].split()[2], each["branch"]) for each in exported(dev, "think")]
    assert found == [(str(n), f"topic-{n // 10}" if n >= 10 else "main") for n in range(300)]


def test_nothing_to_import_says_how_to_fetch(dev):
    assert "git fetch" in dev.fails("import", "h5i")
