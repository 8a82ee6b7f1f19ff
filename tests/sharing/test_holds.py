"""What was held back stays held back until a person releases it."""

import json
import shutil

import pytest
from sessions_support import Session
from support import token, topic

pytestmark = pytest.mark.slow

PAY = topic("PERSONAL: the pay of everyone in the team, by name and by year")
INDEX = "- [A](a.md)\n- [Pay](pay.md) PERSONAL\n"


def unset(world, dev):
    dev.cairn("config", "private", "--unset")


def clone_again(world, dev):
    dev.clone_again(world.origin)


def delete_the_state(world, dev):
    shutil.rmtree(dev.state_dir)


def lose_the_data_directory(world, dev):
    shutil.rmtree(dev.home / ".local")
    unset(world, dev)


def move_the_clone(world, dev):
    unset(world, dev)
    dev.path = dev.root = dev.path.rename(dev.home / "moved")
    dev.remember({"new.md": "new"})


def adopt_the_backup_elsewhere(world, dev):
    unset(world, dev)
    dev.cairn("pull")
    dev.path = dev.root = dev.path.rename(dev.home / "again")
    dev.clone_again(world.origin)
    dev.cairn("import", "backup")


@pytest.mark.parametrize(
    "event", [unset, clone_again, delete_the_state, lose_the_data_directory, move_the_clone, adopt_the_backup_elsewhere]
)
def test_a_hold_and_the_mask_key_outlive_the_rule(world, dev, event):
    files = {"a.md": f"key {token()}\n", "pay.md": PAY, "MEMORY.md": INDEX}
    dev.cairn("config", "private", "pay*")
    dev.snapshot(files)
    dev.cairn("push")
    event(world, dev)
    result = dev.json("push")["pushed"]["memory"][0]
    assert list(result["held"]) == ["pay.md"] and "a.md" not in [change["path"] for change in result["changes"]]
    assert "PERSONAL" not in world.origin.everything()
    assert dev.memory().items() >= files.items()


def test_a_new_clone_inherits_the_patterns_before_any_file_matched(world, dev):
    dev.cairn("config", "private", "pay*")
    dev.clone_again(world.origin)
    dev.snapshot({"pay.md": PAY})
    assert dev.held() == {"pay.md": "matches a `private` pattern"}


def test_a_rule_that_only_a_snapshot_on_another_branch_saw(world, dev):
    dev.cairn("hook", "setup")
    dev.snapshot({"a.md": "a", "pay.md": PAY})
    dev.git("switch", "-qc", "rule")
    dev.commit("Rule", {".cairn.yaml": "private: [pay.md]\n"})
    dev.git("switch", "-q", "main")
    assert "Held back: pay.md, which matched a `private` pattern earlier" in dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


@pytest.mark.parametrize(
    "change",
    [
        {"me.md": PAY},
        {"me.md": None, "team.md": PAY + "and a line more\n"},
        {"a.md": "shared\n" + PAY.replace("project", "reference")},
    ],
    ids=["retyped", "renamed", "pasted"],
)
def test_the_agent_cannot_release_a_file_by_rewriting_it(world, dev, change):
    dev.snapshot({"a.md": "shared\n", "me.md": PAY.replace("project", "user")})
    dev.cairn("push")
    dev.snapshot(change)
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def test_a_release_needs_consent_and_publishes_only_the_present(world, dev, mate):
    dev.cairn("config", "private", "hr")
    dev.snapshot({"hr/pay.md": "PERSONAL draft\nbands\n", "MEMORY.md": "- [Pay](hr/pay.md) PERSONAL\n"})
    dev.snapshot({"hr/pay.md": "bands\n", "MEMORY.md": "- [Pay](hr/pay.md)\n- kept\n"})
    assert "matches a `private` pattern" in dev.fails("release", "hr/pay.md", "--yes")
    assert "is not held back" in dev.fails("release", "other.md", "--yes")
    dev.cairn("config", "private", "--unset")
    assert "cairn release PATH" in dev.cairn("push")
    assert "--yes" in dev.fails("release", "hr")
    dev.cairn("release", "hr", "--yes")
    dev.cairn("push")
    dev.snapshot({"hr/pay.md": "wider bands\n"})
    dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == dev.memory() == {"hr/pay.md": "wider bands\n", "MEMORY.md": "- [Pay](hr/pay.md)\n- kept\n"}
    assert "PERSONAL" not in world.origin.everything()


def test_a_released_file_does_not_roll_back_what_the_team_did_meanwhile(dev, mate):
    dev.snapshot({"a.md": "one\n", "MEMORY.md": "- k\n"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.cairn("config", "private", "a.md")
    mate.snapshot({"a.md": "one\ntwo\n", "MEMORY.md": "- k\n- [A](a.md)\n"})
    mate.cairn("push")
    assert "Not written: a.md, because yours matches" in dev.cairn("pull")
    dev.cairn("config", "private", "--unset")
    dev.cairn("release", "a.md", "--yes")
    dev.cairn("push")
    assert dev.memory() == mate.memory()


@pytest.mark.parametrize("kind", ["personal", "User Preference", "[user]", "''", "{a: b}", "project, user"])
def test_a_type_that_is_not_plainly_shared_stays_private(dev, kind):
    dev.snapshot({"odd.md": topic("x", kind), "a.md": topic("y", "Feedback"), "b.md": "no frontmatter"})
    assert list(dev.held()) == ["odd.md"]


def test_a_type_that_was_released_is_shared_for_the_whole_team(dev, mate):
    dev.snapshot({"adr.md": topic("one", "decision")})
    dev.cairn("release", "adr.md", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    mate.snapshot({"adr.md": topic("two", "decision")})
    mate.cairn("push")
    dev.cairn("pull")
    assert dev.memory() == {"adr.md": topic("two", "decision")}


def test_a_hold_follows_the_file_to_the_users_other_machine(world, dev):
    own, laptop = world.bare("own"), world.clone("laptop")
    for clone in (dev, laptop):
        clone.cairn("config", "personal_remote", own.path)
    dev.snapshot({"pay.md": PAY})
    dev.cairn("push", "--personal")
    dev.cairn("config", "private", "pay.md")
    dev.cairn("config", "private", "--unset")
    dev.cairn("push", "--personal", "--only", "memory")
    laptop.cairn("pull", "--personal")
    laptop.cairn("push")
    assert laptop.memory() == {"pay.md": PAY} and "PERSONAL" not in world.origin.everything()


def test_text_that_only_automatic_snapshots_saw_does_not_leave(world, dev, mate):
    dev.cairn("hook", "setup")
    dev.remember({"a.md": "one\n", "b.md": "kept\nDELETED\n", "DELETED.md": "x", "MEMORY.md": "- DELETED\n- k\n"})
    first = dev.commit("First")
    dev.remember({"a.md": "one\ntwo\n", "b.md": "kept\n", "DELETED.md": None, "MEMORY.md": "- k\n"})
    dev.commit("Second")
    dev.git("push", "-q")
    assert "DELETED" not in dev.cairn("push", "--dry-run")
    dev.cairn("recall", "report", "--output", "../report.html")
    dev.cairn("push")
    assert "DELETED" not in world.origin.everything() + (dev.home / "report.html").read_text()
    mate.git("pull", "-q")
    mate.cairn("pull")
    assert mate.memory() == dev.memory()
    assert mate.cairn("recall", "memory", "show", first, "a.md") == "one\n"
    assert dev.cairn("recall", "memory", "show", first, "b.md") == "kept\nDELETED\n"


def test_a_new_clone_with_older_files_and_no_key_makes_no_conflict(world, dev, mate):
    dev.snapshot({"a.md": "old\n", "ci.md": f"key {token()}\n"})
    dev.cairn("push")
    mate.cairn("pull")
    mate.snapshot({"a.md": "new\n"})
    mate.cairn("push")
    shutil.rmtree(dev.home / ".local")
    dev.clone_again(world.origin)
    dev.cairn("pull")
    assert dev.memory() == {"a.md": "new\n", "ci.md": f"key {token()}\n"}


def another_repository(dev, name):
    other = dev.at(dev.home / name)
    other.root = other.path
    other.path.mkdir()
    other.git("init", "-q")
    return other


def by_a_like_name(world, dev):
    another_repository(dev, "sh-op").cairn("capture", "memory")
    return "sh-op"


def by_a_session_without_cairn(world, dev):
    Session(another_repository(dev, "sh-op")).ask("Price the other client's seats")
    return "sh-op"


def by_the_users_settings(world, dev):
    dev.write("../.claude/settings.json", json.dumps({"autoMemoryDirectory": str(dev.memory_dir)}))
    return "autoMemoryDirectory"


def by_an_earlier_project_at_the_path(world, dev):
    fork = world.bare("fork")
    dev.git("push", "-q", fork.path, "main")
    dev.clone_again(fork)
    dev.cairn("capture", "memory")
    dev.clone_again(world.origin)
    return "fork"


@pytest.mark.parametrize(
    "sharing", [by_a_like_name, by_a_session_without_cairn, by_the_users_settings, by_an_earlier_project_at_the_path]
)
def test_a_directory_that_two_repositories_share_needs_consent(world, sharing):
    dev = world.clone("dev", folder="sh.op")
    dev.remember({"pricing.md": "OTHER project\n"})
    name = sharing(world, dev)
    dev.snapshot()
    dev.note("todo", "a note")
    refusal = dev.run("push")
    assert refusal.returncode == 1 and name in refusal.stderr and name in dev.run("doctor").stdout
    dev.cairn("push", "--only", "context")
    assert "OTHER" not in world.origin.everything()
    dev.cairn("push", "--yes")
    dev.snapshot({"b.md": "b"})
    assert "Pushed" in dev.cairn("push")


def test_two_clones_of_one_project_may_share_a_directory(world, dev):
    second = dev.at(dev.home / "second")
    second.path.mkdir()
    second.git("clone", "-q", world.origin.path, ".")
    second.cairn("config", "memory_dir.claude", dev.memory_dir)
    second.snapshot({"a.md": "a"})
    dev.snapshot()
    assert "Pushed" in dev.cairn("push")


def test_a_teammates_file_of_the_same_name_and_type_lifts_no_hold(world, dev, mate):
    dev.snapshot({"me.md": topic("PERSONAL", "personal")})
    mate.snapshot({"me.md": topic("theirs", "personal")})
    mate.cairn("release", "me.md", "--yes")
    for clone in (mate, dev, dev):
        clone.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def test_a_release_does_not_cover_a_later_file_of_that_name(dev):
    dev.snapshot({"a.md": "a", "role.md": topic("first", "user")})
    dev.cairn("release", "role.md", "--yes")
    dev.snapshot({"role.md": None})
    dev.snapshot({"role.md": topic("second", "user")})
    assert list(dev.held()) == ["role.md"]


def test_a_rename_is_known_in_a_clone_that_never_had_the_file(world, dev):
    dev.snapshot({"me.md": PAY.replace("project", "user")})
    dev.clone_again(world.origin)
    dev.snapshot({"me.md": None, "team.md": PAY + "and more\n"})
    assert list(dev.held()) == ["team.md"]


def test_a_damaged_record_holds_everything(world, dev):
    dev.cairn("config", "private", "pay.md")
    dev.snapshot({"pay.md": PAY})
    for record in dev.home.glob(".local/share/cairn/directories/*.json"):
        record.write_bytes(record.read_bytes()[:40])
    dev.clone_again(world.origin)
    assert "is damaged" in dev.run("capture", "memory").stderr
    assert "Held back: pay.md" in dev.cairn("push") and "PERSONAL" not in world.origin.everything()


@pytest.mark.parametrize("left", [{}, {"MEMORY.md": "- k\n"}], ids=["nothing", "the index"])
def test_files_that_were_all_deleted_may_come_back_but_do_not_leave(world, dev, left):
    dev.cairn("hook", "setup")
    dev.snapshot({"published.md": "published"})
    dev.cairn("push")
    dev.remember({"a.md": "DELETED a", "b.md": "DELETED b", "MEMORY.md": "- k\n"})
    dev.commit("Work")
    shutil.rmtree(dev.memory_dir)
    dev.remember(left)
    assert "DELETED" not in str(dev.json("push", "--dry-run")["pushed"])
    assert "Held back: a.md, which was deleted" in dev.cairn("push")
    assert "DELETED" not in world.origin.everything() and "published.md" not in dev.held()


def test_index_lines_that_stay_home_are_the_right_ones_and_are_named(dev, mate):
    quoted = "PERSONAL: the pay of everyone in the team, by name and by year"
    staying = ["- [Deploy](deploy.md) see also me.md", f"- {quoted}"]
    index = "".join(f"{line}\n" for line in ["- [notes.md](notes.md)", "- [Mine](mine/notes.md)", *staying])
    dev.cairn("config", "private", "mine")
    dev.snapshot(
        {"notes.md": "n", "mine/notes.md": "m", "deploy.md": "d", "me.md": topic(quoted, "user"), "MEMORY.md": index}
    )
    assert dev.json("push")["pushed"]["memory"][0]["held_lines"] == staying
    mate.cairn("pull")
    assert mate.memory()["MEMORY.md"] == "- [notes.md](notes.md)\n"


def test_the_teams_own_file_of_another_type_is_never_stuck(dev, mate):
    dev.snapshot({"adr.md": topic("We keep all amounts in cents.", "decision"), "a.md": "a"})
    dev.cairn("release", "adr.md", "--yes")
    dev.cairn("push")
    mate.snapshot(dev.memory())
    mate.cairn("pull")
    mate.snapshot({"adr.md": None})
    mate.snapshot({"adr.md": topic("We keep all amounts in whole cents.", "decision")})
    assert mate.held() == {}


def test_a_released_file_is_not_overwritten_by_a_teammates_of_that_name(dev, mate):
    dev.cairn("config", "private", "a.md")
    dev.snapshot({"a.md": "dev's\n", "b.md": "b"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.cairn("config", "private", "--unset")
    dev.cairn("release", "a.md", "--yes")
    dev.cairn("push")
    mate.snapshot({"a.md": "mate's\n"})
    mate.cairn("push")
    dev.cairn("pull")
    assert sorted(dev.memory().values()) == ["b", "dev's\n", "mate's\n"]


def test_a_deletion_that_a_lost_state_undoes_is_not_published(world, dev):
    dev.remember({"a.md": "a", "b.md": "DELETED"})
    dev.cairn("commit", "--allow-empty", "-m", "Work")
    dev.remember({"b.md": None})
    shutil.rmtree(dev.state_dir)
    assert "Held back: b.md" in dev.cairn("push") and "DELETED" not in world.origin.everything()


def test_a_held_name_is_not_given_up_while_the_index_cannot_be_read(world, dev, mate):
    dev.snapshot({"me.md": topic("mine", "user"), "a.md": "a", "MEMORY.md": "- k\n"})
    index, dotfile = dev.memory_dir / "MEMORY.md", dev.write("../dotfile", "- k\n- [Me](me.md) PERSONAL\n")
    dev.remember({"me.md": None, "MEMORY.md": None})
    index.symlink_to(dotfile)
    mate.snapshot({"me.md": "the team's"})
    mate.cairn("push")
    assert "Not written: me.md" in dev.cairn("pull")
    dotfile.replace(index)
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def test_a_released_type_ends_with_the_teams_file(world, dev):
    dev.snapshot({"notes.md": topic("Harmless.", "personal"), "a.md": "a"})
    dev.cairn("release", "notes.md", "--yes")
    dev.cairn("push")
    dev.remember({"notes.md": None})
    dev.cairn("push")
    dev.remember({"notes.md": topic("PERSONAL", "personal")})
    assert "Held back: notes.md" in dev.cairn("push") and "PERSONAL" not in world.origin.everything()


def test_the_teams_deletion_of_a_file_of_another_type_arrives(dev, mate):
    dev.snapshot({"adr.md": topic("one", "decision"), "a.md": "a"})
    dev.cairn("release", "adr.md", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    dev.remember({"adr.md": None})
    dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == {"a.md": "a"}


def test_reverting_a_held_file_to_the_teams_does_not_free_its_index_line(world, dev, mate):
    mate.snapshot({"adr.md": topic("one", "decision"), "MEMORY.md": "- k\n"})
    mate.cairn("release", "adr.md", "--yes")
    mate.cairn("push")
    dev.cairn("pull")
    dev.snapshot({"adr.md": topic("my doubts", "personal"), "MEMORY.md": "- k\n- [ADR](adr.md) PERSONAL\n"})
    dev.remember({"adr.md": topic("one", "decision")})
    assert "Held back: adr.md" in dev.cairn("push") and "PERSONAL" not in world.origin.everything()
    dev.cairn("release", "adr.md", "--yes")
    assert dev.held() == {}


@pytest.mark.parametrize("flaw", [b"- caf\xe9\n", b"- wrap it in <private> tags\n", b"\0\n"])
def test_a_held_name_is_not_given_up_while_the_index_makes_no_sense(world, dev, mate, flaw):
    line = b"- [Me](me.md) PERSONAL\n"
    dev.snapshot({"me.md": topic("mine", "user"), "a.md": "a", "MEMORY.md": b"- k\n" + line})
    dev.remember({"me.md": None, "MEMORY.md": b"- k\n" + flaw + line})
    mate.snapshot({"me.md": "the team's"})
    mate.cairn("push")
    assert "Not written: me.md" in dev.cairn("pull")
    dev.remember({"MEMORY.md": b"- k\n" + line})
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def snapshot_automatically(dev, files):
    dev.remember(files)
    dev.cairn("commit", "--allow-empty", "-m", "Work")


def test_an_emptied_directory_is_not_published_after_the_state_is_lost(world, dev):
    snapshot_automatically(dev, {"b.md": "DELETED"})
    dev.remember({"b.md": None})
    shutil.rmtree(dev.state_dir)
    assert "DELETED" not in str(dev.json("push", "--dry-run")["pushed"])
    assert "Held back: b.md" in dev.cairn("push") and "DELETED" not in world.origin.everything()


def test_what_came_back_to_an_empty_directory_is_released_once(world, dev):
    snapshot_automatically(dev, {"b.md": "wanted after all"})
    dev.remember({"b.md": None})
    shutil.rmtree(dev.state_dir)
    dev.cairn("release", "b.md", "--yes")
    dev.cairn("push")
    assert "wanted after all" in world.origin.everything()


@pytest.mark.parametrize(
    ("line", "held"), [("- Bob is DELETED\n", ["MEMORY.md", "b.md"]), ("- [B](b.md) DELETED\n", ["b.md"])]
)
def test_index_lines_that_come_back_with_a_file_do_not_leave(world, dev, line, held):
    snapshot_automatically(dev, {"a.md": "a", "b.md": "b", "MEMORY.md": "- k\n" + line})
    dev.remember({"b.md": None, "MEMORY.md": "- k\n"})
    shutil.rmtree(dev.state_dir)
    dev.cairn("push")
    assert list(dev.held()) == held and "DELETED" not in world.origin.everything()


def test_what_a_restore_of_another_file_brings_back_does_not_leave(world, dev):
    first = dev.snapshot({"a.md": "one"})
    snapshot_automatically(dev, {"a.md": "two", "b.md": "DELETED"})
    dev.remember({"b.md": None})
    shutil.rmtree(dev.state_dir)
    dev.cairn("recall", "memory", "restore", first, "a.md", "--yes")
    assert "Held back: b.md" in dev.cairn("push") and "DELETED" not in world.origin.everything()


@pytest.mark.parametrize("written", [{}, {"c.md": "c", "MEMORY.md": "- new\n"}], ids=["empty", "in use"])
def test_renaming_the_project_holds_only_what_was_deleted(world, dev, written):
    dev.snapshot({"a.md": "a\n"})
    dev.cairn("push")
    snapshot_automatically(dev, {"a.md": "a\nmore\n", "b.md": "b", "d.md": "DELETED", "MEMORY.md": "- k\n"})
    dev.remember({"d.md": None})
    dev.path = dev.root = dev.path.rename(dev.home / "moved")
    dev.remember(written)
    dev.cairn("push")
    assert list(dev.held()) == ["d.md"] and "DELETED" not in world.origin.everything()


def test_a_backup_in_a_clone_elsewhere_holds_only_what_was_deleted(world, dev):
    dev.snapshot({"a.md": "a"})
    dev.cairn("push")
    dev.remember({"b.md": "ordinary", "pay.md": PAY})
    dev.cairn("commit", "--allow-empty", "-m", "Work")
    dev.cairn("pull")
    dev.remember({"pay.md": None})
    shutil.rmtree(dev.path)
    dev.path = dev.root = dev.home / "other"
    dev.path.mkdir()
    dev.git("clone", "-q", world.origin.path.as_uri(), ".")
    dev.cairn("import", "backup")
    dev.cairn("push")
    assert list(dev.held()) == ["pay.md"]


@pytest.mark.parametrize("later", [None, "ordinary"], ids=["deleted", "rewritten"])
def test_a_backup_that_joins_later_snapshots_holds_what_was_deleted(world, dev, later):
    snapshot_automatically(dev, {"a.md": "a", "pay.md": PAY})
    dev.cairn("pull")
    dev.remember({"pay.md": later})
    dev.clone_again(world.origin)
    dev.cairn("init")
    dev.cairn("import", "backup")
    dev.cairn("push")
    assert "pay.md" in dev.held() and "a.md" not in dev.held()
    assert PAY in dev.memory().values() and "PERSONAL" not in world.origin.everything()
