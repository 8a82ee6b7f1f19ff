import pytest
from sessions_support import Session
from support import texts, token, topic

INDEX = "# Memory\n- [Money](money.md) — cents\n- [Health](me.md) — PERSONAL\n  and more PERSONAL\n- [[me]] PERSONAL\n"


def test_nothing_private_reaches_any_object_on_the_remote(world, dev, mate):
    secret = token()
    dev.cairn("config", "private", "Scratch/")
    dev.snapshot({"later.md": topic("PERSONAL, not marked yet"), "moved.md": topic("PERSONAL body")})
    dev.snapshot({"money.md": topic(f"cents; key {secret}; <private>PERSONAL\n</private> end"), "MEMORY.md": INDEX})
    dev.snapshot({"me.md": topic("PERSONAL", "user")}, "-m", "about my PERSONAL matters")
    dev.snapshot({"scratch/x.md": "PERSONAL", "image.bin": b"\0PERSONAL", "broken.md": "---\ntype: [\n---\nPERSONAL"})
    dev.remember({"later.md": topic("PERSONAL", "user"), "moved.md": None, "mine.md": topic("PERSONAL body", "user")})
    dev.write("../.codex/memories/all.md", "PERSONAL")
    dev.cairn("capture", "memory", "--agent", "codex")
    dev.note("done", dev.note("todo", "PERSONAL", "--private"))
    dev.cairn("forget", dev.note("think", "PERSONAL"))
    session = Session(dev).ask("Add refunds to the cart page. " + "Details. " * 30 + "PERSONAL").say("PERSONAL")
    session.shell("echo PERSONAL", "Exit code 1\nPERSONAL", failed=True).shell("X=PERSONAL pytest", "PERSONAL 1 failed")
    session.edit().reply("Added. " * 60 + "PERSONAL").ask("and PERSONAL matters too, if you would").reply(
        "PERSONAL"
    ).read()

    planned = dev.json("push", "--dry-run")["pushed"]
    assert world.origin.refs() == ""
    assert sorted(planned["memory"][0]["held"]) == [
        "broken.md",
        "image.bin",
        "later.md",
        "me.md",
        "mine.md",
        "scratch/x.md",
    ]
    result = dev.run("push")
    assert "Anyone who can read it" in result.stderr and "first push" not in dev.run("push").stderr
    published = world.origin.everything()
    assert not [word for word in ("PERSONAL", secret, "me.md", "later.md", "moved.md", "scratch") if word in published]

    mate.cairn("pull")
    assert sorted(each["id"] for each in mate.log()) == sorted(
        each["id"] for each in planned["items"] if each["kind"] != "forget"
    )
    assert sorted(mate.memory()) == [change["path"] for change in planned["memory"][0]["changes"]]
    assert mate.memory()["MEMORY.md"] == "# Memory\n- [Money](money.md) — cents\n"
    briefing = mate.resume()
    assert briefing["goal"]["text"].startswith("Add refunds")
    assert (briefing["last_session"]["files"], briefing["tests"]["verdict"]) == (["cart.py"], "failed")


@pytest.mark.parametrize(
    "saved",
    [
        topic("PERSONAL", "user").replace("\n", "\r\n").encode("utf-8-sig"),
        topic("PERSONAL", "user").encode("utf-16"),
        topic("PERSONAL", "user").encode("utf-16-le"),
        topic("PERSONAL é", "user").encode("cp1252"),
        topic("PERSONAL", "user").replace("\n", "\r").encode(),
        b"\n---  \nType: 'User '\n---\nPERSONAL",
        b"---\ntype: user\ntype: project\n---\nPERSONAL",
        b"---\nmetadata: {type: user}\n---\nPERSONAL",
        b"---\ntype:user\n---\nPERSONAL",
        b"---\ntype: user\nPERSONAL",
        b"# Title\n---\ntype: user\n---\nPERSONAL",
    ],
)
def test_a_personal_file_stays_private_however_it_was_saved(dev, saved):
    dev.snapshot({"Me File.MD": saved, "MEMORY.md": "- [x](./me%20file.md) PERSONAL\r\n- kept\r\n".encode("utf-16")})
    memory = dev.json("push", "--dry-run")["pushed"]["memory"][0]
    assert list(memory["held"]) == ["Me File.MD"]
    assert [change["patch"][1:] for change in memory["changes"]] == [["+- kept"]]


def test_pull_leaves_personal_files_and_secrets_as_they_were(world, dev, mate):
    secret = token()
    body = f"key {secret}\n" + "filler\n" * 5
    dev.snapshot({"money.md": topic(body + "old"), "me.md": topic("mine", "user"), "MEMORY.md": INDEX})
    dev.cairn("push")
    mate.cairn("pull")
    theirs = mate.memory()
    index = theirs["MEMORY.md"] + "- [Tax](tax.md)\n"
    mate.snapshot({"money.md": theirs["money.md"].replace("old", "new"), "me.md": "theirs", "MEMORY.md": index})
    mate.cairn("push")
    assert "Not written: me.md" in dev.cairn("pull")
    expected = {
        "money.md": topic(body + "new"),
        "me.md": topic("mine", "user"),
        "MEMORY.md": INDEX + "- [Tax](tax.md)\n",
    }
    assert dev.memory() == expected
    assert "Nothing to push" in dev.cairn("push")
    assert secret not in world.origin.everything()


def test_restoring_a_teammates_snapshot_keeps_personal_files(dev, mate):
    old = mate.snapshot({"a.md": "old"})
    mate.snapshot({"a.md": "new"})
    mate.cairn("push")
    dev.snapshot({"me.md": topic("mine", "user")})
    dev.cairn("pull")
    dev.cairn("recall", "memory", "restore", old, "--yes")
    assert dev.memory() == {"a.md": "old", "me.md": topic("mine", "user")}


def test_making_a_published_file_private_leaves_the_teams_copy(world, dev, mate):
    dev.snapshot({"a.md": topic("shared"), "MEMORY.md": "- [A](a.md) — shared\n"})
    dev.cairn("push")
    dev.snapshot({"a.md": topic("PERSONAL", "user"), "MEMORY.md": "- [A](a.md) — PERSONAL\n- other\n"})
    assert "forget --memory a.md --purge" in dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory()["a.md"] == topic("shared") and "- [A](a.md) — shared\n" in mate.memory()["MEMORY.md"]
    assert "PERSONAL" not in world.origin.everything()


def test_a_private_goal_does_not_leave_the_team_with_two(dev, mate):
    dev.note("goal", "first")
    dev.note("goal", "mine", "--private")
    dev.note("goal", "last")
    dev.cairn("push")
    mate.cairn("pull")
    assert (mate.resume()["goal"]["text"], mate.resume()["concurrent_goals"]) == ("last", [])


def test_the_personal_remote_carries_everything_but_secrets(world, dev):
    own, laptop, secret = world.bare("own"), world.clone("laptop"), token()
    assert "personal_remote" in dev.fails("push", "--personal")
    dev.cairn("config", "personal_remote", f"{world.origin.path}/")
    assert "code's remotes" in dev.fails("push", "--personal")
    for clone in (dev, laptop):
        clone.cairn("config", "personal_remote", own.path)
    dev.note("think", "PERSONAL", "--private")
    Session(dev).ask("Add refunds to the cart page. " + "Details. " * 30 + "PERSONAL").read()
    dev.snapshot({"me.md": topic("PERSONAL", "user"), "money.md": secret, "MEMORY.md": INDEX})
    dev.cairn("push")
    assert own.refs() == ""
    dev.cairn("push", "--personal")
    laptop.cairn("pull")
    laptop.cairn("pull", "--personal")
    assert texts(laptop.log()) == texts(dev.log())
    assert sorted(laptop.memory()) == sorted(dev.memory()) and laptop.memory()["MEMORY.md"] == INDEX
    laptop.cairn("push")
    assert "PERSONAL" not in world.origin.everything() and secret not in own.everything()
    own.path.rename(own.home / "gone")
    assert "cannot fetch" in dev.fails("push", "--personal")


def test_earlier_versions_follow_todays_rules_and_the_dry_run_shows_the_rest(world, dev):
    dev.snapshot({"p.md": "PERSONAL pay\nsince deleted\n", "x.md": "one two three four PERSONAL", "MEMORY.md": "- k\n"})
    dev.snapshot(
        {"p.md": "<private>PERSONAL pay</private>\n", "x.md": None, "hr/x.md": "one two three four PERSONAL five"}
    )
    dev.snapshot({"MEMORY.md": "- k\n- [x](hr/x.md)\nPERSONAL wrapped\n  - [PERSONAL](p.md)\n"})
    dev.snapshot({}, "-m", "PERSONAL label")
    dev.commit("Rules", {".cairn.yaml": "private: [hr/*]\n"})
    dev.git("switch", "-qc", "older", "HEAD~")
    assert "+since deleted" in dev.cairn("push", "--dry-run")
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()


def test_private_patterns_follow_the_user_to_another_machine(world, dev):
    own, laptop = world.bare("own"), world.clone("laptop")
    for clone in (dev, laptop):
        clone.cairn("config", "personal_remote", own.path)
    dev.cairn("config", "private", "hr/*")
    dev.snapshot({"hr/x.md": "PERSONAL"})
    dev.cairn("push", "--personal")
    laptop.cairn("pull", "--personal")
    laptop.cairn("push")
    assert laptop.memory() == dev.memory() and "PERSONAL" not in world.origin.everything()
    dev.cairn("config", "remote", own.path)
    assert "code's remotes" in dev.fails("push", "--personal")
