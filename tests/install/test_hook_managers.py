"""The real husky, lefthook and pre-commit. Their own hooks are local commands, so none needs the network."""

import os
import shutil
from pathlib import Path

import pytest
from hooks_support import commit_calls_cairn, leftovers, reasons, start_session, statuses, worktree
from support import OUTER_ENV, PROJECT, SCRIPTS, needs

pytestmark = pytest.mark.slow

MODULES = PROJECT / ".tools/hook-managers/node_modules"
THEIR_JOB = 'echo >> "$HOME/ran"'
LEFTHOOK_CONFIG = "post-commit:\n  jobs:\n    - run: sh job.sh\n"
PRE_COMMIT_CONFIG = """repos:
- repo: local
  hooks:
  - {id: job, name: job, entry: sh job.sh, language: system, always_run: true, stages: [post-commit]}
"""


def husky(clone):
    """Each of these commits a manager's configuration, and returns the command that installs it."""
    node = needs(shutil.which("node", path=OUTER_ENV.get("PATH")), "Node.js is not installed")
    needs((MODULES / "husky").is_dir(), "husky is not installed; run scripts/install-hook-managers")
    clone.commit("Use husky", {".husky/post-commit": THEIR_JOB})
    return [node, MODULES / "husky/bin.js"]


def lefthook(clone):
    found = next(MODULES.glob("lefthook-*/bin/lefthook"), None)
    program = Path(needs(found, "lefthook is not installed; run scripts/install-hook-managers"))
    clone.env["PATH"] += os.pathsep + str(program.parent)
    clone.commit("Use lefthook", {"lefthook.yml": LEFTHOOK_CONFIG, "job.sh": THEIR_JOB})
    return [program, "install"]


def pre_commit(clone):
    needs((SCRIPTS / "pre-commit").exists(), "pre-commit is not installed; it comes with the test extra")
    clone.commit("Use pre-commit", {".pre-commit-config.yaml": PRE_COMMIT_CONFIG, "job.sh": THEIR_JOB})
    return [SCRIPTS / "pre-commit", "install", "-t", "post-commit"]


def run(clone, command):
    result = clone.spawn(*command)
    assert result.returncode == 0, result.stdout + result.stderr


def both_run(clone):
    (clone.home / "ran").write_text("")
    return commit_calls_cairn(clone) and (clone.home / "ran").read_text() == "\n"


@pytest.mark.parametrize("manager", [husky, lefthook, pre_commit])
def test_cairn_after_the_manager_which_then_installs_again(dev, manager):
    install = manager(dev)
    run(dev, install)
    theirs = {path: path.read_bytes() for path in dev.path.rglob("post-*")}
    dev.cairn("hook", "setup")
    assert both_run(dev)

    run(dev, install)
    # Only pre-commit keeps the script that holds cairn's lines.
    assert statuses(dev) == ({"ok"} if manager is pre_commit else {"error"})
    start_session(dev)
    assert both_run(dev)

    dev.cairn("hook", "remove")
    assert {path: path.read_bytes() for path in dev.path.rglob("post-*")} == theirs
    assert (leftovers(dev), dev.git("status", "--porcelain")) == ([], "")


@pytest.mark.parametrize("manager", [husky, lefthook, pre_commit])
def test_the_manager_after_cairn_with_a_linked_worktree(dev, manager):
    install = manager(dev)
    dev.cairn("hook", "setup")
    run(dev, install)
    side = worktree(dev)
    side.note("decision", "prices are cents")
    made = side.commit("Count cents")
    # The note put cairn's lines back for its own worktree, and husky has a directory in each.
    assert statuses(dev, "--fix") == ({"fixed"} if manager is husky else {"ok"})
    assert commit_calls_cairn(side)
    assert side.git("status", "--porcelain") == ""
    assert reasons(dev, made) == ["prices are cents"]

    dev.cairn("hook", "remove")
    assert leftovers(dev) == []


def test_a_worktree_that_husky_gave_no_hooks_is_removed_before_cairn_looks(dev):
    install = husky(dev)
    run(dev, install)
    dev.cairn("hook", "setup")
    side = worktree(dev)
    side.note("decision", "prices are cents")
    run(side, install)
    made = side.commit("Count cents")
    dev.git("worktree", "remove", side.path)
    assert not (dev.state_dir / "fired/git").exists()
    assert reasons(dev, made) == ["prices are cents"]


def test_lefthook_writes_over_the_hook_by_itself_when_its_configuration_changes(dev):
    install = lefthook(dev)
    dev.cairn("hook", "setup")
    run(dev, install)
    dev.cairn("hook", "setup")
    assert not (dev.path / ".git/hooks/post-commit.old").exists()
    dev.note("decision", "check before each commit")
    config = dev.write("lefthook.yml", LEFTHOOK_CONFIG + "    - run: 'true'\n")
    later = config.stat().st_mtime + 5  # lefthook compares whole seconds
    os.utime(config, (later, later))
    dev.git("commit", "-qam", "Add a job")
    made = dev.commit("Carry on")
    assert "cairn" not in (dev.path / ".git/hooks/post-commit").read_text()
    start_session(dev)
    assert both_run(dev)
    assert (reasons(dev, f"{made}~"), reasons(dev, made)) == (["check before each commit"], [])


def test_pre_commit_forced_and_its_post_rewrite_which_hands_on_no_input(dev):
    install = pre_commit(dev)
    dev.cairn("hook", "setup")
    run(dev, [*install, "-f"])
    run(dev, [*install, "-t", "post-rewrite"])
    assert statuses(dev) == {"error"}
    assert statuses(dev, "--fix") == {"fixed"}
    hooks = dev.path / ".git/hooks"
    carriers = sorted(path.name for path in hooks.iterdir() if "cairn-hook" in path.read_text())
    assert carriers == ["post-commit.legacy", "post-merge", "post-rewrite"]
    assert both_run(dev)
