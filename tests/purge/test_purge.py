import re
import shutil

import pytest
from sessions_support import Session, stored
from support import texts, token, topic

from cairn import Cairn

pytestmark = pytest.mark.slow


def traces(clone, word):
    """Where the word can still be found: in any object, or in any file of the home."""
    files = (path for path in clone.home.rglob("*") if path.is_file() and word.encode() in path.read_bytes())
    backups = (clone.at(path) for path in clone.home.glob(".local/share/cairn/backups/*"))
    return [*files, *(each.path for each in (clone, *backups) if word in each.everything())]


def test_forget_hides_everywhere_and_keeps_what_it_replaced_replaced(dev, mate):
    dev.note("goal", "old")
    goal = dev.note("goal", "regretted")
    dev.cairn("push")
    dev.cairn("forget", goal[:7])
    dev.cairn("push")
    mate.cairn("pull")
    for clone in (dev, mate):
        assert (clone.resume()["goal"], texts(clone.log()), clone.json("recall", "search", "regretted")) == (
            None,
            ["old"],
            [],
        )
        assert "regretted" not in clone.cairn("export")


def test_a_purged_note_is_gone_and_an_offline_clone_cannot_bring_it_back(world, dev, mate):
    dev.cairn("init")
    dev.note("goal", "old")
    goal = dev.note("goal", "LEAKED")
    dev.note("todo", "kept")
    commit = dev.commit("Work")
    dev.cairn("push")
    mate.cairn("pull")
    mate.note("todo", "written offline")
    dev.cairn("recall", "search", "LEAKED")
    assert "--yes" in dev.fails("forget", goal, "--purge")
    assert "rotate" in dev.cairn("forget", goal, "--purge", "--yes")
    assert traces(dev, "LEAKED") == []
    dev.cairn("pull")
    dev.cairn("push")
    assert "purged" in mate.cairn("push")
    dev.cairn("pull")
    assert "LEAKED" not in world.origin.everything("--all")
    for clone in (dev, mate):
        assert traces(clone, "LEAKED") == []
        assert (clone.resume()["goal"], texts(clone.resume()["open"])) == (None, ["kept", "written offline"])
    assert texts(dev.resume("--at", commit)["open"]) == ["kept"]
    dev.git("gc", "-q")
    mate.fsck()


def test_a_purged_file_goes_with_its_index_line_and_its_unmasked_form(world, dev, mate):
    index = "- [A](a.md) — fine\n"
    first = dev.snapshot(
        {"a.md": "one", "keys.md": topic(f"LEAKED {token()}"), "MEMORY.md": index + "- [K](keys.md) LEAKED\n"}
    )
    dev.snapshot({"a.md": "two"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.remember({"b.md": "offline"})
    log = mate.json("recall", "memory", "log")
    mate.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    assert [(each["id"], each["time"], each["author"]) for each in mate.json("recall", "memory", "log")] == [
        (each["id"], each["time"], each["author"]) for each in log
    ]
    mate.cairn("push")
    dev.cairn("push")
    mate.cairn("pull")
    assert "LEAKED" not in world.origin.everything("--all")
    for clone in (dev, mate):
        assert clone.memory() == {"a.md": "two", "b.md": "offline", "MEMORY.md": index}
        assert traces(clone, "LEAKED") == []
        clone.cairn("recall", "memory", "restore", first, "--yes")
        assert clone.memory() == {"a.md": "one", "MEMORY.md": index}


def test_purged_content_stays_out_but_the_name_can_be_used_again(dev):
    dev.snapshot({"a.md": "a", "k.md": "LEAKED"})
    dev.cairn("forget", "--memory", "k.md", "--purge", "--yes")
    dev.snapshot({"k.md": "LEAKED"})
    assert "LEAKED" not in dev.everything("--all")
    assert dev.cairn("recall", "memory", "show", dev.snapshot({"k.md": "new"}), "k.md") == "new"


def test_a_purged_request_is_not_read_back_from_its_transcript(dev):
    session = Session(dev).ask("Deploy with LEAKED as the word")
    session.read()
    dev.cairn("forget", dev.log("request")[0]["id"], "--purge", "--yes")
    session.read()
    assert "LEAKED" not in dev.everything()


def test_purging_a_personal_file_tells_the_team_nothing(world, dev):
    dev.snapshot({"me.md": topic("mine", "user")})
    dev.cairn("forget", "--memory", "me.md", "--purge", "--yes")
    dev.cairn("push")
    assert world.origin.refs() == ""
    assert "no snapshot has" in dev.fails("forget", "--memory", "nothing.md", "--purge", "--yes")


def test_a_deleted_clones_backup_is_offered_and_adopted_only_when_asked(world, dev):
    dev.cairn("config", "private", "mine.md")
    dev.note("todo", "only copy", "--private")
    snapshot = dev.snapshot({"mine.md": "PERSONAL"})
    Session(dev).hook("SessionEnd")
    shutil.rmtree(dev.path)
    shutil.rmtree(dev.home / ".claude")
    dev.path = dev.root = dev.home / "again"
    dev.at(dev.home).git("clone", "-q", "--depth=1", world.origin.path.as_uri(), "again")
    dev.remember({"new.md": "new"})
    shown = dev.cairn("init")
    assert "cairn import backup" in shown and "only copy" not in shown
    dev.cairn("import", "backup")
    assert texts(dev.resume()["open"]) == ["only copy"]
    assert dev.memory() == {"mine.md": "PERSONAL", "new.md": "new"}
    assert snapshot in [each["id"] for each in dev.json("recall", "memory", "log")]
    again = dev.json("import", "backup")
    assert (again["events"], again["snapshots"]) == (0, 0)
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def test_a_clone_that_lost_its_refs_does_not_overwrite_its_backup(dev):
    dev.note("todo", "first")
    dev.cairn("init")
    dev.git("update-ref", "-d", "refs/cairn/context")
    dev.note("todo", "second")
    advice = dev.run("init").stderr.split("`cairn ")[1].split("`")[0]
    dev.cairn(*advice.split())
    assert texts(dev.resume()["open"]) == ["first", "second"]
    assert dev.run("init").stderr == ""


def test_a_purge_takes_nothing_but_the_file_and_what_came_from_it(dev, mate):
    own = {"role.md": topic("mine", "user"), "deploy.md": "my own way to deploy\n", "keep.md": "TODO\n"}
    index = "- [y](y.md)\n  status: active\n"
    mate.snapshot(own)
    dev.snapshot(
        {"role.md": "TODO\n", "deploy.md": "LEAKED\n", "MEMORY.md": "- [x](role.md)\n  status: active\n" + index}
    )
    dev.cairn("push")
    mate.cairn("pull")
    for path in ("role.md", "deploy.md"):
        dev.cairn("forget", "--memory", path, "--purge", "--yes")
    dev.cairn("push")
    assert "would purge deploy.md" in mate.cairn("pull", "--dry-run")
    mate.cairn("pull")
    assert sorted(mate.memory().values()) == sorted([*own.values(), index])


@pytest.mark.parametrize("is_first", [True, False], ids=["from the index", "from git"])
def test_a_push_that_a_purge_overtakes_publishes_none_of_it(world, dev, is_first):
    if not is_first:
        dev.note("goal", "Add tax")
        dev.cairn("push")
    unpurged = [dev.note("think", "LEAKED")]
    dev.note("think", "harmless")

    def purge_meanwhile(what, done, total):
        if what == "Choosing what to publish" and unpurged:
            dev.cairn("forget", unpurged.pop(), "--purge", "--yes")

    Cairn.open(dev.path, on_progress=purge_meanwhile).push(yes=True)

    assert not unpurged
    assert "harmless" in world.origin.everything() and "LEAKED" not in world.origin.everything()
    assert traces(dev, "LEAKED") == []


@pytest.mark.parametrize("named", ["evidence", "transition"])
def test_a_checks_output_is_purged_from_its_evidence_and_the_ledger_alike(dev, named):
    dev.cairn("harness", "init")
    dev.cairn("feature", "add", "Tax", "--id", "tax", "--verify", "tr a-z A-Z < said; false")
    dev.git("commit", "-qam", "Plan")
    dev.run("harness", "run", "--command", "echo leaked > said", "--max-sessions", "1")
    [feature] = dev.json("feature", "list")
    assert feature["evidence"]["output"] == "LEAKED"
    [holder] = [each for each in stored(dev, named) if each["data"].get("output")]
    dev.cairn("forget", holder["id"], "--purge", "--yes")
    assert traces(dev, "LEAKED") == []


def test_forgetting_a_check_that_passed_leaves_a_ledger_line_that_happens_to_have_its_words(dev):
    dev.cairn("harness", "init")
    dev.cairn("feature", "add", "Tax", "--id", "tax", "--verify", "test -e said && echo ok")
    dev.git("commit", "-qam", "Plan")
    dev.write(".git/hooks/pre-commit", "#!/bin/sh\ntest ! -e said || ! echo the style is broken\n").chmod(0o755)
    dev.run("harness", "run", "--command", "echo > said", "--max-sessions", "1")
    [evidence] = [each for each in stored(dev, "evidence") if each["data"]["passed"]]
    dev.cairn("forget", evidence["id"], "--purge", "--yes")
    assert any("broken" in each["data"].get("output", "") for each in stored(dev, "transition"))


def test_a_purge_takes_the_copy_that_a_dry_run_masked_before_there_was_a_key(dev):
    dev.snapshot({"staging.md": topic("LEAKED <private>in a span</private>")})
    dev.cairn("push", "--dry-run")
    dev.cairn("push")
    dev.cairn("forget", "--memory", "staging.md", "--purge", "--yes")
    assert traces(dev, "LEAKED") == []


def test_the_prompt_lists_the_notes_that_repeat_the_purged_one(world, dev, mate):
    task = dev.note("checkpoint", "R1", "--status", "open", "-m", "LEAKED")
    copy = dev.note("checkpoint", "R1", "--status", "in-progress")
    dev.cairn("push")
    mate.cairn("pull")
    mate.note("checkpoint", "R1", "--status", "blocked")
    dev.cairn("forget", task)
    prompt = dev.run("forget", copy, "--purge").stderr
    assert task[:7] in prompt and copy[:7] in prompt
    dev.cairn("forget", copy, "--purge", "--yes")
    for clone in (dev, mate):
        clone.cairn("push")
    assert "LEAKED" not in world.origin.everything("--all") + mate.everything("--all")


@pytest.mark.parametrize(
    "packing", [["gc", "-q"], ["commit-graph", "write", "--reachable", "--split"]], ids=["gc", "split"]
)
def test_git_stays_sound_and_the_users_own_refs_and_objects_stay(world, dev, mate, packing):
    dev.git("push", "-q", "origin", "main:cairn/upgrade", "main:cairn/team/context")
    for clone in (dev, mate):
        clone.cairn("config", "transport", "branches")
    dev.snapshot({"keys.md": topic("LEAKED"), "a.md": topic("also in the code")})
    dev.cairn("push")
    mate.cairn("pull")
    mate.git("fetch", "-q")
    mate.commit("Copy", {"a.md": topic("also in the code")})
    mate.git(*packing)
    dangling = mate.git("hash-object", "-w", "--stdin", stdin="the user's own")
    for path in ("keys.md", "a.md"):
        dev.cairn("forget", "--memory", path, "--purge", "--yes")
    dev.cairn("push")
    mate.cairn("pull")
    mate.fsck()
    mate.git("commit-graph", "verify")
    assert "LEAKED" not in mate.everything()
    assert mate.git("branch", "-r", "--list", "origin/cairn/*").split() == [
        "origin/cairn/team/context",
        "origin/cairn/upgrade",
    ]
    assert mate.git("cat-file", "blob", dangling) == "the user's own"


def test_the_costly_work_is_done_once(dev, mate):
    def git_commands(*command):
        trace = dev.home / "trace"
        trace.unlink(missing_ok=True)
        dev.cairn(*command, env={"GIT_TRACE": str(trace)})
        return set(re.findall(r"built-in: git (fsck|repack|prune|fetch)\b", trace.read_text()))

    note = dev.note("think", "LEAKED")
    dev.snapshot({"keys.md": topic("LEAKED"), "a.md": "a"})
    dev.cairn("push")
    mate.cairn("pull")
    dev.cairn("forget", note, "--purge", "--yes")
    assert "fsck" in git_commands("forget", "--memory", "keys.md", "--purge", "--yes")
    assert git_commands("pull") == set()
    mate.note("think", "news")
    mate.snapshot({"b.md": "news"})
    mate.cairn("push")
    assert git_commands("pull") == {"fetch"}
    assert traces(dev, "LEAKED") == [] and sorted(dev.memory()) == ["a.md", "b.md"]
    assert git_commands("push") == set()
    assert git_commands("pull") == {"fetch"}
    assert "rewritten" not in mate.cairn("pull") + dev.cairn("pull")


@pytest.mark.parametrize("keeper", ["fetch-pack 9059 on laptop\n", ""], ids=["a killed fetch", "the user"])
def test_a_pack_that_is_marked_to_be_kept(dev, keeper):
    dev.snapshot({"keys.md": topic("LEAKED"), "a.md": "a"})
    dev.git("gc", "-q")
    for pack in dev.path.glob(".git/objects/pack/*.pack"):
        pack.with_suffix(".keep").write_text(keeper)
    result = dev.run("forget", "--memory", "keys.md", "--purge", "--yes")
    assert ("LEAKED" in dev.everything()) == ("packed copies" in result.stderr) == (not keeper)
    dev.fsck()


@pytest.mark.parametrize("before", ["nothing", "a push", "a push and an edit", "a move"])
def test_a_new_clone_does_not_apply_an_old_purge_to_a_fresh_file(world, dev, mate, before):
    dev.snapshot({"keys.md": topic("LEAKED"), "MEMORY.md": "- [Keys](keys.md)\n"})
    dev.cairn("push")
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.cairn("push")
    if before == "a move":
        dev.path = dev.root = dev.path.rename(dev.home / "moved")
        dev.cairn("pull")
    dev.remember({"keys.md": topic("In the vault."), "MEMORY.md": "- [Keys](keys.md)\n"})
    if "push" in before:
        dev.cairn("push")
    if "edit" in before:
        dev.remember({"keys.md": topic("In the vault, on shelf two.")})
    fresh = dev.memory()
    dev.clone_again(world.origin)
    assert "keys.md, which" not in dev.cairn("pull", "--dry-run")
    dev.cairn("pull")
    dev.cairn("push")
    mate.cairn("pull")
    assert dev.held() == {} and dev.memory() == mate.memory()
    assert fresh["keys.md"] in mate.memory().values() and fresh["MEMORY.md"] == mate.memory()["MEMORY.md"]


def test_a_second_clone_on_the_directory_still_holds_its_own_lookalikes(world, dev):
    second = dev.at(dev.home / "second")
    second.path.mkdir()
    second.git("clone", "-q", world.origin.path, ".")
    second.cairn("config", "memory_dir.claude", dev.memory_dir)
    leak = topic("The list of all our customers is LEAKED.")
    dev.snapshot({"keys.md": leak, "a.md": "a"})
    dev.cairn("push")
    second.cairn("pull")
    second.snapshot({"copy.md": leak + "and more\n"})
    dev.remember({"copy.md": None})
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.cairn("push")
    second.cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def purge_beside_a_second_clone(world, dev, published):
    """The second clone has a version of the file that the purger never saw, and no other."""
    second = dev.at(dev.home / "second")
    second.path.mkdir()
    second.git("clone", "-q", world.origin.path, ".")
    second.cairn("config", "memory_dir.claude", dev.memory_dir)
    leak = topic("The list of all our customers is LEAKED.")
    dev.snapshot({"keys.md": leak})
    if published:
        dev.cairn("push")
    second.snapshot({"keys.md": leak + "and more\n"})
    dev.remember({"keys.md": leak + "and yet more\n"})
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.cairn("push")
    return second


def test_a_second_clone_holds_its_own_version_of_a_purged_file(world, dev):
    purge_beside_a_second_clone(world, dev, published=True).cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def test_a_second_clone_holds_what_it_brings_back_under_a_privately_purged_name(world, dev):
    assert "Held back: keys.md" in purge_beside_a_second_clone(world, dev, published=False).cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def test_a_second_clone_holds_what_it_restores_under_a_privately_purged_name(world, dev):
    dev.remember({"other.md": "other"})
    second = purge_beside_a_second_clone(world, dev, published=False)
    older = second.json("recall", "memory", "log")[0]["id"]
    second.snapshot()
    second.cairn("recall", "memory", "restore", older, "--yes")
    assert "Held back: keys.md" in second.cairn("push")
    assert "LEAKED" not in world.origin.everything("--all")


def test_a_new_file_under_a_purged_name_is_not_held_when_the_project_moves(world, dev):
    dev.snapshot({"keys.md": topic("The list of all our customers is LEAKED."), "other.md": "other"})
    dev.cairn("forget", "--memory", "keys.md", "--purge", "--yes")
    dev.snapshot({"keys.md": "Shortcuts: F1 opens the help\n"})
    dev.path = dev.root = dev.path.rename(dev.home / "moved")
    dev.cairn("push")
    assert dev.held() == {} and "F1 opens" in world.origin.everything("--all")


def test_a_note_that_was_written_twice_is_named_and_not_purged_on_a_guess(dev):
    first, second = (dev.note("rejected", words) for words in ("A code in the URL", "a code in the URL"))
    other = dev.note("rejected", "A code in a cookie")

    advice = " ".join(dev.json("forget", first, "--purge", "--yes")["advice"])

    assert f"cairn forget {second[:7]} --purge" in advice and other[:7] not in advice
    assert {note["id"] for note in dev.log("rejected")} == {second, other}


def test_a_purge_names_each_twin_once_though_it_is_hidden_private_or_reworded(dev):
    words = "The password is LEAKED"
    named, hidden, reworded, brought_back = (dev.note("decision", words) for _ in range(4))
    dev.note("decision", words, "--private")
    dev.cairn("forget", hidden)
    dev.cairn("capture", "edit", reworded, "The password is in the vault")
    dev.cairn("forget", brought_back)
    dev.cairn("forget", "--undo", brought_back)

    advice = " ".join(dev.json("forget", named, "--purge", "--yes")["advice"])

    twins = re.findall(r"cairn forget (\w+) --purge", advice)
    assert len(twins) == 4 and "LEAKED" not in advice
    for twin in twins:
        dev.cairn("forget", twin, "--purge", "--yes")
    assert traces(dev, "LEAKED") == []
