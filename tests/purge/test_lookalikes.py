"""A purge removes what it listed. What is merely like that is shown, kept, and not published."""

import os
import pty
import subprocess

import pytest
from support import token, topic

pytestmark = pytest.mark.slow

STEPS = "Deploy from the root once the tests pass. Run the migrations, restart the workers, then check the dashboard."
LEAK = topic(f"{STEPS}\nThe customer list is LEAKED.")
INDEX = "- [Staging](staging.md) LEAKED\n- [Other](other.md), unlike staging.md\n- [Sub](sub/staging.md)\n"


@pytest.fixture
def shared(dev, mate):
    dev.snapshot({"staging.md": LEAK, "other.md": "other\n", "sub/staging.md": "another\n", "MEMORY.md": INDEX})
    dev.cairn("push")
    mate.cairn("pull")


def purge(clone, path="staging.md"):
    return clone.cairn("forget", "--memory", path, "--purge", "--yes")


def test_the_prompt_lists_what_goes_and_what_stays(shared, dev, mate):
    mate.snapshot({"prod.md": topic(f"{STEPS}\nNever on Fridays."), "staging.md": LEAK + "Mate's line\n"})
    mate.cairn("push")
    dev.cairn("pull")
    dev.snapshot({"twin.md": LEAK})
    before = dev.memory()
    assert dev.run("forget", "--memory", "staging.md", "--purge").stderr.splitlines()[:-1] == [
        "  staging.md: 1 version by Mate",
        "  staging.md: 1 version by Dev",
        "  its index line: - [Staging](staging.md) LEAKED",
        "  not removed without its own consent: prod.md, which is much like staging.md",
        "  not removed without its own consent: twin.md, which is much like staging.md",
    ]
    purge(dev)
    del before["staging.md"]
    assert dev.memory() == before | {"MEMORY.md": INDEX.partition("\n")[2]}
    assert list(dev.held()) == ["twin.md"]
    dev.cairn("push")
    assert "Kept prod.md" in mate.cairn("pull") and mate.held() == {}
    mate.snapshot({"prod.md": topic(f"{STEPS}\nNor on Mondays.")})
    mate.cairn("push")
    dev.cairn("pull")
    assert "Mondays" in dev.memory()["prod.md"]


def test_on_a_terminal_each_lookalike_is_a_question_of_its_own(dev):
    dev.snapshot({"old.md": LEAK})
    dev.snapshot({"old.md": None, "staging.md": LEAK, "prod.md": topic(STEPS)})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\ny\nn\n")
    command = ["cairn", "forget", "--memory", "staging.md", "--purge"]
    options = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE, "timeout": 60}
    assert subprocess.run(command, cwd=dev.path, env=dev.env, **options).returncode == 0
    assert "old.md has the content of staging.md. Purge it too?" in os.read(keyboard, 9999).decode()
    assert dev.memory() == {"prod.md": topic(STEPS)} and "LEAKED" not in dev.everything()


@pytest.mark.parametrize(
    ("offline", "kept"),
    [
        ({"staging.md": LEAK + "Mate's line\n"}, "staging.md"),
        ({"staging.md": None, "renamed.md": LEAK}, "renamed.md"),
        ({"notes.md": "".join(f"Unrelated line {n} about w{n} x{n}\n" for n in range(30)) + LEAK}, "notes.md"),
        ({"staging.conflict-1234567.md": "LEAKED, in other words\n"}, "staging.conflict-1234567.md"),
    ],
    ids=["edit", "rename", "pasted", "conflict copy"],
)
def test_in_another_clone_it_is_kept_held_and_reported(shared, world, dev, mate, offline, kept):
    mate.snapshot(offline, "-m", "offline")
    purge(dev)
    dev.cairn("push")
    assert f"Held back: {kept}, which may hold purged text" in mate.cairn("push", "--dry-run")
    assert f"Kept {kept}" in mate.cairn("push", "--yes")
    assert mate.memory()[kept] == offline[kept]
    mate.clone_again(world.origin)
    mate.remember({kept: None, "moved.md": offline[kept]})
    assert "Held back: moved.md" in mate.cairn("push", "--yes")
    assert "LEAKED" not in world.origin.everything("--all")

    mate.remember({"moved.md": offline[kept].replace("LEAKED", "reworded")})
    mate.cairn("release", "moved.md", "--yes")
    mate.cairn("push")
    published = world.origin.everything("--all")
    assert "reworded" in published and "LEAKED" not in published


def test_an_index_line_that_was_edited_offline_is_held_too(shared, world, dev, mate):
    mate.snapshot({"MEMORY.md": INDEX.replace("LEAKED", "LEAKED, edited")})
    purge(dev)
    dev.cairn("push")
    assert "staging.md, which is deleted but for its lines in the index" in mate.cairn("push")
    assert "LEAKED, edited" in mate.memory()["MEMORY.md"] and "LEAKED" not in world.origin.everything("--all")


def test_an_edit_is_known_by_its_name_in_a_clone_that_never_had_the_file(shared, world, dev, mate):
    mate.remember({"staging.md": LEAK + "Mate's line\n"})
    mate.clone_again(world.origin)
    purge(dev)
    dev.cairn("push")
    assert "Kept staging.md" in mate.cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def test_a_version_that_was_pushed_meanwhile_is_reported_to_the_purger(shared, dev, mate):
    purge(dev)
    mate.snapshot({"staging.md": LEAK + "Mate's line\n"})
    mate.cairn("push")
    assert "Kept staging.md, which has a version that the purge did not list. The team has it" in dev.cairn("push")


def test_a_private_span_that_the_purger_never_saw_is_not_deleted(world, dev, mate):
    dev.snapshot({"staging.md": LEAK + "<private>only here</private>\n"})
    dev.cairn("push")
    mate.cairn("pull")
    purge(mate)
    mate.cairn("push")
    assert "Kept staging.md" in dev.cairn("push")
    dev.cairn("release", "staging.md", "--yes")
    assert "Held back: staging.md, which is a purged version" in dev.cairn("push")
    assert "only here" in dev.memory()["staging.md"] and "LEAKED" not in world.origin.everything("--all")


def test_a_purge_before_the_first_pull_still_reaches_the_team(world, dev, mate):
    dev.snapshot({"staging.md": LEAK + token(), "a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.clone_again(world.origin)
    purge(dev)
    dev.cairn("push")
    mate.cairn("push")
    assert mate.memory() == {"a.md": "a"} and "LEAKED" not in world.origin.everything("--all")


def test_the_name_is_free_again_and_a_new_clone_hears_nothing_of_it(shared, world, dev):
    purge(dev)
    dev.snapshot({"staging.md": topic(STEPS)})
    dev.cairn("push")
    newcomer = world.clone("newcomer")
    assert "Kept" not in newcomer.cairn("pull")
    assert newcomer.memory()["staging.md"] == topic(STEPS) and newcomer.held() == {}


def test_a_file_can_be_written_afresh_under_its_old_index_line(world, dev, mate):
    files = {"keys.md": topic("LEAKED"), "MEMORY.md": "- [Keys](keys.md)\n- other\n"}
    dev.snapshot(files)
    dev.cairn("push")
    mate.cairn("pull")
    purge(dev, "keys.md")
    dev.snapshot(files := files | {"keys.md": topic("They are in the vault now.")})
    dev.cairn("push")
    newcomer = world.clone("newcomer")
    for clone in (mate, newcomer, dev):
        assert "rewritten" not in clone.cairn("push")
        assert clone.memory() == files


def test_the_same_index_line_for_another_file_stays(dev, mate):
    line = "- [Setup](setup.md)\n"
    dev.snapshot({"setup.md": "LEAKED", "MEMORY.md": line, "web/setup.md": "web", "web/MEMORY.md": line})
    purge(dev, "setup.md")
    mate.snapshot({"setup.md": "mate's own", "MEMORY.md": line})
    for clone in (mate, dev, mate):
        assert "purge" not in clone.cairn("push")
    assert (
        dev.memory()
        == mate.memory()
        == {"setup.md": "mate's own", "MEMORY.md": line, "web/setup.md": "web", "web/MEMORY.md": line}
    )


def test_an_earlier_clones_backup_is_named_and_goes_once_it_is_taken_in(shared, world, dev):
    dev.note("todo", "only in the backup", "--private")
    dev.cairn("pull")
    dev.clone_again(world.origin)
    dev.cairn("pull")
    warning = dev.run("forget", "--memory", "staging.md", "--purge", "--yes").stderr
    dev.cairn(*warning.split("`cairn ")[1].split("`")[0].split())
    backups = [dev.at(path).everything() for path in dev.home.glob(".local/share/cairn/backups/*")]
    assert len(backups) == 1 and "LEAKED" not in backups[0] + dev.everything() and "only in the backup" in backups[0]


def test_purged_content_that_turns_up_again_deletes_no_later_file(shared, dev, mate):
    purge(dev)
    dev.snapshot({"staging.md": "a new file"})
    dev.cairn("push")
    mate.cairn("pull")
    mate.snapshot({"staging.md": LEAK})
    mate.cairn("push", "--yes")
    dev.cairn("pull")
    assert dev.memory()["staging.md"] == mate.memory()["staging.md"] == "a new file"


def test_a_new_clone_does_not_purge_the_directory_a_second_time(world, dev):
    dev.snapshot({"keys.md": topic("LEAKED"), "MEMORY.md": "- [Keys](keys.md)\n"})
    dev.cairn("push")
    purge(dev, "keys.md")
    dev.cairn("push")
    dev.remember(afresh := {"keys.md": topic("In the vault."), "MEMORY.md": "- [Keys](keys.md)\n"})
    dev.clone_again(world.origin)
    dev.cairn("pull")
    assert dev.memory() == afresh


def test_a_short_file_that_was_joined_into_another_is_a_lookalike(world, dev):
    line = "door-code: LEAKED-4711-0815"
    dev.snapshot({"staging.md": topic(line), "all.md": topic(f"{STEPS}\n{line}"), "empty.md": topic("")})
    purge(dev)
    assert list(dev.held()) == ["all.md"]
    dev.cairn("push")
    assert "LEAKED" not in world.origin.everything()


def test_a_line_in_an_index_that_cannot_be_read_stays_home(shared, world, dev, mate):
    edited = INDEX.replace("LEAKED", "LEAKED, and edited").encode()
    mate.remember({"MEMORY.md": edited + b"- caf\xe9\n"})
    purge(dev)
    dev.cairn("push")
    mate.cairn("pull")
    mate.remember({"MEMORY.md": edited})
    mate.cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def test_a_line_in_a_linked_index_that_no_snapshot_has_stays_home(world, dev):
    dev.snapshot({"staging.md": LEAK, "other.md": "other\n"})
    index, dotfile = dev.memory_dir / "MEMORY.md", dev.write("../dotfile", INDEX)
    index.symlink_to(dotfile)
    purge(dev)
    dotfile.replace(index)
    assert "Held back: staging.md" in dev.cairn("push") and "LEAKED" not in world.origin.everything("--all")
