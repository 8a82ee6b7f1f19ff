import pytest
from support import texts

LOGGING = '#!/bin/sh\necho "$(basename "$0") $(cat)" >> "$HOME/ran"\nexit 0'


def hook(dev, path, content=LOGGING):
    dev.write(path, content).chmod(0o750)


def state(dev):
    places = (dev.path / ".git/hooks", dev.path / ".git/info", *dev.path.glob(".[gh][iu][ts][hk]*"))
    return {
        path: (path.read_bytes(), path.stat().st_mode)
        for place in places
        for path in place.rglob("*")
        if path.is_file()
    }


def plain(dev):
    hook(dev, ".git/hooks/post-commit")


def python_script(dev):
    hook(dev, ".git/hooks/post-commit", "#!/usr/bin/env python\nopen('../ran', 'a').write('post-commit')\n")


def link_to_tracked(dev):
    hook(dev, "scripts/hook")
    dev.git("add", ".")
    (dev.path / ".git/hooks/post-commit").symlink_to("../../scripts/hook")


def tracked_hooks_path(dev):
    hook(dev, ".githooks/post-commit")
    dev.git("add", ".")
    dev.git("config", "core.hooksPath", ".githooks")


def husky(dev):
    """Husky's layout: ignored stubs that find the tracked script by their own name, and then exit."""
    hook(dev, ".husky/post-commit")
    dev.write(".husky/_/.gitignore", "*")
    dev.write(".husky/_/h", 'sh "$(dirname "$(dirname "$0")")/$(basename "$0")"\nexit $?\n')
    hook(dev, ".husky/_/post-commit", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"')
    dev.git("add", ".")
    dev.git("config", "core.hooksPath", ".husky/_")


def global_hooks_path(dev):
    hook(dev, "../hooks/post-commit")
    dev.git("config", "--global", "core.hooksPath", dev.home / "hooks")


@pytest.mark.parametrize(
    "arrange", [plain, python_script, link_to_tracked, tracked_hooks_path, husky, global_hooks_path]
)
def test_other_hooks_keep_working_and_are_left_as_they_were(dev, arrange):
    arrange(dev)
    before, status = state(dev), dev.git("status", "--porcelain")
    dev.cairn("hook", "setup")
    once = state(dev)
    dev.cairn("hook", "setup")
    assert (state(dev), dev.git("status", "--porcelain")) == (once, status)
    dev.commit("Work")
    assert (dev.home / "ran").read_text().split() == ["post-commit"]
    assert texts(dev.log("commit")) == ["Work"]
    dev.cairn("hook", "remove")
    assert state(dev) == before


def test_a_foreign_post_rewrite_still_gets_its_input(dev):
    hook(dev, ".git/hooks/post-rewrite")
    dev.cairn("hook", "setup")
    old = dev.commit("Work")
    dev.git("commit", "-q", "--amend", "-m", "Amended")
    assert (dev.home / "ran").read_text() == f"post-rewrite {old} {dev.head()}\n"


def test_a_hook_that_pre_commit_moved_aside_is_still_removed(dev):
    dev.cairn("hook", "setup")
    hooks = dev.path / ".git/hooks"
    (hooks / "post-commit").rename(hooks / "post-commit.legacy")
    hook(dev, ".git/hooks/post-commit")
    dev.cairn("hook", "setup")
    dev.cairn("hook", "remove")
    assert [path.name for path in hooks.glob("post-commit*")] == ["post-commit"]
    assert (hooks / "post-commit").read_text() == LOGGING


def test_commits_work_silently_after_cairn_is_uninstalled(dev):
    dev.cairn("hook", "setup")
    path = dev.path / ".git/hooks/post-commit"
    path.write_text(path.read_text().replace("cairn-hook", "gone"))
    result = dev.spawn("git", "commit", "-q", "--allow-empty", "-m", "Work")
    assert (result.returncode, result.stderr) == (0, "")
