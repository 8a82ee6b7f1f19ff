"""What the harness's sessions explain and settle. The tests write the ledger as the loop does."""

import contextlib

import pytest
from knowledge_support import carries_out_a_plan
from support import texts

from cairn import catchup
from cairn.base import clock
from cairn.commits import merges
from cairn.context.payloads import Transition
from cairn.knowledge import attempts
from cairn.report import timeline
from cairn.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("project")]
KINDS = ("decision", "rejected", "milestone", "think")


def opened(clone):
    return contextlib.closing(Workspace(clone.path, print))


def note(clone, verdict, feature, session=None, **fields):
    with opened(clone) as workspace:
        event = workspace.event("transition")._replace(key=feature, session=session)
        return workspace.log.record([event.with_payload(Transition(verdict, **fields))])[0]


def works(clone, name):
    for kind in KINDS:
        clone.note(kind, f"{kind} of {name}")


def commits(clone, name):
    commit = clone.commit(name)
    with opened(clone) as workspace:
        catchup.after_commit(workspace, commit)
    return commit


def all_of(name):
    return {f"{kind} of {name}" for kind in KINDS}


def reasons(clone, target):
    found = clone.json("recall", "why", target)
    return {
        text for group in ("requests", "reasoning", "decisions", "rejected", "lessons") for text in texts(found[group])
    }


def in_the_report(clone, title):
    with opened(clone) as workspace:
        (entry,) = [entry for entry in timeline.entries(workspace, True)[0] if entry.title == title]
    return {step.text for step in entry.steps}


def test_a_discarded_session_explains_nothing_else_and_settles_nothing(dev):
    dev.git("switch", "-qc", "run")
    dev.note("decision", "from before")
    good = dev.head()
    note(dev, "started", "a", "one")
    works(dev, "try")
    dev.cairn("forget", dev.note("lesson", "forgotten"))
    discarded = commits(dev, "try")
    dev.note("decision", "amounts use the walrus library", "--file", "b")
    carries_out_a_plan(dev, branch="run")
    dev.git("reset", "-q", "--hard", good)
    ending = note(dev, "contaminated", "a", "one")  # as version 0.1 wrote it

    with opened(dev) as workspace:
        left = [event.text for event in attempts.notes(workspace.log, ending)]
    assert left[:-1] == [*(f"{kind} of try" for kind in KINDS), "amounts use the walrus library"]
    assert left[-1] == "Keep prices in cents"
    briefing = dev.resume()
    # What the last session found is about this work, so it is shown for what it is.
    decided = {item["text"]: "abandoned" in item["flags"] for item in briefing["decisions"]}
    assert decided == {"from before": False, "Keep prices in cents": True}
    assert texts(briefing["done"]) == []
    assert [(item["text"], item["flags"]) for item in briefing["rejected"]] == [("rejected of try", [])]
    assert "its work was set aside" in dev.cairn("resume")
    for command in (("knowledge",), ("search", "walrus library"), ("related", "do amounts use the walrus library")):
        (line,) = [line for line in dev.cairn("recall", *command).splitlines() if "library" in line]
        assert "set aside" in line

    for name in "ba":
        began = clock.now()
        commits(dev, name)
        note(dev, "verified", name, began=began, branch="run")
    assert reasons(dev, "b:1") == reasons(dev, f"{good}..HEAD^") == in_the_report(dev, "b") == {"from before"}
    assert reasons(dev, "a") == {"rejected of try"}
    assert reasons(dev, discarded) == {"from before", *all_of("try")}
    described = dev.cairn("recall", "why", "main..run", "--format", "markdown")
    assert "rejected of try" in described and "decision of try" not in described

    dev.git("switch", "-q", "main")
    dev.git("merge", "-q", "--squash", "run")
    dev.git("commit", "-qm", "Squashed")
    assert reasons(dev, "HEAD") == {"from before", "rejected of try"}


def test_sessions_side_by_side_and_work_that_lands_after_all(dev):
    dev.git("switch", "-qc", "run")
    commits(dev, "plan")
    began, branches = clock.now(), {name: f"harness/{name * 8}" for name in "abc"}
    trees = {name: dev.at(dev.home / name) for name in branches}
    for name, tree in trees.items():
        dev.git("worktree", "add", "-qb", branches[name], tree.path)
        works(tree, name)
    made = {name: commits(tree, name) for name, tree in trees.items()}

    def lands(name):
        dev.git("merge", "-q", "--no-ff", "--no-commit", made[name])
        dev.git("commit", "-qm", f"Land {name}")
        with opened(dev) as workspace:
            catchup.after_commit(workspace, dev.head())
            merges.record_landing(workspace, branches[name])

    for name, verdict in (("c", "held"), ("a", "verified"), ("b", "verified")):
        if verdict == "verified":
            lands(name)
        note(dev, verdict, name, began=began, branch=branches[name], work=made[name])
        dev.git("worktree", "remove", trees[name].path)
        dev.git("branch", "-qD", branches[name])

    def decided(clone):
        return {item["text"]: item["flags"] + item["remarks"] for item in clone.resume()["decisions"]}

    assert decided(dev) == {"decision of a": [], "decision of b": []}
    assert {"milestone of a", "milestone of b"} == {text for text in texts(dev.resume()["done"]) if "of" in text}
    assert "harness/" not in dev.cairn("resume", "--all") + dev.cairn("recall", "branches")
    assert [reasons(dev, f"{name}:1") for name in "ab"] == [all_of("a"), all_of("b")]
    assert reasons(dev, "main..run") == all_of("a") | all_of("b")

    lands("c")
    note(dev, "verified", "c", work=made["c"])
    assert reasons(dev, "c:1") == in_the_report(dev, "c") == all_of("c")
    later = dev.at(dev.home / "d")
    dev.git("worktree", "add", "-qb", "harness/dddddddd", later.path)
    assert decided(dev) == decided(later) == {f"decision of {name}": [] for name in "abc"}


def test_held_work_explains_the_commit_that_lands_it_and_not_the_one_between(dev):
    began = clock.now()
    works(dev, "a")
    work = dev.git("commit-tree", "-p", "HEAD", "-m", "Held", "HEAD^{tree}")
    note(dev, "held", "a", began=began, branch="main", work=work)
    commits(dev, "b")
    commits(dev, "a")
    note(dev, "verified", "a", work=work)
    assert reasons(dev, "b") == in_the_report(dev, "b") == set()
    assert reasons(dev, "a") == reasons(dev, "HEAD^..") == in_the_report(dev, "a") == all_of("a")
    milestone = dev.resume()["done"][0]
    assert (milestone["text"], milestone["flags"]) == ("milestone of a", [])
