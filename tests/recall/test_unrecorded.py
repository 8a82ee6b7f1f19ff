"""A commit that no hook saw, and whose worktree, branch and remote branch were gone before cairn looked."""

import pytest
from hooks_support import reasons, worktree
from support import LONG, texts


def lose_branch(dev, side, name):
    side.git("push", "-q", "origin", name)
    dev.git("worktree", "remove", side.path)
    dev.git("branch", "-D", name)


def test_a_merge_on_the_forge(dev, mate):
    dev.note("decision", "still at work on main")
    other, side = worktree(dev, "other"), worktree(dev)
    other.note("decision", "still at work elsewhere")
    side.note("decision", "prices are cents")
    made = side.commit("Count cents")
    lose_branch(dev, side, "side")
    theirs = mate.commit("Theirs")
    mate.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "side")
    mate.git("push", "-q", "origin", "main", ":side")
    dev.git("pull", "-q", "--prune")
    [found] = dev.json("recall", "why", made)["decisions"]
    assert (found["text"], found["flags"], found["remarks"]) == ("prices are cents", ["inferred"], ["from side"])
    assert reasons(dev, theirs) == []


@pytest.mark.parametrize("is_pruned", [False] + LONG * [True])
def test_a_squash_on_the_forge(dev, mate, is_pruned):
    side = worktree(dev)
    side.note("decision", "prices are cents")
    side.commit("Count cents")
    side.commit("Round down")
    lose_branch(dev, side, "side")
    if not is_pruned:
        mate.commit("Main moves on")
    mate.git("pull", "-q", "--squash", "--no-rebase", "origin", "side")
    mate.git("commit", "-qm", "Cents (#1)", *(["--author=Dev <dev@example.com>"] if is_pruned else []))
    mate.git("push", "-q", "origin", "main", ":side")
    dev.git("pull", "-q", "--prune")
    if is_pruned:
        dev.git("gc", "-q", "--prune=now")
    assert texts(dev.json("recall", "why", "Round-down:1")["decisions"]) == ["prices are cents"]


def test_a_merge_that_names_its_branch_tells_parallel_branches_apart(dev, mate):
    sides = {name: worktree(dev, name) for name in ("one", "two")}
    for name, side in sides.items():
        side.note("decision", f"reason {name}")
    made = {name: side.commit(f"Work {name}") for name, side in sides.items()}
    for name, side in sides.items():
        lose_branch(dev, side, name)
    mate.git("fetch", "-q")
    mate.git("merge", "-q", "--no-ff", "origin/one", "-m", "Merge pull request #1 from shop/one")
    mate.git("merge", "-q", "--no-ff", "origin/two", "-m", "Take the rest")
    mate.git("push", "-q", "origin", "main", ":one", ":two")
    dev.git("pull", "-q", "--prune")
    assert [reasons(dev, commit) for commit in made.values()] == [["reason one"], ["reason two"]]
