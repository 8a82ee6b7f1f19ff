import time

import pytest
from support import texts


@pytest.fixture(params=["hooks", "no hooks", "cairn commit"])
def commit(request, dev):
    if request.param == "hooks":
        dev.cairn("hook", "setup")

    def with_cairn(message, env=None):
        dev.write(message, message)
        dev.git("add", message)
        dev.cairn("commit", "-qm", message, "--", message, env=env)
        return dev.head()

    return with_cairn if request.param == "cairn commit" else dev.commit


@pytest.mark.parametrize("env", [None, {"GIT_COMMITTER_DATE": "2090-01-01T00:00:00Z"}])
def test_a_commit_holds_the_notes_before_it_and_none_after(dev, commit, env):
    commits = []
    for number in range(3):
        dev.note("goal", f"goal {number}")
        commits.append(commit(f"Commit{number}", env=env))
        dev.note("todo", f"after {number}")
    for number, each in enumerate(commits):
        then = dev.resume("--at", each)
        assert then["goal"]["text"] == f"goal {number}"
        assert texts(then["open"]) == [f"after {earlier}" for earlier in range(number)]
    assert [item["commit"] for item in dev.log("commit")] == commits[::-1]


def test_commits_without_hooks_are_found_on_their_own_branches(dev):
    dev.note("think", "cairn is in use")
    dev.git("switch", "-qc", "one")
    dev.commit("On one")
    dev.git("switch", "-qc", "two")
    dev.commit("On two")
    dev.git("worktree", "add", "-q", "-b", "three", dev.home / "tree")
    dev.at(dev.home / "tree").commit("On three")
    found = {item["text"]: item["branch"] for item in dev.log("commit")}
    assert found == {"On one": "one", "On two": "two", "On three": "three"}


def test_only_commits_made_here_since_cairn_came_are_recorded(dev, mate):
    dev.commit("Before cairn")
    dev.cairn("hook", "setup")
    mate.commit("Theirs")
    mate.git("push", "-q")
    dev.git("pull", "-q", "--no-rebase", "--no-edit")
    dev.git("push", "-q")
    mate.git("pull", "-q")
    mate.commit("Theirs too")
    mate.git("push", "-q")
    dev.git("pull", "-q")
    assert [text.split()[0] for text in texts(dev.log("commit"))] == ["Merge"]


def test_the_hook_works_without_a_reflog(world):
    dev = world.clone("dev", "-c", "core.logAllRefUpdates=false")
    dev.cairn("hook", "setup")
    made = dev.commit("Work")
    assert [item["commit"] for item in dev.log("commit")] == [made]


def test_the_hook_catches_up_in_the_background(dev):
    dev.cairn("hook", "setup")
    dev.commit("Work", env={"CAIRN_HOOK_WAIT": ""})
    deadline = time.monotonic() + 30
    while any((dev.state_dir / "spool").iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert '"text":"Work"' in dev.everything("refs/cairn/context")


def test_reading_leaves_no_trace(dev):
    before = sorted(dev.home.rglob("*"))
    for command in ("recall resume", "recall context log", "recall memory log", "export", "config"):
        dev.cairn(*command.split())
    assert sorted(dev.home.rglob("*")) == before


def test_context_diff_and_restore(dev):
    dev.note("goal", "then")
    task = dev.note("todo", "old task")
    dev.commit("Then")
    dev.note("goal", "now")
    dev.note("done", task)
    dev.note("decision", "wrong")
    dev.note("think", "a step")
    change = {name: texts(items) for name, items in dev.json("recall", "context", "diff", "HEAD").items()}
    assert change == {"added": ["now", "wrong"], "removed": ["then", "old task"], "steps": ["a step"]}

    def workspace():
        briefing = dev.resume()
        return briefing["goal"]["text"], *(texts(briefing[name]) for name in ("open", "decisions", "concurrent_goals"))

    assert "--yes" in dev.fails("recall", "context", "restore", "HEAD")
    undo = dev.json("recall", "context", "restore", "HEAD", "--yes")["undo"]
    assert workspace() == ("then", ["old task"], [], [])
    assert "old task" not in texts(dev.resume()["done"])
    assert "already" in dev.cairn("recall", "context", "restore", "HEAD")
    dev.cairn("recall", "context", "restore", undo, "--yes")
    assert workspace() == ("now", [], ["wrong"], [])
