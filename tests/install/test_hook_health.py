"""What doctor says of git's hooks is compared with what git does."""

import pytest
from hooks_support import commit_calls_cairn, doctor, leftovers, reasons, start_session, statuses, worktree
from sessions_support import Session
from support import SCRIPTS, texts

HOOK = ".git/hooks/post-commit"


def replace(dev, old, new):
    path = dev.path / HOOK
    path.write_text(path.read_text().replace(old, new, 1))


def not_executable(dev):
    (dev.path / HOOK).chmod(0o644)


def exits_early(dev):
    replace(dev, "\n", '\n[ -n "$CI" ] || exit 0\n')


def commented_out(dev):
    replace(dev, "begin\n", "begin\n# ")


def environment_without_its_python(dev):
    dev.write("../old/cairn-hook", "#!/nowhere/python\n").chmod(0o755)
    replace(dev, str(SCRIPTS), str(dev.home / "old"))


def hooks_path_changed(dev):
    dev.git("config", "core.hooksPath", "tools/hooks")


@pytest.mark.parametrize(
    "harm", [not_executable, exits_early, commented_out, environment_without_its_python, hooks_path_changed]
)
def test_what_can_be_mended(dev, harm):
    dev.cairn("hook", "setup")
    harm(dev)
    assert not commit_calls_cairn(dev)
    assert statuses(dev) == {"error"}
    assert statuses(dev, "--fix") == {"fixed"}
    assert commit_calls_cairn(dev)
    assert dev.git("status", "--porcelain") == ""


def global_hooks_path(dev):
    (dev.home / "hooks").mkdir()
    dev.git("config", "--global", "core.hooksPath", dev.home / "hooks")


def foreign_and_switched_off(dev):
    replace(dev, "end\n", "end\nmake deploy\n")
    not_executable(dev)


def shown_by_gitignore(dev):
    dev.commit("Keep hooks", {".gitignore": "!/tools/*\n"})
    dev.git("config", "core.hooksPath", "tools")


@pytest.mark.parametrize("harm", [global_hooks_path, foreign_and_switched_off, shown_by_gitignore])
def test_what_cannot_be_mended_is_never_called_fixed(dev, harm):
    dev.cairn("hook", "setup")
    harm(dev)
    findings = doctor(dev, "--fix")
    assert {each["status"] for each in findings} == {"warning"}
    assert "not called at post-commit" in findings[0]["text"]
    assert not commit_calls_cairn(dev)
    assert dev.git("status", "--porcelain") == ""


def test_each_hook_is_checked_and_only_a_lost_block_comes_back_unasked(dev):
    dev.cairn("hook", "setup")
    (dev.path / ".git/hooks/post-merge").unlink()
    (dev.path / ".git/hooks/post-rewrite").chmod(0o644)
    assert [each["text"].rpartition("/")[2] for each in doctor(dev)] == [
        "post-merge is missing",
        "post-rewrite is not executable",
    ]
    start_session(dev)
    assert [each["text"].rpartition("/")[2] for each in doctor(dev)] == ["post-rewrite is not executable"]

    dev.cairn("hook", "remove")
    start_session(dev)
    assert (doctor(dev, "--fix"), leftovers(dev)) == ([], [])


def test_a_note_or_an_agents_turn_puts_a_lost_block_back(dev):
    dev.cairn("hook", "setup")
    for activity in (lambda: dev.note("think", "a step"), lambda: Session(dev).hook("Stop")):
        dev.write(HOOK, "#!/bin/sh\nexit 0\n")
        activity()
        assert commit_calls_cairn(dev)


def test_removal_finds_directories_that_git_no_longer_uses(dev):
    exclude = dev.write(".git/info/exclude", "mine")
    theirs = dev.write("../outside/post-commit", "#!/bin/sh\necho theirs\n")
    theirs.chmod(0o755)
    side = worktree(dev)
    for place in ("tools/hooks", theirs.parent):
        dev.git("config", "core.hooksPath", place)
        dev.cairn("hook", "setup")
    assert (side.path / "tools/hooks/post-merge").exists()
    dev.git("config", "--unset", "core.hooksPath")
    exclude.write_text(exclude.read_text() + "later\n")

    dev.cairn("hook", "remove")

    assert leftovers(dev) == []
    assert (exclude.read_text(), theirs.read_text()) == ("mine\nlater\n", "#!/bin/sh\necho theirs\n")
    assert not (side.path / "tools").exists()


def test_a_block_that_was_committed_goes_only_with_shared(dev):
    hooks_path_changed(dev)
    dev.cairn("hook", "setup")
    dev.git("add", "-f", "tools/hooks/post-merge")
    assert "`cairn hook remove --shared`" in dev.cairn("hook", "remove")
    assert dev.git("status", "--porcelain") == "A  tools/hooks/post-merge"
    dev.cairn("hook", "remove", "--shared")
    assert leftovers(dev) == []


def kept(dev, side):
    dev.git("worktree", "remove", side.path)


def amended_and_rebased(dev, side):
    side.write("more", "more")
    side.git("add", "more")
    side.git("commit", "-q", "--amend", "-m", "Count whole cents")
    dev.commit("Meanwhile")
    side.git("rebase", "-q", "main")
    kept(dev, side)


def merged_and_deleted(dev, side):
    kept(dev, side)
    dev.git("merge", "-q", "--no-ff", "--no-edit", "side")
    dev.git("branch", "-d", "side")


def pushed_and_deleted(dev, side):
    side.git("push", "-q", "origin", "side")
    kept(dev, side)
    dev.git("branch", "-D", "side")


@pytest.mark.parametrize(
    ("end", "revision"),
    [
        (kept, "side"),
        (amended_and_rebased, "side"),
        (merged_and_deleted, "main^2"),
        (pushed_and_deleted, "origin/side"),
    ],
)
def test_a_commit_that_no_hook_saw_outlives_its_worktree(dev, end, revision):
    side = worktree(dev)
    side.note("decision", "prices are cents")
    side.commit("Count cents")
    end(dev, side)
    assert reasons(dev, revision) == ["prices are cents"]
    assert [item["branch"] for item in dev.log("commit") if item["text"] == "Count cents"] == ["side"]


def test_a_teammates_commits_on_a_deleted_branch_are_not_taken_for_ours(dev, mate):
    side = worktree(dev)
    side.note("think", "cairn is in use")
    mate.commit("Theirs")
    mate.git("push", "-q")
    side.git("pull", "-q", "origin", "main")
    side.commit("Ours")
    kept(dev, side)
    dev.git("merge", "-q", "side")
    dev.git("branch", "-d", "side")
    assert texts(dev.log("commit")) == ["Ours"]
