import json

import pytest

from cairn.hosts.claude import encode


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/home/dev/My.App_v2 (x)+@", "-home-dev-My-App-v2--x---"),
        ("/home/dev/caf\u00e9", "-home-dev-caf-"),
        ("/home/dev/cafe\u0301", "-home-dev-cafe-"),
        ("/home/dev/a😀b", "-home-dev-a--b"),
        ("/home/dev/" + "b" * 190, "-home-dev-" + "b" * 190),
        ("/home/dev/" + "b" * 191, "-home-dev-" + "b" * 190 + "-vgbz53"),
    ],
)
def test_encoding(path, name):
    assert encode(path) == name


def looked_in(clone, **options):
    return clone.fails("capture", "memory", **options).split("the memory directory ")[1].split(" does not")[0]


def expected(clone, root):
    return str(clone.home / ".claude/projects" / encode(str(root)) / "memory")


def test_subdirectories_links_and_worktrees_share_the_main_directory(dev):
    dev.git("worktree", "add", "-q", dev.home / "tree")
    (dev.path / "deep").mkdir()
    (dev.home / "link").symlink_to(dev.path)
    for place in (dev.path / "deep", dev.home / "link", dev.home / "tree"):
        assert looked_in(dev.at(place)) == str(dev.memory_dir)


def test_a_worktree_of_a_bare_repository_uses_the_bare_directory(world):
    world.origin.git("worktree", "add", "-q", world.origin.home / "tree", "main")
    assert looked_in(world.origin.at(world.origin.home / "tree")) == expected(world.origin, world.origin.path)


def test_a_separate_git_directory(world):
    clone = world.clone("dev", "--separate-git-dir", world.root / "store")
    clone.git("worktree", "add", "-q", clone.home / "tree")
    assert looked_in(clone) == expected(clone, clone.path)
    assert looked_in(clone.at(clone.home / "tree")) == expected(clone, world.root / "store")


def test_a_submodule_has_its_own(world, dev):
    dev.git("submodule", "add", "-q", world.origin.path, "inner")
    assert looked_in(dev.at(dev.path / "inner")) == expected(dev, dev.path / "inner")


def test_environment_overrides(dev):
    name, other = encode(str(dev.path)), dev.home / "other"
    assert looked_in(dev, env={"CLAUDE_CONFIG_DIR": str(other)}) == f"{other}/projects/{name}/memory"
    assert looked_in(dev, env={"CLAUDE_CODE_REMOTE_MEMORY_DIR": str(other)}) == f"{other}/projects/{name}/memory"
    assert looked_in(dev, env={"CLAUDE_CODE_PROJECT_DIR_NAME": "x"}) == str(dev.memory_dir)
    both = {"CLAUDE_CODE_PROJECT_DIR_NAME": "x", "CLAUDE_CONFIG_DIR": str(other)}
    assert looked_in(dev, env=both) == f"{other}/projects/x/memory"


def test_settings_override_in_order_and_a_relative_value_is_ignored(dev):
    for path, value, used in (
        ("../.claude/settings.json", "relative", dev.memory_dir),
        ("../.claude/settings.json", "~/user", dev.home / "user"),
        (".claude/settings.json", "~/project", dev.home / "project"),
        (".claude/settings.local.json", "~/local", dev.home / "local"),
    ):
        dev.write(path, "\ufeff" + json.dumps({"autoMemoryDirectory": value}))
        assert looked_in(dev) == str(used)


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_a_directory_that_a_tracked_file_names_needs_confirming(dev, name):
    dev.write("../.ssh/id", "key")
    dev.commit("Settings", {f".claude/{name}": json.dumps({"autoMemoryDirectory": "~/.ssh"})})
    dev.cairn("init")
    assert "--yes" in dev.fails("capture", "memory")
    assert dev.json("recall", "memory", "log") == []
    assert dev.json("capture", "memory", "--yes")["files"] == 1
    assert not dev.json("capture", "memory")["created"]
