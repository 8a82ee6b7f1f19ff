"""Context follows git, with hooks and without."""

import pytest
from sessions_support import Session
from support import codes, texts

pytestmark = pytest.mark.slow


@pytest.fixture(params=["hooks", "no hooks"])
def work(request, dev):
    """The branch `discounts`, with two commits, a milestone for each, a todo and a decision."""
    if request.param == "hooks":
        dev.cairn("hook", "setup")
    dev.git("switch", "-qc", "discounts")
    dev.note("goal", "discounts before tax")
    dev.note("decision", "cents")
    dev.commit("One", {"one.py": "one\n"})
    dev.note("milestone", "first")
    dev.write("two.py", "two\n")
    dev.note("milestone", "second")
    dev.commit("Two", {"two.py": "two\n"})
    dev.note("todo", "refunds")
    return dev


def milestones(clone, *branch):
    return {
        item["text"]: (item["commit"], [flag for flag in item["flags"] if flag != "new"])
        for item in clone.resume(*branch)["done"]
        if item["kind"] == "milestone"
    }


def at(clone, first, second):
    return {"first": (clone.git("rev-parse", first), []), "second": (clone.git("rev-parse", second), [])}


def advance_main(clone, files=None):
    clone.git("switch", "-q", "main")
    clone.commit("Elsewhere", files)
    clone.git("switch", "-q", "discounts")


def test_amend(work):
    work.write("two.py", "changed\n")
    work.git("commit", "-qa", "--amend", "-m", "Two, amended")
    assert milestones(work) == at(work, "HEAD~", "HEAD")
    assert len(work.resume()["done"]) == 2


def test_rebase(work):
    advance_main(work)
    work.git("rebase", "-q", "main")
    assert milestones(work) == at(work, "HEAD~", "HEAD")
    assert work.resume("--at", "HEAD")["open"] == []
    assert sorted(texts(work.log("commit"))) == ["Elsewhere", "One", "Two"]


def test_rebase_through_a_conflict(work):
    advance_main(work, {"two.py": "other\n"})
    assert work.spawn("git", "rebase", "main").returncode
    work.write("two.py", "resolved\n")
    work.git("add", ".")
    work.git("rebase", "--continue", env={"GIT_EDITOR": "true"})
    assert milestones(work) == at(work, "HEAD~", "HEAD")


def test_interactive_squash(work):
    work.git("rebase", "-qi", "main", env={"GIT_SEQUENCE_EDITOR": "sed -i.bak 2s/pick/fixup/"})
    assert milestones(work) == at(work, "HEAD", "HEAD")


def test_cherry_pick_keeps_the_reasons_and_is_no_merge(work):
    advance_main(work)
    work.git("switch", "-q", "main")
    work.git("cherry-pick", "discounts")
    assert "second" in texts(work.json("recall", "why", "HEAD")["reasoning"])
    assert work.resume()["open"] == []
    assert work.resume()["decisions"][0]["flags"] == ["not-on-branch"]


def test_revert_and_reset(work):
    two = work.head()
    work.git("revert", "--no-edit", "HEAD")
    assert milestones(work)["second"] == (two, ["reverted"])
    work.git("revert", "--no-edit", "HEAD")
    assert milestones(work)["second"] == (two, [])
    work.git("reset", "-q", "--hard", f"{two}~")
    assert milestones(work)["second"] == (two, ["not-on-branch"])


def test_rename_then_the_old_name_again(work):
    work.git("branch", "-m", "discounts/v2")
    work.git("branch", "other", "main")
    assert (work.resume()["goal"]["text"], texts(work.resume()["open"])) == ("discounts before tax", ["refunds"])
    assert [each["branch"] for each in work.json("recall", "branches")] == ["discounts/v2"]
    work.git("branch", "-m", "offers")
    work.git("switch", "-qc", "discounts", "main")
    work.note("todo", "unrelated")
    assert (texts(work.resume()["open"]), texts(work.resume("offers")["open"])) == (["unrelated"], ["refunds"])


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
def test_merge(work, how):
    work.git("switch", "-q", "main")
    work.git("merge", "-q", how, "--no-edit", "discounts")
    expected = at(work, "discounts~", "discounts")
    work.git("branch", "-qd", "discounts")
    briefing = work.resume()
    assert (briefing["goal"], texts(briefing["open"]), briefing["decisions"][0]["flags"]) == (None, ["refunds"], [])
    assert milestones(work, "discounts") == expected
    work.note("done", briefing["next"]["id"])
    assert work.resume("discounts")["open"] == []


def on_the_forge(work, mate, *commands):
    """Merge there, then delete the branch everywhere and collect its commits."""
    old = work.head()
    work.git("push", "-q", "origin", "discounts")
    mate.commit("Meanwhile")
    mate.git("fetch", "-q")
    for command in commands:
        assert mate.spawn("sh", "-ec", command).returncode == 0
    mate.git("push", "-q", "origin", "main", ":discounts")
    work.git("switch", "-q", "main")
    work.git("pull", "-q", "--prune")
    work.git("branch", "-qD", "discounts")
    work.git("reflog", "expire", "--expire=now", "--all")
    work.git("gc", "-q", "--prune=now")
    assert work.spawn("git", "cat-file", "-e", old).returncode


SQUASH = "git merge -q --squash origin/discounts"


def test_squash_merge_on_the_forge(world, work, mate):
    work.cairn("push")
    on_the_forge(work, mate, SQUASH, "git commit -qm Discounts")
    newcomer = world.clone("newcomer")
    newcomer.cairn("pull")
    for clone in (work, newcomer):
        assert milestones(clone, "discounts") == milestones(clone) == at(work, "HEAD", "HEAD")
        assert texts(clone.resume()["open"]) == ["refunds"]
        assert texts(clone.json("recall", "why", "one.py:1")["decisions"]) == ["cents"]
        assert "code-not-pushed" not in codes(clone.resume("discounts"))
    work.git("switch", "-qc", "discounts")
    briefing = work.resume()
    assert (briefing["goal"]["flags"], briefing["open"], briefing["done"]) == (["inferred"], [], [])
    assert texts(work.resume("main")["open"]) == ["refunds"]


def test_rebase_merge_on_the_forge(work, mate):
    on_the_forge(work, mate, "git cherry-pick origin/discounts~ origin/discounts")
    assert milestones(work, "discounts") == at(work, "HEAD~", "HEAD")


@pytest.mark.parametrize("known_by", ["its number", "capture merged"])
def test_a_squash_that_was_changed_on_the_way_in(work, mate, known_by):
    if known_by == "its number":
        Session(work, branch="discounts").shell("gh pr create --fill", "https://forge.example/o/r/pull/12").read()
    on_the_forge(work, mate, SQUASH, "echo tweak >> one.py", "git commit -qam 'Discounts (#12)'")
    if known_by == "capture merged":
        assert milestones(work, "discounts")["first"][1] == ["not-on-branch"]
        work.cairn("capture", "merged", "discounts", "HEAD")
    assert milestones(work, "discounts") == at(work, "HEAD", "HEAD")


def test_an_abandoned_name_starts_afresh_but_a_recovered_branch_does_not(work):
    tip = work.head()
    for start, expected in ((tip, ["refunds"]), ("main", [])):
        work.git("switch", "-q", "main")
        work.git("branch", "-qD", "discounts")
        work.cairn("recall", "resume")
        work.git("switch", "-qc", "discounts", start)
        assert texts(work.resume()["open"]) == expected


def test_a_and_a_slash_b_stay_apart(work):
    work.git("switch", "-q", "main")
    work.git("branch", "-qD", "discounts")
    work.git("switch", "-qc", "discounts/b")
    work.note("todo", "other")
    assert (texts(work.resume()["open"]), texts(work.resume("discounts")["open"])) == (["other"], ["refunds"])


def test_a_teammate_who_makes_the_branch_gets_its_context(work, mate):
    work.cairn("push")
    mate.cairn("pull")
    mate.git("switch", "-qc", "discounts")
    briefing = mate.resume()
    assert briefing["goal"]["text"] == "discounts before tax"
    assert "code-not-pushed" in codes(briefing) and "code-not-pushed" in codes(work.resume())


def test_what_is_written_on_a_branch_after_its_merge_stays_its_own(work):
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--no-ff", "--no-edit", "discounts")
    work.git("revert", "--no-edit", "-m1", "HEAD")
    work.git("switch", "-q", "discounts")
    work.note("todo", "later")
    assert texts(work.resume("main")["open"]) == ["refunds"]
    assert milestones(work, "main")["first"][1] == ["reverted"]
